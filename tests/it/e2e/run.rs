//! Each harness behind `toolsplint run`.

use serde_json::json;

use super::rig::Rig;
use crate::support::model::{call, text};
use crate::support::{BINARY, NOTE, assert_has};

#[test]
#[ignore = "needs the real harnesses: tests/e2e.sh"]
fn a_call_is_repaired_and_a_leak_retried_once_with_the_hooks_standing_down() {
    for (harness, tool, key) in [
        ("codex", "exec_command", "cmd"),
        ("qwen-code", "run_shell_command", "command"),
        ("claude-code", "Bash", "command"),
        ("opencode", "bash", "command"),
        ("copilot", "bash", "command"),
        ("kilo", "bash", "command"),
        ("pi", "bash", "command"),
    ] {
        let touch = |name: &str| {
            let described = if harness == "copilot" { json!({"description": "d"}) } else { json!({}) };
            crate::support::merged(json!({key: format!("touch {name}")}), described)
        };
        let leak = text(&format!("<tool_call>{}</tool_call>", json!({"name": tool, "arguments": touch("leaked")})));
        let spoiled = call(&format!("functions.{tool}"), json!({"arguments": touch("a")}));
        let rig = Rig::new(harness, |_| vec![spoiled, leak, call(tool, touch("b"))]);
        let ran = rig.play_after(|| drop(rig.toolsplint(&["install", harness]).ok()), &[BINARY, "run"]).ok();
        assert_eq!(["a", "leaked", "b"].map(|name| rig.file(name).is_some()), [true, false, true], "{harness}");
        assert_eq!(rig.model.requests().last().unwrap().body.to_string().matches(NOTE).count(), 1, "{harness}");
        assert_has(ran.err, "toolsplint: 1 of 3 calls repaired, 1 invalid");
        assert_eq!(rig.sandbox.events().len(), 3, "{harness}");
    }
}

#[test]
#[ignore = "needs the real harnesses: tests/e2e.sh"]
fn an_address_in_the_settings_that_beats_the_environment_is_replaced_too() {
    for (harness, tool, file) in [("claude-code", "Bash", ".claude"), ("qwen-code", "run_shell_command", ".qwen")] {
        let rig = Rig::new(harness, |_| vec![call(tool, "{'command': 'touch a', timeout: null}")]);
        let provider =
            json!({"id": "deepseek-v4-flash", "envKey": "OPENAI_API_KEY", "baseUrl": format!("{}/v1", rig.model.url)});
        let settings = json!({"env": {"ANTHROPIC_BASE_URL": rig.model.url}, "modelProviders": {"openai": [provider]},
            "model": (harness == "qwen-code").then(|| json!({"name": "deepseek-v4-flash"})).unwrap_or(json!("m")),
            "security": {"auth": {"selectedType": "openai"}}, "memory": {"enableManagedAutoMemory": false}});
        let ran = rig.play_after(
            || rig.sandbox.write(&format!("home/{file}/settings.json"), settings.to_string()),
            &[BINARY, "run"],
        );
        assert_has(ran.err, "1 of 1 call repaired");
        assert!(rig.file("a").is_some(), "{harness}");
    }
}
