//! Learns rules from history: after a failed call, the model's next try shows what it meant.
//!
//! The transcripts are read twice. [`Evidence`] finds the habits, and [`Contradictions`] then looks for whatever speaks
//! against those few, so that nothing has to be kept of the calls that succeeded.

mod contradictions;
mod difference;
mod evidence;
mod habit;
mod retry;

use std::collections::{BTreeMap, BTreeSet};

pub use contradictions::Contradictions;
pub use evidence::Evidence;
pub use habit::Habit;
use retry::Retry;

/// From this many retries on, a difference is a habit.
pub const FEWEST: usize = 3;

/// The retries that a rule rests on.
pub struct Support {
    pub retries: usize,
    pub conversations: usize,
    pub models: BTreeSet<String>,
    /// Some of the calls were of a kind that neither a hook nor a plugin is shown.
    pub needs_proxy: bool,
}

/// The support for each habit or the reason to leave it out, in the order in which their rules must stand.
pub fn verdicts(
    evidence: &Evidence,
    contradictions: &Contradictions,
) -> BTreeMap<Habit, Result<Support, &'static str>> {
    let habits = evidence.habits();
    let mut suggested = habits.clone();
    suggested.retain(|habit| contradictions.against(habit).is_none());
    // A retry may need several rules, so one that is given up can take the evidence for another with it.
    let repaired = loop {
        let repaired = Vec::from_iter(evidence.retries.iter().filter(|retry| retry.is_repaired_by(&suggested)));
        let before = suggested.len();
        suggested.retain(|habit| {
            repaired.iter().any(|retry| retry.needs(habit)) && support(habit, &repaired).retries >= FEWEST
        });
        if suggested.len() == before {
            break repaired;
        }
    };

    let mut verdicts = BTreeMap::new();
    for habit in habits {
        let retries = Vec::from_iter(evidence.retries.iter().filter(|retry| retry.habits.contains(&habit)));
        let verdict = if suggested.contains(&habit) {
            Ok(support(&habit, &repaired))
        } else if retries.iter().any(|retry| retry.needed.is_none() || retry.needs(&habit)) {
            Err(contradictions.against(&habit).unwrap_or("a rule would not repair enough of those calls"))
        } else if support(&habit, &retries).needs_proxy {
            Err("the proxy repairs that already, under `toolsplint run`")
        } else {
            Err("toolsplint repairs that already")
        };
        verdicts.insert(habit, verdict);
    }
    verdicts
}

fn support(habit: &Habit, retries: &[&Retry]) -> Support {
    let retries = Vec::from_iter(retries.iter().filter(|retry| retry.habits.contains(habit)));
    Support {
        retries: BTreeSet::from_iter(retries.iter().map(|retry| &retry.success)).len(),
        conversations: BTreeSet::from_iter(retries.iter().map(|retry| retry.conversation)).len(),
        models: retries.iter().filter_map(|retry| retry.model.clone()).collect(),
        needs_proxy: retries.iter().any(|retry| retry.needs_proxy),
    }
}
