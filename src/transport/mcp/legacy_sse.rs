//! An MCP server of the older HTTP transport: one stream carries its messages, and first says where to post ours.

use anyhow::{Context, Result, ensure};
use reqwest::Method;
use serde_json::Value;

use super::Channel;
use super::endpoint::{Body, Endpoint};
use crate::transport::sse::Data;
use toolsplint_core::engine::Json;

const ENDED: &str = "its stream ended before it had answered";

pub struct LegacySse {
    endpoint: Endpoint,
    /// It is opened for the first message.
    stream: Option<Body>,
}

impl LegacySse {
    pub fn new(endpoint: Endpoint) -> Self {
        Self { endpoint, stream: None }
    }

    async fn open(&mut self) -> Result<Body> {
        let mut stream = Body::new(self.endpoint.request(Method::GET, None).await?);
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

impl Channel for LegacySse {
    async fn send(&mut self, message: &Value, _: Option<&str>) -> Result<()> {
        if self.stream.is_none() {
            self.stream = Some(self.open().await?);
        }
        let status = self.endpoint.request(Method::POST, Some(message)).await?.status();
        ensure!(status.is_success(), "it answered {status}");
        Ok(())
    }

    async fn receive(&mut self) -> Result<Json> {
        let stream = self.stream.as_mut().context("it was asked nothing")?;
        loop {
            if let Some(message) = Data::of_frame(&stream.next_frame().await?.context(ENDED)?).into_event() {
                return Ok(message);
            }
        }
    }

    /// Dropping the stream ends the session.
    async fn close(self) {}
}
