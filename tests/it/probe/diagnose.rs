use serde_json::{Value, json};

use super::probe;
use crate::support::assert_has;
use crate::support::model::{Model, Request, Turn, call, render, respond, text};

const LEAK: &str = "<tool_call>\n{\"name\": \"save_note\", \"arguments\": {}}\n</tool_call>";
const UNTAGGED: &str = "{\"name\": \"save_note\", \"arguments\": {}}";

fn note(changes: Value) -> Turn {
    let right = json!({"path": "docs/week.md", "content": "Ana said \"done\".\nThe café is open.\n", "tags": ["draft", "weekly"], "priority": 3});
    call("save_note", crate::support::merged(right, changes))
}

/// A server with a good model, whose parts can each be broken.
#[derive(Clone, Copy)]
struct Server {
    shows_tools: bool,
    shows_results: bool,
    counts_tokens: bool,
    context: usize,
    /// What comes of the model's call, by the request and its number.
    call: fn(&Request, usize) -> Turn,
    refusal: fn(&Request) -> Option<(u16, &'static str)>,
}

const GOOD: Server = Server {
    shows_tools: true,
    shows_results: true,
    counts_tokens: true,
    context: usize::MAX,
    call: |_, _| note(json!({})),
    refusal: |_| None,
};

impl Server {
    fn start(self) -> Model {
        Model::raw(move |request, number, stream| {
            if let Some((status, message)) = (self.refusal)(request) {
                return respond(
                    stream,
                    status,
                    "application/json",
                    &json!({"error": {"message": message}}).to_string(),
                );
            }
            let messages = request.body["messages"].as_array().unwrap().iter();
            let shown = messages.filter(|message| self.shows_results || message["role"] != "tool");
            let whole = String::from_iter(shown.map(Value::to_string));
            let words = Vec::from_iter(whole.split(' '));
            let kept = &words[words.len().saturating_sub(self.context)..];
            let has_tools = self.shows_tools && request.body.get("tools").is_some();
            let turn = match kept.iter().find(|word| word.starts_with("7391")) {
                Some(_) => text("It is 7391."),
                None if has_tools && !whole.contains("tool_calls") => (self.call)(request, number),
                None => text("I cannot tell."),
            };
            let tokens = if self.counts_tokens { kept.len() + 70 * usize::from(has_tools) } else { 0 };
            let (kind, body) = render(request, number, &turn);
            respond(stream, 200, kind, &body.replace("\"prompt_tokens\":50", &format!("\"prompt_tokens\":{tokens}")));
        })
    }
}

fn refused_if(condition: bool, status: u16, message: &'static str) -> Option<(u16, &'static str)> {
    condition.then_some((status, message))
}

fn has_tools(request: &Request) -> bool {
    request.body.get("tools").is_some()
}

fn has_result(request: &Request) -> bool {
    request.body["messages"][3]["role"] == "tool"
}

#[test]
fn each_fault_gets_its_verdict() {
    let cases = [
        ("ok", GOOD),
        ("ok", Server { counts_tokens: false, ..GOOD }),
        ("ok", Server { call: |_, number| if number == 2 { text(LEAK) } else { note(json!({})) }, ..GOOD }),
        ("server", Server { refusal: |_| Some((404, "no such model")), ..GOOD }),
        ("server", Server { refusal: |it| refused_if(it.body["stream"] == true, 502, "bad gateway"), ..GOOD }),
        ("server", Server { refusal: |it| refused_if(has_result(it), 400, "reasoning_content is missing"), ..GOOD }),
        ("server", Server { refusal: |it| refused_if(it.bytes.len() > 9000, 429, "slow down"), ..GOOD }),
        ("template", Server { shows_tools: false, ..GOOD }),
        ("template", Server { shows_results: false, ..GOOD }),
        ("template", Server { refusal: |it| refused_if(has_tools(it), 400, "m does not support tools"), ..GOOD }),
        (
            "template",
            Server { refusal: |it| refused_if(has_tools(it), 500, "tools param requires --jinja flag"), ..GOOD },
        ),
        (
            "template",
            Server { refusal: |it| refused_if(has_result(it), 400, "Conversation roles must alternate"), ..GOOD },
        ),
        ("parser", Server { call: |_, _| text(LEAK), ..GOOD }),
        (
            "parser",
            Server { call: |it, _| if it.body["stream"] == true { text(LEAK) } else { note(json!({})) }, ..GOOD },
        ),
        ("parser", Server { call: |_, _| call("save_note", "{}"), ..GOOD }),
        ("parser", Server { call: |_, _| note(json!({"tags": "[\"draft\", \"weekly\"]", "priority": "3"})), ..GOOD }),
        (
            "parser",
            Server { call: |_, _| note(json!({"content": "Ana said \\\"done\\\".\\nThe café is open."})), ..GOOD },
        ),
        ("parser", Server { refusal: |it| refused_if(has_tools(it), 400, "set --tool-call-parser"), ..GOOD }),
        ("parser", Server { refusal: |it| refused_if(has_tools(it), 500, "error parsing tool call"), ..GOOD }),
        ("parser", Server { call: |_, _| text(UNTAGGED), ..GOOD }),
        ("model", Server { call: |_, number| if number < 6 { text(UNTAGGED) } else { note(json!({})) }, ..GOOD }),
        ("context", Server { context: 4096, call: |_, _| text(UNTAGGED), ..GOOD }),
        ("context", Server { context: 4096, ..GOOD }),
        ("context", Server { context: 4096, counts_tokens: false, ..GOOD }),
        ("context", Server { context: 4096, call: |_, _| text("No."), ..GOOD }),
        ("context", Server { refusal: |it| refused_if(it.bytes.len() > 9000, 400, "too many tokens"), ..GOOD }),
        ("model", Server { call: |_, _| text("I cannot reach files."), ..GOOD }),
        ("model", Server { call: |_, _| note(json!({"path": "week.md"})), ..GOOD }),
    ];
    for (index, (verdict, server)) in cases.into_iter().enumerate() {
        let model = server.start();
        let ran = probe(&model, "--diagnose --yes --json");
        let report = ran.json();
        assert_eq!((&report["verdict"], ran.code), (&json!(verdict), i32::from(verdict != "ok")), "{index}: {report}");
        assert_eq!(report["requests"], model.requests().len());
        assert!(model.requests().len() <= 11);
    }
}

#[test]
fn the_verdict_comes_with_its_evidence_and_each_servers_flag() {
    let model = Server { context: 4096, ..GOOD }.start();
    assert_eq!((probe(&model, "--diagnose").code, model.requests().len()), (1, 0));
    let out = probe(&model, "--diagnose --yes").out;
    assert_has(&out, "Verdict: context.");
    assert_has(&out, "- Of a prompt of about 32000 tokens, the server has read 4096, and given no error.");
    for flag in ["--ctx-size 32768", "--max-model-len 32768", "--context-length 32768", "OLLAMA_CONTEXT_LENGTH=32768"] {
        assert_has(&out, flag);
    }
    assert_has(probe(&model, "--diagnose --sizes 3k --yes").ok().out, "Verdict: ok.");
}
