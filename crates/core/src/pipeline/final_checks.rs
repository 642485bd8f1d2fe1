//! What the schema would let through, but must not run.

use super::normalize::patches;
use super::session::Session;
use crate::field_path::FieldPath;
use crate::json::Json;
use crate::outcome::{Cause, Fault};
use crate::role::Slot;
use crate::{names, rule, syntax, wording};

pub fn objection(session: &Session<'_>, arguments: &Json) -> Option<Cause> {
    let root = FieldPath::default();
    let mut members = arguments.as_object().into_iter().flatten();
    let to_patch = members.find_map(|(key, value)| {
        let text = value.as_str().filter(|text| patches::may_hold_one(text))?;
        patches::objection(session, text, &root.key(key))
    });
    let fault = || in_timeout(session, arguments).or_else(|| in_value(session, arguments, &root));
    to_patch.or_else(|| Some(Cause::Schema(vec![fault()?])))
}

/// One harness's `bash` counts seconds, and another's `Bash` milliseconds.
fn in_timeout(session: &Session<'_>, arguments: &Json) -> Option<Fault> {
    if !session.changes.iter().any(|change| change.rule == rule::TOOL_NAME) {
        return None;
    }
    let role = session.tool.role()?;
    let sent_in = |slot| role.field(slot).and_then(|key| Some((key, arguments.number(key)?)));
    let (unit, (key, sent)) = match (sent_in(Slot::TimeoutMs), sent_in(Slot::TimeoutSeconds)) {
        // 1800 is half an hour.
        (Some(sent @ (_, number)), _) if number < 1000 || number % 1000 != 0 => ("milliseconds", sent),
        (_, Some(sent @ (_, 10_000..))) => ("seconds", sent),
        _ => return None,
    };
    let at = FieldPath::default().key(key);
    Some(Fault { message: format!("{} is in {unit} here, but was {sent}", at.label()), at })
}

/// A fraction where the hints want an integer, or a repaired call with a stray control character, which is what
/// `C:\temp\new` turns into.
fn in_value(session: &Session<'_>, value: &Json, at: &FieldPath) -> Option<Fault> {
    let tool = session.tool;
    let fault = |what: &str| {
        Some(Fault { at: at.clone(), message: format!("{} {what}, but was {}", at.label(), wording::value(value)) })
    };
    match value {
        _ if session.changes.is_empty() && tool.hints.integers.is_empty() => None,
        Json::Array(items) => {
            items.iter().enumerate().find_map(|(index, item)| in_value(session, item, &at.index(index)))
        }
        Json::Object(members) => members.iter().find_map(|(key, member)| in_value(session, member, &at.key(key))),
        Json::Number(digits)
            if syntax::has_fraction(digits) && tool.hints.integers.iter().any(|name| at.is_named(name)) =>
        {
            fault("must be an integer")
        }
        Json::String(text) if !session.changes.is_empty() && is_unescaped(session, text, at) => {
            fault("must have each backslash written as \\\\, and no stray line break")
        }
        _ => None,
    }
}

/// Whether `text` has a control character that was more likely a backslash and a letter, or the markup around it.
fn is_unescaped(session: &Session<'_>, text: &str, at: &FieldPath) -> bool {
    let Some(first) = text.find(char::is_control) else { return false };
    let has_drive = text.as_bytes().get(1) == Some(&b':');
    if !session.tool.may_be_path(at) {
        let starts_as_path = has_drive && first == 2 && text.starts_with(|c: char| c.is_ascii_uppercase());
        return text.contains('\u{8}') || (starts_as_path && !names::is_content(at.field()));
    }
    // What has spaces and no other sign may be a text in a field that only has the name of a path.
    has_drive
        || text.contains('\\')
        || !text.contains(' ')
        || text.trim() != text
        || session.changes.iter().any(|change| change.rule == rule::UNESCAPED_BACKSLASH)
}
