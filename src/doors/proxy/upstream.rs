//! The one server that requests go to.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use futures_util::future::BoxFuture;
use futures_util::stream;
use hyper::body::Bytes;
use hyper::header::{ACCEPT_ENCODING, CONNECTION, CONTENT_LENGTH, EXPECT, HOST, HeaderValue};
use hyper::{HeaderMap, Method, Response, StatusCode, Uri};
use reqwest::{Client, Url};

use super::MOST_BYTES;
use super::body::{self, Body};
use super::connections::Connections;
use super::failure::Failure;
use crate::store::files::BOM;
use crate::transport::http;

/// Headers that are about one connection, and not about the message.
const HOP_BY_HOP: [&str; 9] = [
    "connection",
    "keep-alive",
    "proxy-authenticate",
    "proxy-authorization",
    "proxy-connection",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
];

/// How a stream of events may start.
const EVENT_STARTS: [&str; 5] = ["data:", "event:", "id:", "retry:", ":"];

/// Answers a request's body in the server's place.
type StandIn = Arc<dyn Fn(Bytes) -> BoxFuture<'static, Option<Response<Bytes>>> + Send + Sync>;

#[derive(Clone)]
pub struct Upstream {
    base: Url,
    connections: Connections,
    /// How long it may be silent.
    pub timeout: Duration,
    /// A token that the client has been given, and the key that it stands for.
    key: Option<(String, String)>,
    stand_in: Option<StandIn>,
}

/// A request but for its body.
pub struct UpstreamRequest {
    method: Method,
    pub url: Url,
    pub headers: HeaderMap,
}

/// A response's body, by what it is and not by its label.
pub enum Opened {
    Whole(Bytes),
    Stream { start: Vec<u8>, rest: reqwest::Response },
}

impl Upstream {
    pub fn new(address: &str, timeout: Duration) -> Result<Self> {
        let hint = "\nhint: give the base URL in full, as in `--upstream http://127.0.0.1:11434/v1`";
        let base = Url::parse(address.trim()).ok().with_context(|| format!("the upstream is not a URL{hint}"))?;
        ensure!(
            matches!(base.scheme(), "http" | "https"),
            "the upstream's URL must start with http:// or https://{hint}"
        );
        Ok(Self { connections: Connections::to(&base)?, base, timeout, key: None, stand_in: None })
    }

    pub fn with_stand_in(&self, stand_in: StandIn) -> Self {
        Self { stand_in: Some(stand_in), ..self.clone() }
    }

    /// Sends `key` wherever the client sends `token` as its credential.
    pub fn swap_for_key(&mut self, token: String, key: &str) -> Result<()> {
        let key = key.trim();
        ensure!(HeaderValue::from_str(key).is_ok(), "the API key has a character that no header can hold");
        self.key = Some((token, key.to_owned()));
        Ok(())
    }

    pub fn host(&self) -> &str {
        self.base.host_str().unwrap_or_default()
    }

    /// A path that may follow the proxy's address and changes nothing, for a client that looks for its provider's name
    /// in the base URL.
    pub fn alias(&self) -> String {
        format!("/_toolsplint/for/{}{}", self.host().trim_matches(['[', ']']), self.base.path().trim_end_matches('/'))
    }

    /// Its address with `path`, and without the parts that may hold a key.
    pub fn endpoint(&self, path: &str) -> String {
        format!("{}{}{path}", self.base.origin().ascii_serialization(), self.base.path().trim_end_matches('/'))
    }

    pub fn is_at(&self, address: std::net::SocketAddr) -> bool {
        self.base.host_str().is_some_and(http::is_loopback) && self.base.port_or_known_default() == Some(address.port())
    }

    pub fn target(&self, method: Method, uri: &Uri, headers: &HeaderMap) -> Result<UpstreamRequest, Failure> {
        let (mut url, root) = (self.base.clone(), self.base.path().trim_end_matches('/'));
        let path = uri.path().strip_prefix(&self.alias()).unwrap_or(uri.path());
        url.set_path(&format!("{root}{path}"));
        if method == Method::CONNECT || !url.path().starts_with(&format!("{root}/")) {
            return Err(Failure::new(StatusCode::FORBIDDEN, "only paths below the upstream's base URL are served"));
        }
        let queries: Vec<&str> = self.base.query().into_iter().chain(uri.query()).collect();
        if !queries.is_empty() {
            url.set_query(Some(&queries.join("&")));
        }
        let mut headers = end_to_end(headers);
        for name in [HOST, CONTENT_LENGTH, EXPECT] {
            headers.remove(name);
        }
        if let Some((token, key)) = &self.key {
            for name in ["authorization", "x-api-key"] {
                if let Some(value) = headers.get_mut(name)
                    && let Some(scheme) = value.to_str().ok().and_then(|text| text.strip_suffix(token))
                    && let Ok(swapped) = HeaderValue::from_str(&format!("{scheme}{key}"))
                {
                    *value = swapped;
                }
            }
        }
        // Compression would make text arrive in lumps.
        headers.insert(ACCEPT_ENCODING, HeaderValue::from_static("identity"));
        Ok(UpstreamRequest { method, url, headers })
    }

    pub async fn send(&self, target: &UpstreamRequest, body: Bytes) -> Result<reqwest::Response, Failure> {
        if let Some(stand_in) = &self.stand_in {
            return stand_in(body).await.map(Into::into).ok_or_else(|| Failure::upstream("no answer is left"));
        }
        let request = |client: &Client| {
            let request = client.request(target.method.clone(), target.url.clone()).headers(target.headers.clone());
            if body.is_empty() && target.method != Method::POST { request } else { request.body(body.clone()) }
        };
        let sent = self.within(self.connections.send(request)).await?;
        sent.map_err(|error| Failure::of(&format!("reach {}", self.endpoint("")), error))
    }

    /// The same, for a request whose answer has to be read here if it is a success.
    pub async fn ask(&self, target: &UpstreamRequest, body: Bytes) -> Result<reqwest::Response, Failure> {
        let response = self.send(target, body).await?;
        match body::encoding(response.headers()) {
            Some(encoding) if response.status().is_success() => Err(Failure::upstream(format!(
                "the upstream's response has the encoding {encoding}, which toolsplint cannot read. Have the server, or \
                 the gateway before it, honour `Accept-Encoding: identity` or use gzip, deflate or zstd"
            ))),
            _ => Ok(response),
        }
    }

    /// The next piece of a response.
    pub async fn next(&self, response: &mut reqwest::Response) -> Result<Option<Bytes>, Failure> {
        let piece = self.within(response.chunk()).await?;
        piece.map_err(|error| Failure::of("read the rest of the upstream's response", error))
    }

    /// Reads enough of a body to tell what it is. `is_stream` decides where its start does not.
    pub async fn open(&self, mut response: reqwest::Response, is_stream: bool) -> Result<Opened, Failure> {
        let mut start = Vec::new();
        let is_stream = loop {
            let text = start.strip_prefix(BOM.as_bytes()).unwrap_or(&start).trim_ascii_start();
            if text.starts_with(b"{") {
                break false;
            }
            if EVENT_STARTS.iter().any(|field| text.starts_with(field.as_bytes())) {
                break true;
            }
            if text.len() >= "event:".len() || start.len() > MOST_BYTES {
                break is_stream;
            }
            let Some(piece) = self.next(&mut response).await? else { return Ok(Opened::Whole(start.into())) };
            start.extend_from_slice(&piece);
        };
        if is_stream {
            return Ok(Opened::Stream { start, rest: response });
        }
        self.read_on(start, response).await.map(Opened::Whole)
    }

    pub async fn whole(&self, response: reqwest::Response) -> Result<Bytes, Failure> {
        self.read_on(Vec::new(), response).await
    }

    async fn read_on(&self, mut bytes: Vec<u8>, mut response: reqwest::Response) -> Result<Bytes, Failure> {
        while let Some(piece) = self.next(&mut response).await? {
            bytes.extend_from_slice(&piece);
            if bytes.len() > MOST_BYTES {
                return Err(Failure::upstream(format!("the upstream's response is over {} MB", MOST_BYTES >> 20)));
            }
        }
        Ok(bytes.into())
    }

    async fn within<T>(&self, work: impl Future<Output = T>) -> Result<T, Failure> {
        let silence = |_| format!("the upstream has sent nothing for {} s", self.timeout.as_secs());
        let done = tokio::time::timeout(self.timeout, work).await.map_err(silence);
        done.map_err(|message| Failure::new(StatusCode::GATEWAY_TIMEOUT, message))
    }

    /// A response for the client that is the upstream's, piece by piece.
    pub fn passed_on(&self, response: reqwest::Response) -> Response<Body> {
        let next = async |(upstream, mut response): (Self, reqwest::Response)| {
            let piece = upstream.next(&mut response).await.map_err(|failure| io::Error::other(failure.message))?;
            Ok(piece.map(|piece| (piece, (upstream, response))))
        };
        head(&response).map(|()| body::streamed(stream::try_unfold((self.clone(), response), next)))
    }
}

/// The status and headers of a response, as the client gets them.
pub fn head(response: &reqwest::Response) -> Response<()> {
    let mut head = Response::new(());
    *head.status_mut() = response.status();
    *head.headers_mut() = end_to_end(response.headers());
    head
}

fn end_to_end(headers: &HeaderMap) -> HeaderMap {
    let named =
        headers.get_all(CONNECTION).iter().filter_map(|value| value.to_str().ok()).flat_map(|names| names.split(','));
    let mut kept = headers.clone();
    for name in named.map(str::trim).chain(HOP_BY_HOP) {
        kept.remove(name);
    }
    kept
}
