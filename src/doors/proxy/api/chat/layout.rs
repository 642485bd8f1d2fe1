//! A history of messages, with calls in the assistant's and a message for each result.

use super::Chat;
use crate::doors::proxy::api::layout::{Keys, Layout, Reasoning};
use crate::doors::proxy::json::object;
use toolsplint_core::engine::Json;

pub const KEYS: Keys = Keys {
    call_id: "id",
    result_id: "tool_call_id",
    result_content: "content",
    schema: "parameters",
    system: None,
    text_part: "text",
};

const REASONING: &str = "reasoning_content";

impl Layout for Chat {
    fn calls<'a>(&self, item: &'a mut Json) -> Vec<&'a mut Json> {
        item.list_mut("tool_calls").into_iter().flatten().collect()
    }

    fn is_result(&self, item: &Json) -> bool {
        item.text("role") == Some("tool")
    }

    fn answer(&self, call: &Json, text: &str) -> Option<Json> {
        Some(object! { "role": "tool", "tool_call_id": call.text("id").unwrap_or_default(), "content": text })
    }

    fn put_reasoning(&self, turn: &mut Vec<Json>, mut reasoning: Reasoning) {
        for message in turn.iter_mut().rev() {
            let text = std::mem::replace(&mut reasoning, Reasoning::unknown()).text;
            if message.at(REASONING).is_empty() {
                // A client may have kept it under OpenRouter's key.
                let text = message.non_empty_text("reasoning").map_or(text, str::to_owned);
                message.set(REASONING, text);
            }
        }
    }

    fn take_reasoning(&self, turn: &mut Vec<Json>) {
        for message in turn {
            for key in [REASONING, "reasoning", "reasoning_details", "reasoning_text", "thinking_blocks"] {
                message.remove(key);
            }
        }
    }
}
