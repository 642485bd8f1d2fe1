//! What is past a limit, or hostile by accident, neither crashes nor hangs the hook.
#![cfg(target_os = "linux")]

use serde_json::{Value, json};

use crate::support::{self, BINARY, Ran, Sandbox, assert_has, before, denial, rewritten};

/// Runs the hook with at most 1 GB of memory, and with this after it on the shell's command line.
fn capped(sandbox: &Sandbox, payload: impl AsRef<[u8]>, redirection: &str) -> Ran {
    let script = format!("ulimit -v 1000000; exec timeout 120 \"$0\" hook claude-code {redirection}");
    support::run(sandbox.command("sh").args(["-c", &script, BINARY]), payload).ok()
}

fn with_input(input: &str) -> String {
    before("mcp__a__b", json!("@")).to_string().replace("\"@\"", input)
}

fn with_schema(schema: Value) -> Sandbox {
    let sandbox = Sandbox::with_config("[tools.mcp__a__b]\nschema_file = 'b.json'\non_invalid = 'note'");
    sandbox.write("ours/b.json", schema.to_string());
    sandbox
}

#[test]
fn past_a_limit_the_call_goes_on_and_the_log_says_why_but_a_contract_denies_it() {
    let start = r#"{"hook_event_name":"PreToolUse","tool_name":"mcp__a__b","tool_input":{"a":""#;
    let cases = [
        ([start.as_bytes(), &vec![b'x'; 200 << 20], b"\"}}"].concat(), "over 32 MB"),
        ([start.as_bytes(), b"\xff\"}}"].concat(), "not UTF-8"),
        (with_input(&format!("{}{}", "[".repeat(200_000), "]".repeat(200_000))).into(), "too_deep"),
        (format!("{start}\",\"b\":{}", "[".repeat(200_000)).into(), "cut off"),
        (with_input(&json!("[".repeat(200_000)).to_string()).into(), "too_deep"),
        (with_input(&format!("{{\"a\":[{}1]}}", "{\"a\":1},".repeat(3_000_000))).into(), "too_many_values"),
        (with_input(r#"{"a": "\ud800"}"#).into(), "not_unicode"),
    ];
    for (payload, cause) in cases {
        let (free, bound) = (Sandbox::new(), Sandbox::with_config("tools.mcp__a__b.side_effect = true"));
        assert_eq!(capped(&free, &payload, "").json()["hookSpecificOutput"], Value::Null, "{cause}");
        assert_has(&free.events()[0]["cause"], cause);
        assert!(denial(&capped(&bound, &payload, "").json()).is_some(), "{cause}");
    }
}

#[test]
fn brackets_in_a_string_are_only_text() {
    let sandbox = with_schema(
        json!({"properties": {"path": {"type": "string"}, "ids": {"type": "array"}, "n": {"type": "integer"}}}),
    );
    let brackets = "[".repeat(200_000);
    let reply = capped(&sandbox, with_input(&json!({"path": brackets, "n": "1"}).to_string()), "").json();
    assert_eq!(rewritten(&reply), &json!({"path": brackets, "n": 1}));
    assert_eq!(
        rewritten(&capped(&sandbox, with_input(&json!({"ids": brackets}).to_string()), "").json()),
        &Value::Null
    );
}

#[test]
fn a_schema_that_never_ends_and_a_slow_pattern_change_nothing() {
    let twice = |next: usize| json!({"anyOf": [{"$ref": format!("#/$defs/{next}")}, {"$ref": format!("#/$defs/{next}"), "minLength": 1}]});
    let doubling = Value::from_iter(
        (0..60)
            .map(|level| (level.to_string(), twice(level + 1)))
            .chain([("60".to_owned(), json!({"type": "integer"}))]),
    );
    let schemas = [
        json!({"$ref": "#"}),
        json!({"properties": {"a": {"$ref": "#/properties/a"}}}),
        json!({"anyOf": [{"$ref": "#"}, {"allOf": [{"$ref": "#"}]}], "required": ["b"]}),
        json!({"properties": {"a": {"type": "string", "pattern": "^(a+)+\\1(?=b)$"}}}),
        json!({"properties": {"a": {"type": "string", "pattern": "^(a|aa)+$"}}}),
        json!({"properties": {"a": {"$ref": "#/$defs/0"}}, "$defs": doubling}),
    ];
    for schema in schemas {
        let reply =
            capped(&with_schema(schema.clone()), with_input(&json!({"a": "a".repeat(5000) + "!"}).to_string()), "")
                .json();
        assert_eq!((rewritten(&reply), denial(&reply)), (&Value::Null, None), "{schema}");
    }
}

#[test]
fn a_closed_stdout_and_a_full_disk_cost_only_what_could_not_be_written() {
    let (sandbox, payload) = (Sandbox::with_config(""), with_input(r#"{"path": "[a.md](http://a.md)"}"#));
    for redirection in [">&-", ">/dev/full 2>/dev/full"] {
        capped(&sandbox, &payload, redirection);
    }
    assert_eq!(sandbox.events().len(), 2);
    std::fs::remove_file(sandbox.path("ours/events.jsonl")).unwrap();
    std::os::unix::fs::symlink("/dev/full", sandbox.path("ours/events.jsonl")).unwrap();
    assert_eq!(rewritten(&capped(&sandbox, &payload, "").json()), &json!({"path": "a.md"}));
}
