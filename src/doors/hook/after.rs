//! Calls that have ended: their results for the journal, and retry notes for those that no hook could repair.

use super::{HookContext, mark_of};
use crate::contract::journal::State;
use crate::contract::outcome;
use crate::gate::{Action, Occasion, SentCall};
use crate::harness::settings::Places;
use crate::harness::{Ending, HookCall, HookReply, Meaning, error_says};
use crate::history::events::{ActionTaken, CallStage, Event};
use crate::registry::{LiveTools, OfferedTools, OtherTools};
use crate::store::conversation::forget;
use toolsplint_core::engine::{NOTE_PREFIX, Outcome, Toolbox, syntax};

pub(super) fn answer(context: &HookContext<'_>, calls: &[(HookCall<'_>, Ending)]) -> HookReply {
    let notes: Vec<String> = calls.iter().filter_map(|(call, ending)| note_for(context, call, ending)).collect();
    let action = if notes.is_empty() { Action::Pass } else { Action::Note(notes.join("\n")) };
    HookReply {
        action,
        messages: context.gate.conversation.news(Vec::from_iter(missing_plugin(context))),
        ..HookReply::default()
    }
}

fn note_for(context: &HookContext<'_>, call: &HookCall<'_>, ending: &Ending) -> Option<String> {
    let (gate, mark) = (&context.gate, mark_of(call));
    let remembered = gate.conversation.update(|memory| {
        let waiting =
            memory.notes.iter().position(|(known, _)| *known == mark).map(|index| memory.notes.remove(index).1);
        (waiting, forget(&mut memory.explained, &mark), forget(&mut memory.repaired, &mark))
    });
    let (waiting, is_explained, is_counted) = remembered.unwrap_or_default();
    // If `send` came twice and we denied the second, the end of that one must not settle the first, which still runs.
    if gate.registry.has_contracts()
        && !is_explained
        && let Ok(input) = syntax::strict(&call.arguments)
    {
        let state = match ending {
            Ending::Succeeded => State::Succeeded,
            // If the journal still waits for a call that is over, it was refused, or else its report has been lost.
            Ending::Failed(text) | Ending::Over(text) => outcome::of_error(text),
            Ending::Rejected(_) => State::Failed,
        };
        gate.conclude(&gate.registry.entry(&call.name, None), &input, state);
    }
    match ending {
        Ending::Over(_) => None,
        Ending::Succeeded => {
            gate.record_result(&call.name, CallStage::Result);
            waiting
        }
        Ending::Failed(error) => {
            gate.record_result(&call.name, CallStage::Ran);
            if waiting.is_none() && !is_explained && error_says(Meaning::BadArguments, error) {
                return refused_by_tool(context, call);
            }
            waiting
        }
        Ending::Rejected(error) if is_explained || error.contains(NOTE_PREFIX) => None,
        Ending::Rejected(error) => rejected_by_harness(context, call, error, is_counted),
    }
}

fn refused_by_tool(context: &HookContext<'_>, call: &HookCall<'_>) -> Option<String> {
    let (gate, live) = (&context.gate, context.live_tools());
    if !gate.registry.settings.mode.acts() {
        return None;
    }
    let tool = context.offered(&live).entry(&call.name).tool;
    let sent = SentCall { tool: Some(&tool), ..call.sent() };
    gate.retry_note(&sent, &gate.judge(context.offered(&live)).call(&sent, Occasion::RefusedByTool))
}

fn rejected_by_harness(
    context: &HookContext<'_>,
    call: &HookCall<'_>,
    error: &str,
    is_counted: bool,
) -> Option<String> {
    let gate = &context.gate;
    let mut live = context.live_tools();
    let complete = error_says(Meaning::UnknownTool, error);
    if complete {
        let others = context.offered(&live).names().into_iter().filter(|name| *name != call.name);
        live = others.map(|name| (name.clone(), live.get(&name).cloned().flatten())).collect::<LiveTools>();
    }
    let others = if complete { OtherTools::None } else { OtherTools::Any };
    let outcome = gate.judge(OfferedTools { others, ..context.offered(&live) }).call(&call.sent(), Occasion::First);
    // With any other error, such as a file that is not there, a valid call may have been counted before it ran.
    if matches!(outcome, Outcome::Valid(_)) && !error_says(Meaning::BadArguments, error) {
        return None;
    }
    let note = if gate.registry.settings.mode.acts() { gate.retry_note(&call.sent(), &outcome) } else { None };
    if !is_counted {
        context.record(Event {
            action: if note.is_some() { ActionTaken::Noted } else { ActionTaken::Passed },
            ..gate.event_of(&call.sent(), &outcome)
        });
    }
    note
}

/// Says so if the plugin is installed, and has not been heard from although calls have been made.
fn missing_plugin(context: &HookContext<'_>) -> Option<String> {
    let warning = context.harness.silent_plugin_warning(context.payload)?;
    if context.gate.conversation.update(|memory| memory.has_plugin).unwrap_or(true) {
        return None;
    }
    let places = Places::new(context.gate.folder.path()).ok()?;
    for for_project in [false, true] {
        let plugin = context.harness.install_files(&places, for_project).plugin;
        if plugin.last().is_some_and(|manifest| manifest.path.exists()) {
            return Some(warning.to_owned());
        }
    }
    None
}
