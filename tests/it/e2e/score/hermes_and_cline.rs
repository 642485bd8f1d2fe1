//! The rows of Hermes and Cline, whose tools have shapes of their own.

use serde_json::{Value, json};

use super::{EDITED, FILE, LINK, MADE, Rig};
use crate::support::model::{Turn, call, text};
use crate::support::{BINARY, assert_has, fixture, merged};

/// The ten faults. Cline's shell takes a list and no number, so its null and its number go to `editor`.
fn script(harness: &str, project: &str) -> Vec<Turn> {
    let is_cline = harness == "cline";
    let shell = if is_cline { "run_commands" } else { "terminal" };
    let touch = |name: &str| {
        let line = format!("touch {name}");
        if is_cline { json!({"commands": [line]}) } else { json!({"command": line}) }
    };
    let path = |name: &str| format!("{project}/{name}");
    let (old, new) = ("    if x:\n        return 1", "    if x:\n        log()\n        return 1");
    let mut turns = if is_cline {
        vec![
            call("editor", json!({"path": path("null"), "old_text": null, "new_text": "x\n"})),
            call("editor", json!({"path": path("b.txt"), "new_text": "touch number", "insert_line": "1"})),
            call(shell, json!({"commands": ["sh b.txt"]})),
            call("editor", json!({"path": path(LINK), "new_text": "x\n"})),
            call("editor", json!({"path": path("a.py"), "old_text": old, "new_text": new})),
        ]
    } else {
        vec![
            call(shell, merged(touch("null"), json!({"timeout": null}))),
            call(shell, merged(touch("number"), json!({"timeout": "60"}))),
            call("write_file", json!({"path": path(LINK), "content": "x\n"})),
            call("patch", json!({"mode": "replace", "path": path("a.py"), "old_string": old, "new_string": new})),
        ]
    };
    turns.extend([
        call(shell, json!({"cmd": "touch key"})),
        call(shell, json!({"arguments": touch("envelope")})),
        call(shell, touch("comma").to_string().replace('}', ",}")),
        call(&format!("functions.{shell}"), touch("prefix")),
        call("execute_bash", json!({"command": "touch foreign"})),
        text(&format!("I will run it now.\n{shell}{}", touch("text"))),
        call(shell, touch("text")),
    ]);
    turns
}

/// Strict providers refuse a history in which anything stands between a call and its result.
fn is_paired(request: &Value) -> bool {
    let mut waiting = 0;
    for message in request["messages"].as_array().into_iter().flatten() {
        match (message["role"] == "tool", waiting) {
            (true, 1..) => waiting -= 1,
            (false, 0) => waiting = message["tool_calls"].as_array().map_or(0, Vec::len),
            _ => return false,
        }
    }
    waiting == 0
}

fn score(harness: &'static str, wrapper: &[&str]) -> usize {
    let rig = Rig::new(harness, |project| script(harness, project));
    rig.sandbox.write("project/a.py", FILE);
    rig.sandbox.write("project/b.txt", "true\n");
    rig.play_after(|| (), wrapper);
    assert!(wrapper.is_empty() || rig.model.requests().iter().all(|request| is_paired(&request.body)));
    MADE.iter().filter(|name| rig.file(name).is_some()).count() + usize::from(rig.file("a.py").unwrap() == EDITED)
}

fn assert_row(harness: &'static str, title: &str) {
    let [bare, run] = std::thread::scope(|scope| {
        [&[][..], &[BINARY, "run"]]
            .map(|wrapper| scope.spawn(move || score(harness, wrapper)))
            .map(|run| run.join().unwrap())
    });
    assert_has(fixture("docs/reference/harnesses.md"), &format!("| {title} | {bare} | No hook | {run} |\n"));
}

#[test]
#[ignore = "needs the real harnesses: tests/e2e.sh"]
fn run_saves_what_the_manual_says_in_hermes() {
    assert_row("hermes", "Hermes");
}

#[test]
#[ignore = "needs the real harnesses: tests/e2e.sh"]
fn run_saves_what_the_manual_says_in_cline() {
    assert_row("cline", "Cline");
}
