//! A call that is about to run.

use super::ledger::{CallRecord, Ledger, Progress, Said, Tries, remember_once};
use super::unfinished::ExpectedFiles;
use super::{Action, Answer, Asking, Call, CallOrder, Decision, Gate, Notes, Occasion, SentCall, twice};
use crate::history::events::{Event, EventOutcome};
use crate::registry::{Entry, OfferedTools};
use toolsplint_core::engine::{Outcome, syntax};

impl Gate<'_> {
    pub fn before(&self, call: &Call<'_>, asking: Asking) -> Answer {
        if asking == Asking::Second
            && let Some(action) = self.second_answer(call)
        {
            return Answer { action, ..Answer::default() };
        }
        let is_repaired = |ledger: &mut Ledger| ledger.undecided(&call.mark).progress == Progress::Repaired;
        let (entry, is_repaired) = (self.entry(call.sent.name), self.conversation.update(is_repaired).unwrap_or(false));
        let expected = match self.can.call_order {
            CallOrder::InTurn => None,
            _ => Some(ExpectedFiles::new(self, OfferedTools::of(self.registry))),
        };
        let gate = expected.as_ref().map_or(*self, ExpectedFiles::gate);
        let (tools, to_tool) =
            (OfferedTools::of(self.registry), SentCall { tool: Some(&entry.tool), ..call.sent.clone() });
        let outcome = if is_repaired {
            gate.judge(tools).call(&to_tool, Occasion::RepairedBefore)
        } else {
            gate.outcome(tools, &to_tool)
        };
        let mut decision = gate.decide(&call.sent, entry, outcome);
        let is_refused = decision.denial().is_some();
        self.admit(&mut decision);
        let mut said = self.time_note(&mut decision);
        // Once the file is written, it no longer shows what was new in it.
        if let Some(warning) = decision.warning.as_ref().filter(|warning| warning.rests_on_file())
            && self.can.notes == Notes::WithResult
            && self.registry.settings.mode.acts()
            && said != Said::Explained
        {
            said = Said::WithResult(warning.note(said.note()));
        }

        if !is_repaired {
            self.record(Event { call: self.call_key(&call.mark), ..self.event(&call.sent, &decision) });
        } else if decision.denial().is_some() {
            self.record_result(call.sent.name, &call.mark, Some(decision.cause_if_stopped()));
        }
        let tool = &decision.entry.tool;
        let write = match (&expected, &decision.action) {
            (None, _) | (_, Action::Deny(_)) => None,
            (Some(files), Action::Rewrite { input, .. }) => files.write_of(tool, Some(input)),
            (Some(files), _) => files.write_of(tool, syntax::strict(call.sent.arguments).ok().as_ref()),
        };
        let asked = if asking == Asking::First { Some(twice::first_answer(call, &decision, is_refused)) } else { None };
        let record = CallRecord { mark: call.mark.clone(), said, asked, write, ..CallRecord::default() };
        let line = self.conversation.update(|ledger| {
            let has_resumed = ledger.turn(self.turn).tries.has_asked_after_stall();
            self.enter(ledger, record.clone(), &decision);
            (self.user_line(&decision, |topic| ledger.is_news(topic)), has_resumed)
        });
        let (line, has_resumed) = line.unwrap_or_else(|error| {
            log::warn!("cannot remember the call: {error}");
            (self.user_line(&decision, |_| true), false)
        });
        if has_resumed {
            self.record(self.new_event("", EventOutcome::Resumed));
        }
        let mut messages = Vec::from_iter(line);
        messages.extend(self.conversation.news(decision.entry.mistakes.iter().map(ToString::to_string)));
        Answer { action: decision.action, messages, ..Answer::default() }
    }

    /// What is known of a tool that the harness has found.
    pub(super) fn entry(&self, tool: &str) -> Entry {
        if !(self.can.has_validated)(tool) {
            return self.view.tools().entry(tool);
        }
        let mut entry = self.registry.entry(tool, None);
        entry.already_validated();
        entry
    }

    /// Takes a note off a call that goes on, if the door cannot give it now. Returns what the model is told.
    fn time_note(&self, decision: &mut Decision) -> Said {
        match (self.can.notes, &mut decision.action, &decision.outcome) {
            (_, Action::Deny(_), _) => Said::Explained,
            (Notes::WithCall, Action::Rewrite { .. }, _) | (_, Action::Pass, _) => decision.later.clone(),
            (notes, Action::Rewrite { note, .. }, outcome) => {
                *note = None;
                match outcome {
                    Outcome::Repaired(repaired) if notes == Notes::WithResult && !repaired.is_silent() => {
                        Said::WithResult(repaired.note_without_values())
                    }
                    _ => Said::Nothing,
                }
            }
            // A warning holds a value, so it cannot wait on disk. It is found again when the call has ended.
            (Notes::Never, action, _) | (Notes::WithResult, action, Outcome::Valid(_)) => {
                *action = Action::Pass;
                Said::Nothing
            }
            // A warning explains nothing that may yet go wrong with the call.
            (_, Action::Note(_), Outcome::Valid(_)) => Said::Nothing,
            (_, Action::Note(_), _) => Said::Explained,
        }
    }

    fn enter(&self, ledger: &mut Ledger, mut record: CallRecord, decision: &Decision) {
        // The end of a call that we have stopped may never be reported.
        ledger.calls.retain(|earlier| {
            earlier.mark != record.mark || earlier.said != Said::Explained || earlier.write.is_some()
        });
        let known = ledger.undecided(&record.mark);
        if record.said == Said::Nothing {
            record.said = known.said.clone();
        }
        *known = CallRecord { logged_as: known.logged_as.take(), write: record.write.or(known.write.take()), ..record };

        let turn = &mut ledger.this_turn;
        turn.tries = Tries { leak: 0, announcement: 0, empty_reply: 0, ..turn.tries };
        turn.has_given_up = false;
        let tool = &decision.entry.tool.name;
        if self.registry.settings.is_required(tool) {
            turn.tries.met_policy |= decision.is_policy;
            if decision.denial().is_none() {
                remember_once(&mut turn.required_called, tool);
            }
        }
    }
}
