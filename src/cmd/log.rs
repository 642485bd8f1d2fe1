//! `toolsplint log`.

use std::collections::VecDeque;
use std::io::Write;
use std::process::ExitCode;

use anyhow::Result;

use super::terminal;
use crate::events::{self, Done, Event, Verdict, word};
use crate::store::Home;

#[derive(clap::Args)]
pub struct Log {
    /// How many calls to show
    #[arg(short = 'n', long, value_name = "N", default_value_t = 20)]
    last: usize,
    /// Print the events as JSON Lines
    #[arg(long)]
    json: bool,
}

impl Log {
    pub fn run(self) -> Result<ExitCode> {
        let mut latest = VecDeque::new();
        terminal::warn_of(events::Log::calls(&Home::locate()?).read(|event| {
            latest.push_back(event);
            if latest.len() > self.last {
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
            let rows: Vec<_> = latest.iter().map(row).collect();
            terminal::table(&mut out, &["TIME", "HARNESS", "MODEL", "TOOL", "OUTCOME"], &rows)?;
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn row(event: &Event) -> Vec<String> {
    let outcome = match (event.outcome, event.action) {
        (Verdict::Repaired, Done::Passed | Done::Noted) => "repairable".to_owned(),
        (outcome, Done::Denied) => format!("{}, denied", word(outcome)),
        (outcome, _) => word(outcome),
    };
    let details: Vec<&str> = event.repairs.iter().chain(&event.cause).map(String::as_str).collect();
    vec![
        terminal::time(event.time),
        event.harness.clone(),
        event.model.clone().unwrap_or_else(|| "-".to_owned()),
        event.tool.clone(),
        if details.is_empty() { outcome } else { format!("{outcome}: {}", details.join(", ")) },
    ]
}
