//! A call that is about to run.

use super::Visit;
use crate::harness::{Call, Reply};
use crate::registry::Entry;
use crate::repair::{self, Options, Outcome};
use crate::store::fingerprint;
use crate::{events, gate};

pub(super) fn answer(visit: &Visit<'_>, call: &Call<'_>) -> Reply {
    let settings = &visit.registry.settings;
    let mut entry = visit.registry.entry(call.name, None);
    if visit.harness.validates_first(call.name) {
        entry.already_validated();
    }
    let outcome = judge(visit, &entry, call);
    let action = gate::decide(settings, &entry, &outcome, true);
    events::append(
        visit.home,
        &gate::event(visit.harness.name(), visit.model.as_deref(), call.name, &outcome, &action),
    );
    let mut messages = Vec::from_iter(gate::user_line(settings, &outcome, &action));
    messages.extend(visit.conversation.news(entry.mistakes.iter().map(ToString::to_string).collect()));
    Reply { action, messages }
}

fn judge(visit: &Visit<'_>, entry: &Entry, call: &Call<'_>) -> Outcome {
    let exists = gate::exists_in(&visit.folder);
    let options = visit.registry.settings.options(&exists);
    let outcome = repair::repair(&entry.tool, &call.arguments, options);
    let is_tentative = matches!(&outcome, Outcome::Repaired(repaired) if repaired.tentative);
    let mark = is_tentative.then(|| fingerprint(&[call.name, &call.arguments]));
    let is_resent = visit.conversation.update(|memory| {
        let is_resent = mark.is_some() && memory.tentative == mark;
        memory.tentative = mark.clone().filter(|_| !is_resent);
        is_resent
    });
    // With nowhere to remember it, the promise that a second try goes through could not be kept.
    if is_tentative && is_resent.unwrap_or(true) {
        return repair::repair(&entry.tool, &call.arguments, Options { meant_as_sent: true, ..options });
    }
    outcome
}
