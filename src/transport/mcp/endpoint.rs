//! The address of an MCP server, and the requests that both HTTP transports make to it.

use std::collections::BTreeMap;

use anyhow::{Context, Result, anyhow, bail, ensure};
use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderMap, HeaderName, LOCATION};
use reqwest::{Client, Method, Response, StatusCode, Url};
use serde_json::Value;

use crate::transport::http;
use crate::transport::sse::Splitter;
use toolsplint_core::engine::MAX_BYTES;

const MOST_REDIRECTS: usize = 5;

pub struct Endpoint {
    client: Client,
    url: Url,
    pub headers: HeaderMap,
}

impl Endpoint {
    pub fn new(url: &str, headers: &BTreeMap<String, String>) -> Result<Self> {
        let url = url.parse().context("its URL is not valid")?;
        let parse = |(name, value): (&String, &String)| {
            let header = name.parse::<HeaderName>().ok().zip(value.parse().ok());
            header.with_context(|| format!("its header `{name}` is not valid"))
        };
        let headers = headers.iter().map(parse).collect::<Result<_>>()?;
        Ok(Self { client: http::client_builder(&url).build().context("cannot set up HTTP")?, url, headers })
    }

    /// Takes an address that the server gives. One of another origin would get the user's credentials, and is refused.
    pub fn move_to(&mut self, address: &str) -> Result<()> {
        let url = self.url.join(address).context("it points to an address that is not valid")?;
        if url.origin() != self.url.origin() {
            let origin = url.origin().ascii_serialization();
            bail!("it points to another origin, {origin}: if you trust that, put it in the harness's settings");
        }
        self.url = url;
        Ok(())
    }

    /// Makes a request, and makes it again wherever it is redirected.
    pub async fn request(&mut self, method: Method, message: Option<&Value>) -> Result<Body> {
        for _ in 0..=MOST_REDIRECTS {
            let request = self.client.request(method.clone(), self.url.clone()).headers(self.headers.clone());
            let request = match message {
                Some(message) => request
                    .header(CONTENT_TYPE, "application/json")
                    .header(ACCEPT, "application/json, text/event-stream")
                    .body(message.to_string()),
                None => request.header(ACCEPT, "text/event-stream"),
            };
            let response = request.send().await.map_err(cannot("reach it"))?;
            let status = response.status();
            if matches!(status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) {
                bail!("it answered {status}: if the harness logs in to it, import its tools with --from");
            }
            match response.headers().get(LOCATION) {
                Some(location) if status.is_redirection() => {
                    self.move_to(&String::from_utf8_lossy(location.as_bytes()))?
                }
                _ => return Ok(Body { response, splitter: Splitter::default() }),
            }
        }
        bail!("it redirects again and again")
    }
}

/// A response, and what has come of it.
pub struct Body {
    pub response: Response,
    pub splitter: Splitter,
}

impl Body {
    pub fn is_stream(&self) -> bool {
        self.response.headers().get(CONTENT_TYPE).is_some_and(|kind| kind.as_bytes().starts_with(b"text/event-stream"))
    }

    /// The next whole frame of a stream. At the end there is none, and the rest of the body is in the splitter.
    pub async fn next_frame(&mut self) -> Result<Option<Vec<u8>>> {
        loop {
            if self.is_stream()
                && let Some(frame) = self.splitter.pop()
            {
                return Ok(Some(frame));
            }
            ensure!(self.splitter.waiting() <= MAX_BYTES, "its answer is over {} MB", MAX_BYTES >> 20);
            let Some(piece) = self.response.chunk().await.map_err(cannot("read its answer"))? else { return Ok(None) };
            self.splitter.push(&piece);
        }
    }
}

fn cannot(doing: &'static str) -> impl Fn(reqwest::Error) -> anyhow::Error {
    move |error| anyhow!(http::describe_error(doing, error))
}
