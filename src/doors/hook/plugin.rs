//! What the Claude Code plugin module asks. It only repairs: refusals and contracts are left to the hook that follows.

use super::{HookContext, mark};
use crate::gate::Sent;
use crate::harness::{Call, Reply};
use crate::history::events::{ActionTaken, Event, Stage};
use crate::registry::config::{LeakedCalls, Mode};
use crate::store::conversation::remember;
use crate::store::random_id;
use toolsplint_core::leak::{self, Leak};
use toolsplint_core::{self as engine, Outcome, Repaired};

pub(super) fn answer_call(context: &HookContext<'_>, call: &Call<'_>) -> Reply {
    let live = context.live_tools();
    let judge =
        |options: engine::Options<'_>| engine::repair_call(&context.offer(&live), &call.name, &call.arguments, options);
    match (context.gate.registry.settings.mode == Mode::Repair).then(|| context.gate.judge(call.sent(), judge)) {
        Some(Outcome::Repaired(repaired)) => rewrite(context, &call.arguments, vec![(call.id.to_owned(), repaired)]),
        _ => rewrite(context, "", Vec::new()),
    }
}

pub(super) fn answer_text(context: &HookContext<'_>, text: &str) -> Reply {
    let settings = &context.gate.registry.settings;
    let is_on = settings.mode == Mode::Repair && settings.leaked_calls == LeakedCalls::Recover;
    let exists = crate::Folder::new(context.gate.folder);
    match is_on.then(|| leak::find(text, &context.offer(&context.live_tools()), settings.options(&exists))).flatten() {
        Some(Leak::Calls(calls)) => {
            rewrite(context, text, calls.into_iter().map(|call| (random_id(9), call)).collect())
        }
        _ => Reply::default(),
    }
}

fn rewrite(context: &HookContext<'_>, raw: &str, calls: Vec<(String, Repaired)>) -> Reply {
    let gate = &context.gate;
    let remembered = gate.conversation.update(|memory| {
        memory.has_plugin = true;
        calls.iter().for_each(|(id, call)| remember(&mut memory.repaired, mark(id, &call.name)));
    });
    remembered.unwrap_or_else(|error| log::warn!("cannot remember the call: {error}"));
    for (_, call) in &calls {
        let event = gate.event_of(Sent { name: &call.name, arguments: raw }, &Outcome::Repaired(call.clone()));
        context.record(Event { action: ActionTaken::Rewritten, stage: Stage::Schema, ..event });
    }
    let messages = calls.iter().filter_map(|(_, call)| gate.repair_line(call)).collect();
    Reply { calls, messages, ..Reply::default() }
}
