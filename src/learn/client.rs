//! Asks one MCP server for `tools/list`, and for nothing else.

use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use rmcp::transport::{IntoTransport, TokioChildProcess};
use rmcp::{RoleClient, ServiceExt};
use tokio::process::Command;

use crate::harness::settings::Transport;
use crate::repair::Json;

pub async fn list_tools(transport: &Transport, timeout: Duration) -> Result<Vec<(String, Json)>> {
    tokio::time::timeout(timeout, connect(transport))
        .await
        .map_err(|_| anyhow!("no answer within {} s", timeout.as_secs()))?
}

async fn connect(transport: &Transport) -> Result<Vec<(String, Json)>> {
    match transport {
        Transport::Stdio { argv, env, cwd } => {
            let (program, arguments) = argv.split_first().context("its command is empty")?;
            let mut command = Command::new(program);
            command.args(arguments).envs(env).current_dir(cwd.as_deref().unwrap_or(".")).kill_on_drop(true);
            let spawned = TokioChildProcess::builder(command).stderr(Stdio::null()).process_tree_cleanup(true).spawn();
            ask(spawned.with_context(|| format!("cannot start `{program}`"))?.0).await
        }
        #[cfg(not(feature = "proxy"))]
        Transport::Http { .. } => bail!("it is at a URL, and this toolsplint was built without the `proxy` feature"),
        #[cfg(feature = "proxy")]
        Transport::Http { url, headers } => {
            use rmcp::transport::streamable_http_client::{
                StreamableHttpClientTransport, StreamableHttpClientTransportConfig,
            };
            let headers = headers.iter().map(|(name, value)| {
                name.parse().ok().zip(value.parse().ok()).with_context(|| format!("its header `{name}` is not valid"))
            });
            let config = StreamableHttpClientTransportConfig::with_uri(url.as_str())
                .custom_headers(headers.collect::<Result<_>>()?);
            // A URL can hold a key, so it is kept out of the message.
            let hide = |error: anyhow::Error| anyhow!("{}", error.root_cause().to_string().replace(url, "its URL"));
            ask(StreamableHttpClientTransport::with_client(
                crate::http::client(&url.parse().context("its URL is not valid")?)?,
                config,
            ))
            .await
            .map_err(hide)
        }
        Transport::Unsupported(why) => bail!("{why}"),
    }
}

async fn ask<E, A>(transport: impl IntoTransport<RoleClient, E, A>) -> Result<Vec<(String, Json)>>
where
    E: std::error::Error + Send + Sync + 'static,
{
    let service = ().serve(transport).await?;
    let has_tools = service.peer_info().is_none_or(|server| server.capabilities.tools.is_some());
    let tools = match service.list_all_tools().await {
        Err(_) if !has_tools => Vec::new(),
        listed => listed?,
    };
    // The tools are in hand, so a server that is slow to stop is only killed.
    let _ = tokio::time::timeout(Duration::from_millis(500), service.cancel()).await;
    Ok(tools.iter().map(|tool| (tool.name.to_string(), tool.schema_as_json_value().into())).collect())
}
