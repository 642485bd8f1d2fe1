//! What holds for every mend, on seeded requests with every fault.

use fastrand::Rng;
use serde_json::{Value, json};

use super::draft::mended;
use super::{ALL, Mend};
use crate::doors::proxy::api::{self, Api};
use toolsplint_core::engine::Json;
use toolsplint_core::engine::rule::{self, Rule};

/// A request, in which each text is `<N>` for some N below `texts`.
struct Sample {
    random: Rng,
    api: &'static str,
    texts: usize,
}

impl Sample {
    fn text(&mut self) -> String {
        self.texts += 1;
        format!("<{}>", self.texts - 1)
    }

    fn content(&mut self) -> Value {
        let kind = if self.api == "responses" { "input_text" } else { "text" };
        match self.random.u8(..5) {
            0 => json!(""),
            1 => json!([{"type": kind, "text": self.text()}, {"type": kind, "text": ""}]),
            _ => json!(self.text()),
        }
    }

    fn pick(&mut self, words: &[&str]) -> String {
        words[self.random.usize(..words.len())].to_owned()
    }

    fn item(&mut self) -> Value {
        let id = self.pick(&["a", "b", "functions.read:0", "abcdefghi", ""]);
        let name = self.pick(&["read", "", "a.b", "3d", &"long".repeat(20)]);
        match (self.random.u8(..3), self.api) {
            (0, _) => {
                json!({"role": self.pick(&["user", "assistant", "system", "developer"]), "content": self.content()})
            }
            (1, "chat") => json!({"role": "assistant", "content": self.content(), "tool_calls": [
                {"id": id, "type": "function", "function": {"name": name, "arguments": self.text()}},
                {"id": "b", "type": "custom", "custom": {"name": "exec", "input": self.text()}}]}),
            (1, "messages") => json!({"role": "assistant", "content": [{"type": "text", "text": self.text()},
                {"type": "tool_use", "id": id, "name": name, "input": {"a": self.text()}}]}),
            (1, _) => {
                json!({"type": "custom_tool_call", "call_id": format!("c{id}"), "name": name, "input": self.text()})
            }
            (_, "chat") => json!({"role": "tool", "tool_call_id": id, "content": self.content()}),
            (_, "messages") => json!({"role": "user", "content": [{"type": "text", "text": self.text()},
                {"type": "tool_result", "tool_use_id": id, "content": self.content()}]}),
            _ => json!({"type": "custom_tool_call_output", "call_id": format!("c{id}"), "output": self.content()}),
        }
    }

    fn request(&mut self, history_key: &str) -> Value {
        let history = Vec::from_iter((0..self.random.usize(1..12)).map(|_| self.item()));
        let tools = ["read", "a.b", "a_b", &"long".repeat(20)].map(|name| {
            let (named, kind) = (json!({"name": name, "description": self.text()}), self.pick(&["function", "custom"]));
            match self.api {
                "chat" => json!({"type": kind, &kind: named}),
                "messages" => named,
                _ => json!({"type": kind, "name": name, "description": named["description"]}),
            }
        });
        json!({"store": self.random.bool(), "tools": tools, history_key: history})
    }
}

fn each_mended(pick: impl Fn(&mut Rng, &Mend) -> bool, check: impl Fn(&dyn Api, &Sample, &[&Mend], Value)) {
    for api in api::ALL.into_iter().filter(|api| ["chat", "messages", "responses"].contains(&api.profile().name)) {
        for seed in 0..300 {
            let mut sample = Sample { random: Rng::with_seed(seed), api: api.profile().name, texts: 0 };
            let request = sample.request(api.profile().history_key);
            let mends = Vec::from_iter(ALL.iter().filter(|mend| pick(&mut sample.random, mend)));
            let body = mended(api, request.clone().into(), &mends, &|_| None).map(|mended| mended.body);
            check(api, &sample, &mends, body.map_or(request, |body| serde_json::from_str(&body).unwrap()));
        }
    }
}

#[test]
fn every_text_and_every_tool_outlasts_any_mends() {
    each_mended(
        |random, _| random.bool(),
        |_, sample, _, request| {
            let body = request.to_string();
            for number in 0..sample.texts {
                assert_eq!(body.matches(&format!("<{number}>")).count(), 1, "<{number}> in {body}");
            }
            let name = |tool: &Value| {
                [&tool["name"], &tool["function"]["name"], &tool["custom"]["name"]].map(Value::to_string)
            };
            let names =
                std::collections::HashSet::<_>::from_iter(request["tools"].as_array().unwrap().iter().map(name));
            assert_eq!(names.len(), 4, "{body}");
        },
    );
}

#[test]
fn the_mends_leave_nothing_for_a_second_pass() {
    each_mended(
        |_, mend| mend.rule != rule::REASONING_TAKEN_OUT,
        |api, _, mends, request| {
            let again = mended(api, Json::from(request.clone()), mends, &|_| None);
            assert_eq!(again.map(|mended| mended.body), None, "{request}");
        },
    );
}

/// The request after the mends of one rule, if they have changed it.
fn after(rule: &'static Rule, api: &str, request: Value) -> Option<Value> {
    let api = api::ALL.into_iter().find(|known| known.profile().name == api).unwrap();
    let mends = Vec::from_iter(ALL.iter().filter(|mend| mend.rule == rule));
    mended(api, request.into(), &mends, &|_| None).map(|mended| serde_json::from_str(&mended.body).unwrap())
}

#[test]
fn an_empty_last_message_is_a_prefill_and_stays_empty() {
    let said = |role, text| json!({"role": role, "content": text});
    for api in ["chat", "messages"] {
        let sent = json!({"messages": [said("assistant", ""), said("user", "go"), said("assistant", "")]});
        let filled = json!({"messages": [said("assistant", "(no reply)"), said("user", "go"), said("assistant", "")]});
        assert_eq!(after(rule::EMPTY_CONTENT, api, sent), Some(filled));
    }
}

#[test]
fn a_providers_own_tool_gets_no_parameters() {
    for (api, own, clients) in [
        ("messages", json!({"type": "web_search_20250305", "name": "web_search"}), json!({"name": "f"})),
        ("responses", json!({"type": "local_shell"}), json!({"type": "function", "name": "f"})),
        (
            "chat",
            json!({"type": "builtin_function", "function": {"name": "$web_search"}}),
            json!({"type": "function", "function": {"name": "f"}}),
        ),
    ] {
        let tools = &after(rule::ABSENT_PARAMETERS, api, json!({"tools": [own, clients]})).unwrap()["tools"];
        assert!(tools[0] == own && tools[1] != clients, "{tools}");
    }
}

#[test]
fn a_call_with_a_type_in_place_of_a_name_gets_none() {
    let shell = json!({"type": "local_shell_call", "call_id": "a", "action": {"command": ["ls"]}});
    let request = |name| json!({"input": [shell, {"type": "function_call", "call_id": "b", "name": name}]});
    assert_eq!(after(rule::NAMELESS_CALL, "responses", request("")), Some(request("unknown_tool")));
}
