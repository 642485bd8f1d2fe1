//! What ten times the input costs the hook, in time and memory: `cargo bench --bench scaling`.

mod common;
#[allow(dead_code)]
#[path = "../tests/it/support/mod.rs"]
mod support;

use serde_json::{Value, json};

use common::{Subject, median_ms};
use support::{BINARY, Sandbox, before};

const ROUNDS: usize = 9;

fn main() {
    let sandbox = Sandbox::new();
    let branch = |kind: &str| json!({"type": "object", "required": ["kind"], "properties": {"kind": {"const": kind}, "n": {"type": "integer"}, "next": {"$ref": "#/$defs/node"}}});
    let item = json!({"type": "object", "properties": {"n": {"type": "integer"}}});
    let properties = json!({"path": {"type": "string"}, "content": {"type": "string"}, "limit": {"type": "integer"},
        "items": {"type": "array", "items": item}, "map": {"type": "object", "additionalProperties": {"type": "integer"}}, "tree": {"$ref": "#/$defs/node"}});
    let schema =
        json!({"type": "object", "properties": properties, "$defs": {"node": {"anyOf": [branch("a"), branch("b")]}}});
    sandbox.write("project/tools.json", json!([{"name": "mcp__a__b", "inputSchema": schema}]).to_string());
    sandbox.run(&["learn", "--from", "tools.json"]).ok();

    type Input = fn(usize) -> Value;
    let inputs: [(&str, usize, Input); 5] = [
        ("a long file", 2_000_000, |size| json!({"content": "a line\n".repeat(size / 7), "limit": "1"})),
        ("many keys", 5_000, |size| json!({"map": Value::from_iter((0..size).map(|key| (format!("key{key}"), "1")))})),
        ("many faulty items", 5_000, |size| json!({"items": vec![json!({"n": "1"}); size]})),
        (
            "nested unions",
            12,
            |size| json!({"tree": (0..size).fold(json!({"kind": "b", "n": "1"}), |next, _| json!({"kind": "b", "next": next}))}),
        ),
        ("a path of brackets", 100_000, |size| json!({"path": "[a](".repeat(size / 4), "limit": "1"})),
    ];
    for (name, size, input) in inputs {
        let mut pair = [size, 10 * size].map(|size| {
            let payload = before("mcp__a__b", input(size)).to_string();
            Subject::new(&size.to_string(), &sandbox, &[BINARY, "hook"], &payload, "updatedInput")
        });
        (0..ROUNDS).for_each(|_| pair.iter_mut().for_each(Subject::run));
        let [(time, memory), (more_time, more_memory)] =
            pair.each_mut().map(|subject| (median_ms(&subject.times), subject.peak_mb()));
        println!(
            "{name:<20} {size:>8} → {:>9}: {more_time:>7.1} ms, {:>4.1}×; {more_memory:>5.1} MB, {:>4.1}×",
            10 * size,
            more_time / time,
            more_memory / memory
        );
    }
}
