//! A valid 1 KB call on a compiled tool set, beside the least that any checker must do:
//! `cargo bench -p toolsplint-core --bench library --profile library`.

use std::hint::black_box;
use std::time::Instant;

use serde_json::{Value, json};
use toolsplint_core::{ToolSet, Verdict};

const ROUNDS: usize = 4000;
const CALLS: u32 = 50;

fn main() {
    let text = json!({"type": "string"});
    let edit =
        json!({"type": "object", "required": ["oldText", "newText"], "properties": {"oldText": text, "newText": text}});
    let fields = json!({"path": text, "content": text, "edits": {"type": "array", "items": edit}, "dryRun": {"type": "boolean"}});
    let schema = json!({"type": "object", "required": ["path"], "properties": fields});
    let tools = ToolSet::new(&json!({"name": "change", "inputSchema": schema}).to_string()).unwrap();
    let validator = jsonschema::validator_for(&schema).unwrap();
    let line = json!({"oldText": "let width = columns(&row);", "newText": "let width = columns(&row).max(1);"});
    let calls = [
        ("one long text", json!({"path": "src/table.rs", "content": "    let width = columns(&row);\n".repeat(31)})),
        ("many short fields", json!({"path": "src/table.rs", "edits": vec![line; 11], "dryRun": false})),
    ];
    for (name, call) in calls {
        let call = call.to_string();
        let ours = || assert_eq!(tools.repair("change", black_box(&call)).outcome, Verdict::Valid);
        let least = || assert!(validator.is_valid(&serde_json::from_str::<Value>(black_box(&call)).unwrap()));
        // They take turns, so that whatever else the machine does slows both alike.
        let (ours, least): (Vec<_>, Vec<_>) = (0..ROUNDS).map(|_| (microseconds(ours), microseconds(least))).unzip();
        let (ours, least) = (median(ours), median(least));
        println!("{name:<18} {} bytes: {ours:.2} µs, {:.2}× parsing and validating", call.len(), ours / least);
    }
}

fn microseconds(work: impl Fn()) -> f64 {
    let start = Instant::now();
    for _ in 0..CALLS {
        work();
    }
    start.elapsed().as_secs_f64() * 1e6 / f64::from(CALLS)
}

fn median(mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    times[times.len() / 2]
}
