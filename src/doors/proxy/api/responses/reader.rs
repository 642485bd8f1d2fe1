//! Puts the items of a Responses stream together, with or without their indexes and ids.

use std::collections::{HashMap, HashSet};

use super::{arguments_key, form};
use crate::doors::proxy::api::{EventKind, EventReader};
use crate::doors::proxy::reply::{Reply, ReplyCall, Stop};
use toolsplint_core::engine::Json;

#[derive(Default)]
pub struct ItemReader {
    by_index: HashMap<u64, usize>,
    /// By `id` and by `call_id`, since some servers use one for the other.
    by_id: HashMap<String, usize>,
    done: HashSet<usize>,
    /// Some of the message that is open has come in deltas.
    has_streamed_text: bool,
}

impl EventReader for ItemReader {
    fn read(&mut self, event: &Json, reply: &mut Reply) -> EventKind {
        let item = event.at("item");
        for item in event.at("response").list("output").iter().chain([item]) {
            notice_other_call(item, reply);
            reply.is_halted |= item.list("content").iter().any(|part| part.tag() == "refusal");
        }
        if event.tag() == "response.output_item.done" {
            reply.output.push(without_arguments(item));
        }
        match event.tag().strip_prefix("response.").unwrap_or(event.tag()) {
            "created" | "in_progress" | "queued" => {
                reply.head = event.at("response").only(|key| matches!(key, "id" | "model"));
                EventKind::Opening
            }
            "output_item.added" if form(item).is_some() => EventKind::Call(self.open(event, item, reply)),
            "output_item.done" if form(item).is_some() => {
                let waiting = self.find(event, reply).filter(|slot| !self.done.contains(slot));
                let slot = waiting.unwrap_or_else(|| self.open(event, item, reply));
                self.finish(slot, item, reply);
                EventKind::Call(slot)
            }
            name @ ("function_call_arguments.delta"
            | "custom_tool_call_input.delta"
            | "function_call_arguments.done"
            | "custom_tool_call_input.done") => {
                let slot = self.find(event, reply).unwrap_or_else(|| self.open(event, item, reply));
                let call = &mut reply.calls[slot];
                if name.ends_with("delta") {
                    call.add(event.at("delta"))
                } else {
                    call.confirm(event.at(arguments_key(call.form)))
                }
                EventKind::Call(slot)
            }
            "output_item.added" if item.tag() == "message" => EventKind::TextStart,
            "content_part.added" if event.at("part").tag() == "output_text" => EventKind::TextStart,
            "output_text.delta" => {
                self.has_streamed_text |= event.non_empty_text("delta").is_some();
                reply.text += event.text("delta").unwrap_or_default();
                if event.non_empty_text("delta").is_some() { EventKind::Plain } else { EventKind::TextStart }
            }
            "output_text.done" => {
                if !std::mem::replace(&mut self.has_streamed_text, true) {
                    reply.text += event.text("text").unwrap_or_default();
                }
                EventKind::TextEcho
            }
            "content_part.done" => EventKind::TextEcho,
            "output_item.done" if item.tag() == "message" => {
                if !std::mem::take(&mut self.has_streamed_text) {
                    reply.text.extend(item.list("content").iter().filter_map(|part| part.text("text")));
                }
                EventKind::TextEcho
            }
            "output_item.done" => {
                if item.tag() == "reasoning" {
                    reply.reasoning.extend(item.list("content").iter().filter_map(|part| part.text("text")));
                }
                EventKind::Plain
            }
            "completed" | "incomplete" => self.end(event, reply),
            "failed" | "error" => EventKind::Error,
            _ => EventKind::Plain,
        }
    }
}

fn without_arguments(item: &Json) -> Json {
    item.only(|key| !matches!(key, "arguments" | "input"))
}

fn notice_other_call(item: &Json, reply: &mut Reply) {
    let (None, Some(kind)) = (form(item), item.tag().strip_suffix("_call")) else { return };
    if item.non_empty_text("call_id").is_none() || item.text("execution") == Some("server") {
        reply.has_server_call = true;
    } else if reply.foreign_calls.iter().all(|known| known != kind) {
        reply.foreign_calls.push(kind.to_owned());
    }
}

impl ItemReader {
    fn open(&mut self, event: &Json, item: &Json, reply: &mut Reply) -> usize {
        let slot = reply.open(ReplyCall::default());
        self.by_index.extend(event.number("output_index").map(|index| (index, slot)));
        self.describe(slot, item, reply);
        let call = &mut reply.calls[slot];
        if event.tag().ends_with("added") {
            call.add(item.at(arguments_key(call.form)));
        }
        slot
    }

    fn describe(&mut self, slot: usize, item: &Json, reply: &mut Reply) {
        let call = &mut reply.calls[slot];
        self.by_id
            .extend(["id", "call_id"].iter().filter_map(|key| Some((item.non_empty_text(key)?.to_owned(), slot))));
        for (key, field) in [("call_id", &mut call.id), ("name", &mut call.name)] {
            // Clients read one of the two descriptions, so both have to be right.
            call.is_irregular |= item.non_empty_text(key).is_none_or(|word| !field.is_empty() && field != word);
            if let Some(word) = item.non_empty_text(key) {
                word.clone_into(field);
            }
        }
        call.namespace = item.non_empty_text("namespace").map(str::to_owned).or(call.namespace.take());
        call.form = form(item).unwrap_or_default();
        call.envelope = item.only(|key| key != arguments_key(call.form));
    }

    fn finish(&mut self, slot: usize, item: &Json, reply: &mut Reply) {
        self.describe(slot, item, reply);
        let call = &mut reply.calls[slot];
        call.confirm(item.at(arguments_key(call.form)));
        reply.looks_cut |= item.text("status") == Some("incomplete");
        self.done.insert(slot);
    }

    /// The call that an event is about: by its id, by its index, or else the latest.
    fn find(&self, event: &Json, reply: &Reply) -> Option<usize> {
        let ids = [
            event.non_empty_text("item_id"),
            event.at("item").non_empty_text("id"),
            event.at("item").non_empty_text("call_id"),
        ];
        let by_id = ids.into_iter().flatten().find_map(|id| self.by_id.get(id));
        let by_index = event.number("output_index").and_then(|index| self.by_index.get(&index));
        by_id.or(by_index).copied().or(reply.calls.len().checked_sub(1))
    }

    /// Some clients read their calls from this event alone, so it must hold none that has not been judged.
    fn end(&mut self, event: &Json, reply: &mut Reply) -> EventKind {
        let response = event.at("response");
        for (slot, item) in response.list("output").iter().filter(|item| form(item).is_some()).enumerate() {
            if slot == reply.calls.len() {
                self.open(event, item, reply);
            }
            let is_new = !self.done.contains(&slot);
            if is_new {
                self.finish(slot, item, reply);
            }
            let call = &mut reply.calls[slot];
            let restated = (item.text("name"), item.text(arguments_key(call.form)));
            call.is_irregular |= is_new || restated != (Some(&call.name), Some(&call.arguments));
        }
        for (slot, call) in reply.calls.iter_mut().enumerate() {
            call.is_irregular |= !self.done.contains(&slot);
        }
        // Some servers give an item, or its encrypted reasoning, only here.
        if response.list("output").len() >= reply.output.len() {
            let streamed = std::mem::take(&mut reply.output);
            for (position, item) in response.list("output").iter().enumerate() {
                let fuller = streamed.get(position).filter(|earlier| {
                    earlier.at("id") == item.at("id") && earlier.non_empty_text("encrypted_content").is_some()
                });
                reply.output.push(without_arguments(fuller.unwrap_or(item)));
            }
        }
        reply.count_tokens(response.at("usage"));
        reply.read_reason(response.at("incomplete_details").text("reason").unwrap_or_default());
        let is_cut = event.tag().ends_with("incomplete") || response.text("status") == Some("incomplete");
        let whole = if reply.calls.is_empty() { Stop::Text } else { Stop::Calls };
        reply.stop = Some(if is_cut { Stop::Cut } else { whole });
        EventKind::Last
    }
}
