//! Reads a request in place, so that a change to it leaves every other byte as it was.

use std::ops::Range;

use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::value::RawValue;

/// A JSON value within the text of a request. An absent one reads as null.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(transparent)]
pub struct Raw<'a>(#[serde(borrow)] Option<&'a RawValue>);

impl<'a> Raw<'a> {
    pub fn json(self) -> &'a str {
        self.0.map_or("null", RawValue::get)
    }

    pub fn is_given(self) -> bool {
        self.0.is_some()
    }

    pub fn or(self, other: Self) -> Self {
        Self(self.0.or(other.0))
    }

    pub fn parse<T: Deserialize<'a>>(self) -> Option<T> {
        serde_json::from_str(self.0?.get()).ok()
    }

    /// Empty for anything but a string.
    pub fn text(self) -> String {
        self.parse().unwrap_or_default()
    }

    /// Whether it is this word, which needs no escapes.
    pub fn is(self, word: &str) -> bool {
        self.json().strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) == Some(word)
    }

    /// The text of arguments, which may be a string of JSON or JSON itself.
    pub fn arguments(self) -> String {
        self.parse().unwrap_or_else(|| self.json().to_owned())
    }

    /// Where it stands in `body`, which it was read from.
    pub fn range_in(self, body: impl AsRef<[u8]>) -> Option<Range<usize>> {
        let text = self.0?.get();
        let start = text.as_ptr().addr().checked_sub(body.as_ref().as_ptr().addr())?;
        Some(start..start + text.len())
    }
}

/// The members of a request.
#[derive(Deserialize)]
#[serde(transparent)]
pub struct Members<'a>(#[serde(borrow)] pub IndexMap<String, Raw<'a>>);

impl<'a> Members<'a> {
    pub fn at(&self, key: &str) -> Raw<'a> {
        self.0.get(key).copied().unwrap_or_default()
    }
}

/// A text, and the part of a request that it replaces.
pub type Splice = (Range<usize>, String);

pub fn spliced(body: &str, mut splices: Vec<Splice>) -> String {
    splices.sort_by_key(|(range, _)| range.start);
    let (mut result, mut copied) = (String::with_capacity(body.len() + 1024), 0);
    for (range, text) in &splices {
        result.extend([&body[copied..range.start], text]);
        copied = range.end;
    }
    result + &body[copied..]
}

/// Adds `items`, which are JSON with commas between, to the end of the list at `range`.
pub fn append(body: &str, range: Range<usize>, items: &str) -> Splice {
    let end = range.end - 1;
    let comma = if body[range.start + 1..end].trim().is_empty() { "" } else { "," };
    (end..end, format!("{comma}{items}"))
}
