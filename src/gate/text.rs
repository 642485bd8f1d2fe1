//! What becomes of a call that arrived as text.

use toolsplint_core::engine::leak::Leak;

use super::Gate;
use crate::history::events::Door;
use crate::registry::config::{LeakedCalls, Mode};

impl Gate<'_> {
    pub fn looks_for_leaks(&self) -> bool {
        self.registry.settings.leaked_calls != LeakedCalls::Off
    }

    /// Whether this door turns text into calls. A Stop hook cannot.
    pub fn recovers_leaks(&self) -> bool {
        let settings = &self.registry.settings;
        settings.leaked_calls == LeakedCalls::Recover && settings.mode == Mode::Repair && self.door != Door::Hook
    }

    /// Whether a door that recovers leaks would run this one.
    pub(super) fn is_recoverable(&self, leak: &Leak) -> bool {
        matches!(leak, Leak::Calls(_)) && self.registry.settings.mode == Mode::Repair
    }

    /// `None` if the message is ordinary text.
    pub(super) fn leak_in(&self, text: &str) -> Option<Leak> {
        if self.looks_for_leaks() { self.judge(self.view.tools()).text(text) } else { None }
    }

    /// Whether the model may be asked for a real call in its place. If not, it stays text and is only recorded.
    pub(super) fn may_ask_for(&self, leak: &Leak) -> bool {
        // No `allow_tools` matches a name that is not known, but the call may well be to a tool that it allows.
        let is_forbidden = !leak.name().is_empty() && self.registry.entry(leak.name(), None).contract.is_forbidden;
        self.registry.settings.mode.acts() && !is_forbidden
    }
}
