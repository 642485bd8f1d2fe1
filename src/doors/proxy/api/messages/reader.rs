//! Puts the blocks of a Messages stream together.

use std::collections::HashMap;

use crate::doors::proxy::api::{EventKind, EventReader};
use crate::doors::proxy::reply::{Reply, ReplyCall, Stop};
use toolsplint_core::engine::Json;

#[derive(Default)]
pub struct BlockReader {
    by_index: HashMap<Option<u64>, Block>,
    latest_call: Option<usize>,
}

/// What a block is, and its position among the reply's others of that kind.
#[derive(Clone, Copy)]
enum Block {
    Call(usize),
    Thought(usize),
    Other,
}

impl EventReader for BlockReader {
    fn read(&mut self, event: &Json, reply: &mut Reply) -> EventKind {
        let (index, delta) = (event.number("index"), event.at("delta"));
        let stray = || if delta.get("partial_json").is_some() { self.latest_call.map(Block::Call) } else { None };
        match (event.tag(), self.by_index.get(&index).copied().or_else(stray)) {
            ("message_start", _) => {
                reply.head = event.at("message").only(|key| matches!(key, "id" | "model"));
                reply.count_tokens(event.at("message").at("usage"));
                reply.is_garbled |= event.at("message").list("content").iter().any(|block| block.tag() == "tool_use");
                EventKind::Opening
            }
            ("content_block_start", _) => self.start(index, event.at("content_block"), reply),
            ("content_block_delta", Some(Block::Call(slot))) => {
                reply.calls[slot].is_irregular |= !self.by_index.contains_key(&index);
                reply.calls[slot].add(delta.at("partial_json"));
                EventKind::Call(slot)
            }
            ("content_block_delta", Some(Block::Thought(position))) => {
                reply.reasoning += delta.text("thinking").unwrap_or_default();
                for key in ["thinking", "signature"] {
                    let Some(more) = delta.text(key) else { continue };
                    match reply.thoughts[position].at_mut(key) {
                        Some(Json::String(text)) => text.push_str(more),
                        _ => reply.thoughts[position].set(key, more),
                    }
                }
                EventKind::Plain
            }
            ("content_block_delta", _) => {
                reply.text += delta.text("text").unwrap_or_default();
                if delta.text("text") == Some("") { EventKind::TextStart } else { EventKind::Plain }
            }
            ("content_block_stop", Some(Block::Call(slot))) => {
                // This is how a call with no arguments is streamed.
                if reply.calls[slot].arguments.is_empty() {
                    reply.calls[slot].add(&"{}".into());
                }
                EventKind::Call(slot)
            }
            ("message_delta", _) => {
                reply.count_tokens(event.at("usage"));
                reply.read_reason(delta.text("stop_reason").unwrap_or_default());
                reply.stop = delta.non_empty_text("stop_reason").map(Stop::of).or(reply.stop);
                reply.looks_cut |= reply.calls.iter().any(|call| call.arguments.is_empty());
                EventKind::Ending
            }
            ("message_stop", _) => EventKind::Last,
            ("error", _) => EventKind::Error,
            _ => EventKind::Plain,
        }
    }
}

impl BlockReader {
    fn start(&mut self, index: Option<u64>, block: &Json, reply: &mut Reply) -> EventKind {
        let (place, kind) = match block.tag() {
            "tool_use" => {
                let mut call = ReplyCall::default();
                call.id = block.text("id").unwrap_or_default().to_owned();
                call.name = block.text("name").unwrap_or_default().to_owned();
                call.envelope = block.only(|key| key != "input");
                call.is_irregular = self.by_index.contains_key(&index);
                if let Some(input) = block.get("input").filter(|input| !input.is_empty()) {
                    call.add(input);
                }
                let slot = *self.latest_call.insert(reply.open(call));
                (Block::Call(slot), EventKind::Call(slot))
            }
            "thinking" | "redacted_thinking" => {
                reply.thoughts.push(block.clone());
                (Block::Thought(reply.thoughts.len() - 1), EventKind::Plain)
            }
            "text" if block.non_empty_text("text").is_none() => (Block::Other, EventKind::TextStart),
            kind => {
                reply.has_server_call |= kind.ends_with("tool_use");
                reply.text += block.text("text").unwrap_or_default();
                (Block::Other, EventKind::Plain)
            }
        };
        self.by_index.insert(index, place);
        kind
    }
}
