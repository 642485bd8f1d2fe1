//! Why there is no answer to pass on.

use hyper::StatusCode;

use crate::transport::http;
use toolsplint_core::engine::Json;

#[derive(Debug)]
pub struct Failure {
    pub status: StatusCode,
    pub message: String,
}

impl Failure {
    pub fn new(status: StatusCode, message: impl Into<String>) -> Self {
        Self { status, message: message.into() }
    }

    pub fn upstream(message: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_GATEWAY, message)
    }

    /// With a contract in force, nothing goes through unjudged.
    pub fn unjudged(status: StatusCode, why: &str) -> Self {
        Self::new(status, format!("{why}, so the contracts in the configuration cannot be checked"))
    }

    /// `doing` completes "cannot".
    pub fn of(doing: &str, error: reqwest::Error) -> Self {
        Self::upstream(http::describe_error(doing, error))
    }

    /// What the client's user reads.
    pub fn for_user(&self) -> String {
        format!("toolsplint: {}", self.message)
    }
}

/// The class of an error, which says whether trying again can help.
pub fn class(status: StatusCode) -> &'static str {
    match status.as_u16() {
        401..=403 => "authentication",
        429 => "rate_limit",
        408 | 409 | 500.. => "temporary",
        _ => "bad_request",
    }
}

/// The same for an error that came as an event of a stream, which has words in place of a status.
pub fn class_of_event(event: &Json) -> &'static str {
    let error = [event.at("error"), event.at("response").at("error")].into_iter().find(|error| !error.is_empty());
    let error = error.unwrap_or(event);
    let words = format!("{} {}", error.at("type"), error.at("code"));
    let signs =
        [("rate_limit", 429), ("authentication", 401), ("permission", 403), ("invalid", 400), ("context_length", 400)];
    let by_word = signs.into_iter().find(|(sign, _)| words.contains(sign)).map(|(_, status)| status);
    let status = error.number("code").and_then(|code| u16::try_from(code).ok()).or(by_word);
    class(status.and_then(|status| StatusCode::from_u16(status).ok()).unwrap_or(StatusCode::BAD_GATEWAY))
}
