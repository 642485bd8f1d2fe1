//! The hook inside the real CodeBuddy.

use serde_json::{Value, json};

use super::rig::packages;
use crate::support::model::{Model, Turn, call};
use crate::support::{self, BINARY, NOTE, Sandbox, assert_has, fixture, lines};

const SEND: &str = "mcp__my-chat__send_text";
const CONFIG: &str = "[tools.mcp__my-chat__send_text]
idempotency_key = 'request_id'
schema.properties = { to.type = 'string', text.type = 'string', request_id.type = 'string' }";

/// Installs the hook and plays the turns. Returns what the model was sent.
fn play(sandbox: &Sandbox, turns: Vec<Turn>, is_deferred: bool) -> String {
    let model = Model::scripted(turns);
    let url = format!("{}/v1/chat/completions", model.url);
    let models = json!({"models": [{"id": "s", "name": "s", "vendor": "s", "url": url, "apiKey": "dummy",
        "supportsToolCall": true, "maxInputTokens": 200_000, "maxOutputTokens": 8000}]});
    sandbox.write("home/.codebuddy/models.json", models.to_string());
    // CodeBuddy reads only one page of a server's tools.
    sandbox.write("chat.mjs", fixture("tests/it/support/chat-server.js").replace(r#"?? "first""#, r#"?? "second""#));
    let server = json!({"command": packages().join("node22/bin/node"), "defer_loading": is_deferred,
        "args": [sandbox.path("chat.mjs"), sandbox.path("outbox")]});
    sandbox.write("home/.codebuddy/.mcp.json", json!({"mcpServers": {"my-chat": server}}).to_string());
    support::run(sandbox.command(BINARY).args(["install", "codebuddy"]), "").ok();

    let mut command = sandbox.command("timeout");
    command.arg("120").arg(packages().join("codebuddy/node_modules/codebuddy_agent_sdk/bin/codebuddy-headless"));
    command.args(["-p", "go", "--model", "s", "-y"]).envs([("CODEBUDDY_API_KEY", "dummy"), ("DISABLE_TELEMETRY", "1")]);
    support::run(&mut command, "").ok();
    model.heard()
}

#[test]
#[ignore = "needs the real harnesses: tests/e2e.sh"]
fn an_mcp_call_is_counted_once_explained_and_sent_once() {
    for is_deferred in [false, true] {
        let sandbox = Sandbox::with_config(CONFIG);
        let send = |input: Value| {
            if is_deferred {
                call("DeferExecuteTool", json!({"toolName": SEND, "params": input}))
            } else {
                call("mcp__my_chat__send_text", input)
            }
        };
        let search = call("ToolSearch", json!({"tool_names": [SEND]}));
        let turns = vec![
            call("WaitForMcpServers", "{}"),
            search,
            send(json!({"text": "hello", "to": null})),
            send(json!({"text": "hello"})),
        ];
        let heard = play(&sandbox, turns, is_deferred);

        assert!(sandbox.path("outbox").exists(), "deferred: {is_deferred}, {:?}", sandbox.events());
        let sent = lines(&sandbox.read("outbox"));
        assert_eq!((sent.len(), sent[0].get("to"), sent[0]["request_id"].is_string()), (1, None, true));
        assert_has(&heard, "`to` was null and was left out");
        assert_has(&heard, "An identical call has just succeeded");
        assert_eq!(heard.matches(NOTE).count(), 2);
        let actions = Vec::from_iter(sandbox.events().into_iter().map(|event| event["action"].clone()));
        assert_eq!(actions, ["passed", "passed", "rewritten", "denied"], "deferred: {is_deferred}");
    }
}

#[test]
#[ignore = "needs the real harnesses: tests/e2e.sh"]
fn a_linked_path_is_repaired_but_never_past_a_rule_that_denies_it() {
    for (rules, is_written) in [(json!([]), true), (json!(["Write(**/new.md)", "Edit(**/new.md)"]), false)] {
        let sandbox = Sandbox::new();
        sandbox.write("home/.codebuddy/settings.json", json!({"permissions": {"deny": rules}}).to_string());
        let write = json!({"file_path": sandbox.path("project/[new.md](http://new.md)"), "content": "x"});
        assert_has(play(&sandbox, vec![call("Write", write)], false), "`file_path` had chat formatting");
        assert_eq!(sandbox.files("project"), if is_written { vec!["project/new.md"] } else { vec![] });
    }
}
