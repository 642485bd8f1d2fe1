//! Makes one response of whatever lines it is given.

use super::{head, message, reason, spell};
use crate::doors::proxy::api::EventWriter;
use crate::doors::proxy::reply::{Reply, ReplyCall, Stop};
use toolsplint_core::engine::Json;

#[derive(Default)]
pub struct LineWriter {
    is_mid_line: bool,
    /// The next text is by another speaker, or from another try, than the last.
    needs_break: bool,
    calls: u64,
}

fn line(head: &Json, message: Json) -> Json {
    head.only(|_| true).with("message", message).with("done", false)
}

impl EventWriter for LineWriter {
    fn observe(&mut self, event: &Json) {
        if let Some(text) = event.at("message").non_empty_text("content") {
            self.is_mid_line = !text.ends_with('\n');
        }
    }

    fn fit(&mut self, mut event: Json) -> Option<Json> {
        if let Some(message) = event.at_mut("message")
            && message.non_empty_text("content").is_some()
            && std::mem::take(&mut self.needs_break)
        {
            message.edit("content", &mut |text| text.insert_str(0, "\n\n"));
        }
        self.observe(&event);
        Some(event)
    }

    fn remainder(&self, event: &Json) -> Option<Json> {
        let rest = event.at("message").only(|key| key != "tool_calls");
        let says_more = rest.as_object()?.iter().any(|(key, value)| key != "role" && !value.is_empty());
        if says_more { Some(line(&head(event), rest)) } else { None }
    }

    fn call(&mut self, call: &ReplyCall, reply: &Reply) -> Vec<Json> {
        let entry = spell(call, &call.arguments, self.calls);
        self.calls += 1;
        vec![line(&reply.head, message("").with("tool_calls", vec![entry]))]
    }

    fn text(&self, text: &str, reply: &Reply) -> Vec<Json> {
        vec![line(&reply.head, message(text))]
    }

    fn close(&mut self, is_continued: bool) -> Vec<Json> {
        self.needs_break = self.is_mid_line && !is_continued;
        Vec::new()
    }

    fn end(&mut self, mut events: Vec<Json>, stop: Option<Stop>, reply: &Reply) -> Vec<Json> {
        let mut last =
            events.pop().unwrap_or_else(|| head(&reply.head)).with("message", message("")).with("done", true);
        if let Some(stop) = stop {
            last.set("done_reason", reason(stop));
        }
        vec![last]
    }

    /// A blank line would not do: the official clients parse every line.
    fn keep_alive(&mut self, reply: &Reply) -> Json {
        line(&reply.head, message(""))
    }
}
