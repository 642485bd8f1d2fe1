//! What every door does with a call: the engine, then the mode and the owner of the schema, then the contracts.

mod record;
mod side_effects;

use std::path::Path;

use crate::contract::{self, Subject};
use crate::history::events::Door;
use crate::registry::config::{Mode, OnInvalid};
use crate::registry::{Entry, Registry};
use crate::store::conversation::Conversation;
use crate::store::{Home, fingerprint};
use toolsplint_core::{self as engine, Json, Options, Outcome, SchemaFree, Tool, syntax};

/// From this time on, a note says that the same bad call keeps coming.
const INSISTENT: u32 = 3;

pub struct Gate<'a> {
    pub home: &'a Home,
    pub registry: &'a Registry,
    pub conversation: &'a Conversation,
    pub harness: &'a str,
    pub door: Door,
    pub folder: &'a Path,
}

/// A call as the model sent it.
#[derive(Clone, Copy)]
pub struct Sent<'a> {
    pub name: &'a str,
    pub arguments: &'a str,
}

impl Sent<'_> {
    /// The same for the same call, however a harness has spaced it.
    pub fn fingerprint(&self) -> String {
        fingerprint(&[self.name, &syntax::compact(self.arguments)])
    }
}

/// What a door is to do with a call.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Action {
    /// Let it go on as sent, and say nothing.
    #[default]
    Pass,
    Rewrite {
        input: Json,
        note: Option<String>,
    },
    /// Let it go on as sent, with this note.
    Note(String),
    /// Stop it, with this note.
    Deny(String),
}

#[derive(Clone)]
pub struct Decision {
    pub entry: Entry,
    pub outcome: Outcome,
    pub action: Action,
    /// It is the user's policy that stops the call, and not its form.
    pub is_policy: bool,
}

impl Gate<'_> {
    /// Runs the engine through `repair`, and again without its schema-free guesses if the model has sent the same
    /// call straight after one.
    pub fn judge(&self, sent: Sent<'_>, repair: impl Fn(Options<'_>) -> Outcome) -> Outcome {
        let exists = crate::Folder::new(self.folder);
        let options = self.registry.settings.options(&exists);
        let outcome = repair(options);
        let is_tentative = matches!(&outcome, Outcome::Repaired(repaired) if repaired.tentative);
        let mark = is_tentative.then(|| sent.fingerprint());
        let is_resent = self.conversation.update(|memory| {
            let is_resent = mark.is_some() && memory.tentative == mark;
            // What the plugin lets through, the hook is about to see too.
            if !(is_resent && self.door == Door::Plugin) {
                memory.tentative = mark.clone().filter(|_| !is_resent);
            }
            is_resent
        });
        // With nowhere to remember it, the promise that a second try goes through could not be kept.
        if is_tentative && is_resent.unwrap_or(true) {
            repair(Options { meant_as_sent: true, ..options })
        } else {
            outcome
        }
    }

    /// Runs the engine on a call that the plugin has repaired, leaving the memory alone.
    pub fn judge_again(&self, repair: impl Fn(Options<'_>) -> Outcome) -> Outcome {
        repair(Options { judged_before: true, ..self.registry.settings.options(&crate::Folder::new(self.folder)) })
    }

    /// `may_rewrite` is false where the door cannot change this call, and has to ask the model to.
    pub fn rule(&self, sent: Sent<'_>, entry: Entry, outcome: Outcome, may_rewrite: bool) -> Decision {
        if let Some(why) = self.registry.unreadable_for(&entry) {
            let action = Action::Deny(contract::unreadable_note(&entry.tool.name, why));
            return Decision { entry, outcome, action, is_policy: true };
        }
        let action = self.by_form(sent, &entry, &outcome, may_rewrite);
        let objection = self.objection(sent, &entry, &outcome, &action);
        let is_policy = objection.is_some();
        if is_policy {
            // No note has promised that a second try goes through as it is.
            let forgotten = self.conversation.update(|memory| memory.tentative = None);
            forgotten.unwrap_or_else(|error| log::warn!("cannot remember the denial: {error}"));
        }
        let action = match (objection, &outcome) {
            (Some(reason), _) => Action::Deny(contract::denial_note(&entry.tool.name, &reason)),
            (None, Outcome::Invalid(refusal)) if entry.contract.binds() && !matches!(action, Action::Deny(_)) => {
                Action::Deny(if let Action::Note(note) = action { note } else { refusal.note() })
            }
            _ => action,
        };
        Decision { entry, outcome, action, is_policy }
    }

    fn by_form(&self, sent: Sent<'_>, entry: &Entry, outcome: &Outcome, may_rewrite: bool) -> Action {
        let mode = self.registry.settings.mode;
        match outcome {
            _ if !mode.acts() => Action::Pass,
            Outcome::Valid(_) => Action::Pass,
            Outcome::Repaired(repaired) if mode == Mode::Repair && may_rewrite => {
                Action::Rewrite { input: repaired.input.clone(), note: Some(repaired.note()) }
            }
            Outcome::Repaired(repaired) if entry.rests_on_untrusted() => Action::Note(repaired.advice()),
            Outcome::Repaired(_) => Action::Deny(self.retry_note(sent, outcome).unwrap_or_default()),
            Outcome::Invalid(_) => match (self.retry_note(sent, outcome), entry.on_invalid()) {
                (None, _) => Action::Pass,
                (Some(note), OnInvalid::Deny) => Action::Deny(note),
                (Some(note), OnInvalid::Note) => Action::Note(note),
            },
        }
    }

    /// What to send instead of a faulty call, put more strongly when the same one keeps coming.
    pub fn retry_note(&self, sent: Sent<'_>, outcome: &Outcome) -> Option<String> {
        let (note, example) = match outcome {
            Outcome::Repaired(repaired) => (repaired.suggestion(), None),
            Outcome::Invalid(refusal) if !refusal.is_unjudged() => (refusal.note(), refusal.example.as_ref()),
            _ => return None,
        };
        let mark = sent.fingerprint();
        let times = self.conversation.update(|memory| memory.count_bad(&mark)).unwrap_or(1);
        if times < INSISTENT {
            return Some(note);
        }
        let nth = if times == INSISTENT { "the third time".to_owned() } else { format!("time number {times}") };
        let example = example.map(|example| format!(" A minimal valid call is {example}.")).unwrap_or_default();
        Some(format!("{note} This is {nth} that you have sent this same call.{example}"))
    }

    fn objection(&self, sent: Sent<'_>, entry: &Entry, outcome: &Outcome, action: &Action) -> Option<String> {
        if entry.contract.is_forbidden {
            return Some("It is not among the tools that are allowed here.".to_owned());
        }
        let meant = outcome.input().filter(|_| entry.contract.binds() && !matches!(action, Action::Deny(_)))?;
        // A repair that is not made leaves two calls to judge: the one that was meant, and the one that will run.
        let is_left = matches!((outcome, action), (Outcome::Repaired(_), Action::Pass | Action::Note(_)));
        let as_sent = is_left.then(|| syntax::strict(sent.arguments).ok()).flatten();
        let (tool, model) = (&entry.tool.name, self.registry.model.as_deref());
        let objection = [meant].into_iter().chain(&as_sent).find_map(|input| {
            contract::objection(
                &entry.contract,
                &Subject { tool, input, harness: self.harness, model, folder: self.folder },
            )
        });
        if objection.is_some() || entry.contract.deny.is_empty() {
            return objection;
        }
        // Many servers read a list in a string as the list, whether or not we have.
        let bolder = without_schema(entry, meant, SchemaFree::Eager).filter(|input| input != meant)?;
        contract::denied_value(&entry.contract, &bolder)
    }
}

/// What the schema-free repairs make of `input`, if its tool has no schema.
fn without_schema(entry: &Entry, input: &Json, schema_free: SchemaFree) -> Option<Json> {
    let (tool, options) = (Tool::named(&entry.tool.name), Options { schema_free, ..Options::default() });
    entry.tool.schema.is_none().then(|| engine::repair(&tool, &input.to_string(), options).input().cloned())?
}
