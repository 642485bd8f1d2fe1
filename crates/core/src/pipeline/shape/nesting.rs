//! Fields at the wrong level.

use super::{Fix, RuleContext};
use crate::change::Change;
use crate::field_path::{FieldPath, Segment};
use crate::json::{Json, Kind, Object};
use crate::names::{self, among, is_misspelling};
use crate::only::only;
use crate::pipeline::session::Session;
use crate::rule;
use crate::schema::{Shape, strays};

/// The key and content of the envelope that is all of `members`, but for keys that repeat the tool's name.
pub fn envelope_of<'v>(session: &Session<'_>, members: &'v Object) -> Option<(&'v String, &'v Json)> {
    let is_tool = |name: &str| names::fold(name.trim_start_matches("functions.")) == names::fold(&session.tool.name);
    let is_label = |key: &str, value: &Json| {
        value.as_str().is_some_and(|text| {
            (among(names::TOOL_LABELS, key) && is_tool(text)) || (key, text) == ("type", "function")
        })
    };
    only(members.iter().filter(|(key, value)| !is_label(key, value)))
        .filter(|(key, inner)| names::is_envelope(key) || (is_tool(key) && inner.is_container()))
}

/// Whether a call that its schema accepts is one envelope around declared keys, so that the tool would get none of them.
pub fn is_only_an_envelope(session: &Session<'_>, value: &Json, shape: &Shape<'_>) -> bool {
    let Some((key, inner)) = value.as_object().and_then(|members| envelope_of(session, members)) else { return false };
    if shape.declares(key) || !session.tool.allows(rule::ENVELOPE) {
        return false;
    }
    let decoded = inner.as_str().and_then(|text| session.decode(text, &FieldPath::default()));
    let Some(held) = decoded.as_ref().unwrap_or(inner).as_object() else { return false };
    let declared = shape.declared();
    !held.is_empty() && held.keys().all(|key| declared.iter().any(|real| is_misspelling(key, real)))
}

pub(super) fn envelope(context: &RuleContext<'_>, _: &Json) -> Option<Fix> {
    if !context.slot.at.is_root() {
        return None;
    }
    let members = context.with_wrong_keys?;
    let (key, inner) = envelope_of(context.session, members).filter(|(key, _)| !context.shape.declares(key))?;
    let opened = match inner {
        Json::Object(_) => inner.clone(),
        Json::String(text) if text.trim_start().starts_with(['{', '"', '`']) => {
            context.session.decode(text, context.slot.at).filter(|decoded| decoded.kind() == Kind::Object)?
        }
        _ if inner.is_empty() || !among(names::PLAIN_ENVELOPES, key) => return None,
        // A bare value has a place to go only if the tool has a single parameter.
        _ => Json::object([(only(context.shape.declared())?, inner.clone())]),
    };
    Some(context.unwrap(key, opened))
}

/// Builds what keys such as `edits[0].text` and `options.depth` spell out.
pub(super) fn key_path(context: &RuleContext<'_>, _: &Json) -> Option<Fix> {
    let members = context.with_wrong_keys?;
    let route = |key: &str| {
        let starts_declared =
            |steps: &Vec<Segment>| matches!(steps.first(), Some(Segment::Key(first)) if context.shape.declares(first));
        if context.shape.declares(key) { None } else { steps_of(key).filter(starts_declared) }
    };
    let (mut routed, mut plain) = (Vec::new(), Object::default());
    for (key, value) in members {
        match route(key) {
            Some(steps) => routed.push((key, steps, value)),
            None => drop(plain.insert(key.clone(), value.clone())),
        }
    }
    let change = Change::moved(context.rule, context.slot.at.key(routed.first()?.0), context.slot.at.clone());
    let position = |step: &Segment| if let Segment::Index(index) = step { Some(*index) } else { None };
    routed.sort_by_cached_key(|(_, steps, _)| Vec::from_iter(steps.iter().filter_map(position)));
    let mut built = Json::from(plain);
    for (_, steps, value) in routed {
        put(&mut built, &steps, value)?;
    }
    Some(Fix::Rearrange(built, vec![change]))
}

fn steps_of(key: &str) -> Option<Vec<Segment>> {
    if !key.contains(['.', '[']) || key.contains(['"', '\'', '/']) || key.len() > 256 {
        return None;
    }
    let dotted = key.trim_end_matches("[]").replace('[', ".").replace(']', "");
    let step = |name: &str| match name.parse() {
        Ok(index) => Some(Segment::Index(index)),
        Err(_) if name.is_empty() => None,
        Err(_) => Some(Segment::Key(name.to_owned())),
    };
    dotted.split('.').map(step).collect()
}

/// Fails where a list would have a gap, or a field two values.
fn put(container: &mut Json, steps: &[Segment], value: &Json) -> Option<()> {
    let Some((step, below)) = steps.split_first() else { return if container == value { Some(()) } else { None } };
    let new = || match below.first() {
        Some(Segment::Key(_)) => Object::default().into(),
        Some(Segment::Index(_)) => Json::Array(Vec::new()),
        None => value.clone(),
    };
    let child = match (container, step) {
        (Json::Object(members), Segment::Key(key)) => members.entry(key.clone()).or_insert_with(new),
        (Json::Array(items), &Segment::Index(index)) => {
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
pub(super) fn field_hoist(context: &RuleContext<'_>, value: &Json) -> Option<Fix> {
    let (members, at) = (value.as_object()?, context.slot.at);
    let (group, inner, moved) =
        only(members.iter().filter(|(_, held)| held.is_container()).filter_map(|(group, held)| {
            let (inner, moved) = if context.shape.declares(group) {
                misplaced_in_child(context, members, group, held)?
            } else {
                in_neutral_group(context, group, held)?
            };
            if moved.is_empty() { None } else { Some((group, inner, moved)) }
        }))?;
    let (mut outer, mut left) = (members.clone(), inner.clone());
    for &key in &moved {
        add(&mut outer, key, left.shift_remove(key)?)?;
    }
    match members.get(group) {
        _ if !context.shape.declares(group) => outer.shift_remove(group),
        Some(Json::Array(_)) => outer.insert(group.clone(), Json::Array(vec![left.into()])),
        _ => outer.insert(group.clone(), left.into()),
    };
    let changes = moved.iter().map(|key| Change::moved(context.rule, at.key(group).key(key), at.key(key)));
    Some(Fix::Rearrange(outer.into(), changes.collect()))
}

/// An object, and those of its keys that belong a level higher.
type Misplaced<'v> = (&'v Object, Vec<&'v String>);

fn misplaced_in_child<'v>(
    context: &RuleContext<'_>,
    members: &Object,
    group: &str,
    held: &'v Json,
) -> Option<Misplaced<'v>> {
    let sole_item = held.as_array().and_then(only);
    let inner = sole_item.unwrap_or(held).as_object()?;
    let child = context.shape.property(group);
    let child = object_in(&if sole_item.is_some() { child.item(0) } else { child })?;
    if child.declared().is_empty() {
        return None;
    }
    // An item's own `id` or `name` need not be the call's, so from a list only a missing path is taken.
    let is_missing = |key: &str| context.shape.requires(key) && !members.contains_key(key);
    let is_misplaced = |key: &str| match sole_item {
        Some(_) => is_missing(key) && names::is_path(key),
        None => is_missing(key) || child.is_closed(),
    };
    let strays = child.undeclared(inner).map(|(key, _)| key);
    Some((
        inner,
        strays.filter(|key| is_ours(context, key) && is_misplaced(key) && may_cross(context, key, group)).collect(),
    ))
}

fn in_neutral_group<'v>(context: &RuleContext<'_>, group: &str, held: &'v Json) -> Option<Misplaced<'v>> {
    let (inner, members) = (held.as_object()?, context.with_wrong_keys?);
    // In an echoed `{"type": "object", "properties": {…}}`, the `type` is no argument.
    let is_label = |key: &String| key != group && (among(names::ATTRIBUTES, key) || among(names::TOOL_LABELS, key));
    let is_bare_envelope = names::is_envelope(group) && group != "properties" && !members.keys().any(is_label);
    let is_neutral = is_bare_envelope || among(names::OPTION_GROUPS, group);
    if is_neutral && inner.keys().all(|key| is_ours(context, key)) {
        Some((inner, inner.keys().collect()))
    } else {
        None
    }
}

fn is_ours(context: &RuleContext<'_>, key: &str) -> bool {
    context.shape.declared().iter().any(|real| is_misspelling(key, real))
}

/// Moves stray fields down into the only child that declares them.
pub(super) fn field_nest(context: &RuleContext<'_>, _: &Json) -> Option<Fix> {
    let members = context.with_wrong_keys?;
    let child_of = |name: &str| {
        let shape = context.shape.property(name);
        let is_new_list = shape.wants(Kind::Array) && !members.contains_key(name) && context.shape.requires(name);
        Some((object_in(&if is_new_list { shape.item(0) } else { shape })?, is_new_list))
    };
    let children: Vec<_> =
        context.shape.declared().into_iter().filter_map(|name| Some((name, child_of(name)?))).collect();
    let home_of = |key: &str| only(children.iter().filter(|(_, (child, _))| child.declared().contains(key)));
    let (home, (_, is_list)) = context.shape.undeclared(members).take(strays::MOST_COMPARED).find_map(|(key, _)| {
        let is_needed = |name: &str| context.shape.requires(name) && !members.contains_key(name);
        home_of(key).filter(|(name, _)| (is_needed(name) || context.shape.is_closed()) && may_cross(context, key, name))
    })?;
    let goes_there = |key: &str| !context.shape.declares(key) && home_of(key).is_some_and(|(name, _)| name == home);
    let mut inner = members.get(*home).map_or(Some(Object::default()), |sent| sent.as_object().cloned())?;
    let (mut outer, mut moved) = (Object::default(), Vec::new());
    for (key, value) in members {
        if goes_there(key) {
            moved.push(key);
        }
        add(if goes_there(key) { &mut inner } else { &mut outer }, key, value.clone())?;
    }
    outer.insert((*home).to_owned(), if *is_list { Json::Array(vec![inner.into()]) } else { inner.into() });
    let (at, group) = (context.slot.at, context.slot.at.key(home));
    let new_place = if *is_list { group.index(0) } else { group };
    let changes = moved.iter().map(|key| Change::moved(context.rule, at.key(key), new_place.key(key)));
    Some(Fix::Rearrange(outer.into(), changes.collect()))
}

/// Whether `key` means the same inside `group` as beside it. A `path` in `protected` does not, nor a `sender`'s `email`.
fn may_cross(context: &RuleContext<'_>, key: &str, group: &str) -> bool {
    among(names::OPTION_GROUPS, group)
        || names::is_envelope(group)
        || names::is_subject_of(group, &context.session.tool.name)
        || (among(names::NEUTRAL_GROUPS, group) && !among(names::ATTRIBUTES, key))
}

/// The one object that `shape` allows, beside null perhaps.
fn object_in<'s>(shape: &Shape<'s>) -> Option<Shape<'s>> {
    only(shape.alternatives().into_iter().filter(|shape| shape.allows(Kind::Object)))
}

/// Fails if the key already has another value.
fn add(members: &mut Object, key: &str, value: Json) -> Option<()> {
    let known = members.entry(key.to_owned()).or_insert_with(|| value.clone());
    if *known == value { Some(()) } else { None }
}
