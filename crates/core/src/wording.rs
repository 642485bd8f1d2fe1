//! How notes show what a model sent: short, quoted, and with no control characters.

use crate::json::Json;

const LONGEST: usize = 60;

fn steers(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// `text` on one line, with whatever a terminal would obey spelled out.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if steers(c) { shown.extend(c.escape_default()) } else { shown.push(c) }
    }
    shown
}

pub fn shorten(text: &str, longest: usize) -> String {
    match text.char_indices().nth(longest) {
        Some((end, _)) => printable(&text[..end]) + "…",
        None => printable(text),
    }
}

/// The name of a tool or field.
pub fn name(text: &str) -> String {
    if text.len() <= 2 * LONGEST && !text.contains(steers) {
        return ["`", text, "`"].concat();
    }
    format!("`{}`", shorten(text, 2 * LONGEST))
}

pub fn quote(text: &str) -> String {
    format!("\"{}\"", shorten(text, LONGEST))
}

/// A path, whose end is what tells it from its neighbours.
pub fn path(text: &str) -> String {
    match text.char_indices().nth_back(2 * LONGEST) {
        Some((start, _)) => format!("\"…{}\"", printable(&text[start..])),
        None => format!("\"{}\"", printable(text)),
    }
}

pub fn value(value: &Json) -> String {
    match value {
        Json::String(text) => quote(text),
        other => shorten(&other.to_string(), LONGEST),
    }
}

/// The first `most` of `parts`, and how many more there are.
pub fn some_of(parts: impl ExactSizeIterator<Item = String>, most: usize, separator: &str) -> String {
    let more = parts.len().saturating_sub(most);
    let shown = parts.take(most).collect::<Vec<_>>().join(separator);
    match (more, separator) {
        (0, _) => shown,
        (_, " or ") => format!("{shown} or {more} more"),
        _ => format!("{shown}{separator}and {more} more"),
    }
}

/// The one of `names` that `typed` is most likely a slip for. For suggestions only: no repair rests on it.
pub fn nearest<'a>(typed: &str, names: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed = shorten(typed, 2 * LONGEST).to_lowercase();
    let likeness = |name: &str| {
        let name = name.to_lowercase();
        let overlaps = typed.len() > 2 && name.len() > 2 && (name.contains(&typed) || typed.contains(&name));
        strsim::normalized_damerau_levenshtein(&typed, &name).max(if overlaps { 0.6 } else { 0.0 })
    };
    let scored = names.into_iter().map(|name| (likeness(name), name)).filter(|(score, _)| *score >= 0.6);
    scored.max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, name)| name)
}

/// Serde says "unknown field `x`, expected one of `a`, `b`".
pub fn with_suggestion(message: &str) -> String {
    let message = message.replacen("unknown field", "unknown key", 1).replacen("unknown variant", "unknown value", 1);
    if !message.starts_with("unknown") {
        return message;
    }
    let suggestion = message.split_once(", expected").and_then(|(unknown, expected)| {
        let nearest = nearest(unknown.split('`').nth(1)?, expected.split('`').skip(1).step_by(2))?;
        Some(format!("{unknown}; did you mean `{nearest}`?"))
    });
    suggestion.unwrap_or(message)
}

/// Serde's message without its "at line 1 column 9", which means nothing for JSON that a program has written.
pub fn without_position(error: &serde_json::Error) -> String {
    let message = error.to_string();
    message.rsplit_once(" at line ").map_or(message.as_str(), |(cause, _)| cause).to_owned()
}
