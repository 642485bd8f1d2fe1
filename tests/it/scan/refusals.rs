//! Refused requests in past conversations. `tests/it/e2e/mends.rs` has the real harnesses write them.

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::{failed, scan};
use crate::support::{Sandbox, assert_has, merged};

const LATE: &str = "System message must be at the beginning.";

fn claude_code(model: &str, text: &str) -> Value {
    json!({"type": "assistant", "message": {"model": model, "content": [{"type": "text", "text": text}]}})
}

/// A transcript each of Claude Code, Codex and pi.
fn transcripts(status: u16, words: &str) -> [String; 3] {
    let body = json!({"error": {"message": words}}).to_string();
    let message = if status == 400 { body.clone() } else { format!("unexpected status {status} X: {words}, url: u") };
    let prompt = json!({"type": "response_item", "payload": {"type": "message", "role": "user"}});
    let end = json!({"type": "event_msg", "payload": {"type": "task_complete", "error": {"message": message}}});
    let reply = json!({"role": "assistant", "stopReason": "error", "errorMessage": format!("{status}: {body}")});
    [
        claude_code("<synthetic>", &format!("API Error: {status} {words}")).to_string(),
        format!("{prompt}\n{end}"),
        json!({"type": "message", "message": reply}).to_string(),
    ]
}

#[test]
fn a_refusal_is_counted_under_its_mend() {
    for (status, words, mend) in [
        (400, LATE, "late_system"),
        (422, "The reasoning_content in the thinking mode must be passed back to the API.", "reasoning_put_back"),
        (400, "No tool output found for function call call_1.", "call_pairing"),
    ] {
        for (harness, transcript) in ["claude-code", "codex", "pi"].into_iter().zip(transcripts(status, words)) {
            assert_eq!(scan(&transcript)["refusals"], json!([{"harness": harness, "mend": mend, "count": 1}]));
        }
    }
}

#[test]
fn another_error_or_a_quoted_one_is_not() {
    let quote = format!("API Error: 400 {LATE}");
    let quotes = [
        failed("Bash", json!({"command": "./ask"}), &quote),
        claude_code("m", &quote).to_string(),
        json!({"type": "user", "message": {"content": quote}}).to_string(),
    ];
    let others = [
        (500, LATE),
        (429, LATE),
        (400, "The system prompt exceeds the maximum context length."),
        (400, "Your credit balance is too low for this system prompt."),
        (400, "No such model."),
    ];
    for transcript in others.into_iter().flat_map(|(status, words)| transcripts(status, words)).chain(quotes) {
        assert_eq!(scan(&transcript)["refusals"], json!([]), "{transcript}");
    }
}

#[test]
fn a_copy_counts_once_and_doctor_notes_only_the_recent_ones() {
    let sandbox = Sandbox::new();
    let doctor = || sandbox.run(&["doctor", "claude-code", "--json"]).json()["findings"].as_array().unwrap().clone();
    let before = doctor();
    let rows = String::from_iter([30, 2, 1].map(|days| {
        let time = json!({"timestamp": Timestamp::now() - SignedDuration::from_hours(24 * days)});
        format!("{}\n", merged(claude_code("<synthetic>", &format!("API Error: 400 {LATE}")), time))
    }));
    for name in ["first", "fork"] {
        sandbox.write(&format!("home/.claude/projects/p/{name}.jsonl"), &rows);
    }
    assert_has(sandbox.run(&["scan"]).ok().out, "3 requests refused (late_system 3).\n`toolsplint run claude`");
    let new = Vec::from_iter(doctor().into_iter().filter(|finding| !before.contains(finding)));
    assert_eq!((new.len(), &new[0]["status"]), (1, &json!("note")));
    assert_has(&new[0]["text"], "2 requests refused (late_system 2); `toolsplint run claude`");

    let proxied = json!({"version": 1, "time": Timestamp::now(), "harness": "claude-code", "door": "proxy", "tool": "Read", "outcome": "valid"});
    sandbox.write("ours/events.jsonl", format!("{proxied}\n"));
    let notes = doctor().into_iter().map(|finding| finding["text"].as_str().unwrap().to_owned());
    assert_has(Vec::from_iter(notes).join("\n") + "\n", "2 requests refused (late_system 2)\n");
}
