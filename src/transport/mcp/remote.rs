//! An MCP server at a URL, by streamable HTTP. In the older transport, one stream carries all its messages, and first
//! says where to post ours.

use std::collections::BTreeMap;
use std::fmt::{self, Display, Formatter};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use reqwest::header::HeaderName;
use reqwest::{Method, StatusCode};
use serde_json::Value;

use super::Channel;
use super::endpoint::{Body, Endpoint};
use crate::transport::sse::Data;
use toolsplint_core::engine::Json;

const ENDED: &str = "its stream ended before it had answered";
const SESSION: &str = "mcp-session-id";

pub struct Remote {
    endpoint: Endpoint,
    is_legacy: bool,
    /// The answer to the latest request, or that one stream.
    body: Option<Body>,
}

/// The status of an answer that is not MCP, as a server of the older transport gives.
#[derive(Debug)]
pub struct NoMessage(pub StatusCode);

impl Display for NoMessage {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        write!(out, "it answered {}, with no MCP message", self.0)
    }
}

impl Remote {
    pub fn new(url: &str, headers: &BTreeMap<String, String>, is_legacy: bool) -> Result<Self> {
        Ok(Self { endpoint: Endpoint::new(url, headers)?, is_legacy, body: None })
    }

    async fn open(&mut self) -> Result<Body> {
        let mut stream = self.endpoint.request(Method::GET, None).await?;
        ensure!(
            stream.is_stream(),
            "it answered {}, with neither an MCP message nor an SSE stream: check its URL, or import its tools with --from",
            stream.response.status()
        );
        loop {
            let frame = stream.next_frame().await?.context(ENDED)?;
            let text = String::from_utf8_lossy(&frame);
            let field = |name: &str| text.lines().find_map(|line| line.strip_prefix(name)).map(str::trim);
            if field("event:") == Some("endpoint")
                && let Some(address) = field("data:")
            {
                self.endpoint.move_to(address)?;
                return Ok(stream);
            }
        }
    }
}

impl Channel for Remote {
    async fn send(&mut self, message: &Value, version: Option<&str>) -> Result<()> {
        if self.is_legacy {
            if self.body.is_none() {
                self.body = Some(self.open().await?);
            }
            let status = self.endpoint.request(Method::POST, Some(message)).await?.response.status();
            ensure!(status.is_success(), "it answered {status}");
            return Ok(());
        }
        let headers = &mut self.endpoint.headers;
        for (name, value) in [("mcp-protocol-version", version), ("mcp-method", message["method"].as_str())] {
            headers.remove(name);
            headers.extend(value.and_then(|value| Some((HeaderName::from_static(name), value.parse().ok()?))));
        }
        let body = self.endpoint.request(Method::POST, Some(message)).await?;
        if let Some(id) = body.response.headers().get(SESSION) {
            self.endpoint.headers.insert(SESSION, id.clone());
        }
        if message.get("id").and(message.get("method")).is_some() {
            self.body = Some(body);
        }
        Ok(())
    }

    async fn receive(&mut self) -> Result<Json> {
        let body = self.body.as_mut().context("it was asked nothing")?;
        while let Some(frame) = body.next_frame().await? {
            if let Some(message) = Data::of_frame(&frame).into_event() {
                return Ok(message);
            }
        }
        ensure!(!self.is_legacy, ENDED);
        let rest = body.splitter.rest();
        let last = if body.is_stream() { Data::of_frame(&rest) } else { Data::of_body(&rest) };
        // A web framework's own error, such as `{"error": "Not found"}`, is no message either.
        let is_mcp = |message: &Json| body.response.status().is_success() || message.at("error").get("code").is_some();
        last.into_event().filter(is_mcp).context(NoMessage(body.response.status()))
    }

    async fn close(mut self) {
        if self.endpoint.headers.contains_key(SESSION) {
            let _ = tokio::time::timeout(Duration::from_millis(500), self.endpoint.request(Method::DELETE, None)).await;
        }
    }
}
