//! Asking the model again, within one request of the client's.

use hyper::body::Bytes;

use super::api::Api;
use super::raw::{self, Members, Splice};
use toolsplint_core::engine::Json;

/// How often the model has been asked again within one request, by cause.
#[derive(Default)]
pub struct Tries {
    pub broken_stream: u8,
    pub refusal: u8,
    pub invalid_arguments: u8,
    pub empty_reply: u8,
    pub leak: u8,
    pub required_tool: u8,
    pub fallback: u8,
    /// A contract has stopped a call, and the model must not be pressed for another.
    pub met_policy: bool,
}

/// Counts one more try, if there is one left.
pub fn spend(tries: &mut u8, most: u8) -> bool {
    if *tries >= most {
        return false;
    }
    *tries += 1;
    true
}

/// How the next request differs from the last.
#[derive(Default)]
pub struct Retry {
    /// What is added to the history.
    pub items: Vec<Json>,
    /// New values for members of the request.
    pub members: Vec<(&'static str, Json)>,
}

impl Retry {
    pub fn without_streaming() -> Self {
        Self { items: Vec::new(), members: vec![("stream", false.into()), ("stream_options", Json::Null)] }
    }

    pub fn body(&self, api: &dyn Api, last: &Bytes) -> Option<Bytes> {
        let text = str::from_utf8(last).ok()?;
        let request: Members<'_> = serde_json::from_str(text).ok()?;
        let replaced = |(key, value): &(&str, Json)| Some((request.at(key).range_in(text)?, value.to_string()));
        let mut splices: Vec<Splice> = self.members.iter().filter_map(replaced).collect();
        if !self.items.is_empty() {
            let history = request.at(api.history_key());
            let items = self.items.iter().map(Json::to_string).collect::<Vec<_>>().join(",");
            let range = history.range_in(text)?;
            splices.push(match history.json() {
                list if list.starts_with('[') => raw::append(text, range, &items),
                prompt => (range, format!(r#"[{{"role":"user","content":{prompt}}},{items}]"#)),
            });
        }
        Some(raw::spliced(text, splices).into())
    }
}
