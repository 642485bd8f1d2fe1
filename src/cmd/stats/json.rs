//! `stats --json`.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::cmd::{terminal, turns};
use crate::history::events::stats::Stats;
use crate::history::events::{Counts, Rows, Savings};

pub fn of(stats: &Stats) -> Value {
    let row = |model: &str, &Counts { calls, repaired, invalid, .. }: &Counts, more: Value| {
        terminal::merged(json!({"model": model, "calls": calls, "repaired": repaired, "invalid": invalid}), more)
    };
    let counted = |rows: &Rows<u64>, key: &str| {
        Value::from_iter(rows.iter().map(|(model, name, times)| json!({"model": model, key: name, "count": times})))
    };
    let tools = stats.tally.by_tool.iter().map(|(model, tool, counts)| {
        let days = stats.courses.get(model, tool).map(|course| course.days);
        let regression = json!(stats.regression(model, tool));
        row(model, counts, json!({"tool": tool, "failed": counts.failed, "days": days, "regression": regression}))
    });
    let causes = stats.by_cause.iter().flat_map(|(model, tool, causes)| {
        causes.iter().map(move |(cause, times)| json!({"model": model, "tool": tool, "cause": cause, "count": times}))
    });
    let contexts = stats.by_context.iter().flat_map(|(model, _, classes)| {
        classes.iter().map(move |((start, streaming), counts)| {
            row(model, counts, json!({"from_tokens": start, "streaming": streaming}))
        })
    });
    let named = |all: &BTreeMap<String, Savings>, key: &str| {
        Value::from_iter(all.iter().map(|(name, saved)| terminal::merged(saved, json!({key: name}))))
    };
    json!({
        "saved": stats.saved,
        "harnesses": named(&stats.by_harness, "harness"),
        "people": named(&stats.by_person, "person"),
        "rows": Value::from_iter(tools),
        "causes": Value::from_iter(causes),
        "repairs": counted(&stats.tally.by_repair, "repair"),
        "stages": Value::from_iter(stats.by_stage.iter().map(|(model, stage, counts)| row(model, counts, json!({"stage": stage})))),
        "contexts": Value::from_iter(contexts),
        "failures": counted(&stats.tally.by_failure, "class"),
        "mended": Value::from_iter(stats.tally.mended.iter().map(|(model, _, times)| json!({"model": model, "count": times}))),
        "mends": counted(&stats.tally.by_mend, "mend"),
        "turns": turns::as_json(&stats.tally.turns),
    })
}
