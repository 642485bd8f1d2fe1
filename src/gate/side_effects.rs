//! The way of a call with side effects through the journal.

use jiff::Timestamp;

use super::{Action, Decision, Gate, Uptake, without_schema};
use crate::contract::journal::{Admission, Identity, Journal, State};
use crate::registry::Entry;
use toolsplint_core::engine::{Json, Outcome, note, wording};

impl Gate<'_> {
    /// What a call shares with its twins, if it has side effects and can run.
    pub fn operation(&self, decision: &Decision) -> Option<Identity> {
        if !decision.entry.contract.side_effect {
            return None;
        }
        Some(self.identity(&decision.entry, decision.outcome.input()?))
    }

    /// A call that is sent again is spared its schema-free repairs, and is a twin all the same.
    fn identity(&self, entry: &Entry, input: &Json) -> Identity {
        let mut input = input.clone();
        if let Some((members, key)) = input.as_object_mut().zip(entry.contract.idempotency_key.as_ref()) {
            members.shift_remove(key);
        }
        if entry.tool.schema.is_none() {
            let schema_free = Some(self.registry.settings.schema_free);
            input = without_schema(&entry.tool.name, &input.to_string(), schema_free).unwrap_or(input);
        }
        Identity::new(self.conversation.id(), &entry.tool.name, &input)
    }

    /// Enters a call with side effects into the journal just before it runs, which may stop it or give it its key.
    pub fn admit(&self, decision: &mut Decision) {
        let may_rewrite = decision.uptake == Uptake::Whole;
        let (contract, tool) = (&decision.entry.contract, &decision.entry.tool.name);
        if matches!(decision.action, Action::Deny(_)) {
            return;
        }
        let Some(identity) = self.operation(decision) else { return };
        let sent_key = contract.idempotency_key.as_ref().and_then(|field| decision.outcome.input()?.text(field));
        let admission =
            Journal::open(self.home).and_then(|mut journal| journal.admit(&identity, sent_key, Timestamp::now()));
        let key = match admission.unwrap_or_else(|error| Admission::Stop(unjournaled(tool, &error))) {
            Admission::Go(key) => key,
            Admission::Stop(note) => {
                decision.action = Action::Deny(note);
                decision.is_policy = true;
                return;
            }
        };
        let (mut input, note) = match (&decision.action, &decision.outcome) {
            (Action::Rewrite { input, note }, _) => (input.clone(), note.clone()),
            (Action::Note(note), Outcome::Valid(input)) if may_rewrite => (input.clone(), Some(note.clone())),
            (_, Outcome::Valid(input)) if may_rewrite => (input.clone(), None),
            _ => return,
        };
        let Some(field) = contract.idempotency_key.as_ref().filter(|field| input.get(field).is_none_or(Json::is_empty))
        else {
            return;
        };
        // A call that is repaired has been checked for guards already.
        if matches!(decision.outcome, Outcome::Valid(_)) && self.view.is_guarded(tool) {
            self.withdraw(decision);
            decision.action = Action::Deny(key_request(tool, field, &key));
        } else {
            input.set(field, key);
            decision.action = Action::Rewrite { input, note };
        }
    }

    /// Tells the journal how those of these calls ended that have side effects.
    pub fn conclude<'c>(&self, calls: impl IntoIterator<Item = (&'c Entry, &'c Json, State)>) {
        let journaled = calls.into_iter().filter(|(entry, ..)| entry.contract.side_effect);
        let results: Vec<_> = journaled.map(|(entry, input, state)| (self.identity(entry, input), state)).collect();
        if !results.is_empty() {
            self.change_journal(|journal| journal.finish(&results, Timestamp::now()));
        }
    }

    /// Undoes [`Self::admit`], for a decision that nobody has heard of.
    pub fn withdraw(&self, decision: &Decision) {
        let Some(identity) = self.operation(decision) else { return };
        if decision.is_policy {
            self.change_journal(|journal| journal.unwarn(&identity));
        } else {
            self.change_journal(|journal| journal.finish(&[(identity, State::Failed)], Timestamp::now()));
        }
    }

    fn change_journal(&self, change: impl FnOnce(&mut Journal) -> anyhow::Result<()>) {
        if let Err(error) = Journal::open(self.home).and_then(|mut journal| change(&mut journal)) {
            log::warn!("{error:#}");
        }
    }
}

fn key_request(tool: &str, field: &str, key: &str) -> String {
    note(&format!(
        "your call was not run, because it needs an idempotency key. Call {} again with the same arguments, and with {} \
         set to \"{key}\".",
        wording::name(tool),
        wording::name(field),
    ))
}

fn unjournaled(tool: &str, error: &anyhow::Error) -> String {
    note(&format!(
        "your call to {} was not run, because it could not be recorded ({error:#}). Tell the user.",
        wording::name(tool)
    ))
}
