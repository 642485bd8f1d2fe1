//! `tests/it/e2e/scan.rs` has the transcripts of the real harnesses. These are the odd ones.

mod edits;
mod openclaw;
#[cfg(feature = "sqlite")]
mod opencode;
#[cfg(feature = "proxy")]
mod refusals;
mod repairs;
mod turns;

use serde_json::{Value, json};

use crate::support::{BINARY, Sandbox, assert_has, merged, run};

/// The rows in which Claude Code records a call and its result.
fn exchange(tool: &str, input: Value, result: Result<&str, &str>, details: Value) -> String {
    let call = json!({"type": "tool_use", "id": "1", "name": tool, "input": input});
    let (Ok(content) | Err(content)) = result;
    let result = json!({"type": "tool_result", "tool_use_id": "1", "is_error": result.is_err(), "content": content});
    let row = |kind: &str, block| json!({"type": kind, "cwd": "/p", "message": {"model": "m", "content": [block]}});
    format!("{}\n{}\n", row("assistant", call), merged(row("user", result), json!({"toolUseResult": details})))
}

fn failed(tool: &str, input: Value, error: &str) -> String {
    exchange(tool, input, Err(error), Value::Null)
}

fn leak() -> String {
    let text = format!("<tool_call>{}</tool_call>", json!({"name": "Bash", "arguments": {"command": "ls"}}));
    format!(
        "{}\n",
        json!({"type": "assistant", "message": {"model": "m", "content": [{"type": "text", "text": text}]}})
    )
}

/// Each row of `causes` as "tool cause count saved explained cannot_tell".
pub fn causes(report: &Value) -> Vec<String> {
    let line = |row: &Value| {
        let cells = ["tool", "cause", "count", "saved", "explained", "cannot_tell"].map(|key| row[key].to_string());
        cells.join(" ").replace('"', "")
    };
    report["causes"].as_array().unwrap().iter().map(line).collect()
}

fn scan(transcript: &str) -> Value {
    let sandbox = Sandbox::new();
    sandbox.write("project/a.jsonl", transcript);
    sandbox.run(&["scan", "--json", "a.jsonl"]).ok().json()
}

fn next_step(sandbox: &Sandbox) -> String {
    let out = sandbox.run(&["scan"]).ok().out;
    assert!(out.lines().all(|line| line.chars().count() <= 80), "{out}");
    assert_eq!(out.matches("Next: ").count(), 1, "{out}");
    out.lines().find_map(|line| line.strip_prefix("Next: ")).unwrap().to_owned()
}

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

#[test]
fn every_failure_has_a_cause_and_a_repair_saves_only_the_cause_that_it_removes() {
    let rejected = "<tool_use_error>InputValidationError: Bash failed";
    let transcript = [
        failed("Bash", json!({"command": "ls", "timeout": null}), rejected),
        failed("Bash", json!({}), rejected),
        failed("Bash", json!({"command": "cat a", "timeout": null}), "Exit code 1\ncat: a: No such file or directory"),
        failed("Bash", json!({"command": "ls", "timeout": null}), "Permission to use Bash has been denied."),
        failed("Read", json!({"file_path": "/p/a", "limit": null}), "File does not exist."),
        failed("Read", json!({"file_path": "/p/[a.md](http://a.md)"}), "File does not exist."),
        failed("Read", json!({"file_path": "/p/季度 3.md"}), "File does not exist."),
        failed("execute_bash", json!({"command": "ls"}), "<tool_use_error>Error: No such tool available: execute_bash"),
        leak(),
    ]
    .concat();
    let report = scan(&transcript);
    let expected = [
        "Bash arguments 2 1 1 0",
        "Bash unknown_tool 1 1 0 0",
        "Bash sent_as_text 1 0 1 0",
        "Bash command 1 0 0 0",
        "Bash denied 1 0 0 0",
        "Read missing_path 3 1 0 1",
    ];
    assert_eq!(causes(&report), expected);
    assert_eq!(report["total"], json!({"calls": 8, "failed": 8, "hook": 1, "plugin": 3, "proxy": 3, "leaked": 1}));

    let sandbox = Sandbox::new();
    sandbox.write("project/a.jsonl", transcript);
    let out = sandbox.run(&["scan", "a.jsonl"]).ok().out;
    let opening = [
        "9 calls in 1 transcript; 9 failed (100%).",
        "toolsplint would save 3 of those, and explain 2 to the model.",
        "It cannot tell for 1: the transcript does not show which files there were.",
        "Next: run `toolsplint install claude-code`.",
    ];
    assert_eq!(Vec::from_iter(out.lines().take(4)), opening);
    assert!(!out.contains("none in the call itself"), "{out}");
}

#[test]
fn each_step_is_advised_until_it_has_been_taken() {
    let sandbox = Sandbox::new();
    let write = |name: &str, rows: &str| sandbox.write(&format!("home/.claude/projects/p/{name}.jsonl"), rows);
    write("a", &failed("Bash", json!({"command": "false"}), "Exit code 1"));
    assert_has(next_step(&sandbox), "No built-in repair helps");
    write("b", &(leak().repeat(2) + &failed("mcp__s__t", json!({"a": 1}), "MCP error -32602: Invalid arguments")));
    assert_has(next_step(&sandbox), "toolsplint install claude-code");
    sandbox.run(&["install", "claude-code"]).ok();
    assert_has(next_step(&sandbox), "leaked_calls = \"recover\"");
    sandbox.write("ours/config.toml", "leaked_calls = \"recover\"");
    assert_has(next_step(&sandbox), "toolsplint learn");
    sandbox.run(&["learn"]).ok();
    assert_has(next_step(&sandbox), "toolsplint is installed");

    let item = |payload| json!({"type": "response_item", "payload": payload});
    let call =
        item(json!({"type": "function_call", "call_id": "1", "name": "exec_command", "arguments": "{'cmd': 'ls'}"}));
    let result = item(json!({"type": "function_call_output", "call_id": "1", "output": "failed to parse arguments"}));
    sandbox.write("home/.codex/sessions/a.jsonl", format!("{call}\n{result}\n"));
    assert_has(next_step(&sandbox), "toolsplint run -- codex");
}

#[test]
fn pis_sessions_are_read_where_its_variables_put_them() {
    let row = |message| format!("{}\n", json!({"type": "message", "message": message}));
    let exchange = |call: Value, is_error: bool, text: &str| {
        let result = json!({"role": "toolResult", "toolCallId": "1", "toolName": call["name"], "isError": is_error,
            "content": [{"type": "text", "text": text}]});
        let call = merged(call, json!({"type": "toolCall", "id": "1"}));
        row(json!({"role": "assistant", "model": "m", "content": [call]})) + &row(result)
    };
    let read = |text| exchange(json!({"name": "read", "arguments": {"path": "./a.py"}}), false, text);
    let edit = json!({"path": "/p/a.py", "edits": [{"oldText": "if x:\n    go()", "newText": "if x:\n    stop()"}]});
    let miss = exchange(json!({"name": "edit", "arguments": edit}), true, "Could not find the exact text in /p/a.py.");
    let unparsed = "Expected a name\n\nReceived arguments:\n{\"command\": \"ls\",}";
    let tools = json!([{"name": "count", "parameters": {"properties": {"to": {"type": "integer"}}}}]);
    let session = [
        format!("{}\n", json!({"type": "session", "cwd": "/p"})),
        row(json!({"role": "system", "content": "", "toolsAdded": tools})),
        exchange(json!({"name": "count", "arguments": {"to": "3"}}), true, "Validation failed for tool \"count\":"),
        read("if x:\n\tgo()\n\n[Showing lines 1-2 of 9 (50.0KB limit). Use offset=3 to continue.]"),
        miss.clone(),
        read("if x:\n\tgo()\n"),
        miss.clone(),
        row(json!({"role": "bashExecution", "command": "git stash", "output": ""})),
        miss,
        exchange(
            json!({"name": "bash", "arguments": {}, "argumentsError": unparsed}),
            true,
            "Invalid arguments for tool \"bash\"",
        ),
        exchange(json!({"name": "execute_bash", "arguments": {"command": "ls"}}), true, "Tool execute_bash not found"),
        exchange(json!({"name": "bash", "arguments": {"command": "false"}}), true, "\nCommand exited with code 1"),
    ];
    let expected = [
        "bash arguments 1 1 0 0",
        "bash unknown_tool 1 1 0 0",
        "bash command 1 0 0 0",
        "count arguments 1 1 0 0",
        "edit edit_not_found 3 1 0 2",
    ];
    for (variable, file) in [
        ("UNUSED", "home/.pi/agent/sessions/p/a.jsonl"),
        ("PI_CODING_AGENT_DIR", "moved/sessions/p/a.jsonl"),
        ("PI_CODING_AGENT_SESSION_DIR", "moved/a.jsonl"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write(file, session.concat());
        assert_eq!(causes(&scan_with(&sandbox, variable, "moved")), expected, "{variable}");
    }
}

/// Scans the usual places, with a variable set to a path in the sandbox.
fn scan_with(sandbox: &Sandbox, variable: &str, path: &str) -> Value {
    let mut command = sandbox.command(BINARY);
    run(command.args(["scan", "--json"]).env(variable, sandbox.path(path)), "").ok().json()
}

#[test]
fn cases_never_replace_a_database_or_other_json_lines() {
    let sandbox = Sandbox::new();
    sandbox.write("project/empty.jsonl", "");
    for bytes in [&b"SQLite format 3\0\xff"[..], b"{\"id\":1}\n"] {
        sandbox.write("project/mine", bytes);
        assert_has(sandbox.run(&["scan", "empty.jsonl", "--cases", "mine"]).err, "other than cases");
        assert_eq!(std::fs::read(sandbox.path("project/mine")).unwrap(), bytes);
    }
}
