//! The promises of the doors.

use std::sync::LazyLock;

use tempfile::TempDir;

use crate::doors::proxy::api;
use crate::doors::proxy::reply::Reply;
use crate::harness::{self, Payload};
use crate::store::Home;
use crate::transport::sse::{Data, Splitter};

fn frames(bytes: &[u8], step: usize) -> Vec<Vec<u8>> {
    let (mut splitter, mut frames) = (Splitter::default(), Vec::new());
    for piece in bytes.chunks(step) {
        splitter.push(piece);
        frames.extend(std::iter::from_fn(|| splitter.pop()));
    }
    frames.push(splitter.rest());
    frames
}

/// The frames of a stream do not depend on where it is split, and hold all of it. What each API's reader makes of
/// them, its writer can send, and the reader finds the same calls in that. Gives their number.
pub fn sse(bytes: &[u8]) -> usize {
    let whole = frames(bytes, usize::MAX);
    assert_eq!(frames(bytes, 1 + bytes.len() % 7), whole);
    assert_eq!(whole.concat(), bytes);
    let events = Vec::from_iter(whole.iter().filter_map(|frame| Data::of_frame(frame).into_event()));
    let mut count = 0;
    for api in api::ALL {
        let (mut reader, mut writer, mut reply) =
            ((api.profile().reader)(), (api.profile().writer)(), Reply::default());
        for (position, event) in events.iter().enumerate() {
            reader.read(event, &mut reply);
            if position < events.len() / 2 { writer.observe(event) } else { drop(writer.fit(event.clone())) }
        }
        reply.settle();
        writer.close(false);
        let calls =
            Vec::from_iter(reply.calls.iter().filter(|call| !call.name.is_empty() && !call.arguments.is_empty()));
        let (mut reader, mut again) = ((api.profile().reader)(), Reply::default());
        for call in &calls {
            for event in writer.call(call, &reply) {
                writer.fit(event).map(|event| reader.read(&event, &mut again));
            }
        }
        let essence =
            |call: &crate::doors::proxy::reply::ReplyCall| (call.id.clone(), call.name.clone(), call.arguments.clone());
        assert_eq!(Vec::from_iter(again.calls.iter().map(essence)), Vec::from_iter(calls.into_iter().map(essence)));
        count += again.calls.len();
    }
    count
}

/// Whatever the payload, the reply is JSON, and only Codex is ever sent `allow`. Says if there was a reply.
pub fn payload(bytes: &[u8]) -> bool {
    static HOME: LazyLock<Option<TempDir>> = LazyLock::new(|| TempDir::new().ok());
    let home = HOME.as_ref().map(TempDir::path).expect("a temporary folder");
    let mut payload = Payload::parse(bytes).unwrap_or_else(|_| Payload::salvage(bytes));
    // The fuzzer is not to choose which of this machine's files are read.
    payload.cwd = Some(home.to_owned());
    payload.transcript_path = None;
    let named = harness::DIALECTS.get(bytes.len() % (harness::DIALECTS.len() + 1)).copied();
    let Some(harness) = harness::sender(named, &payload) else { return false };
    let Some(event) = harness.event(&payload) else { return false };
    let reply =
        harness.reply(&payload, &crate::doors::hook::answer(&Home::at(home.to_owned()), harness, &payload, &event));
    assert!(serde_json::from_str::<serde::de::IgnoredAny>(&reply.to_string()).is_ok());
    let decisions = [&reply, reply.at("hookSpecificOutput")].map(|part| part.text("permissionDecision"));
    assert!(harness.about().name == "codex" || !decisions.contains(&Some("allow")));
    true
}
