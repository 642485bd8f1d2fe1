//! The calls that were repaired at the time.

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::{exchange, failed, next_step, scan};
use crate::support::{Sandbox, assert_has, before, lines, merged};

fn dated(rows: &str, time: Timestamp) -> String {
    lines(rows).into_iter().map(|row| format!("{}\n", merged(row, json!({"timestamp": time})))).collect()
}

fn linked_write() -> Value {
    json!({"file_path": "/p/[a.md](http://a.md)", "content": ""})
}

#[test]
fn a_repair_in_the_log_goes_to_its_own_call_and_not_to_others_with_that_id() {
    let (sandbox, hour) = (Sandbox::new(), SignedDuration::from_hours(1));
    let start = Timestamp::now() - SignedDuration::from_secs(1);
    sandbox.hook(&before("Write", linked_write()));
    let (rows, end) = (exchange("Write", linked_write(), Ok("done"), Value::Null), Timestamp::now());
    let (call, result) = rows.split_once('\n').unwrap();
    let lost = failed("Write", json!({}), "<tool_use_error>InputValidationError");
    let write = |name: &str, rows: String| sandbox.write(&format!("home/.claude/projects/p/{name}.jsonl"), rows);
    write("a", dated(&lost, start - hour));
    write("b", dated(&lost, end + hour));
    write("c", dated(call, start) + &dated(result, end) + &dated(&lost, end + 2 * hour));
    let report = sandbox.run(&["scan", "--json"]).ok().json();
    assert_eq!((&report["already_repaired"], &report["changed"]), (&json!({"calls": 1, "worked": 1}), &json!([])));
    let out = sandbox.run(&["scan"]).ok().out;
    assert_has(&out, "toolsplint has already repaired 1 call; 1 then worked.");
    assert!(!out.contains("save 0"), "{out}");
}

#[test]
fn with_no_log_a_repair_is_known_by_its_note_but_not_by_a_quote_of_one() {
    let reply = Sandbox::new().hook(&before("Write", linked_write()));
    let note = reply["hookSpecificOutput"]["additionalContext"].as_str().unwrap();
    let attached = |id: &str| {
        let attachment = json!({"type": "hook_additional_context", "content": [note], "toolUseID": id});
        format!("{}\n", json!({"type": "attachment", "attachment": attachment}))
    };
    let write = |result: Result<&str, &str>| exchange("Write", linked_write(), result, Value::Null);
    for (transcript, calls, worked) in [
        (write(Ok("done")) + &attached("1-context") + &attached("1-context"), 1, 1),
        (write(Err("EACCES")).replacen('\n', &format!("\n{}", attached("1")), 1), 1, 0),
        (write(Ok(&format!("done\n\n{note}"))), 1, 1),
        (write(Ok("done")) + &attached("2"), 0, 0),
        (write(Ok(&format!("{note}\nmore"))), 0, 0),
        (exchange("Read", json!({"file_path": "/a"}), Ok(note), Value::Null), 0, 0),
    ] {
        assert_eq!(scan(&transcript)["already_repaired"], json!({"calls": calls, "worked": worked}), "{transcript}");
    }
}

#[test]
fn run_is_not_advised_to_one_who_uses_it() {
    let sandbox = Sandbox::new();
    let item = |payload| json!({"type": "response_item", "payload": payload});
    let call =
        item(json!({"type": "function_call", "call_id": "1", "name": "exec_command", "arguments": "{\"cmd\": \"l"}));
    let result = item(json!({"type": "function_call_output", "call_id": "1", "output": "failed to parse arguments"}));
    sandbox.write("home/.codex/sessions/a.jsonl", format!("{call}\n{result}\n"));
    assert_has(next_step(&sandbox), "toolsplint run");
    let event = json!({"version": 1, "time": Timestamp::now(), "harness": "codex", "door": "proxy", "tool": "t", "outcome": "valid"});
    sandbox.write("ours/events.jsonl", event.to_string());
    assert_has(next_step(&sandbox), "nothing.");
}

#[test]
fn only_calls_that_have_failed_are_cases() {
    let (sandbox, faulty) = (Sandbox::new(), |command: &str| json!({"command": command, "timeout": null}));
    let unended = exchange("Bash", faulty("c"), Ok(""), Value::Null).lines().next().unwrap().to_owned();
    let rows = exchange("Bash", faulty("a"), Ok("done"), Value::Null)
        + &failed("Bash", faulty("b"), "<tool_use_error>InputValidationError")
        + &unended;
    sandbox.write("project/a.jsonl", rows);
    sandbox.run(&["scan", "a.jsonl", "--cases", "cases.jsonl"]).ok();
    let cases = lines(&sandbox.read("project/cases.jsonl"));
    assert_eq!(Vec::from_iter(cases.iter().map(|case| case["call"]["arguments"].clone())), [faulty("b").to_string()]);
}
