//! A response with many copies of one call.

use indexmap::IndexMap;

use super::Gate;
use crate::history::events::{ActionTaken, Event, EventOutcome};
use toolsplint_core::engine::{note, wording};

const FEWEST_COPIES: usize = 8;

/// The call that a response has most often.
pub struct Flood {
    tool: String,
    copies: usize,
}

impl Flood {
    pub fn note(&self) -> String {
        note(&format!(
            "your last reply had the same call to {} {} times, so none of its calls was run. Send each call that you \
             still need once, and wait for the results.",
            wording::name(&self.tool),
            self.copies
        ))
    }
}

impl Gate<'_> {
    /// If `calls` are a flood, leaves only the first copy of each. `key` gives a call's name and arguments.
    pub fn thin_flood<T>(&self, calls: &mut Vec<T>, key: impl Fn(&T) -> (String, String)) -> Option<Flood> {
        if calls.len() < FEWEST_COPIES {
            return None;
        }
        let mut counts: IndexMap<_, usize> = IndexMap::new();
        for call in calls.iter() {
            *counts.entry(key(call)).or_default() += 1;
        }
        let ((tool, _), copies) = counts.iter().max_by_key(|(_, copies)| **copies)?;
        if *copies < FEWEST_COPIES {
            return None;
        }
        let flood = Flood { tool: tool.clone(), copies: *copies };
        if self.registry.settings.mode.acts() {
            calls.retain(|call| counts.swap_remove(&key(call)).is_some());
        }
        Some(flood)
    }

    pub fn flood_event(&self, flood: &Flood, is_withheld: bool) -> Event {
        let action = match (self.registry.settings.mode.acts(), is_withheld) {
            (false, _) => ActionTaken::Passed,
            (true, true) => ActionTaken::Denied,
            (true, false) => ActionTaken::Rewritten,
        };
        Event { action, cause: Some("flood".to_owned()), ..self.new_event(&flood.tool, EventOutcome::Looped) }
    }

    pub fn flood_line(&self, flood: &Flood, is_withheld: bool) -> Option<String> {
        let settings = &self.registry.settings;
        if settings.quiet || !settings.mode.acts() {
            return None;
        }
        let then = if is_withheld { "none was run" } else { "the copies were left out" };
        Some(format!("the model sent one call to {} {} times, and {then}", wording::name(&flood.tool), flood.copies))
    }
}
