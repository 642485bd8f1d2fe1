//! Under which cause a failed call is counted. The hook, the proxy and `scan` all ask here, so they agree.

use toolsplint_core::engine::rule::{self, Effect, Stage};
use toolsplint_core::engine::{Cause, Job, NOTE_PREFIX, NoFiles, Outcome, Tool};

use super::errors::{Ending, Errors, Meaning, first_line, has_failing_status, start_of};
use super::{Decision, Judge, Occasion, SentCall};
use crate::history::events::FailureCause;
use crate::registry::OfferedTools;

/// Why a call has failed, if it has. No file is looked at, since `scan` has none.
pub fn failure_cause(
    errors: &Errors,
    tools: OfferedTools<'_>,
    sent: &SentCall<'_>,
    ending: &Ending,
) -> Option<FailureCause> {
    let (Ending::Failed(error) | Ending::Rejected(error)) = ending else { return None };
    let start = start_of((errors.without_header)(error).trim_start());
    let first_line = first_line(start);
    let is_rejected = matches!(ending, Ending::Rejected(_));

    let outcome = Judge::new(tools, &NoFiles).call(sent, Occasion::First);
    let tool = tools.entry(outcome.name(sent.name)).tool;
    let by_form = cause_by_form(&tool, &outcome);
    let is_shell = tool.has_job(Job::Shell);
    // The error of an edit or a patch quotes the model's text, and so does one that rejects the arguments.
    let is_about_arguments = errors.say(Meaning::BadArguments, first_line);
    let may_have_status = !tool.has_job(Job::Edit) && !tool.has_job(Job::Patch);

    Some(if may_have_status && has_failing_status(error) {
        FailureCause::Command
    } else if is_our_denial(error) {
        by_form.unwrap_or(FailureCause::Denied)
    } else if !is_shell && errors.say(Meaning::StaleFile, first_line) {
        FailureCause::StaleEdit
    } else if errors.say(Meaning::Denied, first_line) || errors.say(Meaning::Interrupted, first_line) {
        FailureCause::Denied
    } else if errors.say(Meaning::UnknownTool, first_line) {
        FailureCause::UnknownTool
    } else if is_shell && !is_rejected && !errors.say(Meaning::BadPatch, first_line) {
        // `cat` too says "No such file".
        by_form.unwrap_or(FailureCause::Command)
    } else if errors.say(Meaning::TextNotFound, first_line) && !tool.has_job(Job::Patch) {
        FailureCause::EditNotFound
    } else if errors.say(Meaning::MissingPath, if is_about_arguments { first_line } else { start }) {
        FailureCause::MissingPath
    } else if tool.has_job(Job::Patch) || errors.say(Meaning::BadPatch, first_line) {
        FailureCause::Patch
    } else if errors.say(Meaning::BadArguments, start) {
        FailureCause::Arguments
    } else {
        by_form.unwrap_or(if is_rejected { FailureCause::Denied } else { FailureCause::Command })
    })
}

impl Decision {
    /// Why the call has failed, if we stop it.
    pub fn cause_if_stopped(&self) -> FailureCause {
        let by_form = if self.is_policy { None } else { cause_by_form(&self.entry.tool, &self.outcome) };
        by_form.unwrap_or(FailureCause::Denied)
    }
}

/// What a call would fail of as it was sent, if the engine finds fault with it.
pub fn cause_by_form(tool: &Tool, outcome: &Outcome) -> Option<FailureCause> {
    let of_arguments = if tool.has_job(Job::Patch) { FailureCause::Patch } else { FailureCause::Arguments };
    match outcome {
        Outcome::Valid(_) => None,
        Outcome::Invalid(refusal) if refusal.is_unjudged() => None,
        Outcome::Invalid(refusal) => Some(match refusal.cause {
            Cause::UnknownTool { .. } | Cause::TwoTools(..) => FailureCause::UnknownTool,
            Cause::Markup { .. } | Cause::SentAsText => FailureCause::SentAsText,
            Cause::MissedEdit(_) if !tool.has_job(Job::Patch) => FailureCause::EditNotFound,
            _ => of_arguments,
        }),
        Outcome::Repaired(repaired) => {
            // The first change is for the first thing that would have gone wrong.
            let rule = repaired.changes.iter().map(|change| change.rule).find(|rule| !rule.is_silent())?;
            Some(match (rule.stage, rule.effect) {
                _ if rule == rule::LEAKED_CALL => FailureCause::SentAsText,
                _ if rule == rule::NEAR_MISS_EDIT => FailureCause::EditNotFound,
                (Stage::Name, _) => FailureCause::UnknownTool,
                (_, Effect::Path) => FailureCause::MissingPath,
                _ => of_arguments,
            })
        }
    }
}

/// Whether this error is a note with which we have stopped the call. A note that follows an error starts a new line.
pub fn is_our_denial(error: &str) -> bool {
    first_line(error).contains(NOTE_PREFIX)
}
