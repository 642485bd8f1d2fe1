//! The model APIs. Each adapter knows one API's spelling, and decides nothing.

mod chat;
mod messages;
mod responses;

pub use chat::Chat;
pub use messages::Messages;
pub use responses::Responses;

use super::failure::Failure;
use super::reply::{Reply, ReplyCall, ReplyEdit, Stop};
use super::request::ModelRequest;
use toolsplint_core::engine::Json;

pub const ALL: [&dyn Api; 3] = [&Chat, &Messages, &Responses];

pub trait Api: Sync {
    /// The end of its path.
    fn path(&self) -> &'static str;

    /// The member of a request that holds the history.
    fn history_key(&self) -> &'static str {
        "messages"
    }

    /// The `type` of a part of a tool's result that is text.
    fn text_part(&self) -> &'static str {
        "text"
    }

    /// Whether a response's reason for stopping decides if its client runs the calls.
    fn has_stop_reason(&self) -> bool {
        true
    }

    /// What follows the last event of a stream.
    fn trailer(&self) -> &'static str {
        ""
    }

    /// `None` if `text` is no JSON object.
    fn request<'a>(&self, text: &'a str) -> Option<ModelRequest<'a>>;

    /// The items that put `reply` into the history, with a result for each of its calls. `is_stored` says that the
    /// upstream has kept the reply.
    fn turn(&self, reply: &Reply, results: &[(&ReplyCall, String)], is_stored: bool) -> Vec<Json>;

    fn reader(&self) -> Box<dyn EventReader>;

    fn writer(&self) -> Box<dyn EventWriter>;

    /// The events that would have streamed a whole response.
    fn events(&self, whole: &Json) -> Vec<Json>;

    /// Shows `edit` each piece of the model's text in an event or a whole response, last first.
    fn edit_text(&self, event: &mut Json, edit: &mut dyn FnMut(&mut String));

    /// Makes an edit to a whole response, whose markup has been taken out.
    fn rewrite(&self, whole: &mut Json, edit: &ReplyEdit);

    /// The body of an error response.
    fn error(&self, failure: &Failure) -> Json;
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
    /// The last part of it.
    CallEnd(usize),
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

    fn keep_alive(&self, reply: &Reply) -> Json;

    /// The event that ends a stream with an error.
    fn error(&mut self, failure: &Failure) -> Json;
}

/// Stands in the history for a turn with no text and no call, which providers do not take back.
const NO_TEXT: &str = "(no reply)";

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

/// The error body of OpenAI's two APIs.
fn openai_error(failure: &Failure) -> Json {
    use super::json::object;
    let kind = if failure.status.is_server_error() { "server_error" } else { "invalid_request_error" };
    object! { "error": object! { "message": failure.for_user(), "type": kind, "param": Json::Null, "code": Json::Null } }
}
