//! Floods, and what a later turn would fail on.

use serde_json::{Value, json};

use super::{Api, Proxy, everywhere, read_of};
use crate::support::model::{Model, Turn, call, render, respond, text};
use crate::support::{assert_has, merged};

fn reads(paths: &str) -> Turn {
    paths.chars().flat_map(|path| call("read", json!({"path": path}))).collect()
}

fn paths(proxy: &Proxy, api: Api, request: &Value) -> String {
    proxy.ask(api, request).calls().iter().map(|(_, input)| input["path"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn a_flood_is_asked_for_again_and_at_worst_each_call_goes_once() {
    everywhere(|api, request| {
        let flood = reads(&"ab".repeat(8));
        let proxy = Proxy::scripted("", vec![flood.clone(), reads("c")]);
        assert_eq!(paths(&proxy, api, &request), "c");
        let history = proxy.last_heard()[api.history_key()].to_string();
        assert_eq!((history.matches("path").count(), history.matches("8 times").count()), (2, 2));
        assert_eq!(proxy.sandbox.events()[0]["cause"], "flood");
        assert_eq!(paths(&Proxy::scripted("", vec![flood.clone(), flood]), api, &request), "ab");
    });
}

#[test]
fn fewer_copies_and_calls_that_differ_all_go() {
    everywhere(|api, request| {
        for (config, sent) in [("", "aaaaaaab"), ("", "abcdefghij"), ("mode = 'observe'", "aaaaaaaaa")] {
            assert_eq!(paths(&Proxy::scripted(config, vec![reads(sent)]), api, &request), sent);
        }
    });
}

#[test]
fn calls_that_need_nothing_cross_byte_for_byte() {
    everywhere(|api, request| {
        let turn = [text("Both.\n"), reads("ab")].concat();
        let proxy = Proxy::scripted("", vec![turn.clone()]);
        assert_eq!(proxy.post(api, &request).body, render(&proxy.model.requests()[0], 1, &turn).1);
    });
}

#[test]
fn a_nameless_call_beside_a_real_one_is_left_out() {
    everywhere(|api, request| {
        for nameless in ["{}", r#"{"x":1}"#] {
            let turn = [call("", nameless), reads("a"), call("", nameless)].concat();
            let seen = Proxy::scripted("", vec![turn.clone()]).ask(api, &request);
            assert_eq!((seen.calls(), seen.stop), (vec![read_of("a")], "calls"));
            assert_has(Proxy::scripted("mode = 'observe'", vec![turn]).post(api, &request).body, r#""name":"""#);
        }
    });
}

#[test]
fn an_id_that_the_history_has_is_replaced_in_its_own_form() {
    everywhere(|api, opening| {
        let id_for = |config: &str, id: &'static str, more: Value| {
            let mut request = merged(opening.clone(), more);
            for earlier in ["read:0", "functions.read:0", "functions.send:4"] {
                api.answer(&mut request, &[earlier, "read", r#"{"path":"x"}"#].map(str::to_owned), "text");
            }
            let model = Model::raw(move |request, number, stream| {
                let (kind, body) = render(request, number, &reads("a"));
                respond(stream, 200, kind, &body.replace("\"c1_0\"", &json!(id).to_string()));
            });
            Proxy::new(config, model).ask(api, &request).raw_calls[0][0].clone()
        };
        assert_eq!(id_for("", "read:0", json!({})).len(), 9);
        assert_eq!(id_for("", "functions.read:0", json!({})), "functions.read:5");
        assert_eq!(id_for("", "read:1", json!({})), "read:1");
        assert_eq!(id_for("mode = 'observe'", "read:0", json!({})), "read:0");
        if api == Api::Responses {
            assert_eq!(id_for("", "read:0", json!({"previous_response_id": "resp_0"})), "read:0");
        }
    });
}

#[test]
fn a_namespace_that_is_the_tools_name_stays_only_if_it_is_declared() {
    let api = Api::Responses;
    for is_streamed in [true, false] {
        let mut request = api.request(is_streamed);
        let web = json!({"type": "namespace", "name": "web", "tools": [api.tool("web", json!({}))]});
        request["tools"].as_array_mut().unwrap().push(web);
        let turn = [call("read/read", json!({"path": "a"})), call("read/read", "{}"), call("web/web", "{}")].concat();
        let seen = Proxy::scripted("", vec![turn]).ask(api, &request);
        assert_eq!(Vec::from_iter(seen.raw_calls.iter().map(|[_, name, _]| name)), ["read", "read", "web/web"]);
    }
}

#[test]
fn a_call_that_ends_at_the_token_limit_is_reported_as_cut() {
    everywhere(|api, request| {
        // The scripted model reports five tokens of output.
        for (config, limit, stop) in [("", 5, "cut"), ("", 6, "calls"), ("mode = 'observe'", 5, "calls")] {
            let request = merged(request.clone(), json!({"max_tokens": limit}));
            assert_eq!(Proxy::scripted(config, vec![reads("a")]).ask(api, &request).stop, stop);
        }
    });
}
