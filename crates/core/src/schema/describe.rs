//! A schema in the few words that a note has room for.

use super::shape::Shape;
use crate::json::{Json, Kind};
use crate::wording;

const MOST_MEMBERS: usize = 12;
const MOST_FIELDS: usize = 16;
const DEEPEST: usize = 3;
const ANY: &str = "any";

const KINDS: [(Kind, &str); 6] = [
    (Kind::String, "a string"),
    (Kind::Number, "a number"),
    (Kind::Boolean, "true or false"),
    (Kind::Array, "a list"),
    (Kind::Object, "an object"),
    (Kind::Null, "null"),
];

/// A keyword, and the words before and after its value.
const BOUNDS: [(&str, &str, &str); 14] = [
    ("minimum", "at least ", ""),
    ("maximum", "at most ", ""),
    ("exclusiveMinimum", "above ", ""),
    ("exclusiveMaximum", "below ", ""),
    ("multipleOf", "a multiple of ", ""),
    ("minLength", "at least ", " characters"),
    ("maxLength", "at most ", " characters"),
    ("pattern", "matching ", ""),
    ("format", "in the format ", ""),
    ("minItems", "at least ", " items"),
    ("maxItems", "at most ", " items"),
    ("minProperties", "at least ", " fields"),
    ("dependentRequired", "with the fields that need each other: ", ""),
    ("not", "not ", ""),
];

fn either(parts: impl IntoIterator<Item = String>, separator: &str) -> String {
    let distinct: indexmap::IndexSet<String> = parts.into_iter().collect();
    wording::some_of(distinct.into_iter(), MOST_MEMBERS, separator)
}

/// What a value must be: "an integer (at least 1)".
pub fn wanted(shape: &Shape<'_>) -> String {
    let one = |shape: &Shape<'_>| {
        if let Some(members) = shape.members() {
            let listed = either(members.iter().map(wording::value), ", ");
            return if members.len() == 1 { listed } else { format!("one of {listed}") };
        }
        let kinds = KINDS.iter().filter(|(kind, ..)| shape.wants(*kind)).map(|&(kind, words)| {
            (if kind == Kind::Number && shape.wants_integer() { "an integer" } else { words }).to_owned()
        });
        let kinds = Some(either(kinds, " or ")).filter(|kinds| !kinds.is_empty());
        let bounds = BOUNDS.iter().filter_map(|(keyword, before, after)| {
            // Generators spell "any integer" as the range of a float's exact ones.
            let bound =
                shape.keyword(keyword).map(wording::value).find(|bound| !bound.ends_with("9007199254740991"))?;
            let unit = if bound == "1" { after.trim_end_matches('s') } else { after };
            Some(format!("{before}{bound}{unit}"))
        });
        let unique = shape.keyword("uniqueItems").filter(|unique| **unique == Json::Bool(true));
        let bounds = either(bounds.chain(unique.map(|_| "without repeats".to_owned())), ", ");
        let kinds = kinds.unwrap_or_else(|| "what the schema allows".to_owned());
        if bounds.is_empty() { kinds } else { format!("{kinds} ({bounds})") }
    };
    Some(either(shape.alternatives().iter().map(one), " or "))
        .filter(|said| !said.is_empty())
        .unwrap_or_else(|| one(shape))
}

/// The shape in one line: `{path: string, limit?: integer}`. `None` if the schema says nothing of it.
pub fn outline(shape: &Shape<'_>) -> Option<String> {
    let sketched = sketch(shape, 0);
    if sketched == ANY { None } else { Some(wording::shorten(&sketched, 600)) }
}

fn sketch(shape: &Shape<'_>, depth: usize) -> String {
    let one = |shape: &Shape<'_>| {
        if let Some(members) = shape.members() {
            return either(members.iter().map(wording::value), "|");
        }
        let declared = shape.declared();
        let is_wanted = |kind: Kind| shape.wants(kind) || (kind == Kind::Object && !declared.is_empty());
        let field = |key: &&str| {
            format!("{key}{}: {}", if shape.requires(key) { "" } else { "?" }, sketch(&shape.property(key), depth + 1))
        };
        let kinds = KINDS.iter().filter(|(kind, ..)| is_wanted(*kind)).map(|&(kind, _)| match kind {
            Kind::Number if shape.wants_integer() => "integer".to_owned(),
            Kind::Array if depth <= DEEPEST => format!("[{}]", sketch(&shape.item(0), depth + 1)),
            Kind::Object if depth == 0 || (depth < DEEPEST && !declared.is_empty()) => {
                format!("{{{}}}", wording::some_of(declared.iter().map(field), MOST_FIELDS, ", "))
            }
            _ => kind.to_string(),
        });
        either(kinds, "|")
    };
    let sketched = either(shape.alternatives().iter().take(MOST_MEMBERS).map(one), "|");
    if sketched.is_empty() { ANY.to_owned() } else { sketched }
}

/// The smallest valid call, with placeholders for values; `None` if the schema wants more than this can make up.
pub fn example(shape: &Shape<'_>) -> Option<Json> {
    sample(shape, "value", 0)
}

fn sample(shape: &Shape<'_>, field: &str, depth: usize) -> Option<Json> {
    if depth > 2 * DEEPEST {
        return None;
    }
    shape.alternatives().iter().take(4).find_map(|shape| {
        let given =
            shape.members().into_iter().flatten().chain(shape.keyword("default")).chain(shape.keyword("minimum"));
        let plain = [Json::from(format!("<{field}>")), Json::Number("1".to_owned()), Json::Bool(false)];
        let object = || {
            let members = shape.required().map(|key| Some((key, sample(&shape.property(key), key, depth + 1)?)));
            members.collect::<Option<Vec<_>>>().map(Json::object)
        };
        let list = || {
            let length = shape.keyword("minItems").find_map(|count| count.to_string().parse().ok()).unwrap_or(1);
            Some(Json::Array(vec![sample(&shape.item(0), field, depth + 1)?; length.clamp(1, 4)]))
        };
        let container = if depth == 0 || shape.wants(Kind::Object) {
            object()
        } else if shape.wants(Kind::Array) {
            list()
        } else {
            None
        };
        container.into_iter().chain(given.cloned()).chain(plain).find(|candidate| shape.accepts(candidate))
    })
}
