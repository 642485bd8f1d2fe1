//! The two faults that a validator lets through: chat decoration in a path, and `3.0` for an integer.

use super::session::Session;
use crate::change::Change;
use crate::field_path::FieldPath;
use crate::json::Json;
use crate::schema::{Schema, Shape};
use crate::{names, paths, rule, syntax};

pub fn fix(session: &mut Session<'_>, value: &mut Json) {
    if value.any(&may_need_it) && (!session.is_hands_off() || !session.tool.hints.paths.is_empty()) {
        let shape = session.tool.usable_schema().map(Schema::shape);
        walk(session, value, shape.as_slice(), &FieldPath::default());
    }
}

/// One of `shapes` describes `value`. With none, the schema is unknown.
fn walk(session: &mut Session<'_>, value: &mut Json, shapes: &[Shape<'_>], at: &FieldPath) {
    if !value.any(&may_need_it) || !session.spend(value) {
        return;
    }
    let shapes = Shape::fitting(shapes, value);
    match value {
        Json::Array(items) => {
            for (index, item) in items.iter_mut().enumerate() {
                let below: Vec<_> = shapes.iter().map(|shape| shape.item(index)).collect();
                walk(session, item, &below, &at.index(index));
            }
        }
        Json::Object(members) => {
            // In a record of the user's, a `file` is only one of its fields.
            let holds_arguments = at.is_root() || names::holds_arguments(at.field());
            for (key, member) in members.iter_mut() {
                let is_declared = shapes.iter().any(|shape| shape.declares(key));
                if holds_arguments || is_declared || session.tool.hints.lead_to(&at.key(key)) {
                    let below: Vec<_> = shapes.iter().map(|shape| shape.property(key)).collect();
                    walk(session, member, &below, &at.key(key));
                }
            }
        }
        Json::Number(digits) => {
            let by_schema = !shapes.is_empty() && shapes.iter().all(Shape::wants_integer);
            let is_integer = by_schema || session.tool.hints.integers.iter().any(|name| at.is_named(name));
            if is_integer
                && session.tool.allows(rule::WHOLE_FLOAT)
                && let Some(whole) = syntax::whole_part(digits)
            {
                let whole = Json::Number(whole.to_owned());
                let before = std::mem::replace(value, whole.clone());
                session.changes.push(Change::of_value(rule::WHOLE_FLOAT, at.clone(), Some(before), Some(whole)));
            }
        }
        Json::String(text) if holds_patch(session, text, at) => {
            *text = paths::map_patch_headers(text, |path| clean_path(session, path, &[], at));
        }
        Json::String(path) if session.tool.is_path(at, shapes.iter().any(Shape::is_path)) => {
            if let Some(cleaned) = clean_path(session, path, &shapes, at) {
                *path = cleaned;
            }
        }
        _ => {}
    }
}

/// A quick look that spares nearly every call the walk through its schema.
fn may_need_it(value: &Json) -> bool {
    match value {
        Json::Number(digits) => syntax::whole_part(digits).is_some(),
        Json::String(text) => paths::may_be_decorated(text) || paths::is_patch(text),
        _ => false,
    }
}

/// A patch that is written to a file or piped to a command is content like any other.
fn holds_patch(session: &Session<'_>, text: &str, at: &FieldPath) -> bool {
    paths::is_patch(text) && (names::is_patch_tool(&session.tool.name) || names::are_aliases(at.field(), "patch"))
}

fn clean_path(session: &mut Session<'_>, path: &str, shapes: &[Shape<'_>], at: &FieldPath) -> Option<String> {
    let (cleaned, rules) = paths::clean(path, session.options.files, |rule| session.tool.allows(rule));
    let after = Json::from(cleaned.as_str());
    if rules.is_empty() || !(shapes.is_empty() || shapes.iter().any(|shape| shape.accepts(&after))) {
        return None;
    }
    for rule in rules {
        session.changes.push(Change::of_value(rule, at.clone(), Some(path.into()), Some(after.clone())));
    }
    Some(cleaned)
}
