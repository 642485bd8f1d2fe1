//! Asks one MCP server for `tools/list`, and for nothing else.
//!
//! The official SDK would add over a megabyte to a binary that starts on every tool call, for two requests.

use std::collections::HashSet;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use indexmap::IndexMap;
use serde_json::{Value, json};

#[cfg(feature = "proxy")]
use super::remote::{NoMessage, Remote};
use super::stdio::Process;
use super::{Channel, Transport};
use toolsplint_core::engine::{Definition, Json, wording};

/// The latest version of the protocol that has a handshake, and the first that has none.
const WITH_HANDSHAKE: &str = "2025-11-25";
const STATELESS: &str = "2026-07-28";

pub async fn list_tools(transport: &Transport, timeout: Duration) -> Result<Vec<Definition>> {
    match transport {
        Transport::Stdio { argv, env, cwd } => ask(Process::start(argv, env, cwd.as_deref())?, timeout).await,
        #[cfg(feature = "proxy")]
        Transport::Http { url, headers, is_sse } => match ask(Remote::new(url, headers, *is_sse)?, timeout).await {
            Err(error) if error.downcast_ref().is_some_and(|NoMessage(status)| status.is_client_error()) => {
                ask(Remote::new(url, headers, true)?, timeout).await
            }
            listed => listed,
        },
        #[cfg(not(feature = "proxy"))]
        Transport::Http { .. } => bail!("it is at a URL, and this toolsplint was built without the `proxy` feature"),
        Transport::Unsupported(why) => bail!("{why}"),
    }
}

async fn ask(channel: impl Channel, timeout: Duration) -> Result<Vec<Definition>> {
    let mut session = McpSession { channel, version: None, last_id: 0 };
    let tools = tokio::time::timeout(timeout, session.tools()).await;
    session.channel.close().await;
    tools.map_err(|_| anyhow!("no answer within {} s", timeout.as_secs()))?
}

struct McpSession<C> {
    channel: C,
    version: Option<String>,
    last_id: u64,
}

impl<C: Channel> McpSession<C> {
    async fn tools(&mut self) -> Result<Vec<Definition>> {
        let us = json!({"name": "toolsplint", "version": env!("CARGO_PKG_VERSION")});
        let hello = json!({"protocolVersion": WITH_HANDSHAKE, "capabilities": {}, "clientInfo": us});
        let server = match self.request("initialize", hello).await? {
            Ok(server) => server,
            Err(refusal) => {
                self.version = Some(STATELESS.to_owned());
                let about =
                    [("protocolVersion", json!(STATELESS)), ("clientInfo", us), ("clientCapabilities", json!({}))];
                let meta =
                    Value::from_iter(about.map(|(key, value)| (format!("io.modelcontextprotocol/{key}"), value)));
                return self.pages(json!({"_meta": meta})).await.map_err(|_| refusal);
            }
        };
        self.version = Some(server.text("protocolVersion").unwrap_or(WITH_HANDSHAKE).to_owned());
        self.send(json!({"method": "notifications/initialized"})).await?;
        match self.pages(json!({})).await {
            Err(_) if server.get("capabilities").is_some_and(|can| can.get("tools").is_none()) => Ok(Vec::new()),
            listed => listed,
        }
    }

    /// An empty cursor is a cursor. Yet some servers mean the end by it, and then refuse it or start again.
    async fn pages(&mut self, mut params: Value) -> Result<Vec<Definition>> {
        let (mut tools, mut cursors) = (IndexMap::new(), HashSet::new());
        loop {
            let page = match self.request("tools/list", params.clone()).await? {
                Err(_) if params["cursor"] == "" => break,
                page => page?,
            };
            let listed = page.get("tools").and_then(Json::as_array).context("its answer has no list of tools")?;
            tools.extend(listed.iter().flat_map(Definition::all_in).map(|tool| (tool.name.clone(), tool)));
            match page.text("nextCursor") {
                None => break,
                Some(cursor) if cursors.insert(cursor.to_owned()) => params["cursor"] = cursor.into(),
                Some(_) if cursors.contains("") => break,
                Some(_) => bail!("it gives the same page of tools again and again"),
            }
        }
        Ok(tools.into_values().collect())
    }

    /// The inner error is the server's own.
    async fn request(&mut self, method: &str, params: Value) -> Result<Result<Json>> {
        self.last_id += 1;
        self.send(json!({"id": self.last_id, "method": method, "params": params})).await?;
        loop {
            let message = self.channel.receive().await?;
            let id = message.get("id").map(Json::to_value).unwrap_or_default();
            match (message.text("method"), message.get("result"), message.get("error")) {
                (Some(_), ..) if id.is_null() => {}
                (Some("ping"), ..) => self.send(json!({"id": id, "result": {}})).await?,
                (Some(_), ..) => {
                    self.send(json!({"id": id, "error": {"code": -32601, "message": "not supported"}})).await?
                }
                (_, Some(result), _) if id == self.last_id => return Ok(Ok(result.clone())),
                (.., Some(error)) if id == self.last_id || id.is_null() => {
                    let message = wording::shorten(error.text("message").unwrap_or_default(), 200);
                    return Ok(Err(anyhow!("it refused `{method}`: {message}")));
                }
                _ => {}
            }
        }
    }

    async fn send(&mut self, mut message: Value) -> Result<()> {
        message["jsonrpc"] = "2.0".into();
        self.channel.send(&message, self.version.as_deref()).await
    }
}
