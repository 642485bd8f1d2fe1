//! A call that is spelled out in words: `Action: f`, then `Action Input: {…}`. It is noticed, and never run.

use super::call::{Arguments, LeakedCall};
use super::cursor::Cursor;
use super::offered::Offered;
use super::read::{End, Run};
use crate::names::among;

const BEFORE_NAME: &str = "action function tool call calling";
const BEFORE_ARGUMENTS: &str = "args arguments input parameters";
/// The labels and the name take no more bytes than this.
const LONGEST: usize = 160;

/// The tool's name, if `text` ends in one between labels.
pub fn name_before<'t>(text: &'t str, offered: &Offered<'_>) -> Option<&'t str> {
    let end = &text[text.ceil_char_boundary(text.len().saturating_sub(LONGEST))..];
    let mut words = end.rsplit(|c: char| !c.is_alphanumeric() && !"_-`".contains(c)).filter(|word| !word.is_empty());
    if !among(BEFORE_ARGUMENTS, words.next()?) {
        return None;
    }
    let name = words.find(|word| !among("action with tool", word))?;
    if offered.has(name) && among(BEFORE_NAME, words.next()?) { Some(name) } else { None }
}

/// The call, if its arguments end the message.
pub fn read(name: &str, cursor: &mut Cursor<'_>) -> Option<Run> {
    let calls = LeakedCall::alone(name, Arguments::Json(cursor.json()?.to_owned()))?;
    let is_last = cursor.rest.trim_start_matches([']', ')']).trim_start().is_empty();
    if is_last { Some(Run { calls, end: End::Followed, name: Some(name.to_owned()), ..Run::default() }) } else { None }
}
