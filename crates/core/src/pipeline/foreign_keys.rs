//! Keys that another harness's tool of the same role takes.

use super::session::Session;
use crate::change::Change;
use crate::field_path::FieldPath;
use crate::json::Json;
use crate::role::arguments::{self, Slots, remarks};
use crate::role::{Role, Slot, known};
use crate::{names, rule};

/// Converts what a mere renaming cannot: lines, timeouts, and keys that mean one thing only in one role.
pub fn convert(session: &mut Session<'_>, role: &Role, value: &mut Json) {
    let (tool, root) = (session.tool, FieldPath::default());
    let Some(members) = value.as_object_mut() else { return };
    if !tool.allows(rule::FOREIGN_KEY) || tool.usable_schema().is_none() {
        return;
    }
    if let Some(key) = role.field(Slot::Command)
        && tool.property(key).is_some_and(|field| field.text("type") == Some("string"))
        && let Some(argv @ Json::Array(_)) = members.get_mut(key)
        && let Some((_, line)) = arguments::slot_and_value(role.job, key, argv)
    {
        let change = Change::of_value(rule::FOREIGN_KEY, root.key(key), Some(argv.clone()), Some(line.clone()));
        session.changes.push(change.worded("{field} was a shell's argv and was read as its command line"));
        *argv = line;
    }
    let (mut strays, mut slots) = (Vec::new(), Slots::new());
    for (key, value) in members.iter().filter(|(key, value)| tool.property(key).is_none() && **value != Json::Null) {
        let Some((slot, value)) = arguments::slot_and_value(role.job, key, value) else { continue };
        let is_renaming =
            |real: &str| names::is_misspelling(key, real) || (slot != Slot::Folder && names::are_aliases(key, real));
        let is_text = matches!(slot, Slot::Path | Slot::Content | Slot::Old | Slot::New | Slot::Edits | Slot::Patch);
        if is_text || slot == Slot::Command || role.field(slot).is_some_and(is_renaming) {
            continue;
        }
        if slots.insert(slot, value).is_some() {
            return;
        }
        strays.push(key.clone());
    }
    // `start_line` beside `limit`, or `end_line` beside `offset`, is one range.
    let mut own = Vec::new();
    if slots.keys().any(|slot| *slot >= Slot::FirstLine) {
        for (slot, key) in role.fields.range(Slot::FirstLine..) {
            let Some(value) = members.get(key).filter(|value| **value != Json::Null) else { continue };
            if slots.insert(*slot, value.clone()).is_some() {
                return;
            }
            own.push(key);
        }
        if members.contains_key("offset") && !own.iter().any(|key| *key == "offset") {
            return;
        }
    }
    let Some(written) = arguments::write(role, slots) else { return };
    let is_taken = |key: &String| members.get(key).is_some_and(|value| *value != Json::Null) && !own.contains(&key);
    if written.is_empty() || written.keys().any(is_taken) {
        return;
    }
    let after = Json::from(written.clone());
    for stray in strays {
        let before = members.shift_remove(&stray);
        session.changes.push(Change::of_value(rule::FOREIGN_KEY, root.key(&stray), before, Some(after.clone())));
    }
    members.extend(written);
}

/// Renames a key that the tool would ignore in a valid call. Without its `new_str`, Copilot's edit deletes the text.
pub fn rename_ignored(session: &mut Session<'_>, role: &Role, value: &mut Json) {
    let (tool, root) = (session.tool, FieldPath::default());
    let Some(members) = value.as_object() else { return };
    let real_name = |key: &String| {
        let real = role.field(known::slot_of(role.job, key).filter(|slot| *slot < Slot::Command)?)?;
        let is_free = tool.property(real).is_some() && !members.contains_key(real);
        if is_free && !tool.has_field_like(key) { Some((key.clone(), real)) } else { None }
    };
    let renames = Vec::from_iter(members.keys().filter(|key| tool.property(key).is_none()).filter_map(real_name));
    if renames.is_empty()
        || !tool.allows(rule::KEY_ALIAS)
        || !tool.usable_schema().is_some_and(|schema| schema.is_valid(value))
    {
        return;
    }
    let Some(members) = value.as_object_mut() else { return };
    for (key, real) in renames {
        if let Some(index) = members.get_index_of(&key)
            && members.replace_index(index, real.to_owned()).is_ok()
        {
            session.changes.push(Change::moved(rule::KEY_ALIAS, root.key(&key), root.key(real)));
        }
    }
}

/// Leaves out the remarks that the tool does not take.
pub fn drop_remarks(session: &mut Session<'_>, role: Option<&Role>, value: &mut Json) {
    let tool = session.tool;
    let (Some(role), Some(members)) = (role, value.as_object_mut()) else { return };
    if !tool.allows(rule::REMARK_KEY) {
        return;
    }
    let is_stray = |key: &&String| !tool.has_field_like(key) && remarks::is_needless(role.job, key, members);
    let strays = Vec::from_iter(members.keys().filter(is_stray).cloned());
    for (key, remark) in members.extract_if(.., |key, _| strays.contains(key)) {
        session.changes.push(Change::of_value(rule::REMARK_KEY, FieldPath::default().key(&key), Some(remark), None));
    }
}
