//! OpenClaw's sessions, which are in pi's form.

use serde_json::{Value, json};

use super::{causes, scan};
use crate::support::{Sandbox, assert_has};

const SNAPSHOT: &str = r#"{"type":"custom","customType":"model-snapshot"}"#;

fn exchange(tool: &str, arguments: Value, details: Value) -> String {
    let call = json!({"type": "toolCall", "id": "1", "name": tool, "arguments": arguments});
    let result = json!({"role": "toolResult", "toolCallId": "1", "toolName": tool, "isError": false, "details": details,
        "content": [{"type": "text", "text": "words"}]});
    let reply = json!({"role": "assistant", "model": "m", "content": [call]});
    String::from_iter([reply, result].map(|message| format!("\n{}", json!({"type": "message", "message": message}))))
}

fn failures() -> String {
    exchange("read", json!({"path": "a"}), json!({"status": "error", "error": "ENOENT: no such file or directory"}))
        + &exchange("exec", json!({"command": "false"}), json!({"status": "completed", "exitCode": 1}))
        + &exchange("exec", json!({"command": "true"}), json!({"status": "completed", "exitCode": 0}))
        + &exchange("exec", json!({"command": "make"}), json!({"status": "running"}))
}

#[test]
fn a_failure_is_read_from_the_details_but_not_in_a_session_of_pi() {
    let session = |cwd: &str| json!({"type": "session", "cwd": cwd}).to_string();
    for (start, failed) in [(SNAPSHOT.to_owned(), 2), (session("C:\\me\\clawd"), 2), (session("/src/openclaw"), 0)] {
        let report = scan(&(start + &failures()));
        let counts = report["causes"].as_array().unwrap().iter().map(|row| row["count"].as_u64().unwrap());
        assert_eq!(counts.sum::<u64>(), failed, "{:?}", causes(&report));
    }
}

#[test]
fn the_working_calls_of_any_version_are_left_alone() {
    let calls = [
        ("read", json!({"file_path": "a"})),
        ("write", json!({"file_path": "a", "content": "x"})),
        ("edit", json!({"path": "a", "oldText": "x", "newText": "y"})),
        ("edit", json!({"file_path": "a", "old_string": "y", "new_string": "z"})),
        ("edit", json!({"path": "a", "edits": [{"oldText": "z", "newText": "x"}]})),
        ("bash", json!({"command": "ls"})),
    ];
    let rows = String::from_iter(calls.map(|(tool, arguments)| exchange(tool, arguments, Value::Null)));
    let sandbox = Sandbox::new();
    sandbox.write(
        "home/.openclaw/agents/main/sessions/a.jsonl.reset.2026-03-01T10-00-00.000Z",
        SNAPSHOT.to_owned() + &rows,
    );
    let ran = crate::support::run(sandbox.command(crate::support::BINARY).args(["scan", "--cases", "cases"]), "").ok();
    assert!(!ran.out.contains("would have been changed"), "{}", ran.out);
    assert_has(ran.out, "6 calls");
    assert_has(ran.err, "no cases");
}

#[test]
#[cfg(feature = "sqlite")]
fn its_database_is_read_with_the_rows_that_are_compressed() {
    let sandbox = Sandbox::new();
    sandbox.write("home/.openclaw/agents/main/agent/keep", "");
    let database =
        rusqlite::Connection::open(sandbox.path("home/.openclaw/agents/main/agent/openclaw-agent.sqlite")).unwrap();
    database.execute_batch("CREATE TABLE transcript_events (session_id, seq, event_json, event_zstd)").unwrap();
    for (seq, row) in (0..).zip(failures().trim().lines()) {
        let (plain, packed) =
            if seq == 1 { (None, zstd::encode_all(row.as_bytes(), 0).ok()) } else { (Some(row), None) };
        database.execute("INSERT INTO transcript_events VALUES ('s', ?, ?, ?)", (seq, plain, packed)).unwrap();
    }
    let ran = crate::support::run(sandbox.command(crate::support::BINARY).args(["scan", "--json"]), "").ok();
    assert_eq!(causes(&ran.out.parse().unwrap()).len(), 2);
}
