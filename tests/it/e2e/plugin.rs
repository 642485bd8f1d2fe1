//! The plugin module and the later hooks, inside Claude Code.

use serde_json::json;

use super::rig::Rig;
use crate::support::model::{Turn, call, text};
use crate::support::{self, HOOK, NOTE, assert_has};

const PLUGIN: &str = "home/.claude/skills/toolsplint";

fn touch(name: &str) -> Turn {
    call("Bash", json!({"command": format!("touch {name}")}))
}

fn spoiled_touch(name: &str) -> Turn {
    call("functions.bash", format!(r#"{{"cmd": "touch {name}", "timeout": null,}}"#))
}

fn leaked_touch(tool: &str, key: &str) -> Turn {
    text(&format!("On it.\n<tool_call>{}</tool_call>", json!({"name": tool, "arguments": {key: "touch leaked"}})))
}

#[test]
#[ignore = "needs the real harnesses: tests/e2e.sh"]
fn parallel_calls_and_a_sub_agents_are_repaired_and_explained_once() {
    let agent = call("Agent", json!({"description": "d", "prompt": "go on", "run_in_background": false}));
    let rig = Rig::new("claude-code", |_| {
        vec![
            [text("Two at once."), spoiled_touch("a"), touch("b"), spoiled_touch("c")].concat(),
            agent,
            spoiled_touch("d"),
        ]
    });
    rig.play();
    assert!(["a", "b", "c", "d"].iter().all(|name| rig.file(name).is_some()));
    let second = rig
        .model
        .requests()
        .into_iter()
        .map(|request| request.body.to_string())
        .find(|body| body.contains("Two at once."))
        .unwrap();
    assert_eq!((second.matches(NOTE).count(), second.contains("\"cmd\"")), (2, false));
    assert_eq!(rig.sandbox.events().len(), 5);
    support::run(rig.command("claude").args(["plugin", "validate"]).arg(rig.sandbox.path(PLUGIN)), "").ok();
}

#[test]
#[ignore = "needs the real harnesses: tests/e2e.sh"]
fn a_repaired_call_meets_deny_rules_and_other_guards() {
    let write = |project: &str, name: &str| {
        call("write", json!({"path": format!("{project}/[{name}](http://{name})"), "content": "x"}))
    };
    let rig = Rig::new("claude-code", |project| {
        vec![spoiled_touch("denied"), write(project, "secret.env"), write(project, "fine.md")]
    });
    let guard = json!({"type": "command", "command": "if grep -q '/secret.env\"'; then echo GUARDED >&2; exit 2; fi"});
    let settings = json!({"permissions": {"deny": ["Bash(touch denied)"]}, "hooks": {"PreToolUse": [{"matcher": "Write", "hooks": [guard]}]}});
    rig.sandbox.write("home/.claude/settings.json", settings.to_string());
    assert_has(rig.play(), "GUARDED");
    assert_eq!(["denied", "secret.env", "fine.md"].map(|name| rig.file(name).is_some()), [false, false, true]);
}

#[test]
#[ignore = "needs the real harnesses: tests/e2e.sh"]
fn with_the_binary_missing_slow_or_broken_the_original_goes_through() {
    for script in [None, Some("exec sleep 60"), Some("echo '{\"calls\": [{}]'; exit 101")] {
        let rig = Rig::new("claude-code", |_| vec![touch("a")]);
        let sabotage = || {
            rig.toolsplint(&["install", "claude-code"]).ok();
            let module = format!("{PLUGIN}/hooks/register.js");
            rig.sandbox
                .write(&module, rig.sandbox.read(&module).replace(HOOK, rig.sandbox.path("fake").to_str().unwrap()));
            if let Some(script) = script {
                rig.sandbox.write("fake", format!("#!/bin/sh\n{script}"));
                support::run(rig.command("chmod").arg("+x").arg(rig.sandbox.path("fake")), "").ok();
            }
        };
        rig.play_after(sabotage, &[]);
        assert!(rig.file("a").is_some(), "{script:?}");
    }
}

/// Plays three calls that need the plugin, which runs `script` in place of `toolsplint-hook`.
fn play_with_stand_in(script: &str) -> Rig {
    let rig = Rig::new("claude-code", |_| ["a", "b", "c"].map(spoiled_touch).into());
    let (module, stand_in) = (format!("{PLUGIN}/hooks/register.js"), rig.sandbox.path("stand-in"));
    let prepare = || {
        rig.toolsplint(&["install", "claude-code"]).ok();
        rig.sandbox.write(&module, rig.sandbox.read(&module).replace(HOOK, stand_in.to_str().unwrap()));
        rig.sandbox.write("stand-in", format!("#!/bin/sh\necho \"$*\" >>\"$0.starts\"\nhook='{HOOK}'\n{script}"));
        support::run(rig.command("chmod").arg("+x").arg(&stand_in), "").ok();
    };
    rig.play_after(prepare, &[]);
    rig
}

fn touched(rig: &Rig) -> [bool; 3] {
    ["a", "b", "c"].map(|name| rig.file(name).is_some())
}

#[test]
#[ignore = "needs the real harnesses: tests/e2e.sh"]
fn one_process_answers_every_call() {
    let rig = play_with_stand_in(r#"exec "$hook" "$@""#);
    assert_eq!((touched(&rig), rig.sandbox.read("stand-in.starts").as_str()), ([true; 3], "claude-code --lines\n"));
}

#[test]
#[ignore = "needs the real harnesses: tests/e2e.sh"]
fn a_kept_process_that_dies_costs_no_repair() {
    let rig = play_with_stand_in(r#"head -n 1 | "$hook" "$@""#);
    assert_eq!((touched(&rig), rig.sandbox.events().len()), ([true; 3], 3));
}

#[test]
#[ignore = "needs the real harnesses: tests/e2e.sh"]
fn a_late_answer_is_not_taken_for_the_next_calls() {
    let rig = play_with_stand_in(r#"mkdir "$0.was-slow" && sleep 4; exec "$hook" "$@""#);
    assert_eq!(touched(&rig), [false, true, true]);
}

#[test]
#[ignore = "needs the real harnesses: tests/e2e.sh"]
fn the_first_version_with_modules_repairs_with_no_kept_process_or_transcript() {
    let rig = Rig::new("claude-code-first", |_| ["a", "b", "c"].map(spoiled_touch).into());
    assert_has(rig.play(), NOTE);
    assert_eq!(touched(&rig), [true; 3]);
}

#[test]
#[ignore = "needs the real harnesses: tests/e2e.sh"]
fn a_version_without_modules_still_gets_the_hooks_and_the_user_is_told_once() {
    let rig = Rig::new("claude-code-old", |project| {
        vec![call("Write", json!({"file_path": format!("{project}/[a.md](http://a.md)"), "content": "x"})), touch("b")]
    });
    let ran = rig.play_after(|| drop(rig.toolsplint(&["install", "claude-code"]).ok()), &[]);
    assert!(rig.file("a.md").is_some());
    let transcripts =
        rig.sandbox.files("home/.claude/projects").into_iter().map(|name| rig.sandbox.read(&name)).collect::<String>();
    assert_eq!(
        transcripts
            .lines()
            .filter(|row| row.contains("hook_system_message") && row.contains("plugin is not running"))
            .count(),
        1,
        "{}",
        ran.out
    );
    assert_has(rig.toolsplint(&["doctor", "claude-code"]).out, "cannot load before version 2.1.293");
}

#[test]
#[ignore = "needs the real harnesses: tests/e2e.sh"]
fn learned_schemas_repair_what_names_alone_cannot() {
    let rig = Rig::new("claude-code", |_| vec![call("mcp__fs__read_multiple_files", json!({"paths": "notes.txt"}))]);
    rig.play_after(
        || [&["install", "claude-code"][..], &["learn"]].iter().for_each(|line| drop(rig.toolsplint(line).ok())),
        &[],
    );
    assert_has(rig.model.heard(), "TOKEN-IN-NOTES");
}

#[test]
#[ignore = "needs the real harnesses: tests/e2e.sh"]
fn the_transcripts_closed_schema_and_retry_notes_reach_the_model() {
    let hopeless = call("Read", json!({"limit": 3}));
    // Claude Code writes its transcript a moment later, which only a model that answers at once can notice.
    let wait =
        call("Bash", json!({"command": "until grep -rq 'api-request-shap[e]' ~/.claude/projects; do sleep 0.1; done"}));
    let rig = Rig::new("claude-code", |_| {
        vec![
            wait,
            hopeless.clone(),
            hopeless.clone(),
            hopeless,
            call("Bash", json!({"command": "touch a", "extra": null})),
        ]
    });
    assert_has(rig.play(), "This is the third time");
    assert!(rig.file("a").is_some());
    assert_eq!(
        rig.sandbox.events().iter().map(|event| &event["outcome"]).collect::<Vec<_>>(),
        ["valid", "invalid", "invalid", "invalid", "repaired"]
    );
}

#[test]
#[ignore = "needs the real harnesses: tests/e2e.sh"]
fn a_leaked_call_is_retried_at_most_twice() {
    for (harness, tool, key) in [("claude-code", "Bash", "command"), ("codex", "exec_command", "cmd")] {
        let rig = Rig::new(harness, |_| vec![leaked_touch(tool, key); 6]);
        assert_has(rig.play(), "arrived as plain text");
        let turns = rig.model.requests().iter().filter(|request| request.body["tools"][0].is_object()).count();
        assert_eq!((turns, rig.file("leaked")), (3, None), "{harness}");
    }
}

#[test]
#[ignore = "needs the real harnesses: tests/e2e.sh"]
fn a_leaked_call_is_recovered_when_the_user_opts_in() {
    let rig = Rig::new("claude-code", |_| vec![leaked_touch("Bash", "command")]);
    rig.sandbox.write("ours/config.toml", "leaked_calls = 'recover'");
    assert_has(rig.play(), "arrived as text and was run");
    assert_eq!((rig.file("leaked").is_some(), rig.sandbox.events().len()), (true, 1));
}

#[test]
#[ignore = "needs the real harnesses: tests/e2e.sh"]
fn a_response_that_is_interrupted_in_mid_call_runs_nothing_and_ends() {
    let mut rig = Rig::new("claude-code", |_| Vec::new());
    let marker = rig.sandbox.path("streaming");
    rig.model = support::model::Model::raw(move |request, number, stream| {
        let (_, body) = support::model::render(request, number, &spoiled_touch("a"));
        let head = "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\n\r\n";
        std::io::Write::write_all(
            stream,
            format!("{head}{}", &body[..body.find("event: content_block_stop").unwrap()]).as_bytes(),
        )
        .unwrap();
        std::fs::write(&marker, "").unwrap();
        // Until the harness hangs up.
        let _ = std::io::Read::read(stream, &mut [0]);
    });
    rig.sandbox
        .write("interrupt.sh", "(until [ -e ../streaming ]; do sleep 0.1; done; sleep 1; kill -INT $$) &\nexec \"$@\"");
    rig.play_after(|| drop(rig.toolsplint(&["install", "claude-code"]).ok()), &["sh", "../interrupt.sh"]);
    assert_eq!(rig.file("a"), None);
}
