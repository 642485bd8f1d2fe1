//! Reads arguments that are almost JSON, where they have one reading. It never completes what was cut off.

mod reader;
mod strings;

use std::collections::HashMap;

pub use reader::{Reader, is_number};

use super::json::Json;
use super::{names, template};

/// The deepest nesting that is read. Everything that walks a value recurses, and relies on this bound.
pub const MAX_DEPTH: usize = 128;
/// The most items and fields that are read. Each takes many times its text in memory.
pub const MAX_VALUES: usize = 1_000_000;

/// A way in which the text was not JSON.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slip {
    pub rule: &'static str,
    pub said: &'static str,
}

macro_rules! slips {
    ($($constant:ident = $rule:literal, $said:literal;)*) => {
        impl Slip {
            $(pub const $constant: Self = Self { rule: $rule, said: $said };)*
            pub const ALL: &[Self] = &[$(Self::$constant),*];
        }
    };
}

slips! {
    BLANK = "blank_arguments", "blank arguments were read as {}";
    ENCODED_TWICE = "encoded_twice", "the arguments were a string of JSON and were read as an object";
    ROOT_LIST = "arguments_in_list", "the list around the arguments was removed";
    FENCE = "code_fence", "the code fence around the JSON was removed";
    TRAILING_COMMA = "trailing_comma", "a trailing comma in the JSON was ignored";
    RAW_CONTROL = "raw_newline", "a raw line break or tab in a JSON string was kept as text";
    BACKSLASH = "unescaped_backslash", "unescaped backslashes were kept as text";
    SINGLE_QUOTES = "single_quotes", "single quotes were read as JSON's double quotes";
    BARE_KEY = "bare_key", "unquoted keys were read as JSON keys";
    PYTHON = "python_literal", "Python's spelling was read as JSON";
    TOKENS = "template_token", "chat template tokens in the JSON were ignored";
    ESCAPED_SPACE = "escaped_whitespace", "an escape between JSON values was read as white space";
    MISSING_BRACKETS = "missing_brackets", "objects in a row were read as a list";
    SPARE_CLOSER = "spare_closer", "a spare closing bracket after the JSON was ignored";
    REPEATED = "repeated_object", "the arguments came more than once and were read once";
    EMPTY_LEADING = "empty_leading_object", "an empty object before the arguments was ignored";
    REMARK = "trailing_remark", "the remark after the JSON was ignored";
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Unreadable {
    CutOff,
    TooDeep,
    TooMany,
    /// Half of a surrogate pair: JSON to JavaScript, but no text that Rust can hold.
    LoneSurrogate,
    AmbiguousEscapes,
    RepeatedKey(String),
    SeveralCalls,
    /// What was expected, and the text that came instead.
    Unexpected(&'static str, String),
}

#[derive(Debug, Default)]
pub struct Reading {
    pub value: Json,
    pub slips: Vec<Slip>,
    /// How each container under a name like `content` was spelled, by its compact form.
    pub spellings: HashMap<String, String>,
}

/// Says whether the strings under a key are paths, where a backslash is a separator and never an escape.
pub type IsPath<'a> = &'a dyn Fn(&str) -> bool;

/// Reads JSON and nothing else.
pub fn strict(text: &str) -> Result<Json, Unreadable> {
    let mut reader = Reader::strict(text);
    let value = reader.value("")?;
    if reader.rest().trim_start_matches([' ', '\n', '\r', '\t']).is_empty() {
        Ok(value)
    } else {
        Err(reader.unexpected("the end"))
    }
}

/// `text` without the white space between its values, or as it is if it is not JSON.
pub fn compact(text: &str) -> String {
    strict(text).map_or_else(|_| text.to_owned(), |value| value.to_string())
}

/// Reads one value with all that may surround it: a fence, copies of itself, spare closers, a remark.
/// `field` names the field that the text came in, if any.
pub fn lenient(text: &str, field: &str, is_path: IsPath<'_>) -> Result<Reading, Unreadable> {
    let (text, fenced) = unfence(text)?;
    let bare = template::strip_start(text);
    let mut reader = Reader::lenient(bare, is_path);
    if fenced {
        reader.slip(Slip::FENCE);
    }
    if bare.len() < text.len() {
        reader.slip(Slip::TOKENS);
    }
    let mut value = reader.value(field)?;
    while value.as_object().is_some() && reader.next_object() {
        let next = reader.value(field)?;
        match next == value {
            true => reader.slip(Slip::REPEATED),
            false if value.is_empty() => reader.slip(Slip::EMPTY_LEADING),
            false => return Err(Unreadable::SeveralCalls),
        }
        value = next;
    }
    if !reader.rest().trim().is_empty() {
        let slip = tail(reader.rest().trim(), &value).ok_or_else(|| reader.unexpected("the end"))?;
        reader.slip(slip);
    }
    Ok(reader.finish(value))
}

/// The inside of a code fence around the whole text, and whether there was one.
pub fn unfence(text: &str) -> Result<(&str, bool), Unreadable> {
    let Some(opened) = text.trim().strip_prefix("```") else { return Ok((text, false)) };
    let body = opened.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_');
    body.strip_suffix("```").map(|inner| (inner, true)).ok_or(Unreadable::CutOff)
}

/// What the text after a whole container is, if it can hold no part of the call.
fn tail(text: &str, value: &Json) -> Option<Slip> {
    if !value.is_container() {
        return None;
    }
    if text == "," {
        Some(Slip::TRAILING_COMMA)
    } else if text.chars().all(|c| matches!(c, '}' | ']') || c.is_whitespace()) {
        Some(Slip::SPARE_CLOSER)
    } else if template::strip_start(text).is_empty() {
        Some(Slip::TOKENS)
    } else {
        is_remark(text).then_some(Slip::REMARK)
    }
}

/// A plain sentence, with no number, name or second thought that might belong to the call.
fn is_remark(text: &str) -> bool {
    let is_plain = |word: &str| {
        let word = word.trim_end_matches([',', '.', '!', ':']);
        word.chars().all(|c| c.is_alphabetic() || c == '\'') && !names::is_second_thought(word)
    };
    text.starts_with(char::is_uppercase) && text.contains(' ') && text.split_whitespace().all(is_plain)
}
