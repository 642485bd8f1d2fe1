//! Which API a request is for, however its path is spelled.

use hyper::StatusCode;
use hyper::body::Bytes;
use percent_encoding::percent_decode_str;

use super::api::{self, Api};
use super::failure::Failure;
use super::raw::Members;
use super::upstream::UpstreamRequest;
use super::{Proxy, body};
use crate::store::files::BOM;

/// Routes that are sent a model's tools, and answer with no new call.
const CALL_FREE: [&str; 5] = ["/count_tokens", "/input_tokens", "/responses/compact", "/tokenize", "/apply-template"];
/// Members by which a request offers tools. `requests` holds those of a batch.
const OFFERS: [&str; 3] = ["tools", "functions", "requests"];

/// The API that a request to `path` belongs to.
pub fn api_at(path: &str) -> Option<&'static dyn Api> {
    let path = normalised(path);
    api::ALL.into_iter().find(|api| path.ends_with(api.path()))
}

/// Under a contract, refuses a request for none of our APIs whose answer could hold a call all the same.
pub fn check_unknown(proxy: &Proxy, target: &UpstreamRequest, sent: &Bytes) -> Result<(), Failure> {
    let path = normalised(target.path());
    if sent.is_empty() || CALL_FREE.iter().any(|end| path.ends_with(end)) || !proxy.registry(None).has_contracts() {
        return Ok(());
    }
    let plain = body::decoded(&target.headers, sent)?;
    let text = String::from_utf8_lossy(&plain);
    let text = text.trim_start_matches(BOM).trim_start();
    let may_call = match serde_json::from_str::<Members<'_>>(text) {
        Ok(request) => {
            let is_below_api = api::ALL.iter().any(|api| path.contains(api.path()));
            OFFERS.iter().any(|key| request.at(key).is_given()) || (is_below_api && request.at("model").is_given())
        }
        // The upstream's reader may be more lenient than ours.
        Err(_) => text.starts_with('{'),
    };
    if may_call {
        return Err(Failure::unjudged(StatusCode::BAD_REQUEST, "the request is for no API that toolsplint reads"));
    }
    Ok(())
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
