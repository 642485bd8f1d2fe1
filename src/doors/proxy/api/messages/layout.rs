//! A history of messages, with calls and results among their blocks.

use super::{Messages, text_block};
use crate::doors::proxy::api::NO_TEXT;
use crate::doors::proxy::api::layout::{Keys, Layout, Reasoning};
use crate::doors::proxy::json::object;
use toolsplint_core::engine::Json;

pub const KEYS: Keys = Keys {
    call_id: "id",
    result_id: "tool_use_id",
    result_content: "content",
    schema: "input_schema",
    system: Some("system"),
    text_part: "text",
};

impl Layout for Messages {
    /// What is left of a message follows its results even if that is nothing, to show where the message has ended.
    fn items(&self, history: Vec<Json>) -> Vec<Json> {
        let mut items = Vec::new();
        for mut message in history {
            if self.is_from_model(&message) || !message.list("content").iter().any(|block| self.is_result(block)) {
                items.push(message);
                continue;
            }
            let mut others = Vec::new();
            for block in take_blocks(&mut message) {
                if !self.is_result(&block) {
                    others.push(block);
                    continue;
                }
                if !others.is_empty() {
                    items.push(self.user_message(std::mem::take(&mut others).into()));
                }
                items.push(block);
            }
            items.push(message.with("content", others));
        }
        items
    }

    fn history(&self, items: Vec<Json>) -> Vec<Json> {
        let (mut history, mut blocks) = (Vec::new(), Vec::new());
        for mut item in items {
            let is_users = item.text("role") == Some("user");
            if self.is_result(&item) {
                blocks.push(item);
                continue;
            }
            if is_users && item.at("content").as_array() == Some(&[]) {
                continue;
            }
            if !blocks.is_empty() && is_users {
                blocks.append(&mut take_blocks(&mut item));
                item.set("content", std::mem::take(&mut blocks));
            } else if !blocks.is_empty() {
                history.push(self.user_message(std::mem::take(&mut blocks).into()));
            }
            history.push(item);
        }
        if !blocks.is_empty() {
            history.push(self.user_message(blocks.into()));
        }
        history
    }

    fn calls<'a>(&self, item: &'a mut Json) -> Vec<&'a mut Json> {
        item.list_mut("content").into_iter().flatten().filter(|block| block.tag() == "tool_use").collect()
    }

    fn is_result(&self, item: &Json) -> bool {
        item.tag() == "tool_result"
    }

    fn answer(&self, call: &Json, text: &str) -> Option<Json> {
        Some(object! { "type": "tool_result", "tool_use_id": call.text("id").unwrap_or_default(), "content": text })
    }

    fn put_reasoning(&self, turn: &mut Vec<Json>, mut reasoning: Reasoning) {
        for message in turn {
            let Reasoning { text, signature } = std::mem::replace(&mut reasoning, Reasoning::unknown());
            let is_blank = |block: &Json| {
                block.tag() == "thinking" && block.at("thinking").is_empty() && block.at("signature").is_empty()
            };
            if !message.list("content").iter().any(|block| is_thinking(block) && !is_blank(block)) {
                let thinking = object! { "type": "thinking", "thinking": text, "signature": signature };
                let others = take_blocks(message).into_iter().filter(|block| !is_blank(block));
                message.set("content", Vec::from_iter([thinking].into_iter().chain(others)));
            }
        }
    }

    fn take_reasoning(&self, turn: &mut Vec<Json>) {
        for blocks in turn.iter_mut().filter_map(|message| message.list_mut("content")) {
            if blocks.iter().any(is_thinking) {
                blocks.retain(|block| !is_thinking(block));
                if blocks.is_empty() {
                    blocks.push(text_block(NO_TEXT));
                }
            }
        }
    }
}

fn is_thinking(block: &Json) -> bool {
    block.tag().ends_with("thinking")
}

fn take_blocks(message: &mut Json) -> Vec<Json> {
    match message.at_mut("content").map(std::mem::take) {
        Some(Json::Array(blocks)) => blocks,
        Some(Json::String(text)) if !text.is_empty() => vec![text_block(&text)],
        _ => Vec::new(),
    }
}
