//! What the words of a result prove about a side effect. Words that are not listed here prove nothing.

use super::journal::State;
use toolsplint_core::engine::{Json, syntax};

/// What harnesses and servers put before the message itself. `*` is any one word.
const LABELS: &[&str] = &[
    "error executing tool *",
    "tool call error",
    "tool call failed for * *",
    "tool call failed",
    "caused by",
    "tool_use_error",
    "mcp error 32601",
    "mcp error 32602",
    "error",
    "http",
    "400",
    "401",
    "403",
    "404",
    "422",
    "429",
];

/// A message that starts so is about a call that never began, whatever details follow.
const NEVER_BEGUN: &[&str] = &[
    "inputvalidationerror",
    "input validation error",
    "invalid arguments",
    "invalid params",
    "invalid parameters",
    "missing required",
    "failed to parse function arguments",
    "unsupported call",
    "no such tool",
    "unknown tool",
    "tool * not found",
    "method not found",
    "file has not been read yet",
    "the user doesn t want to proceed with this tool use",
    "the user rejected permission",
    "the user rejected tool",
    "claude requested permissions to",
    "permission to use",
    "pretooluse * hook",
];

/// These prove it only as the whole message: "permission denied for 2 of 5 recipients" does not.
const REFUSALS: &[&str] = &[
    "bad request",
    "unauthorized",
    "forbidden",
    "permission denied",
    "access denied",
    "invalid api key",
    "too many requests",
    "rate limit exceeded",
    "nothing was sent",
    "no such mailbox",
    "no such recipient",
    "no such user",
    "no such channel",
    "invalid recipient",
    "unknown recipient",
    "recipient not found",
    "user not found",
    "channel not found",
    "channel_not_found",
];

const SUCCESS_WORDS: &[&str] =
    &["ok", "done", "sent", "success", "successfully", "succeeded", "created", "delivered", "posted", "queued", "id"];
/// One of these takes back a word of success.
const DOUBTS: &[&str] = &["error", "errors", "failed", "failure", "false", "not", "no", "t", "timeout", "timed"];

/// The members of a structured error that hold its message.
const MESSAGE_KEYS: &[&str] = &["content", "text", "error", "message", "textResultForLlm"];

/// The state of a call that ended in this error.
pub fn of_error(text: &str) -> State {
    let is_refused = match syntax::strict(text) {
        Ok(error) => {
            let messages = messages_in(&error);
            !messages.is_empty() && messages.into_iter().all(is_refusal)
        }
        Err(_) => is_refusal(text),
    };
    if is_refused { State::Failed } else { State::Unknown }
}

/// The state of a call whose result is marked neither as an error nor as a success.
pub fn of_unmarked(text: &str) -> State {
    let text = text.to_lowercase().replace("\"iserror\":false", "ok");
    let words = words(&text);
    let has = |list: &[&str]| words.iter().any(|word| list.contains(word));
    if has(SUCCESS_WORDS) && !has(DOUBTS) { State::Succeeded } else { State::Unknown }
}

fn messages_in(error: &Json) -> Vec<&str> {
    match error {
        Json::String(text) => vec![text],
        Json::Array(parts) => parts.iter().flat_map(messages_in).collect(),
        _ => MESSAGE_KEYS.iter().filter_map(|key| error.get(key)).flat_map(messages_in).collect(),
    }
}

fn is_refusal(message: &str) -> bool {
    let message = message.to_lowercase();
    let words = words(&message);
    let mut rest = &words[..];
    while let Some(after_label) = LABELS.iter().find_map(|label| after(rest, label)) {
        rest = after_label;
    }
    NEVER_BEGUN.iter().any(|phrase| after(rest, phrase).is_some())
        || REFUSALS.iter().any(|phrase| after(rest, phrase).is_some_and(<[_]>::is_empty))
}

fn words(text: &str) -> Vec<&str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty()).collect()
}

/// What follows `phrase`, if `words` start with it.
fn after<'w>(mut words: &'w [&'w str], phrase: &str) -> Option<&'w [&'w str]> {
    for wanted in phrase.split(' ') {
        let (first, rest) = words.split_first()?;
        if wanted != "*" && wanted != *first {
            return None;
        }
        words = rest;
    }
    Some(words)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_refusal_is_a_definite_failure() {
        for error in [
            "MCP error -32602: Input validation error: `timeout` must be a number",
            "<tool_use_error>Error: No such tool available: send</tool_use_error>",
            "Error executing tool send: 403 Forbidden",
            r#"{"content":[{"type":"text","text":"No such mailbox."}],"isError":true}"#,
        ] {
            assert_eq!(of_error(error), State::Failed, "{error}");
        }
        for error in [
            "",
            "Error",
            "{}",
            "fetch failed",
            "请求失败",
            "Zeitüberschreitung",
            "500 Internal Server Error",
            "MCP error -32602: Output validation error: `id` is missing",
            "Sent, but the receipt has invalid arguments",
            "Permission denied for 2 of 5 recipients",
            "interrupted: Forbidden",
            r#"{"content":[{"text":"Sent to a."},{"text":"Forbidden"}],"isError":true}"#,
        ] {
            assert_eq!(of_error(error), State::Unknown, "{error}");
        }
    }

    #[test]
    fn an_unmarked_result_is_a_success_only_if_it_says_so() {
        for result in ["ok", "Message sent.", r#"{"id":7,"isError":false}"#] {
            assert_eq!(of_unmarked(result), State::Succeeded, "{result}");
        }
        for result in ["", "fetch failed", "请求失败", "It wasn't sent.", r#"{"ok":false}"#] {
            assert_eq!(of_unmarked(result), State::Unknown, "{result}");
        }
    }
}
