//! `scan`, on what the bare harnesses have written.

use serde_json::json;

use super::hooks::linked_write;
use super::rig::Rig;
use crate::scan::causes;
use crate::support::model::{call, text};
use crate::support::{assert_has, lines};

#[test]
#[ignore = "needs the real harnesses: tests/e2e.sh"]
fn failed_calls_are_counted_by_the_door_that_would_have_repaired_them() {
    for (harness, shell, key, number, read) in [
        ("claude-code", "Bash", "command", "timeout", "mcp__fs__read_text_file"),
        ("codex", "exec_command", "cmd", "yield_time_ms", "mcp__fs/read_text_file"),
    ] {
        let rig = Rig::new(harness, |project| {
            vec![
                call(shell, json!({key: "true"})),
                call(shell, json!({key: "exit 3"})),
                call(shell, json!({key: "true", number: null})),
                call(&format!("functions.{shell}"), format!("{{\"{key}\": \"true\",}}")),
                call(shell, json!({number: 9000})),
                call(read, json!({"path": format!("{project}/notes.txt"), "head": null})),
                linked_write(harness, project),
                text(&format!("<tool_call>{}</tool_call>", json!({"name": shell, "arguments": {key: "true"}}))),
            ]
        });
        rig.play_after(|| (), &[]);
        let ran = rig.toolsplint(&["scan", "--json", "--cases", "cases.jsonl"]).ok();
        let (report, plugin) = (ran.json(), if harness == "codex" { 0 } else { 3 });
        assert_eq!(
            report["total"],
            json!({"calls": 7, "failed": 5, "hook": 1, "plugin": plugin, "proxy": 3, "leaked": 1}),
            "{harness}"
        );
        assert_eq!(
            (&report["changed"][0]["repairs"], report["remaining"].as_array().unwrap().len()),
            (&json!("path_auto_link"), 2)
        );
        assert_has(ran.err, "real values");
        let cases = lines(&rig.file("cases.jsonl").unwrap());
        let answers = rig.sandbox.answers(&cases);
        let outcomes = Vec::from_iter(answers.iter().map(|answer| &answer["outcome"]));
        assert_eq!(outcomes, ["repaired", "repaired", "invalid", "repaired", "repaired"], "{harness}");
    }
}

#[test]
#[ignore = "needs the real harnesses: tests/e2e.sh"]
fn the_histories_of_pi_and_opencode_give_each_failure_its_cause() {
    for harness in ["pi", "opencode"] {
        let rig = Rig::new(harness, |project| {
            let (path, old, new) =
                (format!("{project}/size.py"), "1\twidth = 3\n2\theight = 4", "width = 3\nheight = 5");
            let (read, edit) = match harness {
                "pi" => (json!({"path": path}), json!({"path": path, "edits": [{"oldText": old, "newText": new}]})),
                _ => (json!({"filePath": path}), json!({"filePath": path, "oldString": old, "newString": new})),
            };
            vec![
                call("read", read),
                call("edit", edit.clone()),
                call("bash", json!({"command": "exit 3"})),
                call("edit", edit),
                call("bash", r#"{"command": "true",}"#),
                call("teleport", json!({"to": "mars"})),
                text(&format!("<tool_call>{}</tool_call>", json!({"name": "bash", "arguments": {"command": "true"}}))),
            ]
        });
        rig.sandbox.write("project/size.py", "width = 3\nheight = 4\n");
        rig.play_after(|| (), &[]);
        let expected = [
            "bash arguments 1 1 0 0",
            "bash sent_as_text 1 0 1 0",
            "bash command 1 0 0 0",
            "edit edit_not_found 2 1 0 1",
            if harness == "pi" { "teleport unknown_tool 1 0 1 0" } else { "teleport unknown_tool 1 0 0 1" },
        ];
        assert_eq!(causes(&rig.toolsplint(&["scan", "--json"]).ok().json()), expected, "{harness}");
    }
}

#[test]
#[cfg(all(feature = "proxy", feature = "sqlite"))]
#[ignore = "needs the real harnesses: tests/e2e.sh"]
fn scan_and_stats_count_what_was_repaired_at_the_time() {
    for (harness, shell) in [("claude-code", "Bash"), ("pi", "bash"), ("opencode", "bash")] {
        let rig = Rig::new(harness, |_| {
            let commands = [r#"{"command": "true",}"#, r#"{"command": "exit 3",}"#, r#"{"command": "true"}"#];
            commands.map(|arguments| call(shell, arguments)).into()
        });
        if harness == "opencode" {
            rig.play_after(|| (), &[crate::support::BINARY, "run"]);
        } else {
            rig.play();
        }
        let report = rig.toolsplint(&["scan", "--json"]).ok().json();
        assert_eq!(report["already_repaired"], json!({"calls": 2, "worked": 1}), "{harness}");
        let saved = &rig.toolsplint(&["stats", "--json"]).ok().json()["saved"];
        // OpenCode tells the model no status, so the proxy sees no failure.
        let expected = if harness == "opencode" { [3, 2, 0] } else { [3, 1, 1] };
        assert_eq!(["calls", "repaired_worked", "repaired_failed"].map(|key| &saved[key]), expected, "{harness}");
    }
}
