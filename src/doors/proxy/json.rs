//! Short ways to build and read the envelopes that calls and texts travel in.

use toolsplint_core::engine::Json;

/// An object whose members stay in this order, and whose numbers keep their spelling.
macro_rules! object {
    ($($key:tt: $value:expr),* $(,)?) => {
        toolsplint_core::engine::Json::object::<&str>([$(($key, toolsplint_core::engine::Json::from($value))),*])
    };
}
pub(super) use object;

/// The texts of a string, or of a list of parts.
pub fn texts(content: &Json) -> impl Iterator<Item = &str> {
    let parts = content.as_array().unwrap_or_default().iter().filter_map(|part| part.text("text"));
    content.as_str().into_iter().chain(parts)
}

/// Adds `text` to the string under `key` after a blank line, or to the list there as a part of this `kind`.
pub fn append_text(holder: &mut Json, key: &str, text: &str, kind: &str) {
    match holder.at_mut(key) {
        Some(Json::Array(parts)) => parts.push(object! { "type": kind, "text": text }),
        Some(Json::String(earlier)) if !earlier.is_empty() => earlier.extend(["\n\n", text]),
        _ => holder.set(key, text),
    }
}
