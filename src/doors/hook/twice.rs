//! A call that the harness asks about twice. It is counted, explained and entered into the journal once.

use super::rewriting::uptake;
use super::{HookContext, mark_of};
use crate::gate::{Action, Decision, Gate, Occasion, SentCall};
use crate::harness::{Asking, HookCall, HookReply, Uptake};
use crate::history::events::{ActionTaken, CallStage, Door, Event};
use crate::registry::OfferedTools;
use crate::registry::config::Mode;
use crate::store::conversation::{AskedCall, FirstAnswer, remember};
use toolsplint_core::engine::{Json, Outcome, note};

/// Only repairs, as a plugin does. Refusals and contracts are left to the asking that follows.
pub(super) fn answer_ahead(context: &HookContext<'_>, call: &HookCall<'_>) -> HookReply {
    let gate = Gate { door: Door::Plugin, ..context.gate };
    if gate.registry.settings.mode != Mode::Repair {
        return HookReply::default();
    }
    let entry = context.entry(&call.name);
    let sent = SentCall { tool: Some(&entry.tool), ..call.sent() };
    let outcome = gate.outcome(OfferedTools::of(gate.registry), &sent);
    let Outcome::Repaired(repaired) = &outcome else { return HookReply::default() };
    if uptake(context, call, &entry, &outcome) != Uptake::Whole {
        return HookReply::default();
    }
    let mark = mark_of(call);
    let event = Event { call: gate.call_key(&mark), ..context.gate.event_of(&sent, &outcome) };
    context.record(Event { action: ActionTaken::Rewritten, stage: CallStage::Schema, ..event });

    let asked = AskedCall {
        mark: mark.clone(),
        call: SentCall::new(&call.name, &repaired.input.to_string()).fingerprint(),
        is_tentative: repaired.tentative,
        answer: FirstAnswer::RepairedAhead,
    };
    gate.conversation.change(|memory| {
        remember(&mut memory.asked, asked.clone());
        remember(&mut memory.repaired, mark.clone());
        if !repaired.is_silent() {
            remember(&mut memory.notes, (mark.clone(), repaired.note_without_values()));
        }
    });
    HookReply {
        action: Action::Rewrite { input: repaired.input.clone(), note: None },
        messages: Vec::from_iter(gate.repair_line(repaired)),
        ..HookReply::default()
    }
}

/// What to remember, if the harness may ask again. A call that `is_refused` was denied before it came to the journal.
pub(super) fn first_answer(
    context: &HookContext<'_>,
    call: &HookCall<'_>,
    decision: &Decision,
    is_refused: bool,
) -> Option<AskedCall> {
    if context.harness.asking(call) != Asking::First {
        return None;
    }
    let answer = match &decision.action {
        Action::Pass | Action::Note(_) => FirstAnswer::Passed,
        Action::Rewrite { input, .. } => FirstAnswer::Rewritten(given_key(decision, input)),
        Action::Deny(_) if is_refused => FirstAnswer::Denied,
        Action::Deny(note) => FirstAnswer::Stopped(note.clone()),
    };
    let is_tentative = is_tentative(&decision.outcome);
    Some(AskedCall { mark: mark_of(call), call: call.sent().fingerprint(), is_tentative, answer })
}

/// The idempotency key in `input`, unless it is the model's own and so a value.
fn given_key(decision: &Decision, input: &Json) -> Option<String> {
    let field = decision.entry.contract.idempotency_key.as_ref()?;
    let key = input.text(field)?;
    if decision.outcome.input()?.text(field) == Some(key) { None } else { Some(key.to_owned()) }
}

fn is_tentative(outcome: &Outcome) -> bool {
    matches!(outcome, Outcome::Repaired(repaired) if repaired.tentative)
}

/// The answer that this call has had already, if any. The second is the one that the harness obeys.
pub(super) fn second_answer(context: &HookContext<'_>, call: &HookCall<'_>) -> Option<Action> {
    if context.harness.asking(call) != Asking::Second {
        return None;
    }
    let (gate, fingerprint) = (&context.gate, call.sent().fingerprint());
    let first = gate.conversation.update(|memory| memory.take_asked(&fingerprint, &mark_of(call))).ok()??;
    let judge_again = || {
        let entry = context.entry(&call.name);
        let judge = gate.judge(OfferedTools::of(gate.registry));
        let sent = SentCall { tool: Some(&entry.tool), ..call.sent() };
        let mut outcome = judge.call(&sent, Occasion::First);
        if is_tentative(&outcome) && !first.is_tentative {
            outcome = judge.call(&sent, Occasion::Resent);
        }
        (entry, outcome)
    };
    match &first.answer {
        FirstAnswer::RepairedAhead => None,
        FirstAnswer::Passed => Some(Action::Pass),
        FirstAnswer::Stopped(note) => Some(Action::Deny(note.clone())),
        FirstAnswer::Rewritten(key) => {
            let (entry, outcome) = judge_again();
            let mut input = outcome.input()?.clone();
            if let (Some(field), Some(key)) = (&entry.contract.idempotency_key, key) {
                input.set(field, key.as_str());
            }
            Some(Action::Rewrite { input, note: None })
        }
        FirstAnswer::Denied => {
            gate.conversation.change(|memory| memory.uncount_bad(&fingerprint));
            let (entry, outcome) = judge_again();
            let may_rewrite = uptake(context, call, &entry, &outcome) != Uptake::Unsafe;
            match gate.decide(&call.sent(), entry, outcome, may_rewrite).action {
                denial @ Action::Deny(_) => Some(denial),
                // A check program has changed its mind, but the call is in the log as denied and in no journal.
                _ => Some(Action::Deny(note("your call was not run. Send it again if you still need it."))),
            }
        }
    }
}
