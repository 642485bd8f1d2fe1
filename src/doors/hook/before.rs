//! A call that is about to run.

use std::env;

use anyhow::Result;
use indexmap::IndexSet;

use super::unfinished::ExpectedFiles;
use super::{HookContext, mark_of};
use crate::gate::{Action, Decision, Gate, Occasion, SentCall};
use crate::harness::settings::Places;
use crate::harness::{self, Asks, HookCall, HookReply, Rewrites};
use crate::history::events::CallStage;
use crate::registry::{Entry, LiveTools, OfferedTools};
use crate::store::conversation::{forget, remember};
use crate::store::folder_from_env;
use toolsplint_core::engine::{self, Cause, Outcome, Repaired, note, syntax, wording};

pub(super) fn answer(context: &HookContext<'_>, call: &HookCall<'_>) -> HookReply {
    let entry = entry(context, &call.name);
    if context.harness.asks() == Asks::InTurn {
        return decide(context, &context.gate, call, entry);
    }
    let (files, tool) = (ExpectedFiles::new(context, OfferedTools::of(context.gate.registry)), entry.tool.clone());
    let reply = decide(context, &files.gate(), call, entry);
    match &reply.action {
        Action::Deny(_) => {}
        Action::Rewrite { input, .. } => files.expect(mark_of(call), &tool, Some(input)),
        Action::Pass | Action::Note(_) => {
            files.expect(mark_of(call), &tool, syntax::strict(&call.arguments).ok().as_ref())
        }
    }
    reply
}

fn decide(context: &HookContext<'_>, gate: &Gate<'_>, call: &HookCall<'_>, entry: Entry) -> HookReply {
    let mark = mark_of(call);
    let from_plugin = gate.conversation.update(|memory| forget(&mut memory.repaired, &mark)).unwrap_or(false);
    let (tools, sent) = (OfferedTools::of(gate.registry), SentCall { tool: Some(&entry.tool), ..call.sent() });
    let outcome =
        if from_plugin { gate.judge(tools).call(&sent, Occasion::RepairedBefore) } else { gate.outcome(tools, &sent) };
    let rewrites = context.harness.about().rewrites;
    let is_repaired = matches!(outcome, Outcome::Repaired(_));
    let may_rewrite = rewrites != Rewrites::Never && !(is_repaired && is_guarded(context, &call.name));
    let mut decision = gate.decide(&call.sent(), entry, outcome, may_rewrite);
    gate.admit(&mut decision, may_rewrite);
    let is_given_key = !is_repaired && matches!(decision.action, Action::Rewrite { .. });
    if is_given_key && is_guarded(context, &call.name) {
        gate.suggest_key(&mut decision);
    }

    let is_denied = matches!(decision.action, Action::Deny(_));
    if !from_plugin {
        context.record(gate.event(&call.sent(), &decision));
    } else if is_denied {
        gate.record_result(&call.name, CallStage::Schema);
    }
    // A warning explains nothing that may yet go wrong with the call.
    let is_explained =
        is_denied || (matches!(decision.action, Action::Note(_)) && !matches!(decision.outcome, Outcome::Valid(_)));
    let late_note = if rewrites == Rewrites::NoteLater { late_note(&mut decision) } else { None };
    let is_required = gate.registry.settings.is_required(&call.name);
    let remembered = gate.conversation.update(|memory| {
        memory.leak_retries = 0;
        forget(&mut memory.explained, &mark);
        if is_explained {
            remember(&mut memory.explained, mark.clone());
        }
        if let Some(note) = &late_note {
            remember(&mut memory.notes, (mark.clone(), note.clone()));
        }
        if is_required {
            memory.enter_turn(context.payload.turn());
            if !is_denied {
                forget(&mut memory.required_called, &call.name);
                remember(&mut memory.required_called, call.name.to_string());
            } else if decision.is_policy {
                // The model must not be pressed for a call that policy has refused.
                memory.required_retries = u8::MAX;
            }
        }
    });
    remembered.unwrap_or_else(|error| log::warn!("cannot remember the call: {error}"));

    let mut messages = Vec::from_iter(gate.user_line(&decision));
    messages.extend(gate.conversation.news(decision.entry.mistakes.iter().map(ToString::to_string).collect()));
    HookReply { action: decision.action, messages, ..HookReply::default() }
}

fn entry(context: &HookContext<'_>, tool: &str) -> Entry {
    if !context.harness.validates_first(tool) {
        return context.offered(&context.live_tools()).entry(tool);
    }
    let mut entry = context.offered(&LiveTools::new()).entry(tool);
    entry.already_validated();
    entry
}

/// Whether another hook may judge this call. It would let `{"filename": ".env"}` pass, so we must not be the ones to
/// turn that into `{"path": ".env"}`. This reads many files, and is asked only of a call that is to be changed.
fn is_guarded(context: &HookContext<'_>, tool: &str) -> bool {
    find_guard(context, tool).unwrap_or_else(|error| {
        log::warn!("there may be another hook: {error:#}");
        true
    })
}

fn find_guard(context: &HookContext<'_>, tool: &str) -> Result<bool> {
    // A project's hooks stay in force when the model has moved to a folder outside it.
    let mut projects = IndexSet::from([context.gate.folder.path().to_owned()]);
    // Harnesses that copy another's hooks set its variable too.
    projects.extend(harness::ALL.iter().filter_map(|harness| folder_from_env(harness.project_variable()?)));
    projects.extend(env::current_dir().ok());
    let names = context.harness.matcher_names(tool);
    for project in projects {
        if context.harness.hook_sources(&Places::new(&project)?)?.has_other_hook(&names)? {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Takes the note off a call that goes on, and gives one that can wait on disk because it holds no value. A warning holds
/// one, so it is found again when the call has ended.
fn late_note(decision: &mut Decision) -> Option<String> {
    match (&mut decision.action, &decision.outcome) {
        (Action::Rewrite { note, .. }, Outcome::Repaired(repaired)) => {
            note.take().map(|_| note_without_values(repaired))
        }
        (Action::Rewrite { note, .. }, _) => {
            *note = None;
            None
        }
        (Action::Note(_), Outcome::Valid(_)) => {
            decision.action = Action::Pass;
            None
        }
        (Action::Note(note), Outcome::Invalid(refusal)) if matches!(refusal.cause, Cause::MissedEdit(_)) => {
            let note = std::mem::take(note);
            decision.action = Action::Pass;
            Some(note)
        }
        _ => None,
    }
}

fn note_without_values(repaired: &Repaired) -> String {
    let what = |change: &engine::Change| {
        let how = if change.rule.effect == engine::rule::Effect::Path {
            "had chat formatting in a path, which was removed".to_owned()
        } else {
            format!("was repaired ({})", change.rule.name)
        };
        format!("{} {how}", wording::name(&change.at.without_values()))
    };
    note(&format!(
        "in your call to {}, {}.",
        wording::name(&repaired.name),
        wording::some_of(repaired.changes.iter().map(what), 4, "; ")
    ))
}
