//! What the model and the user are spared: notes on calls that work, and lines that they have seen.

use serde_json::{Value, json};

use crate::support::{Sandbox, assert_has, before, context, denial, merged, rewritten};

const LIST: &str = "mcp__s__list";
const SCHEMA: &str = "[tools.'mcp__s__*']
on_invalid = 'note'
schema = { type = 'object', properties = { limit = { type = 'integer', maximum = 9 }, tags = { type = 'array', minItems = 1 } } }
";

#[test]
fn blank_arguments_and_whole_floats_are_repaired_and_logged_in_silence() {
    let sandbox = Sandbox::with_config(SCHEMA);
    for (sent, meant) in [(json!(""), json!({})), (json!({"limit": 4.0}), json!({"limit": 4}))] {
        let specific = json!({"hookEventName": "PreToolUse", "updatedInput": meant});
        assert_eq!(sandbox.hook(&before(LIST, sent.clone())), json!({"hookSpecificOutput": specific}));
        let answer = &sandbox.answers(&[json!({"call": {"name": LIST, "arguments": sent}})])[0];
        assert_eq!(
            [&answer["outcome"], &answer["output"], &answer["note"]],
            [&json!("repaired"), &meant, &Value::Null]
        );
    }
    let logged = Vec::from_iter(sandbox.events().into_iter().map(|event| event["repairs"][0].clone()));
    assert_eq!(logged, ["blank_arguments", "whole_float"]);
}

#[test]
fn a_silent_repair_is_left_out_of_the_note_of_another() {
    let reply = Sandbox::with_config(SCHEMA).hook(&before(LIST, json!({"limit": 4.0, "tags": "[1]"})));
    assert_eq!(rewritten(&reply), &json!({"limit": 4, "tags": [1]}));
    assert!(reply.to_string().contains("`tags`") && !reply.to_string().contains("`limit`"), "{reply}");
}

#[test]
fn a_silent_repair_that_cannot_be_made_costs_no_turn_unless_the_schema_is_enforced() {
    for (on_invalid, is_denied) in [("'note'", false), ("'deny'", true)] {
        let sandbox = Sandbox::with_config(&SCHEMA.replace("'note'", on_invalid));
        let reply = sandbox.feed(&["hook", "qwen-code"], before(LIST, json!({"limit": 4.0})).to_string()).json();
        assert_eq!((denial(&reply).is_some(), reply.is_null()), (is_denied, !is_denied));
    }
}

#[test]
fn the_user_hears_of_a_repair_once_for_each_tool_and_rule_and_the_model_every_time() {
    let sandbox = Sandbox::with_config(SCHEMA);
    let line = |tool: &str, input: Value, session: &str| {
        let reply = sandbox.hook(&merged(before(tool, input), json!({"session_id": session})));
        assert_has(context(&reply), "Send it that way next time");
        reply["systemMessage"].as_str().map(str::to_owned)
    };
    let both = json!({"limit": "4", "tags": "[1]"});
    let number = "toolsplint: repaired `mcp__s__list`: `limit` was text and was read as a number";
    assert_eq!(line(LIST, json!({"limit": "4"}), "a").unwrap(), number);
    assert_eq!(line(LIST, json!({"limit": "5"}), "a"), None);
    assert_has(line(LIST, both.clone(), "a").unwrap(), "`mcp__s__list`: `tags` was a string of JSON");
    assert!(line("mcp__s__find", json!({"limit": "4"}), "a").is_some());
    assert_eq!(line(LIST, both, "b").unwrap(), format!("{number} (and 1 more)"));
}

#[test]
fn a_harness_that_reports_no_failure_gets_its_note_at_once() {
    let call = before(LIST, json!({"tags": [], "limit": 10})).to_string();
    let reply = Sandbox::with_config(SCHEMA).feed(&["hook", "codex"], call).json();
    assert_has(context(&reply), "`tags` must be a list (at least 1 item)");
}
