//! `toolsplint scan`.

mod output;
mod suggest;

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use indexmap::IndexSet;

use super::terminal::{self, count};
use crate::harness::{self, settings::Places};
use crate::scan::{self, LoggedRepairs, Replayer, Report, Visitor};
use crate::store::{Home, shown};

#[derive(clap::Args)]
pub struct Scan {
    /// A transcript, a database or a folder of them [default: those of Claude Code, Codex, OpenCode, Kilo, pi and OpenClaw]
    path: Option<PathBuf>,
    /// Write the faulty calls that failed to this new file, as lines for `repair --jsonl`. They hold real values
    #[arg(long, value_name = "FILE")]
    cases: Option<PathBuf>,
    /// Print the whole report as one JSON object
    #[arg(long)]
    json: bool,
    /// Print rules for your config.toml, learned from how models corrected their own failed calls
    #[arg(long, conflicts_with_all = ["json", "cases"])]
    suggest: bool,
}

impl Scan {
    pub fn run(self) -> Result<ExitCode> {
        let (home, transcripts) = (Home::locate()?, self.transcripts()?);
        if self.suggest {
            return suggest::run(&home, &transcripts);
        }
        let cases_file =
            self.cases.as_deref().map(|path| super::export::create(path, "cases", are_cases)).transpose()?;
        let (mut replayer, mut report) = (Replayer::new(&home), Report { cases_file, ..Report::default() });
        match LoggedRepairs::read(&home) {
            Ok(logged) => replayer.logged = logged,
            Err(error) => terminal::warn(&format!("{error:#}, so fewer past repairs are counted")),
        }
        let is_clean = read_all(&mut replayer, &transcripts, &mut report);
        if self.json {
            writeln!(terminal::out(), "{}", output::as_json(&report, replayer.transcripts))?;
        } else if replayer.transcripts == 0 {
            terminal::say("Found no transcript of Claude Code, Codex, OpenCode, Kilo, pi or OpenClaw.");
            terminal::hint("if they are elsewhere, give the path");
        } else {
            let step =
                scan::next_step(&report, &replayer.logged.proxied, &home, &Places::new(&super::working_folder()?)?)?;
            output::print(&mut terminal::out(), &report, &replayer, &step)?;
        }
        if self.cases.is_some() && report.cases == 0 {
            terminal::say("No faulty call has failed, so there are no cases.");
        } else if let Some(path) = &self.cases {
            terminal::warn(&format!("{} holds {}, with real values", shown(path), count(report.cases, "case")));
            terminal::hint("they may be code, paths or secrets: read the file before you share it");
        }
        Ok(super::status(is_clean))
    }

    fn transcripts(&self) -> Result<Vec<PathBuf>> {
        let Some(path) = &self.path else {
            let places = Places::new(&super::working_folder()?)?;
            let mut found = IndexSet::new();
            for transcripts in harness::listed().filter_map(|harness| harness.transcripts) {
                for place in transcripts.places(&places).iter().filter(|place| place.exists()) {
                    found.extend(scan::transcripts_in(place)?);
                }
            }
            return Ok(Vec::from_iter(found));
        };
        scan::transcripts_in(path)
    }
}

/// Shows `visitor` all the transcripts. False if some could not be read, which the user has then been told.
fn read_all(replayer: &mut Replayer<'_>, transcripts: &[PathBuf], visitor: &mut dyn Visitor) -> bool {
    let mut is_clean = true;
    let bar = terminal::progress(transcripts.len() as u64, "Reading transcripts");
    for path in bar.wrap_iter(transcripts.iter()) {
        if let Err(error) = replayer.replay(path, visitor) {
            is_clean = false;
            bar.suspend(|| terminal::error(&error));
        }
    }
    bar.finish_and_clear();
    if replayer.unreadable_lines > 0 {
        terminal::warn(&format!("skipped {} that could not be read", count(replayer.unreadable_lines, "line")));
    }
    is_clean
}

fn are_cases(text: &str) -> bool {
    text.lines().all(|line| line.starts_with("{\"id\":") && line.contains("\"tools\":"))
}
