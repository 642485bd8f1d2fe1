//! Makes one message of whatever blocks it is given, numbered without gaps.

use std::collections::BTreeMap;

use super::{block_events, reason, spell, text_block};
use crate::doors::proxy::api::{EventWriter, OURS};
use crate::doors::proxy::json::object;
use crate::doors::proxy::reply::{Reply, ReplyCall, Stop};
use toolsplint_core::engine::Json;

/// Eight minutes of them. Claude Code gives up after ten minutes of nothing but pings.
const MOST_PINGS: u32 = 96;

#[derive(Default)]
pub struct BlockWriter {
    next: u64,
    /// The client's index for each of the upstream's blocks that is open.
    open: BTreeMap<u64, u64>,
    /// Since the last event of a block.
    pings: u32,
}

impl BlockWriter {
    /// The client's index for an event of block `theirs`, which is `fresh` if the block starts here.
    fn place(&mut self, event: &Json, theirs: u64, fresh: u64) -> Option<u64> {
        self.pings = 0;
        match event.tag() {
            "content_block_start" => {
                self.open.insert(theirs, fresh);
                self.next = fresh.saturating_add(1);
                Some(fresh)
            }
            "content_block_stop" => self.open.remove(&theirs),
            _ => self.open.get(&theirs).copied(),
        }
    }
}

impl EventWriter for BlockWriter {
    fn observe(&mut self, event: &Json) {
        event.number("index").and_then(|index| self.place(event, index, index));
    }

    fn fit(&mut self, event: Json) -> Option<Json> {
        let Some(theirs) = event.number("index") else { return Some(event) };
        let ours = self.place(&event, theirs, self.next)?;
        Some(event.with("index", ours))
    }

    fn call(&mut self, call: &ReplyCall, _: &Reply) -> Vec<Json> {
        block_events(OURS, spell(call, "{}").with("input", &call.arguments))
    }

    fn text(&self, text: &str, _: &Reply) -> Vec<Json> {
        block_events(OURS, text_block(text))
    }

    fn close(&mut self, _: bool) -> Vec<Json> {
        let open = std::mem::take(&mut self.open).into_values();
        open.map(|index| object! { "type": "content_block_stop", "index": index }).collect()
    }

    fn end(&mut self, mut events: Vec<Json>, stop: Option<Stop>, _: &Reply) -> Vec<Json> {
        if events.iter().all(|event| event.get("delta").is_none()) {
            events.insert(0, empty_delta());
        }
        for delta in events.iter_mut().filter_map(|event| event.at_mut("delta")) {
            if let Some(stop) = stop {
                delta.set("stop_reason", reason(stop));
            }
        }
        events
    }

    fn keep_alive(&mut self, _: &Reply) -> Json {
        self.pings = (self.pings + 1) % MOST_PINGS;
        if self.pings == 0 {
            empty_delta()
        } else {
            object! { "type": "ping" }
        }
    }
}

fn empty_delta() -> Json {
    object! { "type": "message_delta", "delta": object! {}, "usage": object! { "output_tokens": 0 } }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_long_run_of_pings_is_broken_by_a_delta() {
        let (mut writer, reply) = (BlockWriter::default(), Reply::default());
        for _ in 0..2 {
            writer.observe(&object! { "type": "content_block_stop", "index": 0 });
            assert!((1..MOST_PINGS).all(|_| writer.keep_alive(&reply).tag() == "ping"));
        }
        assert_eq!([(); 2].map(|()| writer.keep_alive(&reply)), [empty_delta(), object! { "type": "ping" }]);
    }
}
