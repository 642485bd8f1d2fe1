//! What toolsplint would have done for one failed call.

use std::cell::Cell;

use super::files::{PastFiles, path_of};
use super::replay::Scene;
use crate::gate::errors::Ending;
use crate::gate::{Judge, Occasion, SentCall, cause_by_form};
use crate::history::events::FailureCause;
use crate::registry::{LiveTools, OfferedTools, OtherTools};
use toolsplint_core::engine::{Change, Files, Outcome, Repaired, Tool, syntax};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    /// A repair removes the very cause of the failure.
    Saved,
    /// The model is told what is wrong.
    Explained,
    CannotTell(Doubt),
    NoHelp,
}

/// What is not known.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Doubt {
    FileText,
    /// Whether there was a file under another spelling of the path.
    Path,
    Arguments,
    Schema,
}

pub struct Failure {
    pub cause: FailureCause,
    pub verdict: Verdict,
    /// The tool that was meant.
    pub tool: Tool,
    pub outcome: Outcome,
    /// A hook would have been asked about the call in time to change it.
    pub is_shown_to_hook: bool,
}

impl Failure {
    /// `None` if the call has not failed.
    pub fn of(scene: Scene<'_>, sent: &SentCall<'_>, ending: &Ending) -> Option<Self> {
        let cause = scene.failure_cause(sent, ending)?;
        let others: LiveTools;
        let mut tools = scene.tools;
        if cause == FailureCause::UnknownTool {
            others = scene.tools.all_but(sent.name);
            tools = OfferedTools { live: Some(&others), others: OtherTools::None, ..tools };
        }
        let missing = if cause == FailureCause::MissingPath { path_in(tools, sent) } else { None };
        let files = WatchedFiles { known: scene.files, missing, has_fallen_short: Cell::new(false) };
        let judge = Judge::new(tools, &files);
        let outcome = judge.call(sent, Occasion::First);
        let tool = tools.entry(outcome.name(sent.name)).tool;

        let is_of_form = matches!(cause, FailureCause::Arguments | FailureCause::UnknownTool);
        let verdict = match &outcome {
            _ if scene.has_lost_arguments => Verdict::CannotTell(Doubt::Arguments),
            Outcome::Repaired(_) if scene.was_repaired => Verdict::NoHelp,
            Outcome::Repaired(repaired) if removes(&tool, repaired, cause) => Verdict::Saved,
            Outcome::Invalid(refusal) if refusal.is_unjudged() => Verdict::NoHelp,
            Outcome::Invalid(_) if is_of_form || cause_by_form(&tool, &outcome) == Some(cause) => Verdict::Explained,
            _ => match cause {
                FailureCause::Arguments if has_bolder_repair(judge, sent) => Verdict::Explained,
                FailureCause::Arguments | FailureCause::EditNotFound if tool.schema.is_none() => {
                    Verdict::CannotTell(Doubt::Schema)
                }
                // If our copy has the text that the harness did not find, the copy is out of date.
                FailureCause::EditNotFound => Verdict::CannotTell(Doubt::FileText),
                FailureCause::Patch if files.has_fallen_short.get() => Verdict::CannotTell(Doubt::FileText),
                FailureCause::MissingPath if files.has_fallen_short.get() => Verdict::CannotTell(Doubt::Path),
                _ => Verdict::NoHelp,
            },
        };
        let is_hidden = scene.harness.is_some_and(|harness| harness.about.renames(&tool.name));
        let is_shown_to_hook = matches!(ending, Ending::Failed(_)) && tool.name == sent.name && !is_hidden;
        Some(Self { cause, verdict, tool, outcome, is_shown_to_hook })
    }
}

fn path_in(tools: OfferedTools<'_>, sent: &SentCall<'_>) -> Option<String> {
    let tool = tools.entry(sent.name).tool;
    path_of(&tool, &tool.role()?, &syntax::strict(sent.arguments).ok()?).map(str::to_owned)
}

/// Whether one of the changes is for a fault of this kind. To drop a null does not make a missing file appear.
fn removes(tool: &Tool, repaired: &Repaired, cause: FailureCause) -> bool {
    let cause_of = |change: &Change| {
        let alone = Outcome::Repaired(Repaired { changes: vec![change.clone()], ..repaired.clone() });
        // A silent change, such as `3.0` to `3`, has no cause of its own.
        cause_by_form(tool, &alone).unwrap_or(FailureCause::Arguments)
    };
    repaired.changes.iter().any(|change| cause_of(change) == cause)
}

/// Whether the hook has a guess to show the model, once the tool has refused the arguments.
fn has_bolder_repair(judge: Judge<'_>, sent: &SentCall<'_>) -> bool {
    let outcome = judge.call(sent, Occasion::RefusedByTool);
    let tool = judge.tools.entry(sent.name).tool;
    matches!(outcome, Outcome::Repaired(repaired) if removes(&tool, &repaired, FailureCause::Arguments))
}

/// Notes whether the engine has asked for something that the transcript does not show.
struct WatchedFiles<'a> {
    known: &'a PastFiles,
    /// The path that the harness did not find.
    missing: Option<String>,
    has_fallen_short: Cell<bool>,
}

impl Files for WatchedFiles<'_> {
    fn exists(&self, path: &str) -> bool {
        if self.is_absent(path) {
            return false;
        }
        let is_known = self.known.exists(path);
        if !is_known && self.missing.is_some() {
            self.has_fallen_short.set(true);
        }
        is_known
    }

    fn is_absent(&self, path: &str) -> bool {
        self.missing.as_deref() == Some(path)
    }

    fn read(&self, path: &str) -> Option<String> {
        if self.is_absent(path) {
            return None;
        }
        let text = self.known.read(path);
        if text.is_none() {
            self.has_fallen_short.set(true);
        }
        text
    }
}
