//! A messaging agent in Claude Code, through the hooks and through the proxy.

use serde_json::json;

use super::rig::{Rig, node};
use crate::support::model::{Turn, call, text};
use crate::support::{BINARY, assert_has, lines, repository};

const CONFIG: &str = "require_tool = ['mcp__chat__send_text']
[tools.mcp__chat__send_text]
idempotency_key = 'request_id'
deny = [{ field = 'to', matches = 'rival', reason = 'Ask a person.' }]";

fn send(to: &str, text: &str) -> Turn {
    call("mcp__chat__send_text", json!({"to": to, "text": text}))
}

/// Plays the turns through each door, and shows `check` the texts that were sent, what the model heard and what the
/// user was shown.
fn through_each_door(turns: &[Turn], check: impl Fn(Vec<String>, String, String)) {
    for is_proxied in [false, true].into_iter().filter(|is_proxied| cfg!(feature = "proxy") || !is_proxied) {
        let mut rig = Rig::new("claude-code", |_| turns.to_vec());
        let [server, outbox] = [repository("tests/it/support/chat-server.js"), rig.sandbox.path("project/outbox")];
        rig.servers = vec![("chat", vec![node(), server.display().to_string(), outbox.display().to_string()])];
        rig.sandbox.write("ours/config.toml", CONFIG);
        let wrapper: &[&str] = if is_proxied { &[BINARY, "run"] } else { &[] };
        let ran = rig.play_after(|| drop(rig.toolsplint(&["install", "claude-code"]).ok()), wrapper).ok();
        let sent = lines(&rig.file("outbox").unwrap_or_default());
        assert!(sent.iter().all(|message| message["request_id"].is_string()));
        println!("through the proxy: {is_proxied}");
        let heard = rig.model.requests().iter().map(|request| request.body.to_string()).collect();
        let transcripts = rig.sandbox.files("home/.claude/projects").into_iter().map(|name| rig.sandbox.read(&name));
        check(
            sent.iter().map(|message| message["text"].as_str().unwrap().to_owned()).collect(),
            heard,
            transcripts.chain([ran.out]).collect(),
        );
    }
}

#[test]
#[ignore = "needs the real harnesses: tests/e2e.sh"]
fn a_denied_call_does_not_run() {
    through_each_door(&[send("rival", "secret"), send("friend", "hello")], |sent, heard, _| {
        assert_eq!(sent, ["hello"]);
        assert_has(heard, "Ask a person. This is policy");
    });
}

#[test]
#[ignore = "needs the real harnesses: tests/e2e.sh"]
fn a_text_only_answer_becomes_a_call() {
    through_each_door(&[text("Hello!"), send("friend", "hello")], |sent, _, _| assert_eq!(sent, ["hello"]));
}

#[test]
#[ignore = "needs the real harnesses: tests/e2e.sh"]
fn a_model_that_never_complies_ends_its_turn_and_the_user_is_told() {
    through_each_door(&[vec![text("No."); 3], vec![send("friend", "too late")]].concat(), |sent, _, shown| {
        assert!(sent.is_empty());
        assert_has(shown, "which is required");
    });
}

#[test]
#[ignore = "needs the real harnesses: tests/e2e.sh"]
fn a_send_that_is_repeated_after_a_timeout_reaches_the_server_once() {
    through_each_door(&[send("friend", "slow"), send("friend", "slow")], |sent, heard, _| {
        assert_eq!(sent, ["slow"]);
        assert_has(heard, "may already have taken effect");
    });
}
