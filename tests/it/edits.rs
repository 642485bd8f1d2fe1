//! Edits whose old text is not in the file.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{RngSeed, TestRunner};
use serde_json::{Value, json};
use toolsplint::{Files, Folder, ToolSet, Verdict};

use crate::support::{Sandbox, assert_has};

fn texts(keys: &[&str]) -> Value {
    let properties: serde_json::Map<_, _> =
        keys.iter().map(|key| ((*key).to_owned(), json!({"type": "string"}))).collect();
    json!({"type": "object", "properties": properties, "required": keys})
}

fn tools() -> Value {
    let mut with_switch = texts(&["file_path", "old_string", "new_string"]);
    with_switch["properties"]["replace_all"] = json!({"type": "boolean"});
    let mut list = texts(&["path"]);
    list["properties"]["edits"] = json!({"type": "array", "items": texts(&["oldText", "newText"])});
    list["properties"]["dryRun"] = json!({"type": "boolean"});
    json!([
        {"name": "edit", "schema": texts(&["path", "old_str", "new_str"])},
        {"name": "Edit", "schema": with_switch},
        {"name": "mcp__fs__edit_file", "schema": list},
        {"name": "mcp__git__edit_file", "schema": texts(&["repo", "path", "old_str", "new_str"])},
    ])
}

fn answer(sandbox: &Sandbox, name: &str, arguments: Value) -> Value {
    sandbox.answers(&[json!({"tools": tools(), "call": {"name": name, "arguments": arguments.to_string()}})]).remove(0)
}

fn with_file(file: impl AsRef<[u8]>) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("project/f", file);
    sandbox
}

fn edit(file: &str, old: &str, new: &str) -> Value {
    answer(&with_file(file), "edit", json!({"path": "f", "old_str": old, "new_str": new}))
}

#[test]
fn an_edit_that_differs_only_in_layout_gives_the_file_that_was_meant() {
    let cases = [
        // Indentation.
        (
            "if a:\n\tif b:\n\t\tc\n",
            "    if b:\n        c",
            "    if b:\n        d\n    e",
            "if a:\n\tif b:\n\t\td\n\te\n",
        ),
        ("f:\n    a\n    b\n", "a\nb", "a\nif x:\n    b", "f:\n    a\n    if x:\n        b\n"),
        ("f:\n    a\n    b\n", "  a\n  b", "  a\n  if x:\n    b", "f:\n    a\n    if x:\n        b\n"),
        ("f:\n\ta\n\tb\n", "a\nb", "a\nif x:\n    b", "f:\n\ta\n\tif x:\n\t\tb\n"),
        ("f:\n  a\n  b\n", "\ta\n\tb", "\ta\n\tif x:\n\t\tb", "f:\n  a\n  if x:\n    b\n"),
        ("f:\n\tif a:\n\t\tb\n", "if a:\n        b", "if c:\n        b", "f:\n\tif c:\n\t\tb\n"),
        ("f:\n\ts = `\n\tx\n`\n", "    s = `\n    x", "    s = `\n    x\n    y", "f:\n\ts = `\n\tx\n\ty\n`\n"),
        ("x = a\n\tb\nf:\n\ta\n\tb\n", "    a\n    b", "    a\n    c", "x = a\n\tb\nf:\n\ta\n\tc\n"),
        // The file's blank lines, trailing space, line ends and mark stay.
        ("a  \n\nb\nc\n", "a\nb\nc", "a\nb\nd", "a  \n\nb\nd\n"),
        ("a\nb\n", "a\n\nb", "a\n\nc", "a\nc\n"),
        ("\u{feff}a\r\nb\r\n", "a\nb\n", "a\nc\nd\n", "\u{feff}a\r\nc\r\nd\r\n"),
        ("a\n\tb", "a\n  b\n", "a\n  c\n", "a\n\tc"),
        ("a\n\tb\nc\n", "  b\n", "", "a\nc\n"),
        ("a\nb\n", "a\n\nb", "a\n\n# H\n\nb", "a\n\n# H\n\nb\n"),
        (
            "class A:\n  def f():\n    a\n",
            "def f():\n  a",
            "def f():\n  a\n\ndef g():\n  b",
            "class A:\n  def f():\n    a\n\n  def g():\n    b\n",
        ),
        // Line numbers and escapes.
        ("f:\n    a\n    b\n", "2|    a\n3|    b", "    a\n    c", "f:\n    a\n    c\n"),
        ("f:\n    a\n    b\n", "2|     a\n3|     b", "    a\n    c", "f:\n    a\n    c\n"),
        ("a\nb\n", "     1→a\n     2→b", "a\nc", "a\nc\n"),
        ("a\nb\n", "1\ta\n2\tb", "2\tc", "c\n"),
        ("f:\n\ta\n\tb\n", "2\t\ta\n3\t\tb", "\ta\n\tc", "f:\n\ta\n\tc\n"),
        ("|a|\n|b|\n", "1\t|a|\n2\t|b|", "|a|\n|c|", "|a|\n|c|\n"),
        ("a\nb\n", "1: a\n2: b", "1: a\n2: c", "a\nc\n"),
        ("say(\"a\")\nb\n", r#"say(\"a\")\nb"#, r#"say(\"c\")\nb"#, "say(\"c\")\nb\n"),
        ("use a\nuse b\n", r"use a\nuse b", r"use a\nuse b\nuse c", "use a\nuse b\nuse c\n"),
        // Typography.
        ("It’s 3 – or so.\n", "It's 3 - or so.", "It's 4 - or so.", "It's 4 - or so.\n"),
        ("s = \"a “b”\"\nt = 1\n", "s = \"a \"b\"\"\nt = 1", "s = \"a \"b\"\"\nt = 2", "s = \"a “b”\"\nt = 2\n"),
    ];
    for (file, old, new, meant) in cases {
        let answer = edit(file, old, new);
        assert_eq!(answer["repairs_applied"], json!(["near_miss_edit"]), "{old:?}: {answer}");
        let [old, new] = ["old_str", "new_str"].map(|key| answer["output"][key].as_str().unwrap());
        assert_eq!((file.matches(old).count(), file.replace(old, new).as_str()), (1, meant));
    }
}

#[test]
fn an_edit_that_could_only_be_guessed_at_is_explained() {
    let cases = [
        ("x = 1\ny = 2\nz = 3\n", "x = 1\ny = 99\nz = 3", "x = 1\ny = 99\nz = 4", "line 2 differs. Copy the text"),
        ("x = 1\ny = 2\nz = 3\n", "x = 1\ny = 99\nz = 3", "", "\n2|y = 2\n"),
        ("a\nlet total = sum(x);\n", "let total = sum(y);", "b", "2|let total = sum(x);"),
        ("a\n", "unheard of", "b", "no part of the file is like it"),
        ("f:\n\ta\ng:\n\t\ta\n", "    a", "    b", "at lines 2, 4"),
        ("a\nb\na\n", "a", "c", "at lines 1, 3"),
        ("a\nx = 2\n", "x = 1", "x = 2", "already applied: the new text is at line 2"),
        ("a\n\nb\nc\n", "a\nb", "a\nb\nc", "already applied"),
        // The model has the structure wrong, or wants to change nothing else.
        ("if a:\n    b\nc\n", "if a:\n    b\n    c", "if a:\n    b\n    d", "layout"),
        ("if a:\n\tb\n", "if a:\n    b", "if a:\n  b", "layout"),
        // The new text may have the file's indentation already.
        ("f:\n    a\n    b\n", "a\nb", "    a\n    c", "layout"),
        ("f:\n    a\n    b\n", "a\nb", "a\n    c", "layout"),
        ("f:\n    a\n    b\n", "a\nb", "a\nb\n    c", "layout"),
        ("f:\n    if a:\n        b\n", "if a:\n    b", "    if a:\n        c", "layout"),
        // A literal's own indentation would change, or a new function would be put inside the old.
        ("f() {\n  a\n  b\n}\n", "a\nb", "a\ncat <<EOF\nhi\nEOF\nb", "layout"),
        ("f() {\n  a\n  b\n}\n", "a\nb", "a\ncat << 'EOF'\nhi\nEOF\nb", "layout"),
        ("f() {\n  a\n  b\n}\n", "a\nb", "a\ncat <<eof\nhi\neof\nb", "layout"),
        ("f() {\n  a\n  b\n}\n", "a\nb", "a\ns = r#\"\nhi\n\"#;\nb", "layout"),
        ("f() {\n  a\n  cat <<EOF\nx\nEOF\n}\n", "a\ncat <<EOF", "a\ncat <<EOF\nhi", "layout"),
        ("f:\n  a\n  s = \"\"\"\nx\"\"\"\n", "a\ns = \"\"\"", "a\nt = \"\"\"\nhi", "layout"),
        ("f {\n\ta\n}\n", "f { ", "y = `\na:\n    b: 1\n`\nf {", "layout"),
        ("def f():\n    a\n    b\n", "a\nb", "a\nb\n\ndef g():\n    c", "layout"),
        // It may be another line that is meant, or the next one that is to be indented.
        ("debug: true\ndb:\n  debug: false\n", "  debug: true", "  debug: all", "layout"),
        ("f:\n    a\n    b\n", "    a \n    ", "    if c:\n        ", "layout"),
        ("f:\n    x = 1\n    a(x)\ng:\n    pass\n", "    x = 2\n    a(x)", "    pass", "line 2 differs"),
        ("a\nb\n", r"a\nb", r"a\nsplit(/\n/)", "layout"),
        // The new line may be meant one level out, or at the margin.
        ("f:\n    g:\n        a\n", "    a ", "    a\nb", "layout"),
        ("f:\n\ta\n", "a ", "b\n    c", "layout"),
        // Numbers or escapes in only a part of the new text, or numbers that may be the text's own.
        ("a\nb\n", "1\ta\n2\tb", "1\ta\nc", "layout"),
        ("a\nb\n", "1\ta\n2\tb", "1→a\n2→c", "layout"),
        ("a\nb\n", "1\ta\n2\tb", "10\tx\n20\ty", "layout"),
        ("a\nb\n", "1\ta\n2\tb", "\ta\n\tc", "layout"),
        ("f:\n\ta\n\tb\n", "2\t\ta\n3\t\tb", "\t\ta\n\t\tc", "layout"),
        ("a\nb\n", "1 | a\n2 | b", "| a\n| c", "layout"),
        ("x\nred\n", "7: red", "7: blue", "layout"),
        ("a\nb\n", r"a\nb", "a\\nb\nc", "layout"),
        ("a\nb\n", r"a\nb", r#"a\nprint("x\ny")"#, "layout"),
        ("a\nb\n", r"a\nb", r"a\nsplit(x, \\d)", "layout"),
        // A backslash of the new text's own, among those that stand for line breaks and tabs.
        ("a\nb\n", r"a\nb", r"a\nb\n\newpage", "layout"),
        ("a\nb\n", r"a\nb", r"a\nb in C:\new", "layout"),
        ("a\nb\n", r"a\nb", r#"a\nb + "\n""#, "layout"),
        ("a\nb\n", r"a\nb", r"a\nb | sed s/,/\n/g", "layout"),
        ("a\n\tb\n", r"a\n\tb", r"a\n\tb.split('\t')", "layout"),
        // The space that the model puts at the end of a line, or takes off it, would be lost.
        ("a\n\tb\n", "a\n    b", "a  \n    c", "layout"),
        ("a  \n\tb\n", "a  \n    b", "a\n    c", "layout"),
        // The edit is made already, and its old text is left only in another function.
        ("f:\n  x = 2\n  go()\ng:\n  h:\n    x = 1\n    go()\n", "  x = 1\n  go()", "  x = 2\n  go()", "layout"),
        // The code's own dashes would be lost.
        ("r = /[–—]/\n", "r = /[--]/", "r = /[--]/g", "layout"),
        // A curly quote would come into the code, or a straight one into a string.
        ("say(\"a\")\nb\n", "say(“a”)\nb", "say(“a”)\nsay(“c”)", "layout"),
        ("s = \"a “b” c\"\n", "s = \"a \"b\" c\"", "s = \"x \"b\" y\"", "layout"),
        // The new line would be joined to the next, or the file's own text fits a second place.
        ("\ta\nb\n", "  a\n", "  c", "layout"),
        ("x = 1\nmax = 1\n", "  x = 1", "  x = 2", "layout"),
        // The old text may start or end in the middle of a line, at another place.
        ("x = a \ny = 1\n  a\n  y = 1\n", "a\ny = 1", "b\ny = 1", "layout"),
        ("f(a,\n    b)\nif c:\n  a,\n  b)\n", "a,\nb)", "a,\nc)", "layout"),
        ("\ta\n\tgo\nf:\n\ta\n\tgo + 1\n", "    a\n    go", "    b\n    go", "layout"),
    ];
    for (file, old, new, words) in cases {
        let answer = edit(file, old, new);
        assert_eq!(answer["cause"], "missed_edit", "{old:?}: {answer}");
        assert_has(answer["note"].as_str().unwrap(), words);
    }
}

#[test]
fn an_edit_of_every_occurrence_is_never_repaired() {
    let sent = |old: &str| json!({"file_path": "f", "old_string": old, "new_string": "b", "replace_all": true});
    assert_eq!(answer(&with_file("\ta\n"), "Edit", sent("  a"))["outcome"], "invalid");
    assert_eq!(answer(&with_file("a\na\n"), "Edit", sent("a"))["outcome"], "valid");
}

#[test]
fn a_tool_that_copes_with_crlf_is_sent_none() {
    let sandbox = with_file("a\r\n\tb\r\n");
    let sent = |old: &str| json!({"file_path": "f", "old_string": old, "new_string": "c"});
    assert_eq!(answer(&sandbox, "Edit", sent("a\n\tb"))["outcome"], "valid");
    assert_eq!(answer(&sandbox, "Edit", sent("a\n  b"))["output"], sent("a\n\tb"));
}

#[test]
fn each_edit_of_a_list_meets_the_file_as_those_before_it_leave_it() {
    let sandbox = with_file("f:\n\ta\n");
    let sent = |last: &str, more: Value| {
        let edits = json!([{"oldText": "a", "newText": "b\n\tc"}, {"oldText": last, "newText": "    d"}]);
        let call = crate::support::merged(json!({"path": sandbox.path("project/f"), "edits": edits}), more);
        answer(&sandbox, "mcp__fs__edit_file", call)
    };
    assert_eq!(sent("    c", json!({}))["output"]["edits"][1], json!({"oldText": "\tc", "newText": "\td"}));
    assert_has(&sent("    a", json!({}))["note"], "`edits[1].oldText`");
    // The tool would ignore this key, and make the edit that the model only wanted to see.
    assert_eq!(sent("    c", json!({"preview": true}))["outcome"], "invalid");
}

#[test]
fn a_list_is_safe_for_a_tool_that_looks_for_each_edit_in_the_file_as_it_was() {
    let in_pi = |file: &str, edits: [(&str, &str); 2]| {
        let edits = edits.map(|(old, new)| json!({"oldText": old, "newText": new}));
        let case = json!({"call": {"name": "edit", "arguments": json!({"path": "f", "edits": edits}).to_string()}});
        with_file(file).feed(&["repair", "--jsonl", "--harness", "pi"], format!("{case}\n")).json()
    };
    assert_eq!(in_pi("x = 1\nx = 2\n", [("x = 1", "x = 2"), ("x = 2", "x = 3")])["outcome"], "valid");
    let (file, second) = ("a\n\tgo()\nb\n\tgo() \n", ("    go()", "    stop()"));
    assert_has(&in_pi(file, [("a\n\tgo()", "a"), second])["note"], "at lines 2, 4");
    assert_eq!(in_pi("a\n\tgo()\n", [("a", "b"), second])["outcome"], "repaired");
}

#[test]
fn a_file_that_may_not_be_the_tools_is_not_looked_at() {
    let sandbox = with_file("\ta\n");
    let elsewhere = json!({"repo": "r", "path": sandbox.path("project/f"), "old_str": "  a", "new_str": "b"});
    assert_eq!(answer(&sandbox, "mcp__git__edit_file", elsewhere)["outcome"], "valid");
    let relative = json!({"path": "f", "edits": [{"oldText": "  a", "newText": "b"}]});
    assert_eq!(answer(&sandbox, "mcp__fs__edit_file", relative)["outcome"], "valid");
}

#[cfg(unix)]
#[test]
fn what_is_no_small_text_file_in_the_folder_leaves_the_call_as_sent() {
    let sandbox = with_file("\ta\n");
    sandbox.write("project/huge", "\ta\n".to_owned() + &"b\n".repeat(3 << 20));
    sandbox.write("project/binary", "\ta\n\0");
    sandbox.write("project/latin", b"\ta\n\xe9");
    sandbox.write("project/folder/f", "");
    sandbox.write("outside", "\ta\n");
    std::os::unix::fs::symlink(sandbox.path("outside"), sandbox.path("project/link")).unwrap();
    assert!(sandbox.command("mkfifo").arg("fifo").status().unwrap().success());
    let outcome =
        |path| answer(&sandbox, "edit", json!({"path": path, "old_str": "  a", "new_str": "b"}))["outcome"].clone();
    assert_eq!(outcome("f"), "repaired");
    for path in ["missing", "huge", "binary", "latin", "folder", "link", "../outside", "fifo"] {
        assert_eq!(outcome(path), "valid", "{path}");
    }
}

#[test]
fn only_a_folder_that_was_handed_over_is_read() {
    assert!(Folder::default().exists("Cargo.toml"));
    assert_eq!(Folder::default().read("Cargo.toml"), None);
    assert!(Folder::new(".").read("Cargo.toml").is_some());
}

struct OneFile(String);

impl Files for OneFile {
    fn exists(&self, _: &str) -> bool {
        true
    }

    fn read(&self, _: &str) -> Option<String> {
        Some(self.0.clone())
    }
}

#[test]
fn a_repaired_edit_changes_no_byte_outside_the_lines_that_the_model_changed() {
    let layout = (0..3usize, select(&["", " ", "\t"][..]), select(&["\n", "\n", "\r\n", "\n\n", "\n \n"][..]));
    let units = || select(&["\t", "  ", "    "][..]);
    let cases = (vec(layout, 8), units(), units(), 0..4usize, 2..5usize, 0..4usize, 0..2usize);
    let repaired = std::cell::Cell::new(0);
    let config = ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() };
    let outcome =
        TestRunner::new(config).run(&cases, |(layouts, unit, models_unit, start, length, changed, margin)| {
            let changed = start + changed % length;
            let real =
                |at: usize| format!("{}line {at};{}{}", unit.repeat(layouts[at].0), layouts[at].1, layouts[at].2);
            let remembered = |at: usize| format!("{}line {at};", models_unit.repeat(layouts[at].0 + margin));
            let file = String::from_iter((0..8).map(real));
            let old = Vec::from_iter((start..start + length).map(remembered)).join("\n");
            let new = old.replace(&format!("line {changed};"), "other;");
            let definitions = json!([{"name": "edit", "input_schema": texts(&["path", "old_str", "new_str"])}]);
            let tools = ToolSet::new(&definitions.to_string()).unwrap().with_files(OneFile(file.clone()));
            let judgement = tools.repair("edit", &json!({"path": "f", "old_str": old, "new_str": new}).to_string());
            if judgement.outcome == Verdict::Repaired {
                repaired.set(repaired.get() + 1);
                let sent: Value = serde_json::from_str(&judgement.arguments.unwrap()).unwrap();
                let edited = file.replace(sent["old_str"].as_str().unwrap(), sent["new_str"].as_str().unwrap());
                let (before, after) = file.split_once(&format!("line {changed};")).unwrap();
                let (edited_before, edited_after) = edited.split_once("other;").unwrap();
                prop_assert_eq!(edited_before, before);
                prop_assert_eq!(edited_after.split_once('\n').unwrap().1, after.split_once('\n').unwrap().1);
            }
            Ok(())
        });
    outcome.unwrap();
    assert!(repaired.get() > 150, "only {} were repaired", repaired.get());
}
