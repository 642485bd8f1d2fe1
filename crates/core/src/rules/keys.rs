//! Keys that the schema knows by another name.

use std::collections::HashMap;

use super::{Fix, Site, only};
use crate::json::{Json, Kind, Object};
use crate::location::Location;
use crate::shape::Shape;
use crate::{names, strays, template, wording};

pub const SPELLING: &str = "key_spelling";
pub const JUNK: &str = "key_junk";
pub const ALIAS: &str = "key_alias";

/// The members of `value`, if it is the keys that the validator objects to: one is missing, or one is not allowed.
pub fn with_wrong_keys<'v>(shape: &Shape<'_>, value: &'v Json) -> Option<&'v Object> {
    let members = value.as_object().filter(|_| shape.allows(Kind::Object))?;
    let lacks_key = shape.required().any(|key| !members.contains_key(key));
    (lacks_key || (shape.is_closed() && strays(shape, members).next().is_some())).then_some(members)
}

pub fn strays<'v>(shape: &Shape<'_>, members: &'v Object) -> impl Iterator<Item = (&'v String, &'v Json)> {
    members.iter().filter(|(key, _)| !shape.declares(key))
}

/// Renames each stray key that `means` exactly one declared key, unless that would lose a value.
pub fn rename(
    shape: &Shape<'_>,
    members: &Object,
    at: &Location,
    means: impl Fn(&str, &Json, &str) -> bool,
) -> Option<Fix> {
    let declared = shape.declared();
    let pairs: Vec<(&String, &Json, &str)> = strays(shape, members)
        .filter_map(|(key, value)| Some((key, value, *only(declared.iter().filter(|real| means(key, value, real)))?)))
        .collect();
    let mut agreed: HashMap<&str, Option<&Json>> = HashMap::new();
    for &(_, value, real) in &pairs {
        let known = agreed.entry(real).or_insert(members.get(real).or(Some(value)));
        *known = known.filter(|known| *known == value);
    }
    let renames: Vec<_> = pairs.into_iter().filter(|(.., real)| agreed[real].is_some()).collect();
    if renames.is_empty() {
        return None;
    }
    let said = |(key, _, real): &(&String, &Json, &str)| {
        format!("{} was read as {}", at.key(key).label(), wording::name(real))
    };
    let real_names: HashMap<&str, &str> = renames.iter().map(|(key, _, real)| (key.as_str(), *real)).collect();
    let renamed =
        members.iter().map(|(key, value)| (*real_names.get(key.as_str()).unwrap_or(&key.as_str()), value.clone()));
    Some(Fix { value: Some(Json::object(renamed)), said: wording::some_of(renames.iter().map(said), 4, ", ") })
}

/// Whether `key` is `real` but for case and separators.
pub fn is_misspelling(key: &str, real: &str) -> bool {
    // `-c` and `-C` are different options.
    if real.starts_with('-') && real.len() == 2 {
        return key.trim_start_matches('-') == &real[1..];
    }
    // A record's `_id` is not its `id`, and `-status` may mean any other status.
    let is_negated = key.starts_with('-') && !key.starts_with("--") && !real.starts_with('-');
    !is_negated && key.starts_with('_') == real.starts_with('_') && names::fold(key) == names::fold(real)
}

pub fn key_spelling(site: &Site<'_>, value: &Json) -> Option<Fix> {
    rename(site.shape, with_wrong_keys(site.shape, value)?, site.place.at, |key, _, real| is_misspelling(key, real))
}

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
        && bare.is_some_and(|bare| is_misspelling(bare, real))
        && value.as_str().and_then(template::find).is_none()
}

pub fn key_junk(site: &Site<'_>, value: &Json) -> Option<Fix> {
    rename(site.shape, with_wrong_keys(site.shape, value)?, site.place.at, is_under_junk)
}

pub fn key_alias(site: &Site<'_>, value: &Json) -> Option<Fix> {
    let members = with_wrong_keys(site.shape, value)?;
    // In an open object, an unknown key beside an optional one that it resembles may be meant as it is.
    let is_wanted = |real: &str| site.shape.is_closed() || (site.shape.requires(real) && !members.contains_key(real));
    rename(site.shape, members, site.place.at, |key, _, real| names::are_aliases(key, real) && is_wanted(real))
}

pub fn empty_unknown_key(site: &Site<'_>, value: &Json) -> Option<Fix> {
    let members = value.as_object().filter(|_| site.shape.is_closed())?;
    let is_void = |key: &str, value: &Json| {
        let is_harmless = value.is_empty() && names::is_identifier(key) && site.session.tool.only_reads();
        !site.shape.declares(key) && (is_harmless || strays::is_void(key, members, site.shape))
    };
    let (void, kept): (Vec<_>, Vec<_>) = members.iter().partition(|(key, value)| is_void(key, value));
    let dropped = wording::some_of(void.iter().map(|(key, _)| site.place.at.key(key).label()), 4, ", ");
    (!void.is_empty()).then(|| Fix {
        value: Some(Json::object(kept.into_iter().map(|(key, value)| (key, value.clone())))),
        said: format!("the unknown and empty {dropped} was left out"),
    })
}
