//! Makes one response of whatever items it is given, numbered without gaps and listed again at the end.

use std::collections::BTreeMap;

use super::{form, has_substance, item_events, mark_cut, message, spell, text_part};
use crate::doors::proxy::api::{EventWriter, OURS};
use crate::doors::proxy::failure::Failure;
use crate::doors::proxy::json::object;
use crate::doors::proxy::reply::{Reply, ReplyCall, Stop};
use toolsplint_core::engine::Json;

#[derive(Default)]
pub struct ItemWriter {
    id: Option<String>,
    sequence: u64,
    next: u64,
    open: Vec<Open>,
    done: BTreeMap<u64, Json>,
    /// New ids, by index, for the items of a further try whose own the client has seen already.
    renamed: BTreeMap<u64, String>,
}

/// An item that the client has seen start.
struct Open {
    /// Its index in the upstream's stream, and in the client's.
    theirs: Option<u64>,
    ours: u64,
    item: Json,
    text: String,
}

impl ItemWriter {
    /// Takes note of an event, and gives the client's index of the item that it is about.
    fn place(&mut self, event: &Json) -> Option<u64> {
        let (theirs, item) = (event.number("output_index"), event.at("item"));
        let id = event.non_empty_text("item_id").or(item.non_empty_text("id")).or(item.non_empty_text("call_id"));
        let is_it = |open: &Open| match theirs.zip(open.theirs) {
            Some((theirs, its)) => theirs == its,
            None => id.is_none() || [open.item.non_empty_text("id"), open.item.non_empty_text("call_id")].contains(&id),
        };
        let is_added = event.tag() == "response.output_item.added";
        let position = match self.open.iter().rposition(is_it) {
            Some(position) if !is_added => position,
            // Some servers send an item only when it is done. Not so a message whose text we have left out.
            _ if is_added || (!item.is_empty() && has_substance(item)) => self.start(theirs, item),
            _ => return None,
        };
        let ours = self.open[position].ours;
        match event.tag() {
            "response.output_text.delta" => self.open[position].text += event.text("delta").unwrap_or_default(),
            "response.output_item.done" => {
                self.open.remove(position);
                self.done.insert(ours, self.labelled(ours, item.clone()));
            }
            _ => {}
        }
        Some(ours)
    }

    /// Opens an item, and gives its position among those that are open.
    fn start(&mut self, theirs: Option<u64>, item: &Json) -> usize {
        if let Some(id) = item.non_empty_text("id")
            && self.done.values().any(|sent| sent.non_empty_text("id") == Some(id))
        {
            self.renamed.insert(self.next, format!("{id}_{}", self.next));
        }
        self.open.push(Open { theirs, ours: self.next, item: item.clone(), text: String::new() });
        self.next += 1;
        self.open.len() - 1
    }

    fn labelled(&self, index: u64, mut item: Json) -> Json {
        if let Some(id) = self.renamed.get(&index) {
            item.set("id", id);
        }
        item
    }

    fn numbered(&mut self, event: Json) -> Json {
        self.sequence = self.sequence.saturating_add(1);
        event.with("sequence_number", self.sequence - 1)
    }

    /// The upstream's account of the response, as the client has seen it.
    fn account(&self, mut response: Json) -> Json {
        if let Some(id) = &self.id {
            response.set("id", id);
        }
        response.remove("output_text");
        let mut output = Vec::from_iter(self.done.values().cloned());
        // Some servers give an item, or its encrypted reasoning, only here.
        let others = response.list("output").iter().filter(|item| form(item).is_none() && has_substance(item));
        for item in others.filter(|item| item.non_empty_text("id").is_some()) {
            match output.iter().position(|sent| sent.non_empty_text("id") == item.non_empty_text("id")) {
                Some(position) if item.tag() != "message" => output[position] = item.clone(),
                None if item.tag() != "message" || output.iter().all(|sent| sent.tag() != "message") => {
                    output.insert(output.iter().take_while(|sent| form(sent).is_none()).count(), item.clone());
                }
                _ => {}
            }
        }
        response.with("output", output)
    }
}

fn is_about_item(event: &Json) -> bool {
    ["output_index", "item_id", "item"].iter().any(|key| event.get(key).is_some())
}

impl EventWriter for ItemWriter {
    fn observe(&mut self, event: &Json) {
        self.id = self.id.take().or_else(|| event.at("response").non_empty_text("id").map(str::to_owned));
        self.sequence = event.number("sequence_number").unwrap_or(self.sequence).saturating_add(1);
        if is_about_item(event) {
            self.place(event);
        }
    }

    fn fit(&mut self, mut event: Json) -> Option<Json> {
        if is_about_item(&event) {
            let index = self.place(&event)?;
            event.set("output_index", index);
            if let Some(id) = self.renamed.get(&index) {
                if let Some(item) = event.at_mut("item") {
                    item.set("id", id);
                }
                if let Some(old) = event.at_mut("item_id") {
                    *old = id.as_str().into();
                }
            }
        } else if let Some(response) = event.remove("response") {
            event.set("response", self.account(response));
        }
        Some(self.numbered(event))
    }

    /// A part of a message that is open has to start, since it will end.
    fn remainder(&self, event: &Json) -> Option<Json> {
        if event.tag() == "response.content_part.added" { Some(event.clone()) } else { None }
    }

    fn call(&mut self, call: &ReplyCall, _: &Reply) -> Vec<Json> {
        item_events(OURS, &spell(call))
    }

    fn text(&self, text: &str, _: &Reply) -> Vec<Json> {
        item_events(OURS, &message(text))
    }

    fn close(&mut self, _: bool) -> Vec<Json> {
        let ends = std::mem::take(&mut self.open).into_iter().map(|Open { ours, mut item, text, .. }| {
            if item.tag() == "message" {
                item.set("content", vec![text_part(&text)]);
            }
            item.set("status", "completed");
            let item = self.labelled(ours, item);
            self.done.insert(ours, item.clone());
            self.numbered(object! { "type": "response.output_item.done", "output_index": ours, "item": item })
        });
        ends.collect()
    }

    fn end(&mut self, mut events: Vec<Json>, stop: Option<Stop>, _: &Reply) -> Vec<Json> {
        if stop == Some(Stop::Cut)
            && let Some(last) = events.last_mut()
            && let Some(response) = last.at_mut("response")
        {
            mark_cut(response);
            last.set("type", "response.incomplete");
        }
        events.into_iter().filter_map(|event| self.fit(event)).collect()
    }

    /// A comment would not do: only data resets Codex's timer.
    fn keep_alive(&mut self, _: &Reply) -> Json {
        object! { "type": "keepalive" }
    }

    /// Codex reads the error in the response, and the SDKs the one beside it.
    fn error(&mut self, failure: &Failure) -> Option<Json> {
        let error = object! { "code": "server_error", "message": failure.for_user() };
        let response = self.account(object! { "object": "response", "status": "failed", "error": error.clone() });
        Some(self.numbered(object! { "type": "response.failed", "response": response, "error": error }))
    }
}
