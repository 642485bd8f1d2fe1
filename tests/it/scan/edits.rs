//! Which file text a past edit is judged by.

use serde_json::{Value, json};

use super::{causes, exchange, failed, scan};
use crate::support::{Sandbox, assert_has, merged};

const TEXT: &str = "if x:\n\tgo()\n";
const LISTING: &str = "1\tif x:\n2\t\tgo()\n3\t";

fn edit(old: &str, new: &str) -> Value {
    json!({"file_path": "/p/a.py", "old_string": old, "new_string": new})
}

fn missed(edit: Value) -> String {
    failed("Edit", edit, "<tool_use_error>String to replace not found in file.")
}

fn near_miss() -> String {
    missed(edit("if x:\n    go()", "if x:\n    stop()"))
}

fn done(tool: &str, input: Value) -> String {
    exchange(tool, input, Ok("done"), Value::Null)
}

fn read_with(file: Value) -> String {
    let file = merged(json!({"content": TEXT, "startLine": 1, "numLines": 3, "totalLines": 3}), file);
    exchange("Read", json!({"file_path": "/p/a.py"}), Ok(LISTING), json!({"file": file}))
}

fn read() -> String {
    read_with(json!({}))
}

fn listed(input: Value, listing: &str) -> String {
    exchange("Read", merged(json!({"file_path": "/p/a.py"}), input), Ok(listing), Value::Null)
}

/// What is made of the one missed edit.
fn verdict(transcript: &str) -> &'static str {
    let rows = causes(&scan(transcript));
    match rows.iter().find_map(|row| row.strip_prefix("Edit edit_not_found 1 ")) {
        Some("1 0 0") => "saved",
        Some("0 1 0") => "explained",
        Some("0 0 1") => "cannot tell",
        _ => panic!("{rows:?}"),
    }
}

#[test]
fn a_near_miss_is_saved_by_any_whole_text_that_still_stands() {
    let write = |text: &str| done("Write", json!({"file_path": "src/../a.py", "content": text}));
    for before in [
        read(),
        listed(json!({}), LISTING),
        listed(json!({}), "     1→if x:\n     2→\tgo()\n\n<system-reminder>Take care.</system-reminder>"),
        write(TEXT),
        write("if y:\n\tgo()\n") + &done("Edit", edit("y:", "x:")),
        exchange("Edit", edit("y:", "x:"), Ok("done"), json!({"originalFile": "if y:\n\tgo()\n"})),
        read() + &done("Grep", json!({"pattern": "x"})) + &done("TodoWrite", json!({"todos": []})),
        read() + &done("Write", json!({"file_path": "/p/b.py", "content": "b"})),
        read() + &failed("Bash", json!({}), "<tool_use_error>InputValidationError"),
    ] {
        assert_eq!(verdict(&(before.clone() + &near_miss())), "saved", "{before}");
    }
}

#[test]
fn text_that_is_partial_or_may_have_changed_is_not_trusted() {
    let row = |row: Value| format!("{row}\n");
    let running = json!({"type": "tool_use", "id": "2", "name": "Bash", "input": {"command": "make"}});
    for before in [
        read_with(json!({"totalLines": 9})),
        read_with(json!({"startLine": 2})),
        read_with(json!({"truncatedByTokenCap": true})),
        listed(json!({"limit": 3}), LISTING),
        listed(json!({}), &format!("{LISTING}\n\n<system-reminder>The file was truncated.</system-reminder>")),
        listed(json!({}), &format!("{LISTING}{}", "x".repeat(2000))),
        read() + &done("Bash", json!({"command": "make"})),
        read() + &failed("Bash", json!({"command": "make"}), "Exit code 2"),
        read() + &done("mcp__s__format", json!({})),
        read() + &done("Edit", edit("not there", "new")),
        read() + &exchange("Edit", edit("\n\t", "\n\t\t"), Ok("done"), json!({"userModified": true})),
        read() + &failed("Edit", edit("x", "y"), "<tool_use_error>File has been modified since read"),
        read() + &row(json!({"type": "attachment", "attachment": {"type": "edited_text_file"}})),
        read() + &row(json!({"type": "user", "message": {"content": "<bash-input>make</bash-input>"}})),
        read() + &row(json!({"type": "assistant", "message": {"content": [running]}})),
        read() + "{\"type\": \"assis\n",
        // The harness would have found this text, so it is not the file's.
        read_with(json!({"content": "if x:\n    go()\n"})),
    ] {
        assert_eq!(verdict(&(before.clone() + &near_miss())), "cannot tell", "{before}");
    }
}

#[test]
fn a_misremembered_text_is_explained_even_if_the_arguments_are_repaired() {
    let wrong = edit("if x:\n\trun()", "if x:\n\tstop()");
    assert_eq!(verdict(&(read() + &missed(wrong.clone()))), "explained");
    let with_null = missed(merged(wrong, json!({"replace_all": null})));
    assert_eq!(verdict(&(read() + &with_null)), "explained");
    assert_eq!(verdict(&with_null), "cannot tell");
}

#[test]
fn neither_todays_disk_nor_another_conversation_is_looked_at() {
    let sandbox = Sandbox::new();
    let here = |rows: String| rows.replace("\"/p", &format!("\"{}", sandbox.path("project").display()));
    sandbox.write("project/a.py", TEXT);
    sandbox.write("project/1.jsonl", here(read()));
    sandbox.write("project/2.jsonl", here(near_miss()));
    let out = sandbox.run(&["scan", "."]).ok().out;
    assert_has(out, "It cannot tell for 1: the transcript does not hold the file's text.");
}

#[test]
fn a_resumed_conversation_knows_the_files_of_the_part_that_was_copied() {
    let sandbox = Sandbox::new();
    let copied = read().replace("\"cwd\"", "\"timestamp\":\"t\",\"cwd\"");
    sandbox.write("project/1.jsonl", &copied);
    sandbox.write("project/2.jsonl", copied + &near_miss());
    let report = sandbox.run(&["scan", "--json", "."]).ok().json();
    assert_eq!(report["total"], json!({"calls": 2, "failed": 1, "hook": 0, "plugin": 1, "proxy": 1, "leaked": 0}));
}
