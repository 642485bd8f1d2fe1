//! The plugin, inside DeepSeek Harness.

use serde_json::{Value, json};

use super::rig::Rig;
use crate::support::model::{Turn, call, text};
use crate::support::{NOTE, assert_has};

fn shell(tool: &str, key: &str, command: &str) -> Turn {
    call(tool, json!({key: command, "description": "d"}))
}

fn actions(rig: &Rig) -> Vec<Value> {
    rig.sandbox.events().iter().map(|event| event["action"].clone()).collect()
}

#[test]
#[ignore = "needs the real harnesses: tests/e2e.sh"]
fn calls_are_repaired_explained_and_counted_once() {
    let rig = Rig::new("dsh", |_| {
        vec![
            call("functions.bash", "{'cmd': 'touch a', 'description': 'd',}"),
            shell("bash", "command", "touch b; exit 3"),
            call("bash", json!({"timeoutMs": 5})),
            call("teleport", "{}"),
        ]
    });
    rig.sandbox.write("home/.dsh/cordis.patch.yml", "\u{feff}# Mine.\r\n[]\r\n");
    assert_eq!(rig.play().matches(NOTE).count(), 3);
    assert!(rig.file("a").is_some() && rig.file("b").is_some());
    assert_eq!(actions(&rig), ["rewritten", "passed", "passed", "noted"]);
    rig.assert_paired();
    assert_has(rig.toolsplint(&["log"]).ok().out, "the command's own failure");
    assert_has(rig.toolsplint(&["doctor", "dsh"]).ok().out, "the hook last ran");
}

#[test]
#[ignore = "needs the real harnesses: tests/e2e.sh"]
fn a_contract_and_another_plugins_check_judge_the_repaired_call() {
    let names = ["secret", "guarded", "free"];
    let rig = Rig::new("dsh", |_| names.map(|name| shell("functions.bash", "cmd", &format!("touch {name}"))).into());
    let guard = r#"export const apply = (context) => context.on("tools/pre-execute", (call, next) =>
        call.name === "bash" && call.arguments.command.includes("guarded") ? { kind: "ask" } : next());"#;
    rig.sandbox.write("home/.dsh/guard.mjs", guard);
    rig.sandbox.write("home/.dsh/cordis.patch.yml", "- insert:\n  - id: guard\n    name: ../../guard.mjs\n");
    let deny = "[tools.bash]\ndeny = [{ field = 'command', matches = 'secret', reason = 'Ask a person.' }]";
    rig.sandbox.write("ours/config.toml", deny);
    assert_has(rig.play(), "Ask a person.");
    assert_eq!(names.map(|name| rig.file(name).is_some()), [false, false, true]);
}

#[test]
#[ignore = "needs the real harnesses: tests/e2e.sh"]
fn a_stalled_turn_is_asked_again_and_a_call_as_text_is_recovered() {
    let leak = json!({"name": "bash", "arguments": {"command": "touch leaked", "description": "d"}});
    let rig = Rig::new("dsh", |_| {
        vec![
            text(&format!("<tool_call>{leak}</tool_call>")),
            text("Now let me run the tests:"),
            shell("bash", "command", "touch next"),
        ]
    });
    rig.sandbox.write("ours/config.toml", "leaked_calls = 'recover'");
    rig.play();
    assert!(rig.file("leaked").is_some() && rig.file("next").is_some());
    rig.assert_paired();
}

#[test]
#[ignore = "needs the real harnesses: tests/e2e.sh"]
fn a_sub_agents_call_is_repaired_and_its_stall_is_asked_again() {
    let rig = Rig::new("dsh", |_| {
        vec![
            call("subagent", json!({"description": "d", "prompt": "go", "run_in_background": false})),
            shell("bash", "cmd", "touch a"),
            text("Now let me run the tests:"),
            text("The whole answer."),
        ]
    });
    rig.play();
    assert_has(rig.model.requests().pop().unwrap().body, "The whole answer.");
    assert!(rig.file("a").is_some());
}

#[test]
#[cfg(feature = "proxy")]
#[ignore = "needs the real harnesses: tests/e2e.sh"]
fn under_run_too_a_call_is_repaired_and_counted_once() {
    let rig = Rig::new("dsh", |_| vec![shell("bash", "cmd", "touch a")]);
    let ran = rig.play_after(|| drop(rig.toolsplint(&["install", "dsh"]).ok()), &[crate::support::BINARY, "run"]).ok();
    assert_has(ran.err, "1 of 1 call repaired");
    assert!(rig.file("a").is_some());
    assert_eq!((rig.model.heard().matches(NOTE).count(), actions(&rig)), (1, vec![json!("rewritten")]));
}
