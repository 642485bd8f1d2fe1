//! `tests/it/e2e/scan.rs` has the transcripts of the real harnesses. These are the odd ones.

use serde_json::json;

use crate::support::{Sandbox, assert_has};

fn transcript() -> String {
    let call = json!({"type": "tool_use", "id": "1", "name": "Bash\u{1b}[2J", "input": {"__unparsedToolInput": {"raw": "{\"command\": \"l"}}});
    let result = json!({"type": "tool_result", "tool_use_id": "1", "is_error": true, "content": "<tool_use_error>bad"});
    let row =
        |kind: &str, block| json!({"type": kind, "timestamp": "t", "message": {"model": "m", "content": [block]}});
    format!("\u{feff}{}\r\n{{\"type\": \"us\n{}\n", row("assistant", call), row("user", result))
}

#[test]
fn a_torn_line_is_skipped_and_a_copied_conversation_counts_once() {
    let sandbox = Sandbox::new();
    ["a.jsonl", "a/subagents/b.jsonl"]
        .iter()
        .for_each(|name| sandbox.write(&format!("home/.claude/projects/p/{name}"), transcript()));
    let ran = sandbox.run(&["scan"]).ok();
    assert_has(&ran.out, "1 call in 2 transcripts; 1 failed");
    assert_has(&ran.out, "cut off");
    assert_has(ran.err, "skipped 2 lines");
    assert!(!ran.out.contains('\u{1b}') && sandbox.files("ours").is_empty());
}

#[test]
fn the_export_replaces_no_transcript_and_a_wrong_path_is_named() {
    let sandbox = Sandbox::new();
    assert_has(sandbox.run(&["scan"]).ok().err, "Found no transcript");
    assert_has(sandbox.run(&["scan", "nowhere"]).err, "cannot read nowhere");
    sandbox.write("project/a.jsonl", transcript());
    assert_eq!((sandbox.run(&["scan", "--cases", "a.jsonl"]).code, sandbox.read("project/a.jsonl")), (1, transcript()));
}
