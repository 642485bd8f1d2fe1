//! The engine's promises, over seeded random schemas and values. A failure is shrunk before it is shown.

use std::cell::Cell;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::test_runner::{RngSeed, TestCaseResult, TestRunner};
use serde_json::{Map, Value, json};
use toolsplint::{Judgement, ToolSet, Verdict};

const KEYS: [&str; 9] = ["path", "max_depth", "user_id", "items", "mode", "note", "value", "page_size", "flag"];
const CHOICES: [&str; 2] = ["in_progress", "Done"];
const TEXTS: [&str; 9] = ["a", "two words", "7", "true", "null", "[1]", "a, b", "line\nbreak \"q\" \\", "苔 🌿"];

/// A schema, and a value that fits it.
type Sample = (Value, Value);

fn any_value(depth: usize) -> BoxedStrategy<Sample> {
    let scalar = prop_oneof![
        select(&TEXTS[..]).prop_map(|text| (json!({"type": "string"}), json!(text))),
        any::<i64>().prop_map(|number| (json!({"type": "integer"}), json!(number))),
        any::<i16>().prop_map(|number| (json!({"type": "number"}), json!(f64::from(number) + 0.25))),
        any::<bool>().prop_map(|flag| (json!({"type": "boolean"}), json!(flag))),
        select(&CHOICES[..]).prop_map(|choice| (json!({"enum": CHOICES}), json!(choice))),
    ];
    if depth == 0 {
        return scalar.boxed();
    }
    let nullable =
        any_value(depth - 1).prop_map(|(schema, value)| (json!({"anyOf": [schema, {"type": "null"}]}), value));
    let list = (any_value(depth - 1), 1..3usize)
        .prop_map(|((schema, value), length)| (json!({"type": "array", "items": schema}), json!(vec![value; length])));
    prop_oneof![5 => scalar, 1 => nullable, 1 => list, 1 => any_object(depth - 1)].boxed()
}

fn any_object(depth: usize) -> BoxedStrategy<Sample> {
    let field = (any_value(depth), prop::bool::weighted(0.75), any::<bool>());
    let object = (subsequence(&KEYS[..], 1..5), vec(field, 4)).prop_map(|(keys, fields)| {
        let (mut properties, mut members, mut required) = (Map::new(), Map::new(), Vec::new());
        for (key, ((schema, value), is_given, is_required)) in keys.into_iter().zip(fields) {
            properties.insert(key.into(), schema);
            if members.is_empty() || is_given {
                members.insert(key.into(), value);
                if is_required {
                    required.push(key);
                }
            }
        }
        let schema =
            json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false});
        (schema, members.into())
    });
    object.boxed()
}

/// Choices that depend on the sample, such as which of its keys to spoil. They are drawn ahead, so that they shrink.
struct Dice(Vec<u8>);

impl Dice {
    fn roll(&mut self, sides: usize) -> usize {
        usize::from(self.0.pop().unwrap_or(0)) % sides
    }

    fn one_in(&mut self, sides: usize) -> bool {
        self.roll(sides) == 0
    }
}

/// Checks `property` on the same arguments in every run.
fn for_all(seed: u64, cases: u32, property: impl Fn(Sample, Dice) -> TestCaseResult) {
    let config = ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(seed),
        failure_persistence: None,
        ..ProptestConfig::default()
    };
    let inputs = (any_object(2), vec(any::<u8>(), 24));
    if let Err(failure) = TestRunner::new(config).run(&inputs, |(sample, rolls)| property(sample, Dice(rolls))) {
        panic!("{failure}");
    }
}

fn tool_with(schema: &Value) -> ToolSet {
    ToolSet::new(&json!([{"name": "t", "inputSchema": schema}]).to_string()).unwrap()
}

fn output(judgement: &Judgement) -> Value {
    serde_json::from_str(judgement.arguments.as_deref().unwrap()).unwrap()
}

/// Makes one of the mistakes that models make, somewhere that the schema rejects it.
fn spoil(dice: &mut Dice, schema: &Value, value: &mut Value) {
    let schema = schema.get("anyOf").map_or(schema, |branches| &branches[0]);
    match value {
        Value::Object(members) if !dice.one_in(6) => {
            let properties = schema["properties"].as_object().unwrap();
            let (key, property) = properties.iter().nth(dice.roll(properties.len())).unwrap();
            let is_present = members.keys().any(|sent| sent.eq_ignore_ascii_case(key));
            match members.remove(key) {
                None if !is_present && property.get("anyOf").is_none() => {
                    drop(members.insert(key.clone(), Value::Null))
                }
                None => {}
                Some(member) if dice.one_in(4) => drop(members.insert(key.to_uppercase(), member)),
                Some(mut member) => {
                    spoil(dice, property, &mut member);
                    members.insert(key.clone(), member);
                }
            }
        }
        Value::Array(items) if dice.one_in(2) => spoil(dice, &schema["items"], &mut items[0]),
        Value::Array(items) if items.len() == 1 && dice.one_in(2) && !items[0].is_array() && !items[0].is_string() => {
            *value = items[0].take()
        }
        Value::String(text) if schema.get("enum").is_some() => *text = text.to_uppercase().replace('_', "-"),
        Value::String(_) | Value::Null => {}
        _ => *value = json!(value.to_string()),
    }
}

#[test]
fn a_valid_call_is_untouched() {
    for_all(1, 400, |(schema, value), _| {
        let judgement = tool_with(&schema).repair("t", &value.to_string());
        prop_assert_eq!(judgement.outcome, Verdict::Valid);
        prop_assert_eq!(output(&judgement), value);
        prop_assert_eq!(judgement.note, None);
        Ok(())
    });
}

#[test]
fn a_spoiled_call_comes_back_as_it_was_or_is_refused_and_then_needs_nothing_more() {
    let (faulty, repaired) = (Cell::new(0), Cell::new(0));
    for_all(2, 600, |(schema, value), mut dice| {
        let mut spoiled = value.clone();
        spoil(&mut dice, &schema, &mut spoiled);
        if dice.one_in(4) {
            spoiled = json!({"arguments": spoiled});
        }
        let mut sent = spoiled.to_string();
        if sent.ends_with('}') && dice.one_in(4) {
            sent.insert(sent.len() - 1, ',');
        }
        let tool = tool_with(&schema);
        let judgement = tool.repair("t", &sent);
        let unspoiled = value.to_string();
        prop_assert_eq!(judgement.outcome == Verdict::Valid, sent == unspoiled, "{}", sent);
        if sent != unspoiled {
            faulty.update(|count| count + 1);
        }
        if judgement.outcome == Verdict::Repaired {
            let output = output(&judgement);
            prop_assert_eq!(&output, &value, "{}", sent);
            prop_assert!(jsonschema::is_valid(&schema, &output));
            prop_assert_eq!(tool.repair("t", &output.to_string()).outcome, Verdict::Valid);
            repaired.update(|count| count + 1);
        }
        Ok(())
    });
    let (faulty, repaired) = (faulty.get(), repaired.get());
    assert!(faulty > 400 && repaired * 100 >= faulty * 97, "only {repaired} of {faulty} were repaired");
}

#[test]
fn no_proper_prefix_of_a_call_is_repaired() {
    for_all(3, 12, |(schema, value), _| {
        let tool = tool_with(&schema);
        for text in [value.to_string(), json!(value.to_string()).to_string(), format!("```json\n{value:#}\n```")] {
            for (end, _) in text.char_indices().skip(1) {
                prop_assert_eq!(tool.repair("t", &text[..end]).outcome, Verdict::Invalid, "{}", &text[..end]);
            }
        }
        Ok(())
    });
}

/// Adds a key that no schema declares to some object, with a value that stands nowhere else.
fn add_stray(dice: &mut Dice, value: &mut Value) {
    const STRAYS: [&str; 8] = ["simulate", "file", "maxDepth", "id", "notes", "options", "试运行", "page-size"];
    match value {
        Value::Array(items) => add_stray(dice, &mut items[0]),
        Value::Object(members) => match members.values_mut().find(|member| member.is_object()) {
            Some(inner) if dice.one_in(2) => add_stray(dice, inner),
            _ => drop(members.insert(STRAYS[dice.roll(STRAYS.len())].to_owned(), json!(MARK))),
        },
        _ => {}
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
    let (placed, refused) = (Cell::new(0), Cell::new(0));
    for_all(4, 1000, |(mut schema, value), mut dice| {
        if !dice.one_in(4) {
            open_up(&mut schema);
        }
        let mut sent = value.clone();
        spoil(&mut dice, &schema, &mut sent);
        if sent.is_object() && dice.one_in(2) {
            add_stray(&mut dice, &mut sent);
        }
        let sent = sent.to_string();
        let has_stray = sent.contains(&MARK.to_string());
        let judgement = tool_with(&schema).repair("t", &sent);
        if has_stray && judgement.outcome == Verdict::Invalid {
            refused.update(|count| count + 1);
        }
        if judgement.outcome == Verdict::Repaired {
            let (mut meant, mut read) = (Vec::new(), Vec::new());
            if has_stray {
                meant.push(MARK.to_string());
                placed.update(|count| count + 1);
            }
            scalars(&value, None, &mut meant);
            scalars(&output(&judgement), Some(&schema), &mut read);
            meant.sort();
            read.sort();
            prop_assert_eq!(read, meant, "{}", sent);
        }
        Ok(())
    });
    let (placed, refused) = (placed.get(), refused.get());
    assert!(placed > 0 && refused >= 200, "{placed} strays were placed and {refused} refused");
}

#[test]
fn any_text_is_read_as_serde_reads_it() {
    let config = ProptestConfig { rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..ProptestConfig::default() };
    let tools = tool_with(&json!({"properties": {"body": {"type": "string"}, "n": {"type": "integer"}}}));
    let result = TestRunner::new(config).run(&"[a !#\"\\\\/\n\t\u{1}\u{7f}é苔🌿]{0,40}", |text| {
        // The number's repair has the text written out again.
        let judgement = tools.repair("t", &json!({"body": text, "n": "1"}).to_string());
        prop_assert_eq!(output(&judgement), json!({"body": text, "n": 1}));
        Ok(())
    });
    result.unwrap();
}
