//! `toolsplint log`.

use std::collections::{HashMap, VecDeque};
use std::io::Write;
use std::num::NonZeroUsize;
use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;
use clap::builder::PossibleValue;
use indexmap::IndexSet;

use super::terminal::{self, fitted};
use crate::harness::{self, settings::Places};
use crate::history::events::{ActionTaken, Event, EventOutcome, FailureCause, Logs, word};
use crate::registry::glob;
use crate::scan;
use crate::store::{Home, shown};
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
    /// Only calls of the conversation whose id starts so
    #[arg(long, value_name = "ID")]
    session: Option<String>,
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
            && self.session.as_ref().is_none_or(|start| event.session.as_ref().is_some_and(|id| id.starts_with(start)))
    }

    pub fn run(self) -> Result<ExitCode> {
        let (mut latest, mut has_calls) = (VecDeque::new(), false);
        terminal::warn_of_skipped(Logs::own(&Home::locate()?).read(|_, event| {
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
    let conversations = IndexSet::<_>::from_iter(events.iter().filter_map(conversation));
    let mut headings = vec!["TIME", "HARNESS", "MODEL", "TOOL", "OUTCOME"];
    let mut rows = Vec::from_iter(events.iter().map(row));
    if !conversations.is_empty() {
        headings.insert(0, "#");
        for (row, event) in rows.iter_mut().zip(events) {
            let index = conversation(event).and_then(|its| conversations.get_index_of(&its));
            row.insert(0, index.map_or("-".to_owned(), |index| (index + 1).to_string()));
        }
    }
    let mut table = Vec::new();
    terminal::table(&mut table, &headings, &rows)?;
    let details = [String::new()].into_iter().chain(events.iter().map(details));
    for (line, details) in String::from_utf8(table)?.lines().zip(details) {
        match details.chars().count() {
            0 => writeln!(out, "{line}")?,
            length if line.chars().count() + 2 + length <= WIDTH => writeln!(out, "{line}: {details}")?,
            _ => writeln!(out, "{line}\n    {details}")?,
        }
    }
    print_conversations(out, &conversations)
}

/// Its harness and its id.
fn conversation(event: &Event) -> Option<(&str, &str)> {
    Some((&event.harness, event.session.as_deref()?))
}

fn print_conversations(out: &mut impl Write, conversations: &IndexSet<(&str, &str)>) -> Result<()> {
    if conversations.is_empty() {
        return Ok(());
    }
    writeln!(out)?;
    let (places, mut transcripts) = (Places::new(&super::working_folder()?)?, HashMap::new());
    for (number, (name, id)) in (1..).zip(conversations) {
        writeln!(out, "#{number} is conversation {} of {}", shorten(id, 128), shorten(name, 40))?;
        let Some(kept) = harness::named(name).and_then(|harness| harness.transcripts) else { continue };
        let paths = transcripts.entry(name).or_insert_with(|| scan::transcripts_of(kept, &places));
        if let Some(path) = paths.iter().find(|path| is_transcript_of(path, id)) {
            writeln!(out, "    {}", shown(path))?;
        }
    }
    Ok(())
}

/// Such as `ID.jsonl`, `rollout-TIME-ID.jsonl` and `TIME_ID.jsonl`.
fn is_transcript_of(path: &Path, id: &str) -> bool {
    let name = path.file_stem().unwrap_or_default().to_string_lossy();
    name.strip_suffix(id).is_some_and(|start| start.is_empty() || start.ends_with(['-', '_']))
}

fn row(event: &Event) -> Vec<String> {
    let outcome = match (event.outcome, event.action) {
        _ if event.failure.is_some() => "failed".to_owned(),
        (EventOutcome::Repaired, ActionTaken::Passed | ActionTaken::Noted) => "repairable".to_owned(),
        (outcome, _) => word(outcome),
    };
    let model = fitted(event.model.as_deref().unwrap_or("-"), 17);
    let tool = if event.is_call() || event.outcome == EventOutcome::Looped {
        terminal::tool(&event.tool, 20)
    } else {
        String::new()
    };
    vec![terminal::time(event.time), fitted(&event.harness, 11), model, tool, outcome]
}

/// For example `arguments, sent back, schema`, and then the fields concerned.
fn details(event: &Event) -> String {
    let mut parts = Vec::from_iter(event.failure.map(FailureCause::label));
    if (is_leak(event) || event.outcome == EventOutcome::Stalled) && event.action != ActionTaken::Passed {
        parts.push("asked again");
    } else if is_denied(event) && event.failure != Some(FailureCause::Denied) {
        parts.push(if event.cause.as_deref() == Some("policy") { "denied" } else { "sent back" });
    } else if event.is_rewritten() && event.failure.is_none() {
        parts.push(if event.worked { "worked" } else { "result unknown" });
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
