//! The replies of the other harnesses, on their real payloads.

#[cfg(all(unix, feature = "proxy"))]
mod launch;
pub mod obstacles;

use serde_json::{Value, json};

use crate::support::{Sandbox, assert_has, before, context, denial, fixture, merged};

const FIXED: &str = "/home/user/project/notes.md";

fn reply(sandbox: &Sandbox, arguments: &[&str], capture: &str) -> Value {
    sandbox.feed(arguments, fixture(&format!("tests/captures/{capture}.json"))).ok().json()
}

#[test]
fn copilot_gets_modified_args_even_through_claude_codes_settings() {
    for (arguments, capture) in
        [(&["hook"][..], "copilot/preToolUse"), (&["hook", "claude-code"], "copilot/PreToolUse.claude-style")]
    {
        let sandbox = Sandbox::new();
        let reply = reply(&sandbox, arguments, capture);
        assert_eq!((&reply["modifiedArgs"], &reply["permissionDecision"]), (&json!({"path": FIXED}), &Value::Null));
        assert_eq!(sandbox.events()[0]["harness"], "copilot");
    }
}

#[test]
fn gemini_gets_its_note_with_the_result() {
    let sandbox = Sandbox::new();
    let first = reply(&sandbox, &["hook"], "gemini/BeforeTool");
    assert_eq!(first["hookSpecificOutput"], json!({"hookEventName": "BeforeTool", "tool_input": {"file_path": FIXED}}));
    sandbox.assert_not_stored("notes.md");
    let after = fixture("tests/captures/gemini/BeforeTool.json").replace("BeforeTool", "AfterTool");
    assert_has(context(&sandbox.feed(&["hook"], &after).ok().json()), "`file_path` had chat formatting");
    assert_eq!(sandbox.feed(&["hook"], &after).ok().out, "");
}

#[test]
fn qwen_code_gets_a_suggestion_since_it_cannot_rewrite() {
    assert_has(denial(&reply(&Sandbox::new(), &["hook"], "qwen-code/PreToolUse")).unwrap(), FIXED);
}

#[test]
fn the_buddies_get_both_spellings_and_no_allow() {
    let call = merged(before("Read", json!({"file_path": "`a`"})), json!({"transcript_path": "/u/.workbuddy/t.jsonl"}));
    let sandbox = Sandbox::new();
    let specific = &sandbox.hook(&call)["hookSpecificOutput"];
    assert_eq!([&specific["modifiedInput"], &specific["updatedInput"]], [&json!({"file_path": "a"}); 2]);
    assert_eq!((&specific["permissionDecision"], &sandbox.events()[0]["harness"]), (&Value::Null, &json!("workbuddy")));
}

#[test]
fn opencodes_invalid_tool_gives_up_the_original_call() {
    let capture: Value =
        serde_json::from_str(&fixture("tests/captures/opencode/tool.execute.before.badjson.json")).unwrap();
    let reply = Sandbox::new()
        .feed(&["hook", "opencode"], before("invalid", capture["output"]["args"].clone()).to_string())
        .ok()
        .json();
    assert_has(context(&reply), r#"Call `read` again with these arguments: {"filePath":"/home/user/project/f5.txt"}"#);
}

#[test]
fn a_live_schema_is_found_wherever_it_lies_in_a_large_transcript() {
    let row = |bytes: usize| format!("{}\n", json!({"type": "user", "text": "y".repeat(bytes)}));
    let shape = |padding: usize| {
        let schema = json!({"description": "x".repeat(padding), "properties": {"n": {"type": "integer"}}});
        format!(
            "{}\n",
            json!({"type": "api-request-shape", "shape": {"tools": [{"name": "mcp__a__b", "input_schema": schema}]}})
        )
    };
    let filler = row(50_000).repeat(60);
    // In the middle, across the end of what is read at a time, and after and in rows that are longer than that.
    for (start, padding) in
        [(filler.clone(), 0), (row((1 << 20) - 80), 0), (row(3 << 20), 0), (filler.clone(), 3 << 20)]
    {
        let sandbox = Sandbox::new();
        sandbox.write("t.jsonl", start + &shape(padding) + &filler);
        let call = merged(before("mcp__a__b", json!({"n": "5"})), json!({"transcript_path": sandbox.path("t.jsonl")}));
        for _ in ["read", "cached"] {
            assert_eq!(sandbox.hook(&call)["hookSpecificOutput"]["updatedInput"], json!({"n": 5}));
        }
    }
}
