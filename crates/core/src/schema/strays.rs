//! Keys that the tool would ignore.
//!
//! Most schemas are open by omission. `{"path": "a", "dry_run": true}` passes a schema that says `dryRun`, and the tool
//! then runs for real. So a call that is repaired at all is held to the keys that its schema declares.

use std::collections::HashSet;

use super::shape::Shape;
use crate::field_path::FieldPath;
use crate::json::{Json, Kind, Object};
use crate::names;

/// No note names more, so no more are looked for.
const MOST: usize = 8;
/// To compare an undeclared key with each declared one is worth it for a few slips, and not for more than this.
pub const MOST_COMPARED: usize = 16;

/// The undeclared keys in `value` whose loss could change what the call does.
pub fn find(value: &Json, shape: &Shape<'_>) -> Vec<FieldPath> {
    let mut found = Vec::new();
    visit(value, std::slice::from_ref(shape), &FieldPath::default(), &mut |key, members, shapes, at| {
        if found.len() < MOST && !shapes.iter().all(|shape| is_void(key, members, shape)) {
            found.push(at.key(key));
        }
    });
    found
}

/// Whether `test` holds for some undeclared key in `value` and a declared one that is absent beside it.
pub fn any_stands_for(value: &Json, shape: &Shape<'_>, test: impl Fn(&str, &Json, &str) -> bool) -> bool {
    let (mut found, mut compared) = (false, HashSet::new());
    visit(value, std::slice::from_ref(shape), &FieldPath::default(), &mut |key, members, shapes, _| {
        if found || compared.len() > MOST_COMPARED {
            return;
        }
        compared.insert(key.to_owned());
        let mut absent = shapes.iter().flat_map(Shape::declared).filter(|real| !members.contains_key(*real));
        found = absent.any(|real| test(key, &members[key], real));
    });
    found
}

/// Whether the undeclared `key` says nothing. `"message_ids": []` does say something beside an absent `ids`: none.
pub fn is_void(key: &str, members: &Object, shape: &Shape<'_>) -> bool {
    let value = &members[key];
    // A key that is no name may be a flag, or a value that slipped into a key's place.
    if !value.is_empty() || !names::is_identifier(key) || key.starts_with('-') {
        return false;
    }
    let may_take_it = |field: Shape<'_>| match value {
        // Where null is allowed, it may mean "clear it".
        Json::Null => field.alternatives().iter().any(|branch| branch.wants(Kind::Null)),
        _ => [Kind::String, Kind::Array, Kind::Object].into_iter().any(|kind| field.allows(kind)),
    };
    !shape.declared().iter().any(|real| !members.contains_key(*real) && may_take_it(shape.property(real)))
}

/// Is shown an undeclared key, the object that holds it, the shapes that fit the object, and its place.
type OnStray<'a> = dyn FnMut(&str, &Object, &[Shape<'_>], &FieldPath) + 'a;

fn visit(value: &Json, shapes: &[Shape<'_>], at: &FieldPath, on_stray: &mut OnStray<'_>) {
    let shapes = Shape::fitting(shapes, value);
    if shapes.is_empty() {
        return;
    }
    match value {
        Json::Array(items) => {
            for (index, item) in items.iter().enumerate().filter(|(_, item)| item.is_container()) {
                let below: Vec<_> = shapes.iter().map(|shape| shape.item(index)).collect();
                visit(item, &below, &at.index(index), on_stray);
            }
        }
        Json::Object(members) => {
            let ignores_strays = shapes.iter().all(Shape::ignores_strays);
            for (key, member) in members.iter() {
                if ignores_strays && !shapes.iter().any(|shape| shape.declares(key)) {
                    on_stray(key, members, &shapes, at);
                } else if member.is_container() {
                    let declaring = shapes.iter().filter(|shape| shape.declares(key) || !shape.ignores_strays());
                    let below: Vec<_> = declaring.map(|shape| shape.property(key)).collect();
                    visit(member, &below, &at.key(key), on_stray);
                }
            }
        }
        _ => {}
    }
}
