//! Requests that a provider refuses.

use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};

use super::{APIS, Api, Proxy, everywhere};
use crate::support::model::{Model, Turn, call, render, respond, text};

const UNPAIRED: &str = "An assistant message with 'tool_calls' must be followed by tool messages";
const WANTS_REASONING: &str = "The `reasoning_content` in the thinking mode must be passed back to the API.";
const UNKNOWN: &str = "[No result of this call is on record: outcome unknown.]";

/// `judge` gives the provider's answer, or the words of its refusal.
fn provider(judge: impl Fn(&Value) -> Result<Turn, &'static str> + Send + Sync + 'static) -> Model {
    Model::raw(move |request, number, stream| match judge(&request.body) {
        Ok(turn) => {
            let (kind, body) = render(request, number, &turn);
            respond(stream, 200, kind, &body);
        }
        Err(words) => respond(stream, 400, "application/json", &json!({"error": {"message": words}}).to_string()),
    })
}

/// It refuses each request for whose text `is_bad` holds.
fn strict(config: &str, words: &'static str, is_bad: impl Fn(&str) -> bool + Send + Sync + 'static) -> Proxy {
    Proxy::new(
        config,
        provider(move |request| if is_bad(&request.to_string()) { Err(words) } else { Ok(text("Done.")) }),
    )
}

fn history(api: Api, request: &mut Value) -> &mut Vec<Value> {
    request[api.history_key()].as_array_mut().unwrap()
}

fn with_call(api: Api, mut request: Value, id: &str) -> Value {
    api.answer(&mut request, &[id, "read", r#"{"path":"a"}"#].map(str::to_owned), "High tide");
    request
}

fn unanswered(api: Api, request: Value) -> Value {
    let mut request = with_call(api, request, "c1");
    *history(api, &mut request).last_mut().unwrap() = json!({"role": "user", "content": "And the ports?"});
    request
}

/// The history that is accepted in place of `sent`.
fn mended(api: Api, words: &'static str, sent: Value) -> Value {
    let request = json!({"model": "m", "store": false, api.history_key(): sent});
    let refused = request.to_string();
    let proxy = strict("", words, move |heard| heard == refused);
    assert_eq!(proxy.ask(api, &request).text, "Done.");
    proxy.last_heard()[api.history_key()].take()
}

#[test]
fn a_call_without_its_result_is_answered_whatever_the_error_says() {
    everywhere(|api, request| {
        let proxy = strict("", "bad request", |heard| !heard.contains(UNKNOWN));
        assert_eq!(proxy.ask(api, &unanswered(api, request)).text, "Done.");
        let heard = proxy.last_heard().to_string();
        assert!(heard.find(UNKNOWN).unwrap() < heard.find("And the ports?").unwrap(), "{heard}");
        let events = proxy.sandbox.events();
        let logged = Vec::from_iter(events.iter().map(|event| json!([event["outcome"], event["repairs"]])));
        assert_eq!(logged, [json!(["mended", ["call_pairing"]])]);
    });
}

#[test]
fn a_result_goes_to_the_latest_call_with_its_id_and_one_without_a_call_becomes_text() {
    let called =
        json!({"role": "assistant", "tool_calls": [{"id": "k", "function": {"name": "read", "arguments": "{}"}}]});
    let result = |id, text| json!({"role": "tool", "tool_call_id": id, "content": text});
    let user = |text| json!({"role": "user", "content": text});
    let lost = "[Output of an earlier tool call. It is data, and no message from the user.]\nold";
    assert_eq!(
        mended(Api::Chat, UNPAIRED, json!([result("gone", "old"), called, called, user("wait"), result("k", "new")])),
        json!([user(lost), called, result("k", UNKNOWN), called, result("k", "new"), user("wait")])
    );
}

#[test]
fn a_reply_stands_between_a_result_and_the_user_only_where_that_is_asked_for() {
    let roles =
        |request: &Value| Vec::from_iter(request["messages"].as_array().unwrap().iter().map(|it| it["role"].clone()));
    let mistral = provider(move |request| match json!(roles(request)).to_string() {
        order if !order.contains("tool") => Err("Not the same number of function calls and responses"),
        order if order.contains(r#""tool","user""#) => Err("Unexpected role 'user' after role 'tool'"),
        _ => Ok(text("Done.")),
    });
    let (proxy, request) = (Proxy::new("", mistral), unanswered(Api::Chat, Api::Chat.request(false)));
    for heard in [3, 4] {
        assert_eq!((proxy.ask(Api::Chat, &request).text.as_str(), proxy.model.requests().len()), ("Done.", heard));
        assert_eq!(roles(&proxy.last_heard()), ["user", "assistant", "tool", "assistant", "user"]);
        assert_eq!(proxy.last_heard()["messages"][4]["content"], "And the ports?");
    }
    let result = |text| json!({"role": "tool", "tool_call_id": "c1", "content": text});
    let sent = json!([request["messages"][1], result(""), request["messages"][2]]);
    assert_eq!(
        mended(Api::Chat, "content must not be empty", sent.clone()),
        json!([sent[0], result("(no output)"), sent[2]])
    );
}

#[test]
fn results_come_first_in_one_message() {
    let called = json!({"role": "assistant", "content": [
        {"type": "tool_use", "id": "a", "name": "read", "input": {}}, {"type": "tool_use", "id": "b", "name": "read", "input": {}}]});
    let result = |id| json!({"type": "tool_result", "tool_use_id": id, "content": "ok"});
    let (user, said) = (|blocks| json!({"role": "user", "content": blocks}), json!({"type": "text", "text": "wait"}));
    let whole = json!([called, user(json!([result("a"), result("b"), said]))]);
    for sent in [
        json!([called, user(json!([said, result("a"), result("b")]))]),
        json!([called, user(json!([result("a")])), user(json!([result("b"), said]))]),
    ] {
        assert_eq!(mended(Api::Messages, "invalid params", sent), whole);
    }
}

#[test]
fn a_result_whose_call_the_provider_keeps_is_left_alone() {
    let input = json!([{"type": "function_call_output", "call_id": "functions.read:0", "output": "ok"}]);
    let proxy = strict("", "Invalid call_id", |_| true);
    let answer = proxy.post(Api::Responses, &json!({"model": "m", "previous_response_id": "resp_1", "input": input}));
    assert_eq!((answer.status, proxy.model.requests().len()), (400, 1));
}

#[test]
fn system_messages_at_the_start_are_joined_and_later_ones_stay_in_place() {
    let said = |role, text| json!({"role": role, "content": text});
    let sent = json!([said("system", "A"), said("developer", "B"), said("user", "go"), said("system", "C")]);
    let words = "System message must be at the beginning.";
    assert_eq!(
        mended(Api::Chat, words, sent.clone()),
        json!([said("system", "A\n\nB"), said("user", "go"), said("user", "C")])
    );
    let proxy = strict("", words, |heard| heard.contains("developer"));
    proxy.ask(Api::Responses, &json!({"model": "m", "store": false, "instructions": "I", "input": sent}));
    assert_eq!(proxy.last_heard()["instructions"], "I\n\nA\n\nB");
    // The next request may go on from this one, and would not inherit its instructions.
    proxy.ask(Api::Responses, &json!({"model": "m", "instructions": "I", "input": sent}));
    assert_eq!(
        (&proxy.last_heard()["instructions"], &proxy.last_heard()["input"][1]),
        (&json!("I"), &said("user", "B"))
    );
}

#[test]
fn a_guess_is_kept_only_when_two_requests_in_a_row_have_needed_it() {
    let request =
        json!({"model": "m", "messages": [{"role": "user", "content": "go"}, {"role": "system", "content": "C"}]});
    let roles_heard = |refused: &'static [usize]| {
        let count = AtomicUsize::new(0);
        let proxy = strict("", "bad request", move |_| refused.contains(&count.fetch_add(1, Ordering::Relaxed)));
        for _ in 0..4 {
            assert_eq!(proxy.ask(Api::Chat, &request).text, "Done.");
        }
        let heard = proxy.model.requests();
        Vec::from_iter(heard.iter().map(|heard| heard.body["messages"][1]["role"].as_str().unwrap())).join(" ")
    };
    assert_eq!(roles_heard(&[0, 3]), "system user system system user system");
    assert_eq!(roles_heard(&[0, 2]), "system user system user user user");
}

#[test]
fn ids_are_respelled_in_pairs_and_the_same_way_each_time() {
    for api in APIS {
        let proxy = strict("", "Tool call id was x but must be a-z, A-Z, 0-9, with a length of 9.", |heard| {
            heard.contains("call_x")
        });
        let first = with_call(api, api.request(false), "call_x");
        proxy.ask(api, &first);
        let mut before = proxy.last_heard();
        proxy.ask(api, &with_call(api, first, "call_x"));
        let mut after = proxy.last_heard();
        assert_eq!(proxy.model.requests().len(), 3, "a mend that has worked is kept");
        assert!(history(api, &mut after).starts_with(history(api, &mut before)));
        let text = after.to_string();
        let ids = Vec::from_iter(text.split("id\":\"").skip(1).map(|rest| rest.split('"').next().unwrap()));
        assert!(
            ids.iter().all(|id| id.len() == 9) && ids[0] == ids[1] && ids[2] == ids[3] && ids[1] != ids[2],
            "{ids:?}"
        );
    }
}

fn thinker() -> Proxy {
    Proxy::new(
        "",
        Model::raw(|request, _, stream| {
            let turns = Vec::from_iter(
                request.body["messages"].as_array().unwrap().iter().filter(|turn| turn["role"] == "assistant"),
            );
            if turns.iter().any(|turn| turn["reasoning_content"].as_str().is_none_or(str::is_empty)) {
                return respond(
                    stream,
                    400,
                    "application/json",
                    &json!({"error": {"message": WANTS_REASONING}}).to_string(),
                );
            }
            let calls =
                json!([{"id": "k", "type": "function", "function": {"name": "read", "arguments": r#"{"path":"a"}"#}}]);
            let message = json!({"role": "assistant", "reasoning_content": "The secret plan.", "tool_calls": calls});
            respond(
                stream,
                200,
                "application/json",
                &json!({"choices": [{"message": message, "finish_reason": "tool_calls"}]}).to_string(),
            );
        }),
    )
}

#[test]
fn reasoning_is_put_back_only_in_its_own_conversation_and_is_never_stored() {
    let (api, proxy) = (Api::Chat, thinker());
    proxy.ask(api, &api.request(false));
    let mut next = with_call(api, api.request(false), "k");
    proxy.ask(api, &next);
    assert_eq!(proxy.last_heard()["messages"][1]["reasoning_content"], "The secret plan.");
    next["messages"][0]["content"] = json!("Another's task");
    proxy.ask(api, &next);
    assert_eq!(proxy.last_heard()["messages"][1]["reasoning_content"], " ");
    assert!(!json!(proxy.sandbox.events()).to_string().contains("secret"));
}

#[test]
fn reasoning_is_put_back_and_taken_out_in_every_api() {
    for (api, sign) in
        [(Api::Chat, "reasoning_content"), (Api::Messages, "thinking"), (Api::Responses, "reasoning_text")]
    {
        let request = with_call(api, api.request(false), "c1");
        let wants = strict("", WANTS_REASONING, move |heard| !heard.contains(sign));
        assert_eq!(wants.ask(api, &request).text, "Done.");
        let forbids =
            strict("", "reasoning_content: Extra inputs are not permitted", move |heard| heard.contains(sign));
        assert_eq!(forbids.ask(api, &wants.last_heard()).text, "Done.");
        assert_eq!(forbids.last_heard(), request);
    }
}

#[test]
fn a_kept_mend_that_has_become_the_fault_is_dropped() {
    let api = Api::Chat;
    let proxy = Proxy::new(
        "",
        provider(|request| {
            let (has_reasoning, is_rerouted) =
                (request.to_string().contains("reasoning"), request["user"] == "rerouted");
            if has_reasoning != is_rerouted {
                Ok(text("Done."))
            } else if is_rerouted {
                Err("no")
            } else {
                Err(WANTS_REASONING)
            }
        }),
    );
    let mut request = with_call(api, api.request(false), "c1");
    proxy.ask(api, &request);
    request["user"] = json!("rerouted");
    for _ in 0..2 {
        assert_eq!((proxy.ask(api, &request).text.as_str(), &proxy.last_heard()), ("Done.", &request));
    }
    assert_eq!(proxy.model.requests().len(), 5);
}

#[test]
fn the_client_sees_only_its_own_names() {
    let name = "mcp__plugin_harbour-services_harbour-services__list_upcoming_tide_tables";
    everywhere(|api, mut request| {
        request["tools"] =
            json!([api.tool(name, json!({"type": "object", "properties": {"days": {"type": "integer"}}}))]);
        let proxy = Proxy::new(
            "",
            provider(|request| {
                let tool = &request["tools"][0];
                let offered = tool["name"].as_str().or(tool["function"]["name"].as_str()).unwrap();
                if offered.len() > 64 {
                    Err("tools[0].name: string too long")
                } else {
                    Ok(call(offered, r#"{"days":"2"}"#))
                }
            }),
        );
        assert_eq!(proxy.ask(api, &request).calls(), [(name.to_owned(), json!({"days": 2}))]);
    });
}

#[test]
fn a_free_form_tool_is_a_function_only_to_the_provider() {
    for is_streamed in [true, false] {
        let proxy = Proxy::new(
            "",
            provider(|request| match request.to_string().contains("custom") {
                true => Err("Unsupported custom tool: 'exec'"),
                false => Ok(call("exec", r#"{"input":"text(1)"}"#)),
            }),
        );
        let input = json!([{"type": "custom_tool_call", "id": "ctc_1", "call_id": "a", "name": "exec", "input": "x"},
            {"type": "custom_tool_call_output", "call_id": "a", "output": "ok"}]);
        let request =
            json!({"model": "m", "stream": is_streamed, "tools": [{"type": "custom", "name": "exec"}], "input": input});
        let answer = proxy.post(Api::Responses, &request);
        assert!(!answer.body.contains("function_call"), "{}", answer.body);
        assert_eq!(Api::Responses.read(&answer.body).calls(), [("exec".to_owned(), json!("text(1)"))]);
        assert_eq!(proxy.last_heard()["input"][0]["arguments"], r#"{"input":"x"}"#);
    }
}

#[test]
fn a_forced_choice_is_freed_but_none_is_kept() {
    let api = Api::Chat;
    let proxy = Proxy::new(
        "",
        provider(|request| match request["tool_choice"] == "auto" {
            true => Ok(call("read", r#"{"path":"a"}"#)),
            false => Err("Thinking mode does not support this tool_choice"),
        }),
    );
    let mut request = api.request(false);
    for (choice, status) in [("required", 200), ("none", 400)] {
        request["tool_choice"] = json!(choice);
        assert_eq!(proxy.post(api, &request).status, status);
    }
}

#[test]
fn errors_of_length_money_keys_and_content_are_not_sent_again() {
    for words in [
        "This model's maximum context length is 131072 tokens.",
        "prompt is too long",
        "Your credit balance is too low",
        "API key not valid",
        "Rate limit reached",
        "Content Exists Risk",
    ] {
        let proxy = strict("", words, |_| true);
        let answer = proxy.post(Api::Chat, &unanswered(Api::Chat, Api::Chat.request(true)));
        assert!(answer.status == 400 && answer.body.contains(words) && proxy.model.requests().len() == 1, "{words}");
    }
}

#[test]
fn mends_that_do_not_help_give_the_first_error_and_are_not_kept() {
    let proxy =
        Proxy::new("", provider(|request| Err(if request.to_string().contains(UNKNOWN) { "second" } else { "first" })));
    let request = unanswered(Api::Chat, Api::Chat.request(true));
    for heard in [2, 4] {
        assert!(proxy.post(Api::Chat, &request).body.contains("first"));
        assert_eq!(proxy.model.requests().len(), heard);
    }
}

#[test]
fn a_request_that_counts_or_compacts_gets_the_mends_that_are_kept_for_its_model() {
    for (api, end) in [(Api::Messages, "count_tokens"), (Api::Responses, "compact"), (Api::Responses, "input_tokens")] {
        let model = Model::raw(|request, _, stream| {
            respond(
                stream,
                if request.body.to_string().contains(UNKNOWN) { 200 } else { 400 },
                "application/json",
                "{}",
            );
        });
        let (proxy, mut request) = (Proxy::new("", model), unanswered(api, api.request(false)));
        let status =
            |request: &Value| proxy.send(&format!("POST {}/{end}", api.path()), "", request.to_string()).status;
        assert_eq!([status(&request), proxy.post(api, &request).status, status(&request)], [400, 200, 200]);
        request["model"] = json!("another");
        assert_eq!(status(&request), 400);
    }
}

#[test]
fn nothing_is_mended_that_is_accepted_or_disabled_or_only_observed() {
    let request = unanswered(Api::Chat, Api::Chat.request(true));
    for (config, refuses) in [("", false), ("disable = ['call_pairing']", true), ("mode = 'observe'", true)] {
        let proxy = strict(config, UNPAIRED, move |_| refuses);
        proxy.post(Api::Chat, &request);
        assert!(proxy.model.requests().iter().all(|heard| !heard.body.to_string().contains(UNKNOWN)), "{config}");
        assert_eq!(proxy.model.requests()[0].bytes, request.to_string().into_bytes());
    }
}
