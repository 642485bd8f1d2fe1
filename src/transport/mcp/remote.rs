//! An MCP server at a URL, by streamable HTTP.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderMap, HeaderName};
use reqwest::{Client, Response, StatusCode, Url};
use serde_json::Value;

use super::Channel;

use crate::transport::http;
use crate::transport::sse::{Data, Splitter};
use toolsplint_core::engine::{Json, MAX_BYTES};

const SESSION: &str = "mcp-session-id";

pub struct Remote {
    client: Client,
    url: Url,
    headers: HeaderMap,
    /// The response to the latest request, and what has come of it.
    response: Option<Response>,
    splitter: Splitter,
}

impl Remote {
    pub fn new(url: &str, headers: &BTreeMap<String, String>) -> Result<Self> {
        let url = url.parse().context("its URL is not valid")?;
        let parse = |(name, value): (&String, &String)| {
            name.parse::<HeaderName>()
                .ok()
                .zip(value.parse().ok())
                .with_context(|| format!("its header `{name}` is not valid"))
        };
        let headers = headers.iter().map(parse).collect::<Result<_>>()?;
        Ok(Self { client: http::client(&url)?, url, headers, response: None, splitter: Splitter::default() })
    }
}

fn cannot(doing: &'static str) -> impl Fn(reqwest::Error) -> anyhow::Error {
    move |error| anyhow!(http::describe_error(doing, error))
}

impl Channel for Remote {
    async fn send(&mut self, message: &Value, version: Option<&str>) -> Result<()> {
        for (name, value) in [("mcp-protocol-version", version), ("mcp-method", message["method"].as_str())] {
            self.headers.remove(name);
            self.headers.extend(value.and_then(|value| Some((HeaderName::from_static(name), value.parse().ok()?))));
        }
        let request = self.client.post(self.url.clone()).headers(self.headers.clone()).body(message.to_string());
        let request =
            request.header(CONTENT_TYPE, "application/json").header(ACCEPT, "application/json, text/event-stream");
        let response = request.send().await.map_err(cannot("reach it"))?;
        if matches!(response.status(), StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) {
            bail!("it answered {}: if the harness logs in to it, import its tools with --from", response.status());
        }
        if let Some(id) = response.headers().get(SESSION) {
            self.headers.insert(SESSION, id.clone());
        }
        if message.get("id").and(message.get("method")).is_some() {
            self.response = Some(response);
            self.splitter = Splitter::default();
        }
        Ok(())
    }

    async fn receive(&mut self) -> Result<Json> {
        let response = self.response.as_mut().context("it was asked nothing")?;
        let is_stream =
            response.headers().get(CONTENT_TYPE).is_some_and(|kind| kind.as_bytes().starts_with(b"text/event-stream"));
        loop {
            while is_stream && let Some(frame) = self.splitter.pop() {
                if let Some(message) = Data::of_frame(&frame).into_event() {
                    return Ok(message);
                }
            }
            ensure!(self.splitter.waiting() <= MAX_BYTES, "its answer is over {} MB", MAX_BYTES >> 20);
            let Some(piece) = response.chunk().await.map_err(cannot("read its answer"))? else {
                let rest = self.splitter.rest();
                let last = if is_stream { Data::of_frame(&rest) } else { Data::of_body(&rest) };
                return last
                    .into_event()
                    .with_context(|| format!("it answered {}, with no MCP message", response.status()));
            };
            self.splitter.push(&piece);
        }
    }

    async fn close(self) {
        if self.headers.contains_key(SESSION) {
            let _ = self.client.delete(self.url).headers(self.headers).timeout(Duration::from_millis(500)).send().await;
        }
    }
}
