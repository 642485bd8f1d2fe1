//! `toolsplint log`.

use std::collections::VecDeque;
use std::io::Write;
use std::num::NonZeroUsize;
use std::process::ExitCode;

use anyhow::Result;

use super::terminal::{self, fitted};
use crate::history::events::{self, ActionTaken, Event, EventOutcome, word};
use crate::store::Home;
use toolsplint_core::engine::wording::shorten;

const WIDTH: usize = 80;

#[derive(clap::Args)]
pub struct Log {
    /// How many calls to show
    #[arg(short = 'n', long, value_name = "N", default_value = "20")]
    last: NonZeroUsize,
    /// Print the events as JSON Lines
    #[arg(long)]
    json: bool,
}

impl Log {
    pub fn run(self) -> Result<ExitCode> {
        let mut latest = VecDeque::new();
        terminal::warn_of(events::Log::calls(&Home::locate()?).read(|event| {
            latest.push_back(event);
            if latest.len() > self.last.get() {
                latest.pop_front();
            }
        })?);
        let mut out = terminal::out();
        if self.json {
            for event in &latest {
                writeln!(out, "{}", serde_json::to_string(event)?)?;
            }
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
    terminal::table(
        &mut table,
        &["TIME", "HARNESS", "MODEL", "TOOL", "OUTCOME"],
        &Vec::from_iter(events.iter().map(row)),
    )?;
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
        (EventOutcome::Repaired, ActionTaken::Passed | ActionTaken::Noted) => "repairable".to_owned(),
        (outcome, _) => word(outcome),
    };
    let model = fitted(event.model.as_deref().unwrap_or("-"), 17);
    let tool = if event.is_call() { terminal::tool(&event.tool, 23) } else { String::new() };
    vec![terminal::time(event.time), fitted(&event.harness, 11), model, tool, outcome]
}

fn details(event: &Event) -> String {
    let denied = if event.action == ActionTaken::Denied { Some("denied") } else { None };
    let all = denied.into_iter().chain(event.repairs.iter().chain(&event.cause).map(String::as_str));
    shorten(&Vec::from_iter(all).join(", "), 200)
}
