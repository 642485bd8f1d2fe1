//! Accepts connections, turns away those that have no business here, and routes the rest.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use hyper::body::Incoming;
use hyper::header::{CONTENT_TYPE, HOST, HeaderValue, ORIGIN, UPGRADE};
use hyper::http::uri::Authority;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{HeaderMap, Method, Request, Response, StatusCode};
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::{TcpListener, TcpStream};
use tokio_io_timeout::TimeoutWriter;

use super::api;
use super::body::{self, Body};
use super::exchange::answer;
use super::failure::Failure;
use super::peer::Peer;
use super::{Proxy, pool, route, step_aside};
use crate::transport::http::is_loopback;

const METRICS: &str = "/_toolsplint/metrics";
/// How long a client may take over a request's head, or pause in its body or before its next request.
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// How long a client may leave its response unread.
const LONGEST_UNREAD: Duration = Duration::from_secs(600);

pub async fn serve(proxy: Arc<Proxy>, listener: TcpListener) -> Infallible {
    loop {
        match listener.accept().await {
            Ok((connection, _)) => drop(tokio::spawn(serve_connection(proxy.clone(), connection))),
            // Most likely there are no descriptors left, until some stream ends.
            Err(error) => {
                proxy.warn(&format!("cannot accept a connection: {error}"));
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
        }
    }
}

/// Each limit is on a wait for the client. None runs while it is the upstream that is waited for.
async fn serve_connection(proxy: Arc<Proxy>, connection: TcpStream) -> anyhow::Result<()> {
    connection.set_nodelay(true).unwrap_or_else(|error| log::debug!("{error}"));
    let peer = Arc::new(Peer::new(connection.peer_addr()?, connection.local_addr()?));
    let mut connection = TimeoutWriter::new(connection);
    connection.set_timeout(Some(LONGEST_UNREAD));
    let mut builder = http1::Builder::new();
    builder.timer(TokioTimer::new()).header_read_timeout(longest_pause(&proxy));
    let service = service_fn(move |request| pool::run(Box::pin(respond(proxy.clone(), peer.clone(), request))));
    Ok(builder.serve_connection(TokioIo::new(Box::pin(connection)), service).await?)
}

fn longest_pause(proxy: &Proxy) -> Duration {
    proxy.setup.upstream.timeout.min(LONGEST_PAUSE)
}

async fn respond(proxy: Arc<Proxy>, peer: Arc<Peer>, request: Request<Incoming>) -> Result<Response<Body>, Infallible> {
    let form = route::api_at(request.uri().path()).unwrap_or_else(|| api::of_headers(request.headers()));
    let explain = |failure: Failure| own_response(failure.status, "application/json", form.error(&failure).to_string());
    Ok(route(&proxy, &peer, request).await.unwrap_or_else(explain))
}

async fn route(proxy: &Arc<Proxy>, peer: &Peer, request: Request<Incoming>) -> Result<Response<Body>, Failure> {
    let (head, incoming) = request.into_parts();
    if is_from_a_page(&head.headers, proxy.setup.allows_remote) {
        let why = "a request with a foreign Origin or Host is refused, as a web page may have sent it";
        return Err(Failure::new(StatusCode::FORBIDDEN, why));
    }
    if head.uri.path() == METRICS {
        return Ok(own_response(StatusCode::OK, "text/plain; version=0.0.4", proxy.tally().prometheus()));
    }
    // It is this status that makes Codex fall back on plain requests.
    if head.headers.get(UPGRADE).is_some_and(|protocol| protocol.as_bytes().eq_ignore_ascii_case(b"websocket")) {
        return Err(Failure::new(StatusCode::UPGRADE_REQUIRED, "WebSockets are not served"));
    }
    let is_post = head.method == Method::POST;
    let mut target = proxy.setup.upstream.target(head.method, &head.uri, &head.headers)?;
    let body = body::read(incoming, longest_pause(proxy)).await?;
    step_aside().await;
    proxy.has_served.store(true, std::sync::atomic::Ordering::Relaxed);
    if is_post && let Some(api) = route::api_at(target.url.path()) {
        return answer(proxy, peer.client(proxy), api, target, body).await;
    }
    route::check_unknown(proxy, &target, &body)?;
    let body = route::body_to_pass_on(proxy, peer, &mut target, body);
    Ok(proxy.setup.upstream.passed_on(proxy.setup.upstream.send(&target, body).await?))
}

/// A page gives itself away by its origin, or by the name that it has made resolve to this machine.
fn is_from_a_page(headers: &HeaderMap, allows_remote: bool) -> bool {
    let text = |name| headers.get(name).map(|value| value.to_str().unwrap_or_default());
    let host = text(HOST.as_str());
    let is_local = host.is_none_or(|host| host.parse::<Authority>().is_ok_and(|host| is_loopback(host.host())));
    let has_foreign_origin =
        text(ORIGIN.as_str()).is_some_and(|origin| !is_local || origin.strip_prefix("http://") != host);
    has_foreign_origin
        || matches!(text("sec-fetch-site"), Some("cross-site" | "same-site"))
        || !(is_local || allows_remote)
}

fn own_response(status: StatusCode, kind: &'static str, text: String) -> Response<Body> {
    let mut response = Response::new(body::whole(text));
    *response.status_mut() = status;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(kind));
    response
}
