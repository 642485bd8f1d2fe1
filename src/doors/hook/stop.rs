//! The end of a turn: a call that arrived as text, or a required one that never came.

use super::HookContext;
use crate::contract;
use crate::gate::{Action, TextDecision};
use crate::harness::HookReply;
use crate::history::events::{ActionTaken, Event, EventOutcome};
use crate::store::conversation::Memory;
use toolsplint_core::engine::leak::Leak;
use toolsplint_core::engine::wording;

/// Some harnesses set no limit of their own on how often a hook may refuse the end of a turn.
const LEAK_RETRIES: u8 = 2;

pub(super) fn answer(context: &HookContext<'_>, text: &str) -> HookReply {
    let gate = &context.gate;
    let decision = gate.decide_text(context.offered(&context.live_tools()), text);
    let to_retry = if let Some(TextDecision::Retry(leak)) = &decision { Some(leak) } else { None };
    // With nowhere to count the tries, none can be given.
    let TurnEnd { note, messages, is_missing } =
        gate.conversation.update(|memory| decide(context, memory, to_retry)).unwrap_or_default();
    let done = if note.is_some() { ActionTaken::Denied } else { ActionTaken::Passed };
    if let Some(TextDecision::Retry(leak) | TextDecision::Leave(leak)) = &decision {
        context.record(gate.leak_event(leak, text, done));
    } else if is_missing {
        context.record(Event { action: done, ..gate.new_event("", EventOutcome::Missing) });
    }
    HookReply { action: note.map_or(Action::Pass, Action::Deny), messages, ..HookReply::default() }
}

#[derive(Default)]
struct TurnEnd {
    /// What gives the model another try.
    note: Option<String>,
    /// Lines for the user.
    messages: Vec<String>,
    /// A required tool has not been called.
    is_missing: bool,
}

fn decide(context: &HookContext<'_>, memory: &mut Memory, leak: Option<&Leak>) -> TurnEnd {
    let settings = &context.gate.registry.settings;
    let mut messages = Vec::new();
    if leak.is_some() || settings.unmet(&[]).is_some() {
        memory.enter_turn(context.payload.turn());
    }
    if let Some(leak) = leak {
        let what = format!("a call to {} arrived as text and was not run", wording::name(leak.name()));
        if memory.leak_retries < LEAK_RETRIES {
            memory.leak_retries += 1;
            let line = format!(
                "{what}, so the model was asked again. With leaked_calls = \"recover\", the plugin or the proxy runs such calls."
            );
            if !settings.quiet {
                messages.push(line);
            }
            return TurnEnd { note: Some(leak.retry_note()), messages, is_missing: false };
        }
        messages.push(format!("{what}. The model has been asked twice, and is not asked again."));
    }
    let unmet = settings.unmet(&memory.required_called);
    if let Some(tools) = unmet {
        if memory.required_retries < settings.required_tries() {
            memory.required_retries += 1;
            return TurnEnd { note: Some(contract::required_note(tools)), messages, is_missing: true };
        }
        messages.push(contract::unmet_message(tools));
    }
    memory.end_turn();
    TurnEnd { note: None, messages, is_missing: unmet.is_some() }
}
