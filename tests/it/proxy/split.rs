//! Several calls in one string of arguments.

use std::collections::HashSet;

use serde_json::json;

use super::wire::{chat_stream, echoing, through};
use super::{APIS, Api, Proxy, everywhere, read_of};
use crate::support::model::{call, text};
use crate::support::{assert_has, merged};

const TWO: &str = r#"{"path":"a"}{"path":"b"}"#;

#[test]
fn each_becomes_a_call_in_its_place_with_an_id_of_its_own() {
    let cases = [
        ("read", TWO, "ab"),
        ("read", "{\"path\":\"a\"},\n{\"path\":\"b\"} {\"path\":\"c\"}", "abc"),
        ("read", r#"{}{"path":"a"}{"path": "a"}{"path":"b"}{"path":"a"}"#, "ab"),
        ("Read", "{'path':'a'}{'path':'b', limit: null}", "ab"),
    ];
    everywhere(|api, request| {
        let other = |path: &str| call("read", json!({"path": path}));
        let turns = cases.iter().map(|case| [text("Now."), other("y"), call(case.0, case.1), other("z")].concat());
        let proxy = Proxy::scripted("", turns.collect());
        for (_, arguments, paths) in cases {
            let seen = proxy.ask(api, &request);
            let meant = Vec::from_iter(format!("y{paths}z").chars().map(|path| read_of(&path.to_string())));
            assert_eq!((seen.calls(), seen.stop), (meant, "calls"), "{arguments}");
            let ids: HashSet<_> = seen.raw_calls.iter().map(|[id, ..]| id).collect();
            assert_eq!(ids.len(), seen.raw_calls.len());
            let new = &seen.raw_calls[2][0];
            assert!(new.len() == 9 && new.chars().all(|c| c.is_ascii_alphanumeric()), "{new}");
        }
        assert_eq!(proxy.sandbox.events()[2]["repairs"], json!(["wire_format"]));
    });
}

#[test]
fn what_may_be_one_call_or_is_not_whole_is_not_split() {
    let cases = [
        r#"{"path":"a"}{"path":"b"}{"path":"#,
        r#"{"path":"a"}{"path":"b"}{path b}"#,
        r#"{"path":"a"}{"path":"b"} but not that"#,
        r#"{"path":"a"}{"path":"b"}["c"]"#,
        // One call, in parts or in stages.
        r#"{"path":"a"}{"limit":1}"#,
        r#"{"path":"a"}{"path":"a","limit":1}"#,
        r#"{"path":"/tmp"}{"path":"/tmp/a"}"#,
        r#"{"path":"a","limit":1}{"path":"a","limit":10}"#,
        r#"{"path":"a","limit":null}{"path":"a","limit":1}"#,
        // The second was for another tool.
        r#"{"path":"a"}{"path":"b","content":"x"}"#,
    ];
    for api in APIS {
        let proxy = Proxy::scripted("", cases.iter().map(|arguments| call("read", arguments)).collect());
        for arguments in cases {
            let sent = Vec::from_iter(proxy.ask(api, &api.request(true)).raw_calls.into_iter().map(|[.., text]| text));
            assert_eq!(sent, [arguments]);
        }
    }
}

#[test]
fn nothing_is_split_in_a_cut_response_or_against_the_configuration() {
    // The scripted model reports five tokens of output.
    for (config, limit) in
        [("", 5), ("disable = ['wire_format']", 99), ("mode = 'observe'", 99), ("mode = 'suggest'", 99)]
    {
        let proxy = Proxy::scripted(config, vec![call("read", TWO)]);
        let seen = proxy.ask(Api::Chat, &merged(Api::Chat.request(true), json!({"max_tokens": limit})));
        assert_eq!(seen.calls(), [("read".to_owned(), json!(TWO))], "{config}");
    }
}

#[test]
fn a_contract_judges_each_and_the_model_gets_a_result_for_each() {
    everywhere(|api, request| {
        let config = "[[tools.read.deny]]\nfield = 'path'\nmatches = '^b$'";
        let proxy = Proxy::scripted(config, vec![call("read", TWO), call("read", json!({"path": "c"}))]);
        assert_eq!(proxy.ask(api, &request).calls(), [read_of("c")]);
        let heard = proxy.last_heard().to_string();
        assert_eq!(heard.matches(crate::support::NOTE).count(), 2, "{heard}");
        assert_has(heard, "this call was not run, because another");
    });
}

#[test]
fn new_ids_go_on_from_those_of_kimi() {
    let fragments = json!([[0, "functions.read:4", "read", TWO], [1, "functions.read:5", "read", r#"{"path":"c"}"#]]);
    let seen = through(&echoing(""), Api::Chat, &chat_stream(&fragments, "tool_calls"));
    let ids = Vec::from_iter(seen.raw_calls.into_iter().map(|[id, ..]| id));
    assert_eq!(ids, ["functions.read:4", "functions.read:6", "functions.read:5"]);
}
