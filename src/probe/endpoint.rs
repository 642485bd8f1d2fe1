//! The user's model, as a client speaks to it.

use hyper::body::Bytes;
use hyper::header::{AUTHORIZATION, CONTENT_TYPE, HeaderValue};
use hyper::{HeaderMap, Method, Response, StatusCode};
use serde_json::Value;

use crate::doors::proxy::api::request::Prompt;
use crate::doors::proxy::api::{self, Api, CallResult};
use crate::doors::proxy::reply::Reply;
use crate::doors::proxy::{self, Retry, Upstream};
use toolsplint_core::engine::wording;

/// An API, as a value on the command line.
#[derive(Clone, Copy)]
pub struct Dialect(pub &'static dyn Api);

impl clap::ValueEnum for Dialect {
    fn value_variants<'a>() -> &'a [Self] {
        Vec::from(api::ALL.map(Self)).leak()
    }

    fn to_possible_value(&self) -> Option<clap::builder::PossibleValue> {
        Some(self.0.profile().name.into())
    }
}

pub struct Endpoint {
    pub upstream: Upstream,
    pub api: &'static dyn Api,
    pub model: String,
    pub key: Option<String>,
    pub temperature: Option<f64>,
    pub output_limit: u64,
}

/// Why a request gave no answer.
#[derive(Clone)]
pub struct Refused {
    /// `None` if no response came.
    pub status: Option<StatusCode>,
    pub message: String,
}

impl Refused {
    /// Whether no other request would fare better.
    pub fn is_final(&self) -> bool {
        self.status.is_some_and(|status| matches!(status.as_u16(), 401..=404))
    }
}

impl Endpoint {
    /// A request with one message, not streamed, that demands no call.
    pub fn prompt<'a>(&'a self, text: String, tools: Vec<(String, &'a str, Value)>) -> Prompt<'a> {
        Prompt {
            model: &self.model,
            temperature: self.temperature,
            system: None,
            text,
            tools,
            output_limit: self.output_limit,
            is_streamed: false,
            demands_call: false,
        }
    }

    pub fn body(&self, prompt: &Prompt<'_>) -> Bytes {
        self.api.prompt(prompt).to_string().into()
    }

    /// The request that follows `body`, with its `reply` and the `results` of that reply's calls.
    pub fn continued(&self, body: &Bytes, reply: &Reply, results: &[CallResult<'_>]) -> Option<Bytes> {
        self.api.retried(body, &Retry { turn: self.api.turn(reply, results, false), ..Retry::default() })
    }

    fn headers(&self) -> Option<HeaderMap> {
        let vendor = &self.api.profile().vendor;
        let mut headers = HeaderMap::from_iter([(CONTENT_TYPE, HeaderValue::from_static("application/json"))]);
        if let Some(key) = &self.key {
            headers.insert(AUTHORIZATION, format!("Bearer {key}").parse().ok()?);
        }
        for (name, value) in vendor.key_header.zip(self.key.as_deref()).into_iter().chain(vendor.version) {
            headers.insert(name, value.parse().ok()?);
        }
        Some(headers)
    }

    pub async fn post(&self, body: Bytes) -> Result<Response<Bytes>, Refused> {
        let Some(headers) = self.headers() else {
            let message = "the key has characters that a header cannot hold".to_owned();
            return Err(Refused { status: Some(StatusCode::UNAUTHORIZED), message });
        };
        let api::Profile { path, vendor, .. } = self.api.profile();
        let prefix = if self.upstream.endpoint("").ends_with(vendor.path_prefix) { "" } else { vendor.path_prefix };
        let path = format!("{prefix}{path}").parse().unwrap_or_default();
        let exchange = async {
            let response = self.upstream.ask(&self.upstream.target(Method::POST, &path, &headers)?, body).await?;
            let head = proxy::head(&response);
            let body = self.upstream.whole(response).await?;
            Ok(head.map(|()| body))
        };
        exchange.await.map_err(|failure: proxy::Failure| Refused { status: None, message: failure.message })
    }

    pub fn read(&self, response: &Response<Bytes>) -> Result<Reply, Refused> {
        let status = response.status();
        let refused = |message| Refused { status: Some(status), message };
        if status.is_success() {
            return proxy::read_reply(self.api, response.body())
                .ok_or_else(|| refused("the upstream's response broke off, or is not of this API".to_owned()));
        }
        let mut said = String::from_utf8_lossy(response.body()).into_owned();
        if let Some(key) = &self.key {
            said = said.replace(key, "(the key)");
        }
        Err(refused(format!("the upstream answered {status}: {}", wording::shorten(said.trim(), 300))))
    }

    pub async fn reply(&self, body: Bytes) -> Result<Reply, Refused> {
        self.read(&self.post(body).await?)
    }
}
