//! A model whose calls work hears nothing from the proxy.

use serde_json::json;

use super::{APIS, Api, Proxy};
use crate::support::model::{Turn, call};
use crate::support::{NOTE, assert_has};

/// What the model hears after it has made a call and been given this result.
fn heard(api: Api, config: &str, turn: Turn, result: &str) -> String {
    let (proxy, mut request) = (Proxy::scripted(config, vec![turn]), api.request(false));
    let seen = proxy.ask(api, &request);
    api.answer(&mut request, &seen.raw_calls[0], result);
    proxy.ask(api, &request);
    assert_ne!(proxy.sandbox.events()[0]["outcome"], "valid");
    proxy.last_heard().to_string()
}

#[test]
fn a_call_that_its_schema_rejects_is_explained_only_if_it_fails() {
    for api in APIS {
        assert!(!heard(api, "", call("read", json!({})), "1: hello\n2: an error").contains(NOTE));
        assert_has(heard(api, "", call("read", json!({})), "Error: no"), "`path` is required");
    }
    // Only where no flag says otherwise are the words enough.
    let complained = |api| heard(api, "", call("read", json!({})), "params must have property 'path'").contains(NOTE);
    assert_eq!([Api::Chat, Api::Responses, Api::Messages].map(complained), [true, true, false]);
}

#[test]
fn a_whole_float_is_repaired_without_a_note() {
    for api in APIS {
        let read = call("read", json!({"path": "a", "limit": 4.0}));
        assert!(!heard(api, "[tools.read]\nintegers = ['limit']", read, "ok").contains(NOTE));
    }
}
