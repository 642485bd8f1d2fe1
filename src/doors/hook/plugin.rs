//! What the Claude Code plugin module asks. It only repairs: refusals and contracts are left to the hook that follows.

use super::{HookContext, mark};
use crate::gate::{SentCall, TextDecision};
use crate::harness::{HookCall, HookReply};
use crate::history::events::{ActionTaken, CallStage, Event};
use crate::registry::config::Mode;
use crate::store::conversation::remember;
use crate::store::random_id;
use toolsplint_core::engine::{Outcome, Repaired};

pub(super) fn answer_call(context: &HookContext<'_>, call: &HookCall<'_>) -> HookReply {
    let gate = &context.gate;
    if gate.registry.settings.mode == Mode::Repair
        && let Outcome::Repaired(repaired) = gate.outcome(context.offered(&context.live_tools()), &call.sent())
    {
        return rewrite(context, &call.arguments, vec![(call.id.to_owned(), repaired)]);
    }
    rewrite(context, "", Vec::new())
}

pub(super) fn answer_text(context: &HookContext<'_>, text: &str) -> HookReply {
    let gate = &context.gate;
    if gate.recovers_leaks()
        && let Some(TextDecision::Recover(calls)) = gate.decide_text(context.offered(&context.live_tools()), text)
    {
        return rewrite(context, text, calls.into_iter().map(|call| (random_id(9), call)).collect());
    }
    // The Stop hook that follows gives other advice where the plugin runs.
    rewrite(context, "", Vec::new())
}

fn rewrite(context: &HookContext<'_>, raw: &str, calls: Vec<(String, Repaired)>) -> HookReply {
    let gate = &context.gate;
    let remembered = gate.conversation.update(|memory| {
        memory.has_plugin = true;
        for (id, call) in &calls {
            remember(&mut memory.repaired, mark(id, &call.name));
        }
    });
    remembered.unwrap_or_else(|error| log::warn!("cannot remember the call: {error}"));
    for (_, call) in &calls {
        let event = gate.event_of(&SentCall::new(&call.name, raw), &Outcome::Repaired(call.clone()));
        context.record(Event { action: ActionTaken::Rewritten, stage: CallStage::Schema, ..event });
    }
    let messages = calls.iter().filter_map(|(_, call)| gate.repair_line(call)).collect();
    HookReply { calls, messages, ..HookReply::default() }
}
