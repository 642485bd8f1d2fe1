//! What was saved, by whom, and what helps against the rest.

use serde_json::{Value, json};

use crate::support::{Sandbox, assert_has, before, lines, merged};

const CONFIG: &str = "tools.mcp__a__b.schema = { required = ['n'], properties.n.type = 'integer' }";

fn faulty(id: &str) -> Value {
    merged(before("mcp__a__b", json!({"n": "7"})), json!({"tool_use_id": id}))
}

fn ended(call: &Value, error: Option<&str>) -> Value {
    let event = if error.is_some() { "PostToolUseFailure" } else { "PostToolUse" };
    merged(call.clone(), json!({"hook_event_name": event, "error": error}))
}

/// Three repairs, of which one has worked, one has failed and one has not ended.
fn with_repairs(config: &str) -> Sandbox {
    let sandbox = Sandbox::with_config(&format!("{config}\n{CONFIG}"));
    for payload in [faulty("1"), ended(&faulty("1"), None), faulty("2"), ended(&faulty("2"), Some("down")), faulty("3")]
    {
        sandbox.hook(&payload);
    }
    sandbox
}

fn repairs(saved: &Value) -> Value {
    json!(["calls", "repaired_worked", "repaired_failed", "repaired_unknown", "repairable"].map(|key| &saved[key]))
}

fn saved(sandbox: &Sandbox) -> Value {
    repairs(&sandbox.run(&["stats", "--json"]).ok().json()["saved"])
}

/// Lines of a log, a second apart from `start` on.
fn log(start: i64, events: &[Value]) -> String {
    let line = |(second, more): (i64, &Value)| {
        let time = jiff::Timestamp::from_second(second).unwrap();
        let event = json!({"version": 1, "time": time, "harness": "codex", "tool": "t", "outcome": "valid"});
        format!("{}\n", merged(event, more.clone()))
    };
    (start..).zip(events).map(line).collect()
}

#[test]
fn only_a_repair_that_was_made_and_has_worked_is_a_saving() {
    let sandbox = with_repairs("");
    let opening = [
        "Saved: 1 call repaired that then worked, 0 stalls resumed, 0 requests mended",
        "Of 3 repaired calls, 1 failed all the same and 1 had no known result.",
        "",
        "HARNESS      CALLS  FAILED  REPAIRS  WORKED  UNKNOWN  RESUMED  MENDED",
        "claude-code      3       1        3       1        1        0       0",
    ];
    assert_eq!(Vec::from_iter(sandbox.run(&["stats"]).ok().out.lines().take(5)), opening);
    let log = sandbox.run(&["log"]).ok().out;
    assert_eq!((log.matches("worked").count(), log.matches("result unknown").count()), (1, 1), "{log}");
    assert_has(log, "#1 is conversation s of claude-code");
    assert_eq!(saved(&with_repairs("mode = 'observe'")), json!([3, 0, 0, 0, 3]));
}

#[test]
fn a_failure_that_is_told_after_a_success_stands_and_an_old_success_proves_nothing() {
    let sandbox = Sandbox::new();
    let repair = |call| json!({"outcome": "repaired", "action": "rewritten", "call": call});
    sandbox.write("ours/events.jsonl", log(0, &[repair("a"), repair("b")]));
    let results = [
        json!({"call": "a", "stage": "result"}),
        json!({"stage": "result"}),
        json!({"call": "a", "failure": "command"}),
    ];
    sandbox.write("ours/results.jsonl", log(5, &results));
    assert_eq!(saved(&sandbox), json!([2, 0, 1, 1, 0]));
}

#[test]
fn a_team_is_broken_down_by_the_names_of_its_logs() {
    let (ann, bob, lead) = (with_repairs(""), with_repairs(""), Sandbox::new());
    lead.write("project/team/ann.jsonl", ann.run(&["log", "--json"]).ok().out);
    for name in ["events.jsonl", "results.jsonl"] {
        lead.write(&format!("project/team/bob/{name}"), bob.read(&format!("ours/{name}")));
        lead.write(&format!("project/homes/bob/toolsplint/{name}"), bob.read(&format!("ours/{name}")));
        lead.write(&format!("project/homes/ann/toolsplint/{name}"), ann.read(&format!("ours/{name}")));
    }
    for folder in ["team", "homes"] {
        let people = lead.run(&["stats", "--json", folder]).ok().json()["people"].clone();
        let people =
            Value::from_iter(people.as_array().unwrap().iter().map(|row| json!([row["person"], repairs(row)])));
        assert_eq!(people, json!([["ann", [3, 1, 1, 1, 0]], ["bob", [3, 1, 1, 1, 0]]]), "{folder}");
    }
    assert_has(lead.run(&["stats", "team"]).ok().out, "bob         3       1        3       1        1");
    assert!(!ann.run(&["stats"]).ok().out.contains("PERSON"));
}

#[test]
fn a_call_that_passes_the_proxy_and_then_a_hook_counts_once_in_an_export_too() {
    let sandbox = Sandbox::new();
    let at = |second: i64, door: &str, call: &str, more: Value| {
        log(second, &[merged(json!({"door": door, "call": call, "session": "s"}), more)])
    };
    let repaired = || json!({"outcome": "repaired", "action": "rewritten"});
    let calls = [
        at(0, "proxy", "p1", repaired()),
        at(1, "hook", "h1", json!({})),
        at(10, "proxy", "p2", json!({})),
        at(11, "hook", "h2", repaired()),
        // The harness rejects this one before any hook, and the conversation then goes on without the proxy.
        at(20, "proxy", "p3", json!({})),
        at(30, "hook", "h4", json!({})),
    ];
    let failed = || json!({"failure": "arguments"});
    let results = [
        at(2, "hook", "h1", json!({})),
        at(3, "proxy", "p1", json!({})),
        at(12, "hook", "h2", json!({})),
        at(13, "proxy", "p2", json!({})),
        at(21, "proxy", "p3", failed()),
        at(22, "hook", "h3", failed()),
    ];
    sandbox.write("ours/events.jsonl", calls.concat());
    sandbox.write("ours/results.jsonl", results.concat());
    assert_eq!(Vec::from_iter(sandbox.events().iter().map(|event| event["call"].clone())), ["p1", "h2", "p3", "h4"]);
    assert_eq!(saved(&sandbox), json!([4, 2, 0, 0, 0]));
    sandbox.write("project/me.jsonl", sandbox.run(&["log", "--json"]).ok().out);
    assert_eq!(repairs(&sandbox.run(&["stats", "--json", "me.jsonl"]).ok().json()["saved"]), json!([4, 2, 0, 0, 0]));
}

#[test]
fn the_log_names_each_conversation_and_its_transcript() {
    let sandbox = Sandbox::new();
    sandbox.write("home/.codex/sessions/rollout-1-xab.jsonl", "");
    sandbox.write("home/.codex/sessions/rollout-2-ab.jsonl", "");
    sandbox
        .write("ours/events.jsonl", log(0, &[json!({"session": "ab"}), json!({}), json!({"session": "c\u{1b}[2J"})]));
    let out = sandbox.run(&["log"]).ok().out;
    assert_eq!(String::from_iter(out.lines().take(4).map(|line| &line[..1])), "#1-2");
    assert_has(&out, "#1 is conversation ab of codex\n");
    assert_has(&out, "rollout-2-ab.jsonl\n#2 is conversation c\\u{1b}[2J of codex\n");
    assert_eq!(lines(&sandbox.run(&["log", "--json", "--session", "a"]).ok().out).len(), 1);
}

#[test]
fn advice_fits_the_case_and_is_no_step_that_has_been_taken() {
    let mcp = |more: Value| merged(json!({"tool": "mcp__a__b", "failure": "arguments", "call": "c"}), more);
    for (event, advice) in [
        (mcp(json!({})), "`toolsplint learn`"),
        (mcp(json!({"door": "proxy"})), "the tool's error"),
        (mcp(json!({"tool": "Write"})), "the tool's error"),
        (mcp(json!({"outcome": "invalid", "cause": "cut_off"})), "more output tokens"),
        (mcp(json!({"outcome": "invalid", "cause": "schema"})), "scan --suggest"),
        (mcp(json!({"outcome": "unjudged"})), "`toolsplint run`"),
        (mcp(json!({"outcome": "repaired", "call": null})), "`toolsplint run`"),
        (mcp(json!({"outcome": "repaired", "door": "proxy"})), "mode = "),
        (json!({"door": "proxy", "outcome": "invalid", "failure": "unknown_tool"}), "scan --suggest"),
        (json!({"door": "proxy", "outcome": "unjudged", "failure": "patch"}), "smaller patches"),
        (json!({"action": "denied", "failure": "denied", "cause": "policy"}), "your contract"),
        (json!({"action": "denied", "failure": "denied", "cause": "placeholder"}), "to prevent harm"),
        (json!({"failure": "denied"}), "permissions"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write("ours/events.jsonl", log(0, &[event.clone(), json!({"failure": "command"})]));
        let out = sandbox.run(&["stats"]).ok().out;
        assert!(out.contains(advice) && out.lines().all(|line| line.chars().count() <= 80), "{event}: {out}");
    }
}

#[test]
fn an_edit_of_a_file_that_must_be_read_again_is_stale_and_not_denied() {
    let edit = before("Edit", json!({"file_path": "/a", "old_string": "a", "new_string": "b"}));
    let shell = before("Bash", json!({"command": "make"}));
    for (call, error, cause) in [
        (&edit, "<tool_use_error>File has been modified since read, either by the user or by a linter.", "stale_edit"),
        (&edit, "<tool_use_error>File has not been read yet. Read it first before writing to it.", "stale_edit"),
        (&edit, "File /a has been modified since you last read it (mtime or size changed).", "stale_edit"),
        (&edit, "String to replace not found in file.\nString: File has been modified since read", "edit_not_found"),
        (&shell, "File a.o has been modified since the last build", "command"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.hook(&ended(call, Some(error)));
        assert_eq!(sandbox.events()[0]["failure"], cause, "{error}");
    }
}
