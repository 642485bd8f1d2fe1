//! Calls that arrive as text, at the hook, the plugin and `scan`. `proxy/leaks.rs` has the proxy's.

use serde_json::{Value, json};

use crate::retries::capture;
use crate::support::{Sandbox, assert_has, in_codex, lines, merged};

const BARE: &str = "Now let me run it:\nBash{\"command\": \"ls\"}";
const FOLLOWED: &str =
    "<tool_call>{\"name\": \"Bash\", \"arguments\": {\"command\": \"ls\"}}</tool_call>\nI will wait.";
const IN_SENTENCE: &str = "I will call Bash{\"command\": \"ls\"}";
const PATCH: &str = "*** Begin Patch\n*** Add File: a.md\n+x\n*** End Patch";
const NAMELESS: &str = "<tool_call>\n{\"argu";

fn stop(text: &str) -> Value {
    json!({"hook_event_name": "Stop", "session_id": "s", "last_assistant_message": text})
}

fn step(text: &str) -> Value {
    merged(stop(text), json!({"hook_event_name": "PluginStep"}))
}

fn is_blocked(reply: &Value) -> bool {
    reply["decision"] == "block"
}

fn message(reply: &Value) -> String {
    reply["systemMessage"].as_str().unwrap_or_default().to_owned()
}

/// Uses up the tries, and returns what the user is then told.
fn give_up(sandbox: &Sandbox, payload: &Value) -> String {
    let replies = [(); 3].map(|()| sandbox.hook(payload));
    assert_eq!(replies.each_ref().map(is_blocked), [true, true, false], "{payload}");
    assert!(!message(&replies[0]).contains("recover"));
    message(&replies[2])
}

#[test]
fn the_stop_hook_notices_every_form() {
    for payload in [stop(BARE), stop(FOLLOWED), stop(IN_SENTENCE), stop(NAMELESS), stop(PATCH), in_codex(stop(PATCH))] {
        assert!(is_blocked(&Sandbox::new().hook(&payload)), "{payload}");
    }
}

#[test]
fn the_plugin_recovers_only_a_call_that_ends_the_message() {
    let sandbox = Sandbox::with_config("leaked_calls = 'recover'");
    assert_eq!(sandbox.hook(&step(BARE))["calls"][0]["input"], r#"{"command":"ls"}"#);
    for text in [FOLLOWED, IN_SENTENCE, NAMELESS] {
        assert_eq!(sandbox.hook(&step(text)), Value::Null, "{text}");
    }
}

#[test]
fn each_sub_agent_has_tries_of_its_own_which_a_real_call_gives_back() {
    for harness in ["claude-code", "codex", "qwen-code", "copilot"] {
        let (sandbox, end) = (Sandbox::new(), capture(&format!("{harness}/SubagentStop.leak")));
        let key = if harness == "copilot" { "agentId" } else { "agent_id" };
        let session = end.get("session_id").unwrap_or(&end["sessionId"]);
        let parent = merged(stop(FOLLOWED), json!({"session_id": session}));
        let sibling = merged(end.clone(), json!({key: "other"}));
        for _ in 0..2 {
            assert!([&end, &sibling, &parent].iter().all(|payload| is_blocked(&sandbox.hook(payload))), "{harness}");
        }
        sandbox.hook(&capture(&format!("{harness}/PreToolUse.subagent")));
        let blocked = [&end, &sibling, &parent].map(|payload| is_blocked(&sandbox.hook(payload)));
        assert_eq!(blocked, [true, false, false], "{harness}");
        assert_eq!(sandbox.events()[0]["harness"], harness);
    }
}

#[test]
fn a_required_tool_is_no_duty_of_a_sub_agent() {
    let sandbox = Sandbox::with_config("require_tool = ['send']");
    for id in [json!("a"), Value::Null] {
        assert!(is_blocked(&sandbox.hook(&stop("Done."))));
        let end = merged(stop("Done."), json!({"hook_event_name": "SubagentStop", "agent_id": id}));
        assert_eq!(sandbox.hook(&end), Value::Null);
    }
    // Nor has its end given the parent its tries back.
    assert_has(message(&sandbox.hook(&stop("Done."))), "send");
}

#[test]
fn the_way_out_is_told_once_in_a_conversation_even_when_quiet() {
    let sandbox = Sandbox::with_config("quiet = true");
    let told = give_up(&sandbox, &stop(BARE));
    assert_has(&told, "tool parser is probably off");
    assert_has(&told, "`toolsplint run --recover -- claude`");
    assert_eq!([give_up(&sandbox, &stop(BARE)), give_up(&sandbox, &stop(FOLLOWED))], ["", ""]);
    assert_eq!(give_up(&sandbox, &merged(stop(BARE), json!({"session_id": "another"}))), told);
}

#[test]
fn a_sub_agents_way_out_is_told_once_through_its_parent() {
    let sandbox = Sandbox::new();
    for id in ["a", "b"] {
        let end = merged(stop(BARE), json!({"hook_event_name": "SubagentStop", "agent_id": id}));
        assert_eq!(give_up(&sandbox, &end), "");
    }
    assert_eq!(message(&sandbox.hook(&stop("Done."))).matches("--recover").count(), 1);
    assert_eq!(give_up(&sandbox, &stop(BARE)), "");
}

#[test]
fn the_step_is_the_one_that_helps_in_that_door() {
    let (recover, leak) = ("leaked_calls = 'recover'", FOLLOWED.split('\n').next().unwrap());
    let in_buddy = merged(stop(leak), json!({"transcript_path": "/home/user/.codebuddy/t.jsonl"}));
    for (config, has_plugin, payload, advice) in [
        ("", false, in_codex(stop(PATCH)), "use `toolsplint run --recover -- codex`."),
        ("", false, in_buddy, "`toolsplint proxy --recover --upstream URL`."),
        ("", true, stop(leak), "set `leaked_calls = \"recover\"` in"),
        (recover, false, stop(leak), "use `toolsplint run -- claude`."),
        (recover, true, stop(leak), "check its settings."),
        ("", false, stop(FOLLOWED), "check its settings."),
        ("mode = 'suggest'", false, stop(leak), "check its settings."),
    ] {
        let sandbox = Sandbox::with_config(config);
        if has_plugin {
            sandbox.hook(&step("Hello."));
        }
        for said in [give_up(&sandbox, &payload), sandbox.run(&["stats"]).ok().out, sandbox.run(&["doctor"]).out] {
            assert_has(&said, advice);
            assert_eq!(said.contains("recover"), advice.contains("recover"), "{said}");
        }
    }
}

#[test]
fn stats_and_doctor_advise_nothing_while_asking_works_or_once_the_step_is_taken() {
    let sandbox = Sandbox::new();
    let advises = || ["stats", "doctor"].map(|command| sandbox.run(&[command]).out.contains("tool parser"));
    sandbox.hook(&step(BARE));
    sandbox.hook(&stop(BARE));
    sandbox.hook(&stop("Done."));
    assert_eq!(advises(), [false, false]);
    give_up(&sandbox, &stop(BARE));
    assert_eq!(advises(), [true, true]);
    sandbox.write("ours/config.toml", "leaked_calls = 'recover'");
    assert_eq!(advises(), [false, false]);
}

#[test]
fn a_call_to_no_known_tool_is_asked_for_again_and_reads_well() {
    let sandbox = Sandbox::with_config("allow_tools = ['Bash']");
    let reply = sandbox.hook(&stop(NAMELESS));
    assert_eq!(message(&reply), "toolsplint: a call arrived as text and was not run, so the model was asked again");
    assert_has(&reply["reason"], "your call arrived as plain text");
    for command in ["log", "stats"] {
        assert_has(sandbox.run(&[command]).ok().out, "(unknown)");
    }
}

#[test]
fn scan_counts_every_form() {
    let sandbox = Sandbox::new();
    let row =
        |text| json!({"type": "assistant", "message": {"model": "m", "content": [{"type": "text", "text": text}]}});
    let texts = [BARE, FOLLOWED, IN_SENTENCE, PATCH, NAMELESS, "Plain words."];
    sandbox.write("project/t.jsonl", texts.map(|text| format!("{}\n", row(text))).concat());
    let report = sandbox.run(&["scan", "t.jsonl", "--cases", "cases.jsonl"]).ok().out;
    assert_has(&report, "5 calls in 1 transcript; 5 failed");
    let words = Vec::from_iter(report.split_whitespace()).join(" ");
    assert_has(&words, "m Bash 3");
    assert_has(&words, "m (unknown) 1");
    assert_eq!(lines(&sandbox.read("project/cases.jsonl"))[4]["tools"], json!([]));
}
