//! Repairs that rest on the registry's word, and so apply even where the schema has no objection.

use super::json::{Json, Object};
use super::location::Location;
use super::rules::keys;
use super::session::Session;
use super::shape::Shape;
use super::wording;

pub const IGNORED_KEY: &str = "ignored_key";
pub const PAIRED_DEFAULT: &str = "paired_default";

/// Renames aliases and drops ignorable keys, in `value` and below.
pub fn rename_and_drop(session: &mut Session<'_>, value: &mut Json, shape: Option<&Shape<'_>>, at: &Location) {
    let tool = session.tool;
    let leads_here = |name: &String| at.keys().count() <= name.matches('.').count();
    if !tool.hints.aliases.keys().chain(&tool.hints.ignore).any(leads_here) {
        return;
    }
    match value {
        Json::Array(items) => {
            for (index, item) in items.iter_mut().enumerate() {
                rename_and_drop(session, item, shape.map(|shape| shape.item(index)).as_ref(), &at.index(index));
            }
        }
        Json::Object(members) => {
            let is_stray = |key: &str| !shape.is_some_and(|shape| shape.declares(key));
            rename_aliases(session, members, &is_stray, at);
            members.retain(|key, _| {
                let at = at.key(key);
                let is_listed = tool.hints.ignore.iter().any(|name| at.is_named(name));
                let dropped = is_listed && is_stray(key) && tool.allows_rule(IGNORED_KEY);
                if dropped {
                    session.record(IGNORED_KEY, &at, format!("{} is not a field and was left out", at.label()));
                }
                !dropped
            });
            for (key, member) in members.iter_mut() {
                rename_and_drop(session, member, shape.map(|shape| shape.property(key)).as_ref(), &at.key(key));
            }
        }
        _ => {}
    }
}

fn rename_aliases(session: &mut Session<'_>, members: &mut Object, is_stray: &dyn Fn(&str) -> bool, at: &Location) {
    let tool = session.tool;
    for (name, aliases) in tool.hints.aliases.iter().filter(|_| tool.allows_rule(keys::ALIAS)) {
        let real = name.rsplit('.').next().unwrap_or(name);
        let sent = aliases.iter().filter(|alias| is_stray(alias)).filter_map(|alias| members.get_index_of(alias));
        // Of two aliases, neither is more the real key than the other.
        let Some(index) = super::rules::only(sent).filter(|_| at.key(real).is_named(name)) else { continue };
        if let Ok(alias) = members.replace_index(index, real.to_owned()) {
            let said = format!("{} was read as {}", at.key(&alias).label(), wording::name(real));
            session.record(keys::ALIAS, &at.key(real), said);
        }
    }
}

/// Gives the absent members of each group their defaults, if another member was sent.
pub fn fill_pairs(session: &mut Session<'_>, value: &mut Json) {
    let tool = session.tool;
    let Some(members) = value.as_object_mut().filter(|_| tool.allows_rule(PAIRED_DEFAULT)) else { return };
    for group in &tool.hints.together {
        let Some(sent) = group.keys().find(|key| members.get(*key).is_some_and(|value| *value != Json::Null)) else {
            continue;
        };
        for (key, default) in group {
            if members.get(key).is_none_or(|value| *value == Json::Null) {
                members.insert(key.clone(), default.clone());
                let at = Location::default().key(key);
                let said = format!("{} goes with {} and was set to {default}", at.label(), wording::name(sent));
                session.record(PAIRED_DEFAULT, &at, said);
            }
        }
    }
}
