//! Paths that miss: which are repaired, which are named in a note, and which are left alone.

use serde_json::{Value, json};

use crate::support::{Sandbox, assert_has, before, context, merged};

const FILES: [&str; 17] = [
    "src/chart.py",
    "src/tide_table.py",
    "README.md",
    "Shot 9.41\u{202f}AM.png",
    "Ola\u{2019}s log.md",
    "old maps/north.md",
    "cafe\u{301}.md",
    "潮汐-图表.md",
    "lib/only_here.py",
    "src/units/__init__.py",
    "docs/a-b.md",
    "docs/a_b.md",
    "src/depth.rs",
    "etc/tides.conf",
    "build/made.js",
    "node_modules/left/pad.js",
    ".secrets/key.pem",
];

fn project() -> (Sandbox, String) {
    let sandbox = Sandbox::new();
    for name in FILES {
        sandbox.write(&format!("project/{name}"), "x = 1\n");
    }
    sandbox.write("project/.gitignore", "build/\n");
    let folder = sandbox.path("project").to_str().unwrap().to_owned();
    (sandbox, folder)
}

fn redirected(sandbox: &Sandbox, tool: &str, input: Value) -> Option<String> {
    let reply = sandbox.hook(&before(tool, input));
    Some(reply["hookSpecificOutput"]["updatedInput"]["file_path"].as_str()?.to_owned())
}

fn note_after(sandbox: &Sandbox, tool: &str, input: Value, error: Option<&str>) -> String {
    let ending = match error {
        Some(error) => json!({"hook_event_name": "PostToolUseFailure", "error": error}),
        None => json!({"hook_event_name": "PostToolUse", "tool_response": ""}),
    };
    let reply = sandbox.hook(&merged(before(tool, input), ending));
    if reply.is_null() { String::new() } else { context(&reply).to_owned() }
}

#[test]
fn a_read_reaches_the_one_file_that_is_meant() {
    let (sandbox, folder) = project();
    let chart = format!("{folder}/src/chart.py");
    for (sent, meant) in [
        ("/src/chart.py", chart.as_str()),
        ("/path/to/src/chart.py", &chart),
        ("/path/to/your/project/SRC/chart.py", &chart),
        ("/home/nobody-at-all/project/src/chart.py", &chart),
        (&format!("{folder}/project/src/chart.py"), &chart),
        (&format!("{folder}{folder}/src/chart.py"), &chart),
        (&chart.replace("project/src", "porject/src"), &chart),
        ("project/src/chart.py", "src/chart.py"),
        ("readme.md", "README.md"),
        ("src/tide-table.py", "src/tide_table.py"),
        ("Shot 9.41 AM.png", "Shot 9.41\u{202f}AM.png"),
        ("Ola's log.md", "Ola\u{2019}s log.md"),
        ("old\\ maps/north.md", "old maps/north.md"),
        ("caf\u{e9}.md", "cafe\u{301}.md"),
        ("潮汐 - 图表.md", "潮汐-图表.md"),
    ] {
        assert_eq!(redirected(&sandbox, "Read", json!({"file_path": sent})).as_deref(), Some(meant), "{sent}");
    }
}

#[test]
fn what_may_be_another_file_is_not_redirected() {
    let (sandbox, folder) = project();
    sandbox.write("projects/other.md", "");
    for sent in [
        "docs/A-B.md",
        "src/only_here.py",
        "nowhere/README.md",
        "lib/project/README.md",
        "cafe.md",
        "src/charts.py",
        "/etc/tides.conf",
        "/srv/another-thing/README.md",
        "/path/to/another/README.md",
        &format!("{folder}s/README.md"),
        &format!("{folder}2/README.md"),
    ] {
        assert_eq!(redirected(&sandbox, "Read", json!({"file_path": sent})), None, "{sent}");
    }
}

#[test]
fn only_an_edit_whose_text_is_there_is_redirected_and_no_write() {
    let (sandbox, _) = project();
    let edit = |old| json!({"file_path": "readme.md", "old_string": old, "new_string": "y"});
    assert_eq!(redirected(&sandbox, "Edit", edit("x = 1")).as_deref(), Some("README.md"));
    for (tool, input) in [
        ("Edit", edit("")),
        ("Edit", edit("z = 9")),
        ("Write", json!({"file_path": "readme.md", "content": "y"})),
        ("mcp__box__read_file", json!({"file_path": "/src/chart.py"})),
    ] {
        let sandbox = project().0;
        assert_eq!(redirected(&sandbox, tool, input.clone()), None, "{input}");
    }
}

#[test]
fn a_patch_updates_the_file_that_is_meant_unless_it_adds_that_path_itself() {
    let (sandbox, _) = project();
    let update = "*** Update File: readme.md\n@@\n-x = 1\n+x = 2\n";
    for (body, is_redirected) in
        [(update.to_owned(), true), (format!("*** Add File: readme.md\n+x = 1\n{update}"), false)]
    {
        let patch = json!({"command": format!("*** Begin Patch\n{body}*** End Patch\n")});
        let case = json!({"call": {"name": "apply_patch", "arguments": patch.to_string()}});
        let answer = sandbox.feed(&["repair", "--jsonl", "--harness", "codex"], format!("{case}\n")).json();
        assert_eq!(answer["output"].to_string().contains("README.md"), is_redirected, "{answer}");
    }
}

#[test]
fn a_near_miss_is_named_once_the_call_has_failed() {
    let (sandbox, _) = project();
    let note = |path: &str, error| note_after(&sandbox, "Read", json!({"file_path": path}), Some(error));
    for (sent, named) in [
        ("src/only_here.py", r#""lib/only_here.py""#),
        ("src/depth.ts", r#""src/depth.rs""#),
        ("src/units.py", r#""src/units/""#),
        ("src/charts.py", r#""src/chart.py""#),
        ("docs/A-B.md", r#""docs/a-b.md" and "docs/a_b.md""#),
        ("/workspace/src/chart.py", r#""src/chart.py""#),
    ] {
        assert_has(note(sent, "File does not exist."), named);
    }
    for sent in
        ["src/brand_new.py", "tests/__init__.py", "docs/a-c.md", "made.js", "build/made.ts", "pad.js", "key.pem"]
    {
        assert_eq!(note(sent, "File does not exist."), "", "{sent}");
    }
    assert_eq!(note("src/only_here.py", "Permission to use Read has been denied."), "");
}

#[test]
fn a_write_that_makes_a_twin_of_the_working_folder_draws_a_note() {
    let (sandbox, folder) = project();
    sandbox.write("projects/other.md", "");
    for (sent, is_noted) in
        [("Project", true), ("projct", true), ("projects", false), ("project2", false), ("project", false)]
    {
        let input = json!({"file_path": sandbox.path(&format!("{sent}/new.py")), "content": "x"});
        sandbox.hook(&before("Write", input.clone()));
        sandbox.write(&format!("{sent}/new.py"), "x");
        assert_eq!(note_after(&sandbox, "Write", input, None).contains(&folder), is_noted, "{sent}");
    }
}

#[test]
fn a_read_past_the_end_is_told_the_length_unless_it_knows_or_was_refused() {
    let (sandbox, _) = project();
    sandbox.write("project/long.md", "x\n".repeat(37));
    let note =
        |offset: u32, error| note_after(&sandbox, "Read", json!({"file_path": "long.md", "offset": offset}), error);
    assert_has(note(400, None), "has 37 lines");
    assert_has(note(38, Some("Offset 38 is out of range")), "has 37 lines");
    for (offset, error) in
        [(37, None), (401, Some("Offset 401 is out of range (37 lines)")), (402, Some("Not on my watch"))]
    {
        assert_eq!(note(offset, error), "");
    }
}

#[test]
fn a_read_that_has_given_lines_is_not_held_against_the_file() {
    let (sandbox, _) = project();
    sandbox.write("project/long.md", "x\n".repeat(37));
    for (content, is_noted) in [(String::new(), true), ("a line that has since been cut\n".repeat(20), false)] {
        let response = json!({"type": "text", "file": {"filePath": "long.md", "content": content, "startLine": 400}});
        let read = before("Read", json!({"file_path": "long.md", "offset": 400}));
        let reply = sandbox.hook(&merged(read, json!({"hook_event_name": "PostToolUse", "tool_response": response})));
        assert_eq!(reply.to_string().contains("has 37 lines"), is_noted, "{reply}");
    }
}
