use serde_json::json;

use super::{Api, LEAK, Proxy, everywhere};
use crate::support::model::{Model, call, render, respond, text};
use crate::support::{NOTE, assert_has, merged};

#[test]
fn a_note_joins_its_own_result_and_is_the_same_in_every_later_request() {
    everywhere(|api, mut request| {
        // Every call has the same id, and after repair the same arguments.
        let model = Model::raw(|request, number, stream| {
            let arguments = if number == 2 { json!({"path": "a", "limit": null}) } else { json!({"path": "a"}) };
            let (kind, body) = render(request, 1, &call("read", arguments));
            respond(stream, 200, kind, &body);
        });
        let proxy = Proxy::new("", model);
        for result in ["first", "second", "third", "fourth", "fifth"] {
            let seen = proxy.ask(api, &request);
            api.answer(&mut request, &seen.raw_calls[0], result);
        }
        let histories = Vec::from_iter(
            proxy.model.requests().iter().map(|heard| heard.body[api.history_key()].as_array().unwrap().clone()),
        );
        assert!(histories.windows(2).all(|pair| pair[1].starts_with(&pair[0])));
        let noted = Vec::from_iter(histories[4].iter().map(|item| item.to_string()).filter(|item| item.contains(NOTE)));
        assert_eq!(noted.len(), 1);
        assert_has(&noted[0], "second");

        request[api.history_key()][0]["content"] = json!("another conversation");
        proxy.ask(api, &request);
        assert!(!proxy.last_heard().to_string().contains(NOTE));
    });
}

#[test]
fn an_unrepairable_call_goes_on_as_sent_and_its_note_joins_the_error() {
    for api in super::APIS {
        let (proxy, mut request) = (Proxy::scripted("", vec![call("read", r#"{"path": "a"#)]), api.request(true));
        let seen = proxy.ask(api, &request);
        assert_eq!(seen.raw_calls[0][2], r#"{"path": "a"#);
        api.answer(&mut request, &seen.raw_calls[0], "Error: bad JSON");
        proxy.ask(api, &request);
        let history = &proxy.last_heard()[api.history_key()];
        assert_has(&history[2], "was cut off");
        assert_has(&history[1], if api == Api::Messages { "\"input\":{}" } else { r#""arguments":"{}""# });
    }
}

#[test]
fn broken_arguments_from_before_the_proxy_are_made_readable() {
    let (proxy, mut request) = (Proxy::scripted("", vec![]), Api::Chat.request(true));
    for arguments in ["{'path': 'a',}", "[1]", "", r#"{ "path":1.50 }"#] {
        Api::Chat.answer(&mut request, &["1", "read", arguments].map(str::to_owned), "ok");
    }
    proxy.ask(Api::Chat, &request);
    let heard =
        [1, 3, 5, 7].map(|at| proxy.last_heard()["messages"][at]["tool_calls"][0]["function"]["arguments"].clone());
    assert_eq!(heard, [r#"{"path":"a"}"#, "{}", "{}", r#"{ "path":1.50 }"#]);
}

#[test]
fn a_client_that_sends_no_history_gets_its_note_and_goes_on_from_the_last_try() {
    let proxy = Proxy::scripted("", vec![text(LEAK), call("read", json!({"path": "a", "limit": null}))]);
    let request = merged(Api::Responses.request(true), json!({"input": "go"}));
    let id = proxy.ask(Api::Responses, &request).raw_calls[0][0].clone();
    let input = json!([{"type": "function_call_output", "call_id": id, "output": "ok"}]);
    proxy.ask(Api::Responses, &merged(request, json!({"input": input, "previous_response_id": "resp_1"})));
    assert_eq!(proxy.last_heard()["previous_response_id"], "resp_2");
    assert_has(&proxy.last_heard()["input"][0]["output"], NOTE);
}

#[test]
fn with_a_session_id_a_note_outlasts_the_start_of_the_history() {
    let model = Model::raw(|_, _, stream| {
        let call = json!({"id": "a".repeat(24), "function": {"name": "read", "arguments": "{'path': 'a'}"}});
        let body = json!({"choices": [{"message": {"tool_calls": [call]}, "finish_reason": "tool_calls"}]});
        respond(stream, 200, "application/json", &body.to_string());
    });
    let (api, proxy) = (Api::Chat, Proxy::new("", model));
    let post = |request: &serde_json::Value| {
        proxy.send(&format!("POST {}", api.path()), "x-session-id: s\r\n", request.to_string())
    };
    let mut request = api.request(false);
    let seen = api.read(&post(&request).body);
    api.answer(&mut request, &seen.raw_calls[0], "the text");
    request["messages"][0]["content"] = json!("a summary of what came before");
    post(&request);
    assert_has(proxy.last_heard(), NOTE);
}

#[test]
fn a_conversation_is_known_by_its_opening_however_that_is_spelled() {
    let (api, proxy) = (Api::Messages, Proxy::scripted("", vec![call("read", json!({"path": "a", "limit": null}))]));
    let mut request = api.request(false);
    let seen = proxy.ask(api, &request);
    api.answer(&mut request, &seen.raw_calls[0], "ok");
    let is_noted_after = |opening: &str| {
        let body = request.to_string().replace(r#"{"content":"go","role":"user"}"#, opening);
        assert_has(&body, opening);
        proxy.send("POST /messages", "", body);
        String::from_utf8_lossy(&proxy.model.requests().last().unwrap().bytes).contains(NOTE)
    };
    assert!(is_noted_after(r#"{"role":"user","content":[{"type":"text","text":"g"},{"type":"text","text":"o"}]}"#));
    assert!(is_noted_after(r#"7,{"role":"user","content":null},{"role":"user","content":"g\u006f"}"#));
    assert!(!is_noted_after(r#"{"role":"user","content":[{"type":"text","text":"stop"}]}"#));
    assert!(!is_noted_after(r#"{"role":"user","content":"go"},{"role":"user","content":"half \ud83d"}"#));
}

#[test]
fn one_history_settles_each_of_its_side_effects_with_its_own_result() {
    let (api, sends) = (Api::Chat, ["a", "b", "c"].map(|to| call("send", json!({"to": to}))));
    let mut proxy = Proxy::scripted("tools.send.side_effect = true", vec![sends.concat()]);
    let mut request = api.request(false);
    let calls = proxy.ask(api, &request).raw_calls;
    api.answer(&mut request, &calls[0], "Sent.");
    api.answer(&mut request, &calls[2], "Error: no such mailbox");
    proxy.restart();
    proxy.ask(api, &request);
    let journal = crate::support::lines(&proxy.sandbox.read("ours/journal.jsonl"));
    let state_of =
        |started: &serde_json::Value| &journal.iter().rfind(|line| line["id"] == started["id"]).unwrap()["state"];
    assert_eq!(Vec::from_iter(journal[..3].iter().map(state_of)), ["succeeded", "started", "failed"]);
}
