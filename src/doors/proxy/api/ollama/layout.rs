//! A history in which calls and results need no ids. The mends, which go by ids, are shown neither. Ollama takes
//! it with or without `thinking`.

use super::Ollama;
use crate::doors::proxy::api::layout::Layout;
use toolsplint_core::engine::Json;

impl Layout for Ollama {
    /// A message with calls must not be taken for an empty one. To Ollama, no text and an empty text are the same.
    fn items(&self, mut history: Vec<Json>) -> Vec<Json> {
        for message in &mut history {
            if !message.list("tool_calls").is_empty() && message.at("content").is_empty() {
                message.remove("content");
            }
        }
        history
    }

    fn calls<'a>(&self, _: &'a mut Json) -> Vec<&'a mut Json> {
        Vec::new()
    }

    fn is_result(&self, _: &Json) -> bool {
        false
    }

    fn answer(&self, _: &Json, _: &str) -> Option<Json> {
        None
    }
}
