//! `toolsplint log`.

use std::collections::VecDeque;
use std::io::Write;
use std::num::NonZeroUsize;
use std::process::ExitCode;

use anyhow::Result;
use clap::builder::PossibleValue;

use super::terminal::{self, fitted};
use crate::history::events::{ActionTaken, Event, EventOutcome, FailureCause, Logs, word};
use crate::registry::glob;
use crate::store::Home;
use toolsplint_core::engine::rule::LEAKED_CALL;
use toolsplint_core::engine::wording::shorten;

const WIDTH: usize = 80;

const OUTCOMES: [(&str, &str); 12] = [
    ("failed", "It failed, for whatever cause"),
    ("denied", "It was not allowed to run"),
    ("valid", "It was in order, and did not fail"),
    ("repaired", "It had one clear repair"),
    ("invalid", "It was faulty, and had none"),
    ("unjudged", "It was past a limit, or could not be read"),
    ("missing", "A required call was not made"),
    ("error", "The upstream failed"),
    ("stalled", "The turn stopped in mid-work, with no call"),
    ("resumed", "The try after a stall made a call"),
    ("looped", "It came again and again with the same result"),
    ("mended", "The request was accepted with a mend"),
];

#[derive(clap::Args)]
pub struct Log {
    /// How many calls to show
    #[arg(short = 'n', long, value_name = "N", default_value = "20")]
    last: NonZeroUsize,
    /// Only calls with one of these outcomes
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    #[arg(value_parser = OUTCOMES.map(|(name, help)| PossibleValue::new(name).help(help)))]
    outcome: Vec<String>,
    /// Only calls to this tool; `*` stands for anything
    #[arg(long, value_name = "NAME")]
    tool: Option<String>,
    /// Only calls of this model; `*` stands for anything
    #[arg(long, value_name = "NAME")]
    model: Option<String>,
    /// Print the events as JSON Lines
    #[arg(long)]
    json: bool,
}

fn has_outcome(event: &Event, wanted: &str) -> bool {
    match wanted {
        "failed" => event.failure.is_some(),
        "denied" => event.failure == Some(FailureCause::Denied) || is_denied(event),
        "valid" => event.outcome == EventOutcome::Valid && event.failure.is_none(),
        _ => word(event.outcome) == wanted,
    }
}

impl Log {
    fn wants(&self, event: &Event) -> bool {
        let fits = |pattern: &Option<String>, name: &str| {
            pattern.as_ref().is_none_or(|pattern| glob::matches(&pattern.to_lowercase(), &name.to_lowercase()))
        };
        (self.outcome.is_empty() || self.outcome.iter().any(|wanted| has_outcome(event, wanted)))
            && fits(&self.tool, &event.tool)
            && fits(&self.model, event.model.as_deref().unwrap_or("unknown"))
    }

    pub fn run(self) -> Result<ExitCode> {
        let (mut latest, mut has_calls) = (VecDeque::new(), false);
        terminal::warn_of_skipped(Logs::own(&Home::locate()?).read(|event| {
            has_calls = true;
            if self.wants(&event) {
                latest.push_back(event);
            }
            if latest.len() > self.last.get() {
                latest.pop_front();
            }
        })?);
        let mut out = terminal::out();
        if self.json {
            for event in &latest {
                writeln!(out, "{}", serde_json::to_string(event)?)?;
            }
        } else if latest.is_empty() && has_calls {
            terminal::say("No recorded call fits. `toolsplint stats` lists the models and tools.");
        } else if latest.is_empty() {
            terminal::say("No calls are recorded yet. Run `toolsplint install`, then use your agent.");
        } else {
            print(&mut out, latest.make_contiguous())?;
        }
        Ok(ExitCode::SUCCESS)
    }
}

/// A call's details follow its row, or go on a line of their own if they do not fit.
fn print(out: &mut impl Write, events: &[Event]) -> Result<()> {
    let mut table = Vec::new();
    let rows = Vec::from_iter(events.iter().map(row));
    terminal::table(&mut table, &["TIME", "HARNESS", "MODEL", "TOOL", "OUTCOME"], &rows)?;
    let details = [String::new()].into_iter().chain(events.iter().map(details));
    for (line, details) in String::from_utf8(table)?.lines().zip(details) {
        match details.chars().count() {
            0 => writeln!(out, "{line}")?,
            length if line.chars().count() + 2 + length <= WIDTH => writeln!(out, "{line}: {details}")?,
            _ => writeln!(out, "{line}\n    {details}")?,
        }
    }
    Ok(())
}

fn row(event: &Event) -> Vec<String> {
    let outcome = match (event.outcome, event.action) {
        _ if event.failure.is_some() => "failed".to_owned(),
        (EventOutcome::Repaired, ActionTaken::Passed | ActionTaken::Noted) => "repairable".to_owned(),
        (outcome, _) => word(outcome),
    };
    let model = fitted(event.model.as_deref().unwrap_or("-"), 17);
    let tool = if event.is_call() || event.outcome == EventOutcome::Looped {
        terminal::tool(&event.tool, 23)
    } else {
        String::new()
    };
    vec![terminal::time(event.time), fitted(&event.harness, 11), model, tool, outcome]
}

/// For example `arguments, denied, schema`, and then the fields concerned.
fn details(event: &Event) -> String {
    let mut parts = Vec::from_iter(event.failure.map(FailureCause::label));
    if (is_leak(event) || event.outcome == EventOutcome::Stalled) && event.action != ActionTaken::Passed {
        parts.push("asked again");
    } else if is_denied(event) && event.failure != Some(FailureCause::Denied) {
        parts.push("denied");
    }
    parts.extend(event.repairs.iter().map(String::as_str));
    // The refusal's own name would only say these again.
    let is_said = matches!(
        event.failure,
        Some(FailureCause::SentAsText | FailureCause::UnknownTool | FailureCause::EditNotFound)
    );
    if !is_said {
        parts.extend(event.cause.as_deref());
    }
    let mut details = parts.join(", ");
    if !event.fields.is_empty() {
        details += &format!(" in `{}`", event.fields.join("`, `"));
    }
    shorten(details.trim_start(), 200)
}

/// Older logs have `denied` for a call that came as text and was asked for again.
fn is_denied(event: &Event) -> bool {
    event.action == ActionTaken::Denied && !is_leak(event)
}

fn is_leak(event: &Event) -> bool {
    event.cause.as_deref() == Some(LEAKED_CALL.name)
}
