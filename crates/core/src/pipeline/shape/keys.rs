//! Keys that the schema knows by another name.

use std::collections::HashMap;

use indexmap::IndexMap;

use super::{Fix, RuleContext};
use crate::change::Change;
use crate::json::{Json, Kind, Object};
use crate::only::only;
use crate::schema::{Shape, strays};
use crate::{names, template};

pub(super) fn are_wrong(members: &Object, shape: &Shape<'_>) -> bool {
    let lacks_key = shape.required().any(|key| !members.contains_key(key));
    let has_stray = shape.is_closed() && shape.undeclared(members).next().is_some();
    (lacks_key || has_stray) && shape.allows(Kind::Object)
}

/// Renames each stray key that `means` exactly one declared key, unless that would lose a value.
pub(super) fn rename(
    context: &RuleContext<'_>,
    members: &Object,
    means: impl Fn(&str, &Json, &str) -> bool,
) -> Option<Fix> {
    if context.shape.undeclared(members).nth(strays::MOST_COMPARED).is_some() {
        return None;
    }
    let declared = context.shape.declared();
    rename_to(context, members, |key, value| only(declared.iter().copied().filter(|real| means(key, value, real))))
}

fn rename_to<'s>(
    context: &RuleContext<'_>,
    members: &Object,
    real_name: impl Fn(&str, &Json) -> Option<&'s str>,
) -> Option<Fix> {
    let at = context.slot.at;
    let mut claims: IndexMap<&str, Vec<(&String, &Json)>> = IndexMap::new();
    for (key, value) in context.shape.undeclared(members) {
        if let Some(real) = real_name(key, value) {
            claims.entry(real).or_default().push((key, value));
        }
    }
    let (mut real_names, mut changes) = (HashMap::new(), Vec::new());
    for (real, claimants) in claims {
        let agreed = members.get(real).unwrap_or(claimants[0].1);
        if claimants.iter().all(|(_, value)| *value == agreed) {
            for (key, _) in claimants {
                real_names.insert(key.as_str(), real);
                changes.push(Change::moved(context.rule, at.key(key), at.key(real)));
            }
        }
    }
    if changes.is_empty() {
        return None;
    }
    let renamed =
        members.iter().map(|(key, value)| (*real_names.get(key.as_str()).unwrap_or(&key.as_str()), value.clone()));
    Some(Fix::Rearrange(Json::object(renamed), changes))
}

pub(super) fn key_spelling(context: &RuleContext<'_>, _: &Json) -> Option<Fix> {
    let members = context.with_wrong_keys?;
    let mut spellings: HashMap<String, Vec<&str>> = HashMap::new();
    for real in context.shape.declared() {
        spellings.entry(names::fold(real)).or_default().push(real);
    }
    rename_to(context, members, |key, _| {
        only(spellings.get(&names::fold(key))?.iter().copied().filter(|real| names::is_misspelling(key, real)))
    })
}

/// Whether `key` is `real` with what is left of a template's markup around it.
pub fn is_under_junk(key: &str, value: &Json, real: &str) -> bool {
    let is_junk = |c: char| c.is_whitespace() || "\"'`<>:=,{}\\".contains(c);
    let bare = template::strip_ends(key).map(|key| key.trim_matches(is_junk)).map(|key| {
        let opener = ["parameter name=", "parameter="].iter().find_map(|opener| key.strip_prefix(opener));
        opener.unwrap_or(key).trim_matches(is_junk)
    });
    // `price>` compares, where `<price>` and `path>` are what is left of a tag.
    let is_tag = |key: &str| key.contains("parameter") || (key.starts_with('<') && key.ends_with('>'));
    let has_operator =
        template::strip_ends(key).is_some_and(|key| !is_tag(key) && (key.contains(['<', '>']) || key.contains("==")));
    let is_comparison = has_operator && !(key.ends_with('>') && (names::is_path(real) || names::is_content(real)));
    // Tokens in the value as well mean that the parser lost track of where fields begin and end.
    !is_comparison
        && bare.is_some_and(|bare| names::is_misspelling(bare, real))
        && value.as_str().and_then(template::find).is_none()
}

pub(super) fn key_junk(context: &RuleContext<'_>, _: &Json) -> Option<Fix> {
    rename(context, context.with_wrong_keys?, is_under_junk)
}

pub(super) fn key_alias(context: &RuleContext<'_>, _: &Json) -> Option<Fix> {
    let members = context.with_wrong_keys?;
    // In an open object, an unknown key beside an optional one that it resembles may be meant as it is.
    let is_wanted =
        |real: &str| context.shape.is_closed() || (context.shape.requires(real) && !members.contains_key(real));
    rename(context, members, |key, _, real| names::are_aliases(key, real) && is_wanted(real))
}

pub(super) fn empty_unknown_key(context: &RuleContext<'_>, value: &Json) -> Option<Fix> {
    let members = value.as_object()?;
    if !context.shape.is_closed() || context.shape.undeclared(members).next().is_none() {
        return None;
    }
    let (mut kept, mut changes) = (Object::default(), Vec::new());
    for (key, value) in members {
        let is_harmless = || value.is_empty() && names::is_identifier(key) && context.session.tool.only_reads();
        if !context.shape.declares(key) && (is_harmless() || strays::is_void(key, members, context.shape)) {
            changes.push(Change::of_value(context.rule, context.slot.at.key(key), Some(value.clone()), None));
        } else {
            kept.insert(key.clone(), value.clone());
        }
    }
    if changes.is_empty() { None } else { Some(Fix::Rearrange(kept.into(), changes)) }
}
