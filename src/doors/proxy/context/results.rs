//! The results in a request's history, as the gate is told of them.

use std::collections::HashMap;
use std::path::Path;

use super::RequestContext;
use crate::contract::journal::State;
use crate::contract::outcome;
use crate::doors::proxy::history::PastResult;
use crate::gate::errors::Ending;
use crate::gate::ledger::{LOOP_ROUNDS, Repeats, Said, Streaks};
use crate::gate::{self, DoorView, SentCall};
use crate::registry::{Entry, OfferedTools};
use crate::store::fingerprint;
use toolsplint_core::engine::{FREE_FORM_FIELD, Json, syntax};

/// Streaks are counted over no more results than this.
const MOST_COUNTED: usize = 200;

/// What is known of each tool, looked up once.
#[derive(Default)]
struct Entries<'a>(HashMap<&'a str, Entry>);

impl<'a> Entries<'a> {
    fn of(&mut self, context: &RequestContext, name: &'a str) -> &Entry {
        self.0.entry(name).or_insert_with(|| context.offered().entry(name))
    }
}

impl DoorView for RequestContext {
    fn tools(&self) -> OfferedTools<'_> {
        self.offered()
    }

    /// What an unknown client sends under such a header may be a credential.
    fn session(&self) -> Option<&str> {
        self.session_id.as_deref().filter(|_| self.harness != "unknown")
    }

    fn has_shown(&self, file: &Path) -> bool {
        let (mut entries, name) = (Entries::default(), file.file_name().unwrap_or_default().to_string_lossy());
        self.results.iter().rev().any(|result| {
            let sent = self.sent_for(result);
            let entry = entries.of(self, sent.name);
            let may_be_it = sent.arguments.contains(&*name) || !name.is_ascii();
            may_be_it && self.gate().file_shown(entry, &sent, &self.ending(entry, result)).as_deref() == Some(file)
        })
    }
}

impl RequestContext {
    fn sent_for(&self, result: &PastResult) -> SentCall<'_> {
        let call = &self.earlier[result.position];
        SentCall {
            is_free_text: self.offered().free_form.contains(&call.name),
            ..SentCall::new(&call.name, &call.arguments)
        }
    }

    fn ending(&self, entry: &Entry, result: &PastResult) -> Ending {
        self.can.errors.ending(&entry.tool, &result.content().plain_text(), result.is_error)
    }

    /// Takes in the results of earlier calls, each once, however often the client sends it. Returns the notes on those
    /// that the model has yet to answer, by the position of the call.
    pub(super) fn take_in(&self) -> HashMap<usize, Said> {
        let (gate, has_contracts) = (self.gate(), self.registry.has_contracts());
        let (mut entries, mut notes, mut settled) = (Entries::default(), HashMap::new(), Vec::new());
        // If the same call was made twice, the journal waits for the result of the second.
        let mut last_twins = HashMap::new();
        if has_contracts {
            last_twins.extend(self.earlier.iter().map(|call| (&call.name, &call.arguments)).zip(0..));
        }
        let mut counted = None;
        for result in &self.results {
            let (call, sent) = (&self.earlier[result.position], self.sent_for(result));
            let is_journaled = has_contracts && entries.of(self, &call.name).contract.side_effect;
            if !(result.is_latest || is_journaled) || !self.is_first_result(result.position) {
                continue;
            }
            if result.is_latest {
                let (tool, text) = (&entries.of(self, &call.name).tool, result.content().plain_text());
                let ending = self.can.errors.ending(tool, &text, result.is_error);
                gate.record_ending(&fingerprint(&[&call.id]), &sent, &ending, &call.said);
                let mut repeats = Repeats::default();
                if ending.error().is_some() || self.may_close_loop(result.position) {
                    repeats = counted
                        .get_or_insert_with(|| self.repeats())
                        .get(&result.position)
                        .copied()
                        .unwrap_or_default();
                }
                let said = gate
                    .note_on_result(tool, &sent, &ending, &text, &call.said, repeats)
                    .map_or(Said::Nothing, Said::WithResult);
                if said != call.said {
                    notes.insert(result.position, said);
                }
            }
            if is_journaled && last_twins[&(&call.name, &call.arguments)] == result.position {
                let as_text = |_| Json::object([(FREE_FORM_FIELD, Json::from(&call.arguments))]);
                settled.push((
                    call.name.as_str(),
                    syntax::strict(&call.arguments).unwrap_or_else(as_text),
                    self.effect(result),
                ));
            }
        }
        gate.conclude(settled.iter().map(|(name, input, state)| (&entries.0[name], input, *state)));
        notes
    }

    /// A quick test that spares nearly every request the counting.
    fn may_close_loop(&self, position: usize) -> bool {
        let call = |back: usize| {
            Some(&self.earlier[position.checked_sub(back)?]).map(|call| (&call.name, call.arguments.len()))
        };
        (1..=LOOP_ROUNDS / 2).all(|round| call(2 * round) == call(0))
    }

    /// The streaks are counted from the history itself, since several agents may share a conversation's ledger.
    fn repeats(&self) -> HashMap<usize, Repeats> {
        let (mut entries, mut streaks, mut repeats) = (Entries::default(), Streaks::default(), HashMap::new());
        let latest = &self.results[self.results.len().saturating_sub(MOST_COUNTED)..];
        for result in latest.iter().filter(|result| result.position >= self.turn_start) {
            let (sent, text) = (self.sent_for(result), result.content().plain_text());
            let tool = &entries.of(self, sent.name).tool;
            let ending = self.can.errors.ending(tool, &text, result.is_error);
            repeats.extend(
                gate::outline(tool, &sent, &ending, Some(&text))
                    .map(|outline| (result.position, streaks.add(&outline))),
            );
        }
        repeats
    }

    /// Whether the model is answering the result of a tool that reads, edits or runs.
    pub fn follows_work(&self) -> bool {
        let last = self.results.last().filter(|last| last.is_latest && last.position >= self.turn_start);
        last.is_some_and(|last| self.offered().entry(self.sent_for(last).name).tool.role().is_some())
    }

    /// What a result proves of a side effect.
    fn effect(&self, result: &PastResult) -> State {
        let (text, errors) = (result.content().plain_text(), &self.can.errors);
        match result.is_error {
            Some(false) => State::Succeeded,
            Some(true) => outcome::of_error((errors.without_header)(&text)),
            None => errors.effect_of_unmarked((errors.without_header)(&text)),
        }
    }
}
