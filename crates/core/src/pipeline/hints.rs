//! Repairs that rest on the registry's word, and so apply even where the schema has no objection.

use super::session::Session;
use crate::change::Change;
use crate::field_path::FieldPath;
use crate::json::{Json, Object};
use crate::only::only;
use crate::rule;
use crate::schema::{Schema, Shape};

/// Renames aliases and drops ignorable keys.
pub fn rename_and_drop(session: &mut Session<'_>, value: &mut Json) {
    let tool = session.tool;
    if !tool.hints.aliases.is_empty() || !tool.hints.ignore.is_empty() {
        walk(session, value, tool.usable_schema().map(Schema::shape).as_ref(), &FieldPath::default());
    }
}

fn walk(session: &mut Session<'_>, value: &mut Json, shape: Option<&Shape<'_>>, at: &FieldPath) {
    let hints = &session.tool.hints;
    let leads_here = |name: &String| at.keys().count() < FieldPath::keys_of(name).count();
    if !hints.aliases.keys().chain(&hints.ignore).any(leads_here) {
        return;
    }
    match value {
        Json::Array(items) => {
            for (index, item) in items.iter_mut().enumerate() {
                walk(session, item, shape.map(|shape| shape.item(index)).as_ref(), &at.index(index));
            }
        }
        Json::Object(members) => {
            let is_stray = |key: &str| !shape.is_some_and(|shape| shape.declares(key));
            rename_aliases(session, members, &is_stray, at);
            drop_ignored(session, members, &is_stray, at);
            for (key, member) in members.iter_mut() {
                walk(session, member, shape.map(|shape| shape.property(key)).as_ref(), &at.key(key));
            }
        }
        _ => {}
    }
}

fn rename_aliases(session: &mut Session<'_>, members: &mut Object, is_stray: &dyn Fn(&str) -> bool, at: &FieldPath) {
    let tool = session.tool;
    for (name, aliases) in &tool.hints.aliases {
        let real = name.rsplit('.').next().unwrap_or(name);
        let sent = aliases.iter().filter(|alias| is_stray(alias)).filter_map(|alias| members.get_index_of(alias));
        // Of two aliases, neither is more the real key than the other.
        if let Some(index) = only(sent)
            && at.key(real).is_named(name)
            && tool.allows(rule::KEY_ALIAS)
            && let Ok(alias) = members.replace_index(index, real.to_owned())
        {
            session.changes.push(Change::moved(rule::KEY_ALIAS, at.key(&alias), at.key(real)));
        }
    }
}

fn drop_ignored(session: &mut Session<'_>, members: &mut Object, is_stray: &dyn Fn(&str) -> bool, at: &FieldPath) {
    let tool = session.tool;
    let is_listed = |key: &str| tool.hints.ignore.iter().any(|name| at.key(key).is_named(name));
    if !tool.allows(rule::IGNORED_KEY) {
        return;
    }
    for (key, value) in members.extract_if(.., |key, _| is_listed(key) && is_stray(key)) {
        session.changes.push(Change::of_value(rule::IGNORED_KEY, at.key(&key), Some(value), None));
    }
}

/// Gives the absent members of each group their defaults, if another member was sent.
pub fn fill_pairs(session: &mut Session<'_>, value: &mut Json) {
    let (tool, root) = (session.tool, FieldPath::default());
    let Some(members) = value.as_object_mut() else { return };
    let is_set = |members: &Object, key: &str| members.get(key).is_some_and(|value| *value != Json::Null);
    for group in &tool.hints.together {
        let Some(sent) = group.keys().find(|key| is_set(members, key)) else { continue };
        for (key, default) in group {
            if !is_set(members, key) && tool.allows(rule::PAIRED_DEFAULT) {
                let before = members.insert(key.clone(), default.clone());
                let mut change = Change::of_value(rule::PAIRED_DEFAULT, root.key(key), before, Some(default.clone()));
                change.from = Some(root.key(sent));
                session.changes.push(change);
            }
        }
    }
}
