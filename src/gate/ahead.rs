//! A call that is seen before the harness has validated it. It is only repaired: refusals and contracts are left to the
//! asking that follows.

use super::ledger::{Asked, FirstAnswer, Progress, Said};
use super::unfinished::ExpectedFiles;
use super::{Action, Answer, Call, Gate, SentCall, Uptake};
use crate::history::events::Door;
use crate::registry::OfferedTools;
use crate::registry::config::Mode;
use crate::store::random_id;
use toolsplint_core::engine::leak::Leak;
use toolsplint_core::engine::{Outcome, Repaired, syntax};

impl Gate<'_> {
    /// For a plugin, which can change the call's name too.
    pub fn repair_ahead(&self, id: &str, sent: &SentCall<'_>) -> Answer {
        if self.registry.settings.mode != Mode::Repair {
            return self.hand_over("", Vec::new());
        }
        let tools = self.view.tools();
        let files = ExpectedFiles::new(self, tools);
        let outcome = files.gate().outcome(tools, sent);
        let (name, input) = (outcome.name(sent.name), outcome.input().cloned());
        let write =
            files.write_of(&tools.entry(name).tool, input.or_else(|| syntax::strict(sent.arguments).ok()).as_ref());
        if write.is_some() {
            let mark = Call::new(id, SentCall::new(name, "")).mark;
            self.conversation.change(|ledger| ledger.undecided(&mark).write.clone_from(&write));
        }
        match outcome {
            Outcome::Repaired(repaired) => self.hand_over(sent.arguments, vec![(id.to_owned(), repaired)]),
            _ => self.hand_over("", Vec::new()),
        }
    }

    /// For a plugin that holds a response which is only this text.
    pub fn recover(&self, text: &str) -> Answer {
        if self.recovers_leaks()
            && let Some(Leak::Calls(calls)) = self.leak_in(text)
        {
            return self.hand_over(text, calls.into_iter().map(|call| (random_id(9), call)).collect());
        }
        self.hand_over("", Vec::new())
    }

    fn hand_over(&self, raw: &str, calls: Vec<(String, Repaired)>) -> Answer {
        let marks = Vec::from_iter(calls.iter().map(|(id, call)| Call::new(id, SentCall::new(&call.name, raw)).mark));
        self.conversation.change(|ledger| {
            ledger.has_plugin = true;
            for mark in &marks {
                ledger.undecided(mark).progress = Progress::Repaired;
            }
        });
        let lines = calls.iter().zip(&marks).filter_map(|((_, call), mark)| self.record_ahead(mark, raw, call));
        Answer { messages: lines.collect(), calls, ..Answer::default() }
    }

    /// For a call that is made by way of another tool. The harness will ask about it again, under another id.
    pub fn repair_wrapped(&self, call: &Call<'_>) -> Answer {
        if self.registry.settings.mode != Mode::Repair {
            return Answer::default();
        }
        let entry = self.entry(call.sent.name);
        let sent = SentCall { tool: Some(&entry.tool), ..call.sent.clone() };
        let outcome = Gate { door: Door::Plugin, ..*self }.outcome(OfferedTools::of(self.registry), &sent);
        let Outcome::Repaired(repaired) = &outcome else { return Answer::default() };
        if self.uptake(&sent, &entry, &outcome) != Uptake::Whole {
            return Answer::default();
        }
        let again = SentCall::new(sent.name, &repaired.input.to_string()).fingerprint();
        let asked = Asked { call: again, is_tentative: repaired.tentative, answer: FirstAnswer::RepairedAhead };
        self.conversation.change(|ledger| {
            let record = ledger.undecided(&call.mark);
            record.progress = Progress::Repaired;
            record.asked = Some(asked.clone());
            if !repaired.is_silent() {
                record.said = Said::WithResult(repaired.note_without_values());
            }
        });
        Answer {
            action: Action::Rewrite { input: repaired.input.clone(), note: None },
            messages: Vec::from_iter(self.record_ahead(&call.mark, sent.arguments, repaired)),
            ..Answer::default()
        }
    }
}
