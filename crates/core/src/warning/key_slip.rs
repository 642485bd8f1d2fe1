//! An unknown key that is much like an absent field, as `dry` is like `dry_run`. The tool would run without either.

use super::{Sign, Warning};
use crate::field_path::{FieldPath, Segment};
use crate::json::Json;
use crate::schema::strays::MOST_COMPARED;
use crate::tool::{Tool, Validation};
use crate::{names, rule, wording};

/// With any of these, an object may have further fields than its `properties`.
const FURTHER_FIELDS: [&str; 9] = [
    "patternProperties",
    "unevaluatedProperties",
    "dependentSchemas",
    "dependencies",
    "allOf",
    "anyOf",
    "oneOf",
    "if",
    "$ref",
];

pub fn find(tool: &Tool, arguments: &Json) -> Option<Warning> {
    let (at, field) = in_value(tool, arguments, tool.schema.as_ref()?.document())?;
    // A project that the user has not approved may not stop a call.
    let stops_once = tool.validation != Validation::Untrusted && !tool.only_reads();
    let fault = format!("is not a field (did you mean {}?)", wording::name(field));
    let sign = Sign::new("key_slip", &fault, "the field under its exact name");
    Some(Warning { stops_once, ..Warning::new(tool, at, sign) })
}

/// The place of the slip in `value`, and the field that it is like.
fn in_value<'a>(tool: &Tool, value: &Json, schema: &'a Json) -> Option<(FieldPath, &'a str)> {
    if let Json::Array(items) = value {
        let of_item = schema.get("items")?;
        let in_item = |(index, item)| Some((index, in_value(tool, item, of_item)?));
        let (index, (at, field)) = items.iter().enumerate().find_map(in_item)?;
        return Some((at.under(Segment::Index(index)), field));
    }
    let (members, fields) = (value.as_object()?, schema.get("properties")?.as_object()?);
    let mut compared = 0;
    for (key, member) in members.iter() {
        if let Some(of_member) = fields.get(key) {
            if let Some((at, field)) = in_value(tool, member, of_member) {
                return Some((at.under(Segment::Key(key.clone())), field));
            }
        } else if compared < MOST_COMPARED && !member.is_empty() && is_unknown(tool, key, schema) {
            compared += 1;
            // A tool refuses a call that lacks a required field by itself.
            let mut absent = fields.keys().filter(|field| value.get(field).is_none() && !is_required(field, schema));
            if let Some(field) = absent.find(|field| is_slip(tool, key, field)) {
                return Some((FieldPath::default().key(key), field));
            }
        }
    }
    None
}

fn is_required(key: &str, schema: &Json) -> bool {
    schema.list("required").iter().any(|required| required.as_str() == Some(key))
}

/// Many a tool drops an unknown key even though its schema forbids it.
fn is_unknown(tool: &Tool, key: &str, schema: &Json) -> bool {
    let takes_others = schema.get("additionalProperties").is_some_and(|others| *others != Json::Bool(false))
        || FURTHER_FIELDS.iter().any(|keyword| schema.get(keyword).is_some());
    let is_hinted = tool.hints.keys().contains(&key) || tool.hints.ignore.iter().any(|ignored| ignored == key);
    !takes_others && !is_hinted && !is_required(key, schema) && names::is_identifier(key)
}

fn is_slip(tool: &Tool, key: &str, field: &str) -> bool {
    let (short, long) = (names::fold(key), names::fold(field));
    if short == long {
        return names::is_misspelling(key, field) && tool.allows(rule::KEY_SPELLING);
    }
    if !key.starts_with(char::is_alphabetic) {
        return false;
    }
    let is_plural = names::singulars(key).contains(&long) || names::singulars(field).contains(&short);
    // `line2` is no slip for `line1`.
    let is_typo = short.len().max(long.len()) >= 5
        && !key.contains(|c: char| c.is_ascii_digit())
        && strsim::osa_distance(&short, &long) == 1;
    let (mut sent, real) = (names::words(key), names::words(field));
    sent.retain(|word| !names::among("is use do enable flag", word));
    is_plural || is_typo || (short.len() >= 3 && !sent.is_empty() && (real.starts_with(&sent) || real.ends_with(&sent)))
}
