//! The model APIs. Each adapter knows one API's spelling, and decides nothing.

mod chat;
pub mod layout;
mod messages;
mod ollama;
pub mod request;
mod responses;
mod shared;

use hyper::HeaderMap;
use hyper::body::Bytes;

use super::failure::Failure;
use super::json::object;
use super::raw::{self, Members, Raw, Splice};
use super::reply::{Reply, ReplyCall, ReplyEdit, Stop};
use super::retry::Retry;
use crate::transport::sse::{self, Data, Framing, Splitter};
use layout::{Keys, Layout};
use request::{ModelRequest, Prompt};
use toolsplint_core::engine::Json;

pub const ALL: [&dyn Api; 4] = [&chat::Chat, &messages::Messages, &responses::Responses, &ollama::Ollama];

/// The API that a client seems to speak, on a route that is none of theirs.
pub fn of_headers(headers: &HeaderMap) -> &'static dyn Api {
    let is_sent = |api: &&dyn Api| api.profile().vendor.version.is_some_and(|(name, _)| headers.contains_key(name));
    ALL.into_iter().find(is_sent).unwrap_or(ALL[0])
}

/// What is constant about an API.
pub struct Profile {
    /// As `probe --api` takes it.
    pub name: &'static str,
    /// The end of its path.
    pub path: &'static str,
    /// Routes that are sent a model's tools, and answer with no new call.
    pub call_free_paths: &'static [&'static str],
    /// The one of those that compacts a history.
    pub compact_path: Option<&'static str>,
    /// What it means, and what to do, if the upstream has no such route.
    pub if_absent: Option<&'static str>,
    pub vendor: Vendor,
    pub history_key: &'static str,
    /// The `tool_choice` that demands a call, as JSON.
    demand: Option<&'static str>,
    pub keys: Keys,
    /// The member of a whole response that holds its calls.
    pub output_key: &'static str,
    /// Whether a response's reason for stopping decides if its client runs the calls.
    pub has_stop_reason: bool,
    /// Whether its clients send a call back with the id that it came with.
    pub keeps_ids: bool,
    pub framing: Framing,
    /// What follows the last event of a stream.
    pub trailer: &'static str,
    pub reader: fn() -> Box<dyn EventReader>,
    pub writer: fn() -> Box<dyn EventWriter>,
}

/// How the clients of an API's maker reach a server.
pub struct Vendor {
    pub address: &'static str,
    pub key_variable: &'static str,
    /// The variables by which the user sends that key somewhere else.
    pub base_url_variables: &'static [&'static str],
    /// A header that takes the key, beside `Authorization`.
    pub key_header: Option<&'static str>,
    /// The header that names the API's version, and its value.
    pub version: Option<(&'static str, &'static str)>,
    /// What they add to a base URL.
    pub path_prefix: &'static str,
}

const OPENAI: Vendor = Vendor {
    address: "https://api.openai.com",
    key_variable: "OPENAI_API_KEY",
    base_url_variables: &["OPENAI_BASE_URL", "OPENAI_API_BASE"],
    key_header: None,
    version: None,
    path_prefix: "",
};

/// The provided methods are what most APIs do.
pub trait Api: Layout {
    fn profile(&self) -> &'static Profile;

    /// `None` if `text` is no JSON object.
    fn request<'a>(&self, text: &'a str) -> Option<ModelRequest<'a>>;

    /// The body of a request of our own.
    fn prompt(&self, prompt: &Prompt<'_>) -> serde_json::Value;

    /// The change to a request's `text` that adds `note` to the `content` of a result.
    fn noted(&self, text: &str, content: Raw<'_>, note: &str) -> Option<Splice> {
        let range = content.range_in(text)?;
        match content.json() {
            "\"\"" => Some((range, Json::from(note).to_string())),
            list if list.starts_with('[') => Some(raw::append(
                text,
                range,
                &object! { "type": self.profile().keys.text_part, "text": note }.to_string(),
            )),
            string if string.starts_with('"') => {
                Some((range.end - 1..range.end, Json::from(format!("\n\n{note}")).to_string().split_off(1)))
            }
            _ => None,
        }
    }

    /// The request that follows `body`.
    fn retried(&self, body: &[u8], retry: &Retry) -> Option<Bytes> {
        let text = str::from_utf8(body).ok()?;
        let request: Members<'_> = serde_json::from_str(text).ok()?;
        let replaced = |key, value: Json| Some((request.at(key).range_in(text)?, value.to_string()));
        let mut splices = Vec::from_iter(retry.model.as_ref().and_then(|model| replaced("model", model.into())));
        if retry.stops_streaming {
            let end = text.rfind('}')?;
            splices.push(replaced("stream", false.into()).unwrap_or((end..end, r#","stream":false"#.to_owned())));
            splices.extend(replaced("stream_options", Json::Null));
        }
        let said = retry.user_message.as_ref().map(|message| object! { "role": "user", "content": message });
        let items = Vec::from_iter(retry.turn.iter().chain(&said).map(Json::to_string)).join(",");
        if !items.is_empty() {
            let history = request.at(self.profile().history_key);
            let range = history.range_in(text)?;
            splices.push(match history.json() {
                list if list.starts_with('[') => raw::append(text, range, &items),
                prompt => (range, format!(r#"[{{"role":"user","content":{prompt}}},{items}]"#)),
            });
        }
        Some(raw::spliced(text, splices).into())
    }

    /// The request `text` with a demand for a call; `None` if its own `tool_choice` says more than "auto".
    fn demanding(&self, text: &str) -> Option<String> {
        let (request, demand): (Members<'_>, _) = (serde_json::from_str(text).ok()?, self.profile().demand?);
        let choice = request.at("tool_choice");
        let kind = choice.item().r#type;
        let splice = if choice.is("auto") {
            (choice.range_in(text)?, demand.to_owned())
        } else if kind.is("auto") {
            (kind.range_in(text)?, r#""any""#.to_owned())
        } else if !choice.is_given() {
            // Of two members with one key, servers take the last, so this also overrides a null.
            let end = text.rfind('}')?;
            (end..end, format!(r#","tool_choice":{demand}"#))
        } else {
            return None;
        };
        Some(raw::spliced(text, vec![splice]))
    }

    fn splitter(&self) -> Splitter {
        Splitter::new(self.profile().framing)
    }

    fn decode(&self, frame: &[u8]) -> Data {
        if self.profile().framing == Framing::Lines { Data::of_body(frame) } else { Data::of_frame(frame) }
    }

    fn encode(&self, event: &Json) -> String {
        if self.profile().framing == Framing::Lines { format!("{event}\n") } else { sse::encode(event) }
    }

    /// Whether the stream's last frame, which has this event, has to be ended if the upstream has not ended it.
    fn needs_frame_end(&self, _event: &Json) -> bool {
        true
    }

    /// The items that put `reply` into the history, with a result for each of its calls. `is_stored` says that the
    /// upstream has kept the reply.
    fn turn(&self, reply: &Reply, results: &[CallResult<'_>], is_stored: bool) -> Vec<Json>;

    /// The events that would have streamed a whole response.
    fn events(&self, whole: &Json) -> Vec<Json>;

    /// Shows `edit` each piece of the model's text in an event or a whole response, last first.
    fn edit_text(&self, event: &mut Json, edit: &mut dyn FnMut(&mut String));

    /// Gives a whole response that has no text this one, before its calls.
    fn add_text(&self, whole: &mut Json, text: &str);

    /// Makes an edit to a whole response, whose markup has been taken out.
    fn rewrite(&self, whole: &mut Json, edit: &ReplyEdit);

    /// The body of an error response.
    fn error(&self, failure: &Failure) -> Json {
        let kind = if failure.status.is_server_error() { "server_error" } else { "invalid_request_error" };
        object! { "error": object! { "message": failure.for_user(), "type": kind, "param": Json::Null, "code": Json::Null } }
    }
}

/// A call, and what the model is told of it.
pub struct CallResult<'a> {
    pub call: &'a ReplyCall,
    pub text: String,
    pub is_error: bool,
}

/// What an event is to the relay.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EventKind {
    /// It starts the response, which a client must see only once.
    Opening,
    /// It starts a text, which a client should not see if all of that text is markup.
    TextStart,
    /// It says again text that has been streamed.
    TextEcho,
    /// Text, reasoning, or something unknown.
    Plain,
    /// Part of the call at this position.
    Call(usize),
    /// It gives the reason for stopping, or comes after that.
    Ending,
    /// Nothing that matters follows.
    Last,
    /// The upstream reports that it has failed.
    Error,
}

/// Reads the events of one upstream response.
pub trait EventReader: Send {
    fn read(&mut self, event: &Json, reply: &mut Reply) -> EventKind;
}

/// Keeps what a client is sent well-formed, whatever is left out of it or added to it.
pub trait EventWriter: Send {
    /// Takes note of an event that the client is sent as it came.
    fn observe(&mut self, event: &Json);

    /// Fits an event into a stream that is no longer the upstream's; `None` if it has no place there.
    fn fit(&mut self, event: Json) -> Option<Json>;

    /// What has to be sent of an event whose markup, or part of a call or of the ending, is left out.
    fn remainder(&self, _event: &Json) -> Option<Json> {
        None
    }

    /// The events of a whole call, still to be fitted.
    fn call(&mut self, call: &ReplyCall, reply: &Reply) -> Vec<Json>;

    /// The events of a text of our own, still to be fitted.
    fn text(&self, text: &str, reply: &Reply) -> Vec<Json>;

    /// Ends whatever the upstream left open. `is_continued` says that the next text goes on where the last stopped.
    fn close(&mut self, is_continued: bool) -> Vec<Json>;

    /// Turns the upstream's ending into the client's.
    fn end(&mut self, events: Vec<Json>, stop: Option<Stop>, reply: &Reply) -> Vec<Json>;

    fn keep_alive(&mut self, reply: &Reply) -> Json;

    /// The event that ends a stream with an error, where that is not the body of an error response.
    fn error(&mut self, _failure: &Failure) -> Option<Json> {
        None
    }
}

/// Stands in the history for a turn with no text and no call, which providers do not take back.
pub const NO_TEXT: &str = "(no reply)";

/// The index of the blocks that we make, which no upstream uses.
const OURS: u64 = u64::MAX;

/// Makes an edit to a list in which calls stand among other items.
fn rewrite_items(items: &mut Vec<Json>, edit: &ReplyEdit, is_call: fn(&Json) -> bool, spell: fn(&ReplyCall) -> Json) {
    let mut calls = edit.calls.iter();
    for item in std::mem::take(items) {
        if is_call(&item) {
            items.extend(calls.next().into_iter().flatten().map(spell));
        } else {
            items.push(item);
        }
    }
    items.extend(calls.flatten().map(spell));
}
