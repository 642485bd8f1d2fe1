//! Fields at the wrong level.

use super::keys::{is_misspelling, strays, with_wrong_keys};
use super::{Fix, Site, only};
use crate::json::{Json, Kind, Object};
use crate::location::{Location, Step};
use crate::session::Session;
use crate::shape::Shape;
use crate::{names, wording};

pub const ENVELOPE: &str = "envelope";

/// The key and content of the envelope that is all of `members`, but for keys that repeat the tool's name.
pub fn envelope_of<'v>(session: &Session<'_>, members: &'v Object) -> Option<(&'v String, &'v Json)> {
    let is_tool = |name: &str| names::fold(name.trim_start_matches("functions.")) == names::fold(&session.tool.name);
    let is_label = |key: &str, value: &Json| {
        value
            .as_str()
            .is_some_and(|text| (names::is_tool_label(key) && is_tool(text)) || (key, text) == ("type", "function"))
    };
    let (key, inner) = only(members.iter().filter(|(key, value)| !is_label(key, value)))?;
    (names::is_envelope(key) || (is_tool(key) && inner.is_container())).then_some((key, inner))
}

/// Whether a call that its schema accepts is one envelope around declared keys, so that the tool would get none of them.
pub fn is_only_an_envelope(session: &Session<'_>, value: &Json, shape: &Shape<'_>) -> bool {
    let Some((key, inner)) = value.as_object().and_then(|members| envelope_of(session, members)) else { return false };
    if shape.declares(key) || !session.tool.allows_rule(ENVELOPE) {
        return false;
    }
    let decoded = inner.as_str().and_then(|text| session.decode(text, &Location::default()));
    let Some(held) = decoded.as_ref().unwrap_or(inner).as_object() else { return false };
    let declared = shape.declared();
    !held.is_empty() && held.keys().all(|key| declared.iter().any(|real| is_misspelling(key, real)))
}

pub fn envelope(site: &Site<'_>, value: &Json) -> Option<Fix> {
    let members = with_wrong_keys(site.shape, value).filter(|_| site.place.at.is_root())?;
    let (key, inner) = envelope_of(site.session, members).filter(|(key, _)| !site.shape.declares(key))?;
    let opened = match inner {
        Json::Object(_) => inner.clone(),
        Json::String(text) if text.trim_start().starts_with(['{', '"', '`']) => {
            site.session.decode(text, site.place.at).filter(|decoded| decoded.kind() == Kind::Object)?
        }
        _ if inner.is_empty() || !names::is_plain_envelope(key) => return None,
        // A bare value has a place to go only if the tool has a single parameter.
        _ => Json::object([(only(site.shape.declared())?, inner.clone())]),
    };
    Some(Fix { value: Some(opened), said: format!("the arguments were taken out of {}", wording::name(key)) })
}

/// Builds what keys such as `edits[0].text` and `options.depth` spell out.
pub fn key_path(site: &Site<'_>, value: &Json) -> Option<Fix> {
    let members = with_wrong_keys(site.shape, value)?;
    let route = |key: &str| {
        let steps = steps_of(key).filter(|_| !site.shape.declares(key))?;
        matches!(steps.first(), Some(Step::Key(first)) if site.shape.declares(first)).then_some(steps)
    };
    let (mut routed, mut plain) = (Vec::new(), Object::new());
    for (key, value) in members {
        match route(key) {
            Some(steps) => routed.push((key, steps, value)),
            None => drop(plain.insert(key.clone(), value.clone())),
        }
    }
    let example = site.place.at.key(routed.first()?.0).label();
    let position = |step: &Step| if let Step::Index(index) = step { Some(*index) } else { None };
    routed.sort_by_cached_key(|(_, steps, _)| Vec::from_iter(steps.iter().filter_map(position)));
    let mut built = Json::from(plain);
    for (_, steps, value) in routed {
        put(&mut built, &steps, value)?;
    }
    Some(Fix { value: Some(built), said: format!("keys such as {example} were read as nested fields") })
}

fn steps_of(key: &str) -> Option<Vec<Step>> {
    let dotted = key.trim_end_matches("[]").replace('[', ".").replace(']', "");
    let step = |name: &str| match name.parse() {
        Ok(index) => Some(Step::Index(index)),
        Err(_) => (!name.is_empty()).then(|| Step::Key(name.to_owned())),
    };
    (key.contains(['.', '[']) && !key.contains(['"', '\'', '/']) && key.len() <= 256)
        .then(|| dotted.split('.').map(step).collect())?
}

/// Fails where a list would have a gap, or a field two values.
fn put(container: &mut Json, steps: &[Step], value: &Json) -> Option<()> {
    let Some((step, below)) = steps.split_first() else { return (container == value).then_some(()) };
    let new = || match below.first() {
        Some(Step::Key(_)) => Object::new().into(),
        Some(Step::Index(_)) => Json::Array(Vec::new()),
        None => value.clone(),
    };
    let child = match (container, step) {
        (Json::Object(members), Step::Key(key)) => members.entry(key.clone()).or_insert_with(new),
        (Json::Array(items), &Step::Index(index)) => {
            if index == items.len() {
                items.push(new());
            }
            items.get_mut(index)?
        }
        _ => return None,
    };
    put(child, below, value)
}

/// Moves fields up, out of a group that the schema lacks or out of a child that has no place for them.
pub fn field_hoist(site: &Site<'_>, value: &Json) -> Option<Fix> {
    let members = value.as_object()?;
    let declared = site.shape.declared();
    let is_ours = |key: &str| declared.iter().any(|real| is_misspelling(key, real));
    let (group, inner, moved) = only(members.iter().filter_map(|(group, inner)| {
        let sole_item = inner.as_array().and_then(only).filter(|_| site.shape.declares(group));
        let inner = sole_item.unwrap_or(inner).as_object()?;
        let moved: Vec<&String> = if site.shape.declares(group) {
            let child = site.shape.property(group);
            let child = object_in(&if sole_item.is_some() { child.item(0) } else { child })?;
            // An item's own `id` or `name` need not be the call's, so from a list only a missing path is taken.
            let is_missing = |key: &str| site.shape.requires(key) && !members.contains_key(key);
            let is_misplaced = |key: &str| match sole_item {
                Some(_) => is_missing(key) && names::is_path(key),
                None => is_missing(key) || child.is_closed(),
            };
            let is_map = child.declared().is_empty();
            strays(&child, inner)
                .map(|(key, _)| key)
                .filter(|key| !is_map && is_ours(key) && is_misplaced(key) && may_cross(site, key, group))
                .collect()
        } else {
            // In an echoed `{"type": "object", "properties": {…}}`, the `type` is no argument.
            let is_label = |key: &String| key != group && (names::is_attribute(key) || names::is_tool_label(key));
            let is_bare_envelope = names::is_envelope(group) && group != "properties" && !members.keys().any(is_label);
            let is_neutral = is_bare_envelope || names::is_option_group(group);
            with_wrong_keys(site.shape, value).filter(|_| is_neutral && inner.keys().all(|key| is_ours(key)))?;
            inner.keys().collect()
        };
        (!moved.is_empty()).then_some((group, inner, moved))
    }))?;
    let (mut outer, mut left) = (members.clone(), inner.clone());
    for &key in &moved {
        add(&mut outer, key, left.shift_remove(key)?)?;
    }
    match members.get(group) {
        _ if !site.shape.declares(group) => outer.shift_remove(group),
        Some(Json::Array(_)) => outer.insert(group.clone(), Json::Array(vec![left.into()])),
        _ => outer.insert(group.clone(), left.into()),
    };
    let said = format!("{} was moved out of {}", listed(&moved), site.place.at.key(group).label());
    Some(Fix { value: Some(outer.into()), said })
}

/// Moves stray fields down into the only child that declares them.
pub fn field_nest(site: &Site<'_>, value: &Json) -> Option<Fix> {
    let members = with_wrong_keys(site.shape, value)?;
    let child_of = |name: &str| {
        let shape = site.shape.property(name);
        let is_new_list = shape.wants(Kind::Array) && !members.contains_key(name) && site.shape.requires(name);
        Some((object_in(&if is_new_list { shape.item(0) } else { shape })?, is_new_list))
    };
    let children: Vec<_> = site.shape.declared().into_iter().filter_map(|name| Some((name, child_of(name)?))).collect();
    let home_of = |key: &str| only(children.iter().filter(|(_, (child, _))| child.declared().contains(key)));
    let (home, (_, is_list)) = strays(site.shape, members).find_map(|(key, _)| {
        let is_needed = |name: &str| site.shape.requires(name) && !members.contains_key(name);
        home_of(key).filter(|(name, _)| (is_needed(name) || site.shape.is_closed()) && may_cross(site, key, name))
    })?;
    let goes_there = |key: &str| !site.shape.declares(key) && home_of(key).is_some_and(|(name, _)| name == home);
    let mut inner = members.get(*home).map_or(Some(Object::new()), |sent| sent.as_object().cloned())?;
    let (mut outer, mut moved) = (Object::new(), Vec::new());
    for (key, value) in members {
        if goes_there(key) {
            moved.push(key);
        }
        add(if goes_there(key) { &mut inner } else { &mut outer }, key, value.clone())?;
    }
    outer.insert((*home).to_owned(), if *is_list { Json::Array(vec![inner.into()]) } else { inner.into() });
    let said = format!("{} was moved into {}", listed(&moved), site.place.at.key(home).label());
    Some(Fix { value: Some(outer.into()), said })
}

/// Whether `key` means the same inside `group` as beside it. A `path` in `protected` does not, nor a `sender`'s `email`.
fn may_cross(site: &Site<'_>, key: &str, group: &str) -> bool {
    names::is_option_group(group)
        || names::is_envelope(group)
        || names::is_subject_of(group, &site.session.tool.name)
        || (names::is_neutral_group(group) && !names::is_attribute(key))
}

/// The one object that `shape` allows, beside null perhaps.
fn object_in<'s>(shape: &Shape<'s>) -> Option<Shape<'s>> {
    only(shape.alternatives().into_iter().filter(|shape| shape.allows(Kind::Object)))
}

/// Fails if the key already has another value.
fn add(members: &mut Object, key: &str, value: Json) -> Option<()> {
    let known = members.entry(key.to_owned()).or_insert_with(|| value.clone());
    (*known == value).then_some(())
}

fn listed(keys: &[&String]) -> String {
    wording::some_of(keys.iter().map(|key| wording::name(key)), 4, ", ")
}
