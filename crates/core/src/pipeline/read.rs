//! Reads the text of the arguments, and takes them out of a string or a list around them.

use super::session::Session;
use crate::change::Change;
use crate::json::{Json, Kind, Object};
use crate::outcome::{Cause, Fault};
use crate::rule::{self, Rule};
use crate::schema::{Schema, Shape, faults};
use crate::syntax::{self, MAX_BYTES, Unreadable};
use crate::wording;

/// A call before its shape is fixed. Only a refusal needs it, so it is read again where that gives the same.
pub enum AsSent<'a> {
    Text(&'a str),
    Value(Json),
}

impl<'a> AsSent<'a> {
    /// `value` is what has been made of `text` so far.
    pub fn of(session: &Session<'_>, text: &'a str, value: &Json) -> Self {
        if session.changes.is_empty() { Self::Text(text) } else { Self::Value(value.clone()) }
    }

    pub fn faults(&self, schema: &Schema) -> Vec<Fault> {
        match self {
            Self::Text(text) => {
                faults::find(&syntax::lenient(text, "", &|_| false).unwrap_or_default().value, &schema.shape())
            }
            Self::Value(value) => faults::find(value, &schema.shape()),
        }
    }
}

pub fn arguments(session: &mut Session<'_>, text: &str) -> Result<Json, Cause> {
    if text.len() > MAX_BYTES {
        return Err(Cause::TooLarge);
    }
    if session.is_hands_off() {
        return syntax::strict(text).map_err(Cause::Syntax);
    }
    let schema = session.tool.usable_schema();
    let wants = |kind: Kind| kind == Kind::Object || schema.is_some_and(|schema| schema.shape().wants(kind));
    let (mut unwrappings, mut fixes) = (Vec::new(), Vec::new());
    let mut value = parse(session, text, &mut fixes)?;
    while !wants(value.kind()) {
        let (rule, inner) = match &value {
            Json::String(text) if text.trim_start().starts_with(['{', '"', '`']) => {
                (rule::ENCODED_TWICE, parse(session, text, &mut fixes)?)
            }
            Json::Array(items) if items.len() == 1 && items[0].kind() == Kind::Object => {
                (rule::ARGUMENTS_IN_LIST, items[0].clone())
            }
            // `[]` may be a list of no ids, where `{}` means all of them.
            Json::Array(_) if schema.map(Schema::shape).is_some_and(has_list) && !session.tool.only_reads() => break,
            blank if blank.is_empty() => (rule::BLANK_ARGUMENTS, Object::default().into()),
            _ => break,
        };
        if !session.tool.allows(rule) {
            break;
        }
        unwrappings.push(rule);
        value = inner;
    }
    if !wants(value.kind()) {
        return Err(Cause::of_arguments(format!(
            "the arguments must be an object, but were {}",
            wording::value(&value)
        )));
    }
    // Only a schema can tell a list that lost its brackets from an object that gained a brace.
    if schema.is_none() && fixes.contains(&rule::MISSING_BRACKETS) {
        return Err(Cause::Syntax(syntax::strict(text).err().unwrap_or(Unreadable::SeveralCalls)));
    }
    session.changes.extend(unwrappings.into_iter().chain(fixes).map(Change::to_call));
    Ok(value)
}

fn parse(session: &Session<'_>, text: &str, fixes: &mut Vec<&'static Rule>) -> Result<Json, Cause> {
    if text.trim().is_empty() {
        return Ok(Json::Null);
    }
    let (value, more) = session.read(text, "").map_err(Cause::Syntax)?;
    fixes.extend(more);
    Ok(value)
}

fn has_list(shape: Shape<'_>) -> bool {
    shape.declared().iter().any(|key| shape.property(key).allows(Kind::Array))
}
