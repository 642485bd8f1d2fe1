//! An MCP server at a URL, by streamable HTTP.

use std::fmt::{self, Display, Formatter};
use std::time::Duration;

use anyhow::{Context, Result};
use reqwest::header::HeaderName;
use reqwest::{Method, StatusCode};
use serde_json::Value;

use super::Channel;
use super::endpoint::{Body, Endpoint};
use crate::transport::sse::Data;
use toolsplint_core::engine::Json;

const SESSION: &str = "mcp-session-id";

pub struct Remote {
    endpoint: Endpoint,
    /// The answer to the latest request.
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
    pub fn new(endpoint: Endpoint) -> Self {
        Self { endpoint, body: None }
    }
}

impl Channel for Remote {
    async fn send(&mut self, message: &Value, version: Option<&str>) -> Result<()> {
        let headers = &mut self.endpoint.headers;
        for (name, value) in [("mcp-protocol-version", version), ("mcp-method", message["method"].as_str())] {
            headers.remove(name);
            headers.extend(value.and_then(|value| Some((HeaderName::from_static(name), value.parse().ok()?))));
        }
        let response = self.endpoint.request(Method::POST, Some(message)).await?;
        if let Some(id) = response.headers().get(SESSION) {
            self.endpoint.headers.insert(SESSION, id.clone());
        }
        if message.get("id").and(message.get("method")).is_some() {
            self.body = Some(Body::new(response));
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
