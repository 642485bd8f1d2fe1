//! The hook door: one event from a harness in, one reply out.

mod before;

use std::env;
use std::path::PathBuf;

use crate::harness::{Harness, HookEvent, Payload, Reply};
use crate::registry::Registry;
use crate::registry::config::Mode;
use crate::store::Home;
use crate::store::conversation::Conversation;

/// All that is known when an event arrives.
struct Visit<'a> {
    home: &'a Home,
    harness: &'a dyn Harness,
    registry: Registry,
    conversation: Conversation,
    folder: PathBuf,
    model: Option<String>,
}

pub fn answer(home: &Home, harness: &dyn Harness, payload: &Payload<'_>, event: &HookEvent<'_>) -> Reply {
    let folder = payload.cwd.clone().or_else(|| env::current_dir().ok()).unwrap_or_default();
    let registry = Registry::load(home, Some(harness.builtin()), &folder);
    if registry.settings.mode == Mode::Off {
        return Reply::default();
    }
    let conversation = Conversation::new(home, &payload.conversation());
    let visit = Visit { home, harness, registry, conversation, folder, model: payload.model() };
    let mut reply = match event {
        HookEvent::Before(call) => before::answer(&visit, call),
    };
    reply.messages.extend(visit.conversation.news(visit.registry.notices.clone()));
    reply
}
