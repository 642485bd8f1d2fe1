//! What Claude Code's plugin module and pi's extension ask, before the harness has seen a call.
//!
//! It only repairs: refusals and contracts are left to the hook that follows.

use super::unfinished::ExpectedFiles;
use super::{HookContext, mark};
use crate::gate::{SentCall, TextDecision, add_warning};
use crate::harness::{HookCall, HookReply};
use crate::history::events::{ActionTaken, CallStage, Event};
use crate::registry::config::Mode;
use crate::store::conversation::remember;
use crate::store::random_id;
use toolsplint_core::engine::{Outcome, Repaired, Warning, syntax};

pub(super) fn answer_call(context: &HookContext<'_>, call: &HookCall<'_>) -> HookReply {
    if context.gate.registry.settings.mode != Mode::Repair {
        return rewrite(context, "", Vec::new());
    }
    let live = context.live_tools();
    let tools = context.offered(&live);
    let files = ExpectedFiles::new(context, tools);
    let input = match files.gate().outcome(tools, &call.sent()) {
        Outcome::Repaired(repaired) => {
            files.expect(mark(call.id, &repaired.name), &tools.entry(&repaired.name).tool, Some(&repaired.input));
            return rewrite(context, &call.arguments, vec![(call.id.to_owned(), repaired)]);
        }
        Outcome::Valid(input) => Some(input),
        Outcome::Invalid(_) => syntax::strict(&call.arguments).ok(),
    };
    files.expect(mark(call.id, &call.name), &tools.entry(&call.name).tool, input.as_ref());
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
    gate.conversation.change(|memory| {
        memory.has_plugin = true;
        for (id, call) in &calls {
            remember(&mut memory.repaired, mark(id, &call.name));
        }
    });
    for (id, call) in &calls {
        let mut event = gate.event_of(&SentCall::new(&call.name, raw), &Outcome::Repaired(call.clone()));
        // The hook that follows gives the warning, and does not log the call again.
        if let Some(warning) = Warning::find(&gate.registry.entry(&call.name, None).tool, &call.input) {
            add_warning(&mut event, &warning);
        }
        let call = gate.call_key(&mark(id, &call.name));
        context.record(Event { action: ActionTaken::Rewritten, stage: CallStage::Schema, call, ..event });
    }
    let messages = calls.iter().filter_map(|(_, call)| gate.repair_line(call)).collect();
    HookReply { calls, messages, ..HookReply::default() }
}
