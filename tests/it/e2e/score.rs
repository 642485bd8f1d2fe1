//! The table of `docs/reference/harnesses.md`: how many of ten faulty calls end as the model meant, at each door.

mod hermes_and_cline;

use serde_json::{Value, json};

use super::rig::Rig;
use crate::support::model::{Turn, call, text};
use crate::support::{BINARY, assert_has, fixture, merged};

const FILE: &str = "def f():\n\tif x:\n\t\treturn 1\n";
const EDITED: &str = "def f():\n\tif x:\n\t\tlog()\n\t\treturn 1\n";
const LINK: &str = "[linked.md](http://linked.md)";
/// The files that are there if the calls have run as meant.
const MADE: [&str; 9] = ["null", "number", "key", "envelope", "comma", "prefix", "foreign", "linked.md", "text"];

/// The names that a harness has for its tools and their fields.
struct Dialect {
    harness: &'static str,
    title: &'static str,
    /// The tool, its command and an optional number.
    shell: [&'static str; 3],
    /// The tools that read, write and edit. Codex has only patches.
    files: Option<[&'static str; 3]>,
    /// A path, a file's content, an old text and a new one.
    fields: [&'static str; 4],
}

const SNAKE: [&str; 4] = ["file_path", "content", "old_string", "new_string"];
const OPENCODE: Dialect = Dialect {
    harness: "opencode",
    title: "OpenCode",
    shell: ["bash", "command", "timeout"],
    files: Some(["read", "write", "edit"]),
    fields: ["filePath", "content", "oldString", "newString"],
};
const CLAUDE: Dialect = Dialect {
    harness: "claude-code",
    title: "Claude Code",
    shell: ["Bash", "command", "timeout"],
    files: Some(["Read", "Write", "Edit"]),
    fields: SNAKE,
};
const DIALECTS: [Dialect; 8] = [
    CLAUDE,
    Dialect { harness: "pi", title: "pi", fields: ["path", "content", "oldText", "newText"], ..OPENCODE },
    OPENCODE,
    Dialect { harness: "kilo", title: "Kilo", ..OPENCODE },
    Dialect {
        harness: "copilot",
        title: "Copilot CLI",
        shell: ["bash", "command", "initial_wait"],
        files: Some(["view", "create", "edit"]),
        fields: ["path", "file_text", "old_str", "new_str"],
    },
    Dialect {
        harness: "codex",
        title: "Codex",
        shell: ["exec_command", "cmd", "yield_time_ms"],
        files: None,
        fields: SNAKE,
    },
    Dialect {
        harness: "qwen-code",
        title: "Qwen Code",
        shell: ["run_shell_command", "command", "timeout"],
        files: Some(["read_file", "write_file", "edit"]),
        fields: SNAKE,
    },
    Dialect {
        harness: "kimi-code",
        title: "Kimi Code",
        fields: ["path", "content", "old_string", "new_string"],
        ..CLAUDE
    },
];

const DSH: Dialect = Dialect {
    harness: "dsh",
    title: "DeepSeek Harness",
    shell: ["bash", "command", "timeoutMs"],
    fields: SNAKE,
    ..OPENCODE
};
const OPENCLAW: Dialect = Dialect {
    harness: "openclaw",
    title: "OpenClaw",
    shell: ["exec", "command", "yieldMs"],
    fields: ["path", "content", "oldText", "newText"],
    ..OPENCODE
};

impl Dialect {
    fn touch(&self, key: &str, name: &str) -> Value {
        let described = if matches!(self.harness, "copilot" | "dsh") { json!({"description": "d"}) } else { json!({}) };
        merged(json!({key: format!("touch {name}")}), described)
    }

    fn file_faults(&self, project: &str) -> Vec<Turn> {
        let Some([read, write, edit]) = self.files else {
            return vec![
                call("apply_patch", format!("*** Begin Patch\n*** Add File: {LINK}\n+x\n*** End Patch\n")),
                call("apply_patch", "--- a/a.py\n+++ b/a.py\n@@ -2,2 +2,3 @@\n \tif x:\n+\t\tlog()\n \t\treturn 1\n"),
            ];
        };
        let ([path, content, old, new], file) = (self.fields, format!("{project}/a.py"));
        let change = json!({old: "    if x:\n        return 1", new: "    if x:\n        log()\n        return 1"});
        let change = if matches!(self.harness, "pi" | "openclaw") { json!({"edits": [change]}) } else { change };
        vec![
            call(write, json!({path: format!("{project}/{LINK}"), content: "x\n"})),
            call(read, json!({path: file})),
            call(edit, merged(json!({path: file}), change)),
        ]
    }

    /// Each fault is sent once. Only the call as text is followed by a real one, if the model gets another turn.
    fn script(&self, project: &str) -> Vec<Turn> {
        let [shell, command, number] = self.shell;
        let touch = |name: &str| self.touch(command, name);
        let wait = if matches!(self.harness, "pi" | "kimi-code" | "copilot") { "60" } else { "10000" };
        let mut turns = vec![
            call(shell, merged(touch("null"), json!({number: null}))),
            call(shell, merged(touch("number"), json!({number: wait}))),
            call(shell, self.touch(if command == "cmd" { "command" } else { "cmd" }, "key")),
            call(shell, json!({"arguments": touch("envelope")})),
            call(shell, touch("comma").to_string().replace('}', ",}")),
            call(&format!("functions.{shell}"), touch("prefix")),
            call("execute_bash", self.touch("command", "foreign")),
        ];
        turns.extend(self.file_faults(project));
        turns.push(text(&format!("I will run it now.\n{shell}{}", touch("text"))));
        turns.push(call(shell, touch("text")));
        turns
    }

    fn row(&self) -> String {
        let (bare, run) = (self.score(false, &[]), self.score(false, &[BINARY, "run"]));
        let installed =
            if self.harness == "openclaw" { "No hook".to_owned() } else { self.score(true, &[]).to_string() };
        format!("| {} | {bare} | {installed} | {run} |\n", self.title)
    }

    fn score(&self, install: bool, wrapper: &[&str]) -> usize {
        let mut rig = Rig::new(self.harness, |project| self.script(project));
        rig.servers.clear();
        rig.sandbox.write("project/a.py", FILE);
        let prepare = || {
            if install {
                rig.toolsplint(&["install", self.harness]).ok();
            }
        };
        rig.play_after(prepare, wrapper);
        if matches!(self.harness, "dsh" | "openclaw") {
            rig.assert_paired();
        }
        MADE.iter().filter(|name| rig.file(name).is_some()).count() + usize::from(rig.file("a.py").unwrap() == EDITED)
    }
}

#[test]
#[ignore = "needs the real harnesses: tests/e2e.sh"]
fn each_door_saves_what_the_manual_says() {
    assert_has(fixture("docs/reference/harnesses.md"), &String::from_iter(DIALECTS.iter().map(Dialect::row)));
}

#[test]
#[ignore = "needs the real harnesses: tests/e2e.sh"]
fn each_door_of_dsh_saves_what_the_manual_says() {
    assert_has(fixture("docs/reference/harnesses.md"), &DSH.row());
}

#[test]
#[ignore = "needs the real harnesses: tests/e2e.sh"]
fn run_saves_what_the_manual_says_in_openclaw() {
    assert_has(fixture("docs/reference/harnesses.md"), &OPENCLAW.row());
}
