//! A call that is about to run.

use super::{Visit, mark_of};
use crate::events::{self, Stage};
use crate::gate::{Action, Ruling};
use crate::harness::settings::Places;
use crate::harness::{Call, Reply, Rewrites};
use crate::registry::{Entry, LiveTools};
use crate::repair::{self, Outcome, note, wording};
use crate::store::conversation::{forget, remember};

pub(super) fn answer(visit: &Visit<'_>, call: &Call<'_>) -> Reply {
    let (gate, mark) = (&visit.gate, mark_of(call));
    let entry = entry(visit, &call.name);
    let from_plugin = gate.conversation.update(|memory| forget(&mut memory.repaired, &mark)).unwrap_or(false);
    let judge = |options: repair::Options<'_>| repair::repair(&entry.tool, &call.arguments, options);
    let outcome = if from_plugin { gate.judge_again(judge) } else { gate.judge(call.sent(), judge) };
    let rewrites = visit.harness.about().rewrites;
    let may_rewrite = rewrites != Rewrites::Never && !would_blind_a_guard(visit, &outcome);
    let mut ruling = gate.rule(call.sent(), entry, outcome, may_rewrite);
    gate.admit(&mut ruling, may_rewrite);

    let is_denied = matches!(ruling.action, Action::Deny(_));
    if !from_plugin {
        visit.record(gate.event(call.sent(), &ruling));
    } else if is_denied {
        gate.record_result(&call.name, Stage::Schema);
    }
    let late_note = (rewrites == Rewrites::NoteLater).then(|| late_note(&mut ruling)).flatten();
    let is_required = gate.registry.settings.is_required(&call.name);
    let remembered = gate.conversation.update(|memory| {
        memory.leak_retries = 0;
        forget(&mut memory.explained, &mark);
        if matches!(ruling.action, Action::Note(_) | Action::Deny(_)) {
            remember(&mut memory.explained, mark.clone());
        }
        late_note.iter().for_each(|note| remember(&mut memory.notes, (mark.clone(), note.clone())));
        if is_required {
            memory.enter_turn(visit.payload.turn());
            if !is_denied {
                forget(&mut memory.required_called, &call.name);
                remember(&mut memory.required_called, call.name.to_string());
            } else if ruling.is_policy {
                // The model must not be pressed for a call that policy has refused.
                memory.required_retries = u8::MAX;
            }
        }
    });
    remembered.unwrap_or_else(|error| log::warn!("cannot remember the call: {error}"));

    let mut messages = Vec::from_iter(gate.user_line(&ruling));
    messages.extend(gate.conversation.news(ruling.entry.mistakes.iter().map(ToString::to_string).collect()));
    Reply { action: ruling.action, messages, ..Reply::default() }
}

fn entry(visit: &Visit<'_>, tool: &str) -> Entry {
    if !visit.harness.validates_first(tool) {
        return visit.offer(&visit.live_tools()).entry(tool);
    }
    let mut entry = visit.offer(&LiveTools::new()).entry(tool);
    entry.already_validated();
    entry
}

/// A guard that runs beside us judges `[.env](http://.env)`, so we must not be the ones to turn it into `.env`.
fn would_blind_a_guard(visit: &Visit<'_>, outcome: &Outcome) -> bool {
    let Outcome::Repaired(repaired) = outcome else { return false };
    repaired.changes.iter().any(|change| repair::is_path_rule(change.rule))
        && Places::new(visit.gate.folder).is_ok_and(|places| visit.harness.has_other_guard(&places, &repaired.name))
}

/// Takes the note off a rewrite, and gives one that can wait on disk because it holds no value.
fn late_note(ruling: &mut Ruling) -> Option<String> {
    let (Action::Rewrite { note: early, .. }, Outcome::Repaired(repaired)) = (&mut ruling.action, &ruling.outcome)
    else {
        return None;
    };
    early.take()?;
    let what = |change: &repair::Change| {
        let how = if repair::is_path_rule(change.rule) {
            "had chat formatting in a path, which was removed".to_owned()
        } else {
            format!("was repaired ({})", change.rule)
        };
        format!("{} {how}", wording::name(&events::field(&change.at)))
    };
    Some(note(&format!(
        "in your call to {}, {}.",
        wording::name(&repaired.name),
        wording::some_of(repaired.changes.iter().map(what), 4, "; ")
    )))
}
