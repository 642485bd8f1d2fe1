//! Makes one Chat completion of whatever chunks it is given.

use super::{choice_mut, chunk, content, reason, spell};
use crate::doors::proxy::api::EventWriter;
use crate::doors::proxy::json::object;
use crate::doors::proxy::reply::{Reply, ReplyCall, Stop};
use toolsplint_core::engine::Json;

#[derive(Default)]
pub struct ChunkWriter {
    id: Option<String>,
    has_role: bool,
    is_mid_line: bool,
    /// Some text of this try has been sent.
    has_text: bool,
    /// The next text is by another speaker, or from another try, than the last.
    needs_break: bool,
    calls: u64,
}

fn choice(event: &Json) -> &Json {
    event.list("choices").first().unwrap_or(&Json::Null)
}

fn delta(event: &Json) -> &Json {
    choice(event).at("delta")
}

impl EventWriter for ChunkWriter {
    fn observe(&mut self, event: &Json) {
        self.id = self.id.take().or_else(|| event.non_empty_text("id").map(str::to_owned));
        self.has_role |= delta(event).non_empty_text("role").is_some();
        let text = content::text(delta(event));
        if !text.is_empty() {
            self.has_text = true;
            self.is_mid_line = !text.ends_with('\n');
        }
    }

    fn fit(&mut self, mut event: Json) -> Option<Json> {
        if let Some(id) = &self.id {
            event.set("id", id);
        }
        if let Some(delta) = choice_mut(&mut event).and_then(|choice| choice.at_mut("delta")) {
            // Clients join every string that comes twice, and would make "assistantassistant" of it.
            if self.has_role {
                drop(delta.remove("role"))
            } else {
                delta.set("role", "assistant")
            }
            if self.needs_break && !content::text(delta).is_empty() {
                self.needs_break = false;
                content::prepend(delta, "\n\n");
            }
        }
        self.observe(&event);
        Some(event)
    }

    fn remainder(&self, event: &Json) -> Option<Json> {
        let mut rest = delta(event).only(|key| key != "tool_calls");
        if !self.has_text && rest.at("content").is_empty() && choice(event).get("message").is_some() {
            rest.set("content", content::text(choice(event).at("message")));
        }
        let head = event.only(|key| key != "usage");
        if rest.as_object()?.values().all(Json::is_empty) {
            return None;
        }
        Some(chunk(&head, rest))
    }

    fn call(&mut self, call: &ReplyCall, reply: &Reply) -> Vec<Json> {
        let entry = spell(call, &call.arguments).with("index", self.calls);
        self.calls += 1;
        vec![chunk(&reply.head, object! { "tool_calls": vec![entry] })]
    }

    fn text(&self, text: &str, reply: &Reply) -> Vec<Json> {
        vec![chunk(&reply.head, object! { "content": text })]
    }

    fn close(&mut self, is_continued: bool) -> Vec<Json> {
        self.has_text = false;
        self.needs_break = self.is_mid_line && !is_continued;
        Vec::new()
    }

    fn end(&mut self, mut events: Vec<Json>, stop: Option<Stop>, reply: &Reply) -> Vec<Json> {
        if events.iter().all(|event| event.list("choices").is_empty()) {
            events.insert(0, chunk(&reply.head, object! {}));
        }
        for event in &mut events {
            // A whole message would say again what has been changed or withheld.
            if choice_mut(event).and_then(|choice| choice.remove("message")).is_some() {
                event.set("object", "chat.completion.chunk");
            }
        }
        for (position, choice) in events.iter_mut().filter_map(choice_mut).enumerate() {
            choice.set("delta", object! {});
            if let Some(stop) = stop
                && (position == 0 || choice.non_empty_text("finish_reason").is_some())
            {
                choice.set("finish_reason", reason(stop));
            }
        }
        events.into_iter().filter_map(|event| self.fit(event)).collect()
    }

    /// A comment would not do: the SDKs swallow it before the harness's timer hears of it.
    fn keep_alive(&mut self, reply: &Reply) -> Json {
        let mut empty = chunk(&reply.head, object! {});
        if let Some(id) = &self.id {
            empty.set("id", id);
        }
        empty
    }
}
