//! Where an API keeps the parts of a request, for the mends that change them.

use crate::doors::proxy::json::object;
use toolsplint_core::engine::Json;

pub struct Keys {
    pub call_id: &'static str,
    pub result_id: &'static str,
    pub result_content: &'static str,
    /// Of a tool's definition.
    pub schema: &'static str,
    /// The member of a request that holds its system prompt, where that need be no message.
    pub system: Option<&'static str>,
    /// The `type` of a part of a user's message or of a result that is text.
    pub text_part: &'static str,
}

/// What the model thought before one of its turns.
#[derive(Clone)]
pub struct Reasoning {
    pub text: String,
    pub signature: String,
}

impl Reasoning {
    /// Providers refuse an empty text too, and a model would echo a sentence.
    pub fn unknown() -> Self {
        Self { text: " ".to_owned(), signature: String::new() }
    }
}

/// A history is seen as a list of items, in which each result stands alone.
pub trait Layout: Sync {
    fn items(&self, history: Vec<Json>) -> Vec<Json> {
        history
    }

    /// The reverse of [`Self::items`].
    fn history(&self, items: Vec<Json>) -> Vec<Json> {
        items
    }

    /// Whether the upstream has a part of the history, which the request only points to.
    fn is_linked(&self, _request: &Json) -> bool {
        false
    }

    /// Whether an item is itself a call, and no message with calls in it.
    fn is_call(&self, _item: &Json) -> bool {
        false
    }

    fn calls<'a>(&self, item: &'a mut Json) -> Vec<&'a mut Json>;

    fn is_result(&self, item: &Json) -> bool;

    /// A result for `call`; `None` if a text cannot be one.
    fn answer(&self, call: &Json, text: &str) -> Option<Json>;

    fn is_from_model(&self, item: &Json) -> bool {
        item.text("role") == Some("assistant")
    }

    /// Whether a later request may go on from this one, with its history but not its other members.
    fn may_be_continued(&self, _request: &Json) -> bool {
        false
    }

    /// Gives `reasoning` to the items of one turn of the model's, unless they have some.
    fn put_reasoning(&self, _turn: &mut Vec<Json>, _reasoning: Reasoning) {}

    fn take_reasoning(&self, _turn: &mut Vec<Json>) {}

    fn user_message(&self, content: Json) -> Json {
        object! { "role": "user", "content": content }
    }
}
