//! A call that is stopped once, since it would most likely do harm. Sent again, it goes through.

use super::ledger::remember_if_new;
use super::{Action, Decision, Gate, SentCall};
use crate::store::fingerprint;
use toolsplint_core::engine::{Warning, syntax};

impl Gate<'_> {
    pub(super) fn stop_once(&self, sent: &SentCall<'_>, decision: &mut Decision) {
        if !self.registry.settings.mode.acts() || decision.denial().is_some() {
            return;
        }
        let tool = &decision.entry.tool;
        let (warning, input) = match decision.outcome.input() {
            Some(input) if decision.warning.as_ref().is_some_and(Warning::stops_once) => {
                (decision.warning.clone(), input.to_string())
            }
            Some(_) => return,
            // A call that cannot be repaired goes on as sent, and the tool may well take it.
            None => {
                let Ok(input) = syntax::strict(sent.arguments) else { return };
                (Warning::before_running(tool, &input, self.folder), input.to_string())
            }
        };
        let Some(warning) = warning.filter(Warning::stops_once) else { return };
        // Of the call as repaired, which is all that a hook behind a plugin sees.
        let call = fingerprint(&[&tool.name, &input]);
        let is_first = self.conversation.update(|ledger| remember_if_new(&mut ledger.stopped_once, &call));
        // With nowhere to remember it, the promise that a second try goes through could not be kept.
        if is_first.unwrap_or(false) || sent.is_counted {
            decision.action = Action::Deny(warning.stop_note());
            decision.later = Default::default();
            decision.warning = Some(warning);
            decision.is_stopped_once = true;
        }
    }
}
