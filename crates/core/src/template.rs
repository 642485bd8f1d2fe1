//! The tokens of chat templates, which a server's parser sometimes leaves in a name, a key or a value.

const TAGS: &[&str] = &["arg_key", "arg_value", "tool_call", "tool_calls", "parameter", "function", "invoke"];
const WHOLE: &[&str] = &["]<]minimax[>[", "<tool_call|>", "<|tool_call>", "[TOOL_CALLS]", "[ARGS]"];
const LONGEST: usize = 64;

/// The length of the token that `text` starts with.
pub fn token_at(text: &str) -> Option<usize> {
    if let Some(token) = WHOLE.iter().find(|token| text.starts_with(**token)) {
        return Some(token.len());
    }
    let end = text.strip_prefix('<')?.bytes().take(LONGEST).position(|byte| byte == b'>')? + 1;
    let inner = text[1..end].trim_start_matches('/');
    let is_bar = |c| matches!(c, '|' | '｜' | '‖');
    let is_special = inner.starts_with(is_bar) && (inner.ends_with(is_bar) || inner.contains("DSML"));
    if (is_special && !inner.contains([' ', '<'])) || TAGS.contains(&inner) { Some(end + 1) } else { None }
}

/// Where the first token of `text` starts.
pub fn find(text: &str) -> Option<usize> {
    text.match_indices(['<', ']', '[']).map(|(at, _)| at).find(|&at| token_at(&text[at..]).is_some())
}

/// `text` without the tokens at its start, and the white space around them.
pub fn strip_start(mut text: &str) -> &str {
    while let Some(length) = token_at(text.trim_start()) {
        text = text.trim_start()[length..].trim_start();
    }
    text
}

/// `text` without the tokens at its ends; `None` if there are others, which would mean that two values ran together.
pub fn strip_ends(text: &str) -> Option<&str> {
    let text = strip_start(text);
    match find(text) {
        Some(at) if strip_start(&text[at..]).is_empty() => Some(text[..at].trim_end()),
        Some(_) => None,
        None => Some(text),
    }
}

/// What stands between a pair of quotes or backticks around the whole of `text`.
pub fn unquote(text: &str) -> Option<&str> {
    [('"', '"'), ('\'', '\''), ('`', '`'), ('“', '”')].into_iter().find_map(|(open, close)| {
        text.strip_prefix(open)?.strip_suffix(close).filter(|inner| !inner.is_empty() && !inner.contains([open, close]))
    })
}
