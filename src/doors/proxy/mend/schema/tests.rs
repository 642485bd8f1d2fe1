//! What holds for every mend of a schema, on seeded schemas and values.

use fastrand::Rng;
use serde_json::{Value, json};

use super::super::ALL;
use super::super::draft::mended;
use crate::doors::proxy::api;
use toolsplint_core::engine::rule::{self, Rule};

const RULES: [&Rule; 5] =
    [rule::MALFORMED_SCHEMA, rule::SCHEMA_ROOT, rule::SCHEMA_LIMITS, rule::RARE_KEYWORDS, rule::PLAIN_SCHEMA];
const NAMES: [&str; 3] = ["a", "pattern", "required"];

fn mend(schema: &Value, rules: &[&'static Rule]) -> Value {
    let chat = api::ALL.into_iter().find(|api| api.profile().name == "chat").unwrap();
    let request = json!({"tools": [{"type": "function", "function": {"name": "t", "parameters": schema}}]});
    let mends = Vec::from_iter(ALL.iter().filter(|mend| rules.contains(&mend.rule)));
    let Some(mended) = mended(chat, request.into(), &mends, &|_| None) else { return schema.clone() };
    serde_json::from_str::<Value>(&mended.body).unwrap()["tools"][0]["function"]["parameters"].take()
}

fn value(random: &mut Rng, depth: u8) -> Value {
    match random.u8(..if depth == 0 { 4 } else { 7 }) {
        0 => json!(random.choice([None, Some(true)]).unwrap()),
        1 => random.choice([json!(1), json!(2.5)]).unwrap(),
        2 | 3 => json!(random.choice(["a", "b"])),
        4 => (0..random.u8(..3)).map(|_| value(random, depth - 1)).collect(),
        _ => arguments(random, depth - 1),
    }
}

fn arguments(random: &mut Rng, depth: u8) -> Value {
    (0..random.u8(..3)).map(|_| (random.choice(NAMES).unwrap(), value(random, depth))).collect()
}

fn schema(random: &mut Rng, depth: u8) -> Value {
    let mut node = json!({});
    for _ in 0..random.u8(..4) + depth / 2 {
        let name = random.choice(NAMES).unwrap();
        let inner =
            |random: &mut Rng| if random.u8(..8) == 0 { json!(random.bool()) } else { schema(random, depth - 1) };
        let (key, member) = match random.u8(..if depth == 0 { 7 } else { 16 }) {
            0 => ("type", json!(random.choice(["object", "object", "string", "integer", "array"]))),
            1 => ("type", json!([random.choice(["object", "string", "array"]), "null"])),
            2 => ("enum", json!([value(random, 1), value(random, 0)])),
            3 => ("required", json!([name])),
            4 => random.choice([("pattern", json!("^a")), ("minLength", json!(300)), ("const", json!("a"))]).unwrap(),
            5 => ("additionalProperties", json!(false)),
            6 => ("description", json!(format!("<{}>", random.u32(..)))),
            7 | 8 => ("properties", json!({name: inner(random), "a": inner(random)})),
            9 => {
                let target = random.choice(["#", "#/definitions/d", "#/definitions/d/anyOf/0"]);
                ("properties", json!({name: {"$ref": target}}))
            }
            10 => ("patternProperties", json!({"^p": inner(random)})),
            11 | 12 => (random.choice(["anyOf", "oneOf", "allOf"]).unwrap(), json!([inner(random), inner(random)])),
            _ => {
                let keys = ["not", "if", "then", "else", "items", "additionalProperties", "unevaluatedProperties"];
                (random.choice(keys).unwrap(), inner(random))
            }
        };
        node[key] = member;
    }
    node
}

#[test]
fn each_call_still_fits_each_description_stays_and_a_second_pass_changes_nothing() {
    let (mut fitted, mut described) = (0, 0);
    for seed in 0..1000 {
        let random = &mut Rng::with_seed(seed);
        let mut before = schema(random, 2);
        before["definitions"] = json!({"d": {"anyOf": [schema(random, 1), schema(random, 1)]}});
        // No call fits a root of another type.
        if before.get("type").is_some_and(|kind| !kind.to_string().contains("object")) {
            before["type"] = json!("object");
        }
        if seed % 7 == 0 {
            before["$ref"] = json!("#/definitions/d");
        }
        let rules = Vec::from_iter(RULES.into_iter().filter(|_| random.bool()));
        let after = mend(&before, &rules);
        assert!(mend(&after, &rules) == after, "{seed}: {before} is changed twice");
        for description in before.to_string().split('"').filter(|text| text.starts_with('<')) {
            assert!(after.to_string().contains(description), "{seed}: {description} is in {before} and not {after}");
            described += 1;
        }
        let [old, new] = [&before, &after].map(|schema| jsonschema::validator_for(schema).unwrap());
        for call in (0..40).map(|_| arguments(random, 2)).filter(|call| old.is_valid(call)) {
            assert!(new.is_valid(&call), "{seed}: {call} fits {before} and not {after}");
            fitted += 1;
        }
    }
    assert!(fitted > 3000 && described > 500, "{fitted} {described}");
}

#[test]
fn names_of_properties_and_data_are_no_keywords() {
    let data = json!({"pattern": "x", "required": null, "$ref": "#/nowhere", "type": "array"});
    let schema = json!({"type": "object", "required": ["pattern"], "properties": {
        "pattern": {"type": "string", "maxLength": 80, "default": null},
        "format": {"type": "object", "default": data},
        "oneOf": {"anyOf": [{"$ref": "#"}, {"type": "null"}]}}});
    assert_eq!(mend(&schema, &RULES), schema);
}

#[test]
fn a_description_that_is_dropped_joins_the_nearest_and_says_where_it_stood() {
    let name = json!({"type": "string", "description": "A name.", "pattern": "a", "not": {"description": "Reserved."}});
    let sent =
        json!({"type": "object", "properties": {"name": name}, "definitions": {"old": {"description": "Unused."}}});
    let name = json!({"type": "string", "description": "A name.\n\n(not)\nReserved."});
    let kept = json!({"type": "object", "properties": {"name": name}, "description": "(definitions.old)\nUnused."});
    assert_eq!(mend(&sent, &[rule::SCHEMA_LIMITS]), kept);
}
