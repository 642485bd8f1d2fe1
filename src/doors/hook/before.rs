//! A call that is about to run.

use std::env;

use anyhow::Result;
use indexmap::IndexSet;

use super::{Visit, mark_of};
use crate::gate::{Action, Ruling};
use crate::harness::settings::Places;
use crate::harness::{Call, Reply, Rewrites};
use crate::history::events::{self, Stage};
use crate::registry::{Entry, LiveTools};
use crate::store::conversation::{forget, remember};
use crate::store::folder_from_env;
use toolsplint_core::{self as engine, Outcome, note, wording};

pub(super) fn answer(visit: &Visit<'_>, call: &Call<'_>) -> Reply {
    let (gate, mark) = (&visit.gate, mark_of(call));
    let entry = entry(visit, &call.name);
    let from_plugin = gate.conversation.update(|memory| forget(&mut memory.repaired, &mark)).unwrap_or(false);
    let judge = |options: engine::Options<'_>| engine::repair(&entry.tool, &call.arguments, options);
    let outcome = if from_plugin { gate.judge_again(judge) } else { gate.judge(call.sent(), judge) };
    let rewrites = visit.harness.about().rewrites;
    let is_repaired = matches!(outcome, Outcome::Repaired(_));
    let may_rewrite = rewrites != Rewrites::Never && !(is_repaired && is_guarded(visit, &call.name));
    let mut ruling = gate.rule(call.sent(), entry, outcome, may_rewrite);
    gate.admit(&mut ruling, may_rewrite);
    let is_given_key = !is_repaired && matches!(ruling.action, Action::Rewrite { .. });
    if is_given_key && is_guarded(visit, &call.name) {
        gate.suggest_key(&mut ruling);
    }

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

/// Whether another hook may judge this call. It would let `{"filename": ".env"}` pass, so we must not be the ones to
/// turn that into `{"path": ".env"}`. This reads many files, and is asked only of a call that is to be changed.
fn is_guarded(visit: &Visit<'_>, tool: &str) -> bool {
    find_guard(visit, tool).unwrap_or_else(|error| {
        log::warn!("there may be another hook: {error:#}");
        true
    })
}

fn find_guard(visit: &Visit<'_>, tool: &str) -> Result<bool> {
    // A project's hooks stay in force when the model has moved to a folder outside it.
    let mut projects = IndexSet::from([visit.gate.folder.to_owned()]);
    projects.extend(folder_from_env("CLAUDE_PROJECT_DIR"));
    projects.extend(env::current_dir().ok());
    let names = visit.harness.matcher_names(tool);
    for project in projects {
        if visit.harness.hook_sources(&Places::new(&project)?)?.has_other_hook(&names)? {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Takes the note off a rewrite, and gives one that can wait on disk because it holds no value.
fn late_note(ruling: &mut Ruling) -> Option<String> {
    let (Action::Rewrite { note: early, .. }, Outcome::Repaired(repaired)) = (&mut ruling.action, &ruling.outcome)
    else {
        return None;
    };
    early.take()?;
    let what = |change: &engine::Change| {
        let how = if engine::is_path_rule(change.rule) {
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
