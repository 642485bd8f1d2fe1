//! The engine's promises, over seeded random schemas and values.

use fastrand::Rng;
use serde_json::{Map, Value, json};

use crate::support::Sandbox;

const KEYS: [&str; 9] = ["path", "max_depth", "user_id", "items", "mode", "note", "value", "page_size", "flag"];
const TEXTS: [&str; 9] = ["a", "two words", "7", "true", "null", "[1]", "a, b", "line\nbreak \"q\" \\", "苔 🌿"];

/// A schema, and a value that fits it.
fn generate(rng: &mut Rng, depth: usize) -> (Value, Value) {
    match if depth == 0 { 7 } else { rng.usize(..if depth < 3 { 8 } else { 5 }) } {
        0 => (json!({"type": "string"}), json!(rng.choice(TEXTS))),
        1 => (json!({"type": "integer"}), json!(rng.i64(..))),
        2 => (json!({"type": "number"}), json!(f64::from(rng.i16(..)) + 0.25)),
        3 => (json!({"type": "boolean"}), json!(rng.bool())),
        4 => (json!({"enum": ["in_progress", "Done"]}), json!(rng.choice(["in_progress", "Done"]))),
        5 => {
            let (schema, value) = generate(rng, depth + 1);
            (json!({"anyOf": [schema, {"type": "null"}]}), value)
        }
        6 => {
            let (schema, value) = generate(rng, depth + 1);
            (json!({"type": "array", "items": schema}), json!(vec![value; rng.usize(1..3)]))
        }
        _ => {
            let (mut properties, mut members, mut required) = (Map::new(), Map::new(), Vec::new());
            let count = rng.usize(1..5);
            for key in rng.choose_multiple(KEYS, count) {
                let (schema, value) = generate(rng, depth + 1);
                properties.insert(key.into(), schema);
                if members.is_empty() || rng.u8(..4) > 0 {
                    members.insert(key.into(), value);
                    required.extend(rng.bool().then_some(key));
                }
            }
            (
                json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false}),
                members.into(),
            )
        }
    }
}

/// Makes one of the mistakes that models make, somewhere that the schema rejects it.
fn spoil(rng: &mut Rng, schema: &Value, value: &mut Value) {
    let schema = schema.get("anyOf").map_or(schema, |branches| &branches[0]);
    match value {
        Value::Object(members) if rng.u8(..6) > 0 => {
            let properties = schema["properties"].as_object().unwrap();
            let (key, property) = rng.choice(properties.iter().collect::<Vec<_>>()).unwrap();
            let is_present = members.keys().any(|sent| sent.eq_ignore_ascii_case(key));
            match members.remove(key) {
                None if !is_present && property.get("anyOf").is_none() => {
                    drop(members.insert(key.clone(), Value::Null))
                }
                None => {}
                Some(member) if rng.u8(..4) == 0 => drop(members.insert(key.to_uppercase(), member)),
                Some(mut member) => {
                    spoil(rng, property, &mut member);
                    members.insert(key.clone(), member);
                }
            }
        }
        Value::Array(items) if rng.bool() => spoil(rng, &schema["items"], &mut items[0]),
        Value::Array(items) if items.len() == 1 && rng.bool() && !items[0].is_array() && !items[0].is_string() => {
            *value = items[0].take()
        }
        Value::String(text) if schema.get("enum").is_some() => *text = text.to_uppercase().replace('_', "-"),
        Value::String(_) | Value::Null => {}
        _ => *value = json!(value.to_string()),
    }
}

fn case(schema: &Value, arguments: &str) -> Value {
    json!({"tools": [{"name": "t", "schema": schema}], "call": {"name": "t", "arguments": arguments}})
}

fn samples(seed: u64, count: usize) -> (Rng, Vec<(Value, Value)>) {
    let mut rng = Rng::with_seed(seed);
    let samples = (0..count).map(|_| generate(&mut rng, 0)).collect();
    (rng, samples)
}

#[test]
fn a_valid_call_is_untouched() {
    let (_, samples) = samples(1, 400);
    let cases: Vec<_> = samples.iter().map(|(schema, value)| case(schema, &value.to_string())).collect();
    for ((_, value), answer) in samples.iter().zip(Sandbox::new().answers(&cases)) {
        assert_eq!((&answer["outcome"], &answer["output"], &answer["note"]), (&json!("valid"), value, &Value::Null));
    }
}

#[test]
fn a_spoiled_call_comes_back_as_it_was_or_is_refused_and_then_needs_nothing_more() {
    let (mut rng, samples) = samples(2, 600);
    let spoiled = samples.iter().map(|(schema, value)| {
        let mut value = value.clone();
        spoil(&mut rng, schema, &mut value);
        let text = if rng.u8(..4) == 0 { json!({"arguments": value}) } else { value }.to_string();
        case(
            schema,
            &if text.ends_with('}') && rng.u8(..4) == 0 { format!("{},}}", &text[..text.len() - 1]) } else { text },
        )
    });
    let (sandbox, cases) = (Sandbox::new(), spoiled.collect::<Vec<_>>());
    let (mut again, mut faulty) = (Vec::new(), 0);
    for (((schema, value), answer), sent) in samples.iter().zip(sandbox.answers(&cases)).zip(&cases) {
        let is_unspoiled = sent["call"]["arguments"].as_str() == Some(&value.to_string());
        assert_eq!(answer["outcome"] == "valid", is_unspoiled, "{sent}");
        faulty += usize::from(!is_unspoiled);
        if answer["outcome"] == "repaired" {
            assert_eq!(&answer["output"], value, "{sent}");
            assert!(jsonschema::is_valid(schema, &answer["output"]));
            again.push(case(schema, &answer["output"].to_string()));
        }
    }
    assert!(faulty > 400 && again.len() * 100 >= faulty * 97, "only {} of {faulty} were repaired", again.len());
    assert!(sandbox.answers(&again).iter().all(|answer| answer["outcome"] == "valid"));
}

#[test]
fn no_proper_prefix_of_a_call_is_repaired() {
    let (_, samples) = samples(3, 12);
    let mut cases = Vec::new();
    for (schema, value) in &samples {
        for text in [value.to_string(), json!(value.to_string()).to_string(), format!("```json\n{value:#}\n```")] {
            cases.extend(text.char_indices().skip(1).map(|(end, _)| case(schema, &text[..end])));
        }
    }
    for (case, answer) in cases.iter().zip(Sandbox::new().answers(&cases)) {
        assert_eq!(answer["outcome"], "invalid", "{case}");
    }
}

/// Makes each object's schema open, by saying nothing of other keys.
fn open_up(schema: &mut Value) {
    match schema {
        Value::Object(keywords) => {
            keywords.remove("additionalProperties");
            keywords.values_mut().for_each(open_up);
        }
        Value::Array(branches) => branches.iter_mut().for_each(open_up),
        _ => {}
    }
}

/// Adds a key that no schema declares to some object, with a value that stands nowhere else.
fn add_stray(rng: &mut Rng, value: &mut Value) {
    const STRAYS: [&str; 8] = ["simulate", "file", "maxDepth", "id", "notes", "options", "试运行", "page-size"];
    match value {
        Value::Array(items) => add_stray(rng, &mut items[0]),
        Value::Object(members) => match members.values_mut().find(|member| member.is_object()) {
            Some(inner) if rng.bool() => add_stray(rng, inner),
            _ => drop(members.insert(rng.choice(STRAYS).unwrap().to_owned(), json!(MARK))),
        },
        _ => {}
    }
}

const MARK: u64 = 918_273_645;

/// The scalars of `value` as text. With a schema, only those under keys that it declares.
fn scalars(value: &Value, schema: Option<&Value>, found: &mut Vec<String>) {
    if let Some(branches) = schema.and_then(|schema| schema.get("anyOf")) {
        return scalars(value, Some(&branches[0]), found);
    }
    match value {
        Value::Array(items) => items.iter().for_each(|item| scalars(item, schema.map(|list| &list["items"]), found)),
        Value::Object(members) => {
            for (key, member) in members {
                let field = schema.map(|object| &object["properties"][key]);
                if field.is_none_or(|field| !field.is_null()) {
                    scalars(member, field, found);
                }
            }
        }
        Value::String(text) => found.push(text.clone()),
        Value::Null => {}
        other => found.push(other.to_string()),
    }
}

#[test]
fn in_a_repaired_call_every_value_is_under_a_key_that_the_tool_reads() {
    let (mut rng, mut samples) = samples(4, 1000);
    let mut cases = Vec::new();
    for (schema, value) in &mut samples {
        if rng.u8(..4) > 0 {
            open_up(schema);
        }
        let mut sent = value.clone();
        spoil(&mut rng, schema, &mut sent);
        if sent.is_object() && rng.bool() {
            add_stray(&mut rng, &mut sent);
        }
        cases.push(case(schema, &sent.to_string()));
    }
    let (mut placed, mut refused) = (0, 0);
    for (((schema, value), answer), case) in samples.iter().zip(Sandbox::new().answers(&cases)).zip(&cases) {
        let has_stray = case["call"]["arguments"].as_str().unwrap().contains(&MARK.to_string());
        refused += usize::from(has_stray && answer["outcome"] == "invalid");
        if answer["outcome"] == "repaired" {
            let (mut meant, mut read) = (Vec::from_iter(has_stray.then(|| MARK.to_string())), Vec::new());
            scalars(value, None, &mut meant);
            scalars(&answer["output"], Some(schema), &mut read);
            meant.sort();
            read.sort();
            assert_eq!(read, meant, "{case}");
            placed += usize::from(has_stray);
        }
    }
    assert!(placed > 0 && refused >= 200, "{placed} strays were placed and {refused} refused");
}
