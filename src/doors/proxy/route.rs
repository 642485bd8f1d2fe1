//! Which API a request is for, however its path is spelled.

use std::sync::Arc;

use hyper::body::Bytes;
use hyper::header::CONTENT_ENCODING;
use hyper::{Response, StatusCode};
use percent_encoding::percent_decode_str;

use super::api::{self, Api};
use super::body::Body;
use super::context::RequestContext;
use super::failure::Failure;
use super::peer::Peer;
use super::raw::Members;
use super::upstream::{self, UpstreamRequest};
use super::{Proxy, body, caught, mend};
use crate::store::files::BOM;
use toolsplint_core::engine::wording;

/// Words by which a 404 says that the route is there, and something else is not.
const MISSING_THINGS: [&str; 6] = ["model", "deployment", "previous", "resp_", "item", "conversation"];

/// The members by which a request offers tools. The last is Bedrock's.
const OFFER_KEYS: [&str; 3] = ["tools", "functions", "toolConfig"];

/// The API that a request to `path` belongs to.
pub fn api_at(path: &str) -> Option<&'static dyn Api> {
    let path = normalised(path);
    api::ALL.into_iter().find(|api| path.ends_with(api.profile().path))
}

/// For a request for none of our APIs whose answer could hold a call: warns or, under a contract, refuses it.
pub fn check_unknown(proxy: &Proxy, target: &UpstreamRequest, sent: &Bytes) -> Result<(), Failure> {
    let path = normalised(target.url.path());
    if sent.is_empty() || call_free_api(&path).is_some() {
        return Ok(());
    }
    let registry = proxy.registry(None);
    if !registry.has_contracts() {
        if !registry.settings.is_off() {
            warn_of_tools(proxy, target, sent);
        }
        return Ok(());
    }
    let plain = body::decoded(&target.headers, sent)?;
    let text = String::from_utf8_lossy(&plain);
    let text = text.trim_start_matches(BOM).trim_start();
    let may_call = match serde_json::from_str::<Members<'_>>(text) {
        Ok(request) => {
            let is_below_api = api::ALL.iter().any(|api| path.contains(api.profile().path));
            // `requests` holds those of a batch.
            let offers_tools = OFFER_KEYS.iter().chain(&["requests"]).any(|key| request.at(key).is_given());
            offers_tools || (is_below_api && request.at("model").is_given())
        }
        // The upstream's reader may be more lenient than ours.
        Err(_) => text.starts_with('{'),
    };
    if may_call {
        return Err(Failure::unjudged(StatusCode::BAD_REQUEST, "the request is for no API that toolsplint reads"));
    }
    Ok(())
}

/// Once for each route, whose earlier segments may hold ids. Only a body that has one of the keys somewhere is parsed.
fn warn_of_tools(proxy: &Proxy, target: &UpstreamRequest, sent: &Bytes) {
    let path = target.url.path();
    let route = path.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
    if proxy.notes().unjudged_routes.get(route).is_some() {
        return;
    }
    let Ok(plain) = body::decoded(&target.headers, sent) else { return };
    if OFFER_KEYS.iter().any(|key| memchr::memmem::find(&plain, format!("\"{key}\"").as_bytes()).is_some())
        && let Ok(request) = serde_json::from_slice::<Members<'_>>(&plain)
        && OFFER_KEYS.iter().any(|key| !matches!(request.at(key).json(), "null" | "[]"))
    {
        proxy.notes().unjudged_routes.insert(route.to_owned(), 0, ());
        let path = wording::shorten(path, 200);
        proxy.warn(&format!("{path} is sent tools, but is no API that toolsplint reads, so its calls pass unchecked"));
    }
}

/// A history that is to be counted or compacted is fixed as any other, or the upstream would refuse it.
pub fn body_to_pass_on(proxy: &Arc<Proxy>, peer: &Peer, target: &mut UpstreamRequest, sent: Bytes) -> Bytes {
    let path = normalised(target.url.path());
    let Some(api) = call_free_api(&path) else { return sent };
    let Ok(plain) = body::decoded(&target.headers, &sent) else { return sent };
    let mut body = plain.clone();
    if api.profile().compact_path.is_some_and(|end| path.ends_with(end))
        && let Some(Ok(Some(context))) =
            caught(|| RequestContext::read(proxy, peer.client(proxy), api, &target.headers, &plain))
    {
        body = context.body.clone();
    }
    body = caught(|| mend::as_kept(proxy, api, &body)).flatten().unwrap_or(body);
    if body == plain {
        return sent;
    }
    target.headers.remove(CONTENT_ENCODING);
    body
}

fn call_free_api(path: &str) -> Option<&'static dyn Api> {
    api::ALL.into_iter().find(|api| api.profile().call_free_paths.iter().any(|end| path.ends_with(end)))
}

/// Passes on the upstream's error, but says what to do where it lacks the API.
pub async fn explained(proxy: &Proxy, api: &dyn Api, response: reqwest::Response) -> Result<Response<Body>, Failure> {
    let status = response.status();
    let (Some(advice), 404 | 405 | 501) = (api.profile().if_absent, status.as_u16()) else {
        return Ok(proxy.setup.upstream.passed_on(response));
    };
    let head = upstream::head(&response);
    let sent = proxy.setup.upstream.whole(response).await?;
    let words = String::from_utf8_lossy(&sent).to_lowercase();
    if !words.contains("<html") && MISSING_THINGS.iter().any(|thing| words.contains(thing)) {
        return Ok(head.map(|()| body::whole(sent)));
    }
    let message = format!("{} answered {status}, so {advice}", proxy.setup.upstream.endpoint(api.profile().path));
    proxy.warn(&message);
    Err(Failure::new(status, message))
}

/// A path as the most lenient of servers would read it.
fn normalised(path: &str) -> String {
    let decoded = percent_decode_str(path).decode_utf8_lossy().to_lowercase();
    let mut segments = Vec::new();
    for segment in decoded.split(['/', '\\']) {
        match segment.split(';').next().unwrap_or_default().trim() {
            "" | "." => {}
            ".." => drop(segments.pop()),
            name => segments.push(name),
        }
    }
    format!("/{}", segments.join("/"))
}
