//! Repairs for a tool with no schema, where only the name of a field points at the fault.

use super::json::{Json, Kind};
use super::location::Location;
use super::rules::nesting::{self, ENVELOPE};
use super::session::Session;
use super::tool::SchemaFree;
use super::{names, wording};

const NULL: &str = "null_strip";
const LIST: &str = "json_array_parse";
const OBJECT: &str = "json_object_parse";

pub fn repair(session: &mut Session<'_>, value: &mut Json) {
    let root = Location::default();
    if session.options.schema_free == SchemaFree::Eager && session.tool.allows_rule(ENVELOPE) {
        while let Some((key, inner)) = opened(session, value) {
            session.record(ENVELOPE, &root, format!("the arguments were taken out of {}", wording::name(&key)));
            *value = inner;
        }
    }
    walk(session, value, &root);
}

fn opened(session: &Session<'_>, value: &Json) -> Option<(String, Json)> {
    let (key, inner) = nesting::envelope_of(session, value.as_object()?)?;
    let inner = match inner {
        Json::String(text) if !names::is_content(key) => session.decode(text, &Location::default())?,
        other => other.clone(),
    };
    (inner.kind() == Kind::Object).then(|| (key.clone(), inner))
}

fn walk(session: &mut Session<'_>, value: &mut Json, at: &Location) {
    let eager = session.options.schema_free == SchemaFree::Eager;
    if let Some((rule, parsed)) = value.as_str().and_then(|text| parsed(session, text, at, eager)) {
        let kind = if rule == LIST { "a list" } else { "an object" };
        session.record(rule, at, format!("{} was a string of JSON and was read as {kind}", at.label()));
        *value = parsed;
    }
    match value {
        Json::Array(items) => {
            items.iter_mut().enumerate().for_each(|(index, item)| walk(session, item, &at.index(index)));
        }
        Json::Object(members) => members.retain(|key, member| {
            let at = at.key(key);
            let stripped = *member == Json::Null && (eager || names::is_paging(key)) && session.tool.allows_rule(NULL);
            if stripped {
                session.record(NULL, &at, format!("{} was null and was left out", at.label()));
            } else if names::is_list(key) || names::holds_arguments(key) || (eager && !names::is_content(key)) {
                walk(session, member, &at);
            }
            !stripped
        }),
        _ => {}
    }
}

fn parsed(session: &Session<'_>, text: &str, at: &Location, eager: bool) -> Option<(&'static str, Json)> {
    let is_list = names::is_list(at.field()) && !at.is_item();
    // With nothing to check the result against, only strict JSON is taken to be JSON.
    let value =
        (eager || is_list).then(|| session.decode(text, at))?.filter(|_| super::syntax::strict(text).is_ok())?;
    let rule = if value.kind() == Kind::Array { LIST } else { OBJECT };
    ((eager || rule == LIST) && session.tool.allows_rule(rule)).then_some((rule, value))
}
