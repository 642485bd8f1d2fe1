//! Repairs for a tool with no schema, where only the name of a field points at the fault.

use super::session::Session;
use super::shape::nesting;
use crate::change::Change;
use crate::field_path::FieldPath;
use crate::json::{Json, Kind};
use crate::rule::{self, Rule};
use crate::tool::SchemaFree;
use crate::{names, syntax};

pub fn fix(session: &mut Session<'_>, value: &mut Json) {
    if !session.is_schema_free() || session.is_hands_off() || session.options.meant_as_sent {
        return;
    }
    let (root, before) = (FieldPath::default(), session.changes.len());
    if session.options.schema_free == SchemaFree::Eager && session.tool.allows(rule::ENVELOPE) {
        while let Some((key, inner)) = opened(session, value) {
            session.changes.push(Change::moved(rule::ENVELOPE, root.key(&key), root.clone()));
            *value = inner;
        }
    }
    walk(session, value, &root);
    session.is_tentative = session.changes.len() > before;
}

fn opened(session: &Session<'_>, value: &Json) -> Option<(String, Json)> {
    let (key, inner) = nesting::envelope_of(session, value.as_object()?)?;
    let inner = match inner {
        Json::String(text) if !names::is_content(key) => session.decode(text, &FieldPath::default())?,
        other => other.clone(),
    };
    if inner.kind() == Kind::Object { Some((key.clone(), inner)) } else { None }
}

fn walk(session: &mut Session<'_>, value: &mut Json, at: &FieldPath) {
    let eager = session.options.schema_free == SchemaFree::Eager;
    if let Some((rule, parsed)) = value.as_str().and_then(|text| parsed(session, text, at, eager)) {
        let before = std::mem::replace(value, parsed.clone());
        session.changes.push(Change::of_value(rule, at.clone(), Some(before), Some(parsed)));
    }
    match value {
        Json::Array(items) => {
            for (index, item) in items.iter_mut().enumerate() {
                walk(session, item, &at.index(index));
            }
        }
        Json::Object(members) => members.retain(|key, member| {
            if *member == Json::Null && (eager || means_unset(session, key)) && session.tool.allows(rule::NULL_STRIP) {
                session.changes.push(Change::of_value(rule::NULL_STRIP, at.key(key), Some(Json::Null), None));
                return false;
            }
            if names::is_list(key) || names::holds_arguments(key) || (eager && !names::is_content(key)) {
                walk(session, member, &at.key(key));
            }
            true
        }),
        _ => {}
    }
}

/// To `set_quota`, `"limit": null` may mean "lift the limit".
fn means_unset(session: &Session<'_>, key: &str) -> bool {
    names::among(names::PAGING, key) && (session.tool.only_reads() || !names::is_changing_tool(&session.tool.name))
}

fn parsed(session: &Session<'_>, text: &str, at: &FieldPath, eager: bool) -> Option<(&'static Rule, Json)> {
    let is_list = names::is_list(at.field()) && !at.is_item();
    // With nothing to check the result against, only strict JSON is taken to be JSON.
    if !(eager || is_list) || syntax::strict(text).is_err() {
        return None;
    }
    let value = session.decode(text, at)?;
    let rule = match value.kind() {
        Kind::Array => rule::JSON_ARRAY_PARSE,
        _ if eager => rule::JSON_OBJECT_PARSE,
        _ => return None,
    };
    if session.tool.allows(rule) { Some((rule, value)) } else { None }
}
