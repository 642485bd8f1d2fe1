//! The two faults that a validator lets through: chat decoration in a path, and `3.0` for an integer.

use super::json::Json;
use super::location::Location;
use super::names;
use super::rules::paths::{self, CLEANERS};
use super::session::Session;
use super::shape::Shape;

pub const WHOLE_FLOAT: &str = "whole_float";

/// Decoration inside decoration is taken off up to this many times.
const MAX_LAYERS: usize = 4;

/// Polishes `value`, which one of `shapes` describes. With none, the schema is unknown.
pub fn polish(session: &mut Session<'_>, value: &mut Json, shapes: &[Shape<'_>], at: &Location) {
    if !value.any(&may_need_polish) || !session.spend(value) {
        return;
    }
    let settled = Shape::fitting(shapes, value);
    match value {
        Json::Array(items) => {
            for (index, item) in items.iter_mut().enumerate() {
                let shapes: Vec<_> = settled.iter().map(|shape| shape.item(index)).collect();
                polish(session, item, &shapes, &at.index(index));
            }
        }
        Json::Object(members) => {
            // In a record of the user's, a `file` is only one of its fields.
            let holds_arguments = at.is_root() || names::holds_arguments(at.field());
            for (key, member) in members.iter_mut() {
                let is_declared = settled.iter().any(|shape| shape.declares(key));
                if !(holds_arguments || is_declared || session.tool.hints.lead_to(&at.key(key))) {
                    continue;
                }
                let shapes: Vec<_> = settled.iter().map(|shape| shape.property(key)).collect();
                polish(session, member, &shapes, &at.key(key));
            }
        }
        Json::Number(digits) => {
            let by_schema = !settled.is_empty() && settled.iter().all(Shape::wants_integer);
            let is_integer = by_schema || session.tool.hints.integers.iter().any(|name| at.is_named(name));
            if let Some(whole) = whole_part(digits).filter(|_| is_integer && session.tool.allows_rule(WHOLE_FLOAT)) {
                *digits = whole.to_owned();
                session.record(WHOLE_FLOAT, at, format!("{} was read as the integer {digits}", at.label()));
            }
        }
        Json::String(text) if holds_patch(session, text, at) => {
            *text = paths::map_patch_headers(text, |path| clean_path(session, path, at));
        }
        Json::String(path) if session.tool.is_path(at, settled.iter().any(Shape::is_path)) => {
            let is_fine = |cleaned: &String| settled.iter().any(|shape| shape.accepts(&cleaned.as_str().into()));
            let before = session.changes.len();
            match clean_path(session, path, at).filter(|cleaned| settled.is_empty() || is_fine(cleaned)) {
                Some(cleaned) => *path = cleaned,
                None => session.changes.truncate(before),
            }
        }
        _ => {}
    }
}

/// A quick look that spares nearly every call the walk through its schema.
fn may_need_polish(value: &Json) -> bool {
    match value {
        Json::Number(digits) => whole_part(digits).is_some(),
        Json::String(text) => {
            let (edges, text) = (['"', '\'', '`', '”', '<', '>', '[', ']'], text.trim());
            text.starts_with(edges) || text.ends_with(edges) || text.contains("](") || paths::is_patch(text)
        }
        _ => false,
    }
}

/// `3` for `3.0`.
fn whole_part(digits: &str) -> Option<&str> {
    let (whole, fraction) = digits.split_once('.')?;
    fraction.bytes().all(|digit| digit == b'0').then_some(if whole == "-0" { "0" } else { whole })
}

/// A patch that is written to a file or piped to a command is content like any other.
fn holds_patch(session: &Session<'_>, text: &str, at: &Location) -> bool {
    paths::is_patch(text) && (names::is_patch_tool(&session.tool.name) || names::are_aliases(at.field(), "patch"))
}

fn clean_path(session: &mut Session<'_>, path: &str, at: &Location) -> Option<String> {
    let (mut cleaned, mut rules) = (path.to_owned(), Vec::new());
    for (rule, clean) in CLEANERS.iter().cycle().take(CLEANERS.len() * MAX_LAYERS) {
        let is_wanted = |_: &String| session.tool.allows_rule(rule) && !session.options.files.exists(&cleaned);
        if let Some(plainer) = clean(&cleaned).filter(is_wanted) {
            cleaned = plainer;
            rules.push(*rule);
        }
    }
    for rule in &rules {
        session.record(rule, at, format!("{} {}", at.label(), paths::said(&cleaned)));
    }
    (!rules.is_empty()).then_some(cleaned)
}

/// Whether a digit other than zero follows the point.
pub fn has_fraction(digits: &str) -> bool {
    digits.contains('.') && whole_part(digits).is_none()
}
