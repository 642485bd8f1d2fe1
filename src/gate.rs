//! What every door does with the engine's outcome: the mode and the owner of the schema decide.

use std::path::Path;

use crate::events::{Done, Event, Verdict};
use crate::registry::config::{Mode, OnInvalid};
use crate::registry::{Entry, Settings};
use crate::repair::{Outcome, Repaired, wording};

/// What a door is to do with a call.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Action {
    /// Let it go on as sent, and say nothing.
    #[default]
    Pass,
    Rewrite(Repaired),
    /// Let it go on as sent, with this note.
    Note(String),
    /// Stop it, with this note.
    Deny(String),
}

/// `may_rewrite` is false where the door cannot change this call, and has to ask the model to.
pub fn decide(settings: &Settings, entry: &Entry, outcome: &Outcome, may_rewrite: bool) -> Action {
    match outcome {
        _ if !settings.mode.acts() => Action::Pass,
        Outcome::Valid(_) => Action::Pass,
        Outcome::Repaired(repaired) if settings.mode == Mode::Repair && may_rewrite => {
            Action::Rewrite(repaired.clone())
        }
        Outcome::Repaired(repaired) if entry.rests_on_untrusted() => Action::Note(repaired.advice()),
        Outcome::Repaired(repaired) => Action::Deny(repaired.suggestion()),
        Outcome::Invalid(refusal) if refusal.is_unjudged() => Action::Pass,
        Outcome::Invalid(refusal) => match entry.on_invalid() {
            OnInvalid::Deny => Action::Deny(refusal.note()),
            OnInvalid::Note => Action::Note(refusal.note()),
        },
    }
}

/// The line that the user is shown.
pub fn user_line(settings: &Settings, outcome: &Outcome, action: &Action) -> Option<String> {
    let (name, summary) = match outcome {
        Outcome::Repaired(repaired) => (wording::name(&repaired.name), repaired.summary()),
        Outcome::Invalid(refusal) => (wording::name(&refusal.name), refusal.summary()),
        Outcome::Valid(_) => return None,
    };
    match (outcome, action) {
        (Outcome::Invalid(refusal), Action::Pass) if refusal.is_unjudged() => {
            Some(format!("let a call through unchecked: {}", summary.replacen("your call", "the call", 1)))
        }
        _ if settings.quiet => None,
        (_, Action::Rewrite(_)) => Some(format!("repaired {name}: {summary}")),
        (_, Action::Deny(_)) => Some(format!("sent {name} back to the model: {summary}")),
        _ => None,
    }
}

/// The event for a call that was sent under the name `tool`.
pub fn event(harness: &str, model: Option<&str>, tool: &str, outcome: &Outcome, action: &Action) -> Event {
    let new = |tool, verdict| Event::new(harness, model, tool, verdict);
    let event = match outcome {
        Outcome::Valid(_) => new(tool, Verdict::Valid),
        Outcome::Repaired(repaired) => {
            let repairs = repaired.rules().into_iter().map(str::to_owned).collect();
            Event { repairs, ..new(&repaired.name, Verdict::Repaired) }
        }
        Outcome::Invalid(refusal) => {
            let verdict = if refusal.is_unjudged() { Verdict::Unjudged } else { Verdict::Invalid };
            Event { cause: Some(refusal.cause.name().to_owned()), ..new(&refusal.name, verdict) }
        }
    };
    let action = match action {
        Action::Pass => Done::Passed,
        Action::Rewrite(_) => Done::Rewritten,
        Action::Note(_) => Done::Noted,
        Action::Deny(_) => Done::Denied,
    };
    Event { action, ..event }
}

/// The engine's test of whether a decorated path names a real file, for calls made in `folder`.
pub fn exists_in(folder: &Path) -> impl Fn(&str) -> bool {
    move |path| folder.join(path).symlink_metadata().is_ok()
}
