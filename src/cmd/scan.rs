//! `toolsplint scan`.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::terminal::{self, BOLD, count, fitted, percent};
use crate::harness::{self, settings::Places};
use crate::history::events::Rows;
use crate::scan::{self, Replayer, Report, Scanner, Totals};
use crate::store::{Home, files, shown};
use toolsplint_core::engine::Json;

const MOST_SHOWN: usize = 15;

#[derive(clap::Args)]
pub struct Scan {
    /// A transcript, or a folder of them [default: those of Claude Code and Codex]
    path: Option<PathBuf>,
    /// Write the faulty calls to this new file, as lines for `repair --jsonl`. They hold real values
    #[arg(long, value_name = "FILE")]
    cases: Option<PathBuf>,
    /// Print the whole report as one JSON object
    #[arg(long)]
    json: bool,
}

impl Scan {
    pub fn run(self) -> Result<ExitCode> {
        let (home, transcripts) = (Home::locate()?, self.transcripts()?);
        let mut cases = self.cases.as_deref().map(create).transpose()?;
        let (mut exported, mut is_clean) = (0, true);
        let mut export = |case: Json| {
            exported += 1;
            cases
                .iter_mut()
                .try_for_each(|file| file.write_all(format!("{case}\n").as_bytes()))
                .context("cannot write the cases")
        };
        let (mut replayer, mut scanner) = (Replayer::new(&home), Scanner::new(&mut export));
        let bar = terminal::progress(transcripts.len() as u64, "Reading transcripts");
        for path in bar.wrap_iter(transcripts.iter()) {
            if let Err(error) = replayer.replay(path, &mut scanner) {
                is_clean = false;
                bar.suspend(|| terminal::error(&error));
            }
        }
        bar.finish_and_clear();
        let report = scanner.report;
        if replayer.unreadable_lines > 0 {
            terminal::warn(&format!("skipped {} that could not be read", count(replayer.unreadable_lines, "line")));
        }
        if self.json {
            writeln!(terminal::out(), "{}", as_json(&report, replayer.transcripts))?;
        } else if replayer.transcripts == 0 {
            terminal::say("Found no transcript of Claude Code or Codex. If they are elsewhere, give the path.");
        } else {
            print(&mut terminal::out(), &report, replayer.transcripts)?;
        }
        if let Some(path) = &self.cases {
            terminal::warn(&format!("{} holds {}, with real values", shown(path), count(exported, "case")));
            terminal::hint("they may be code, paths or secrets: read the file before you share it");
        }
        Ok(super::status(is_clean))
    }

    fn transcripts(&self) -> Result<Vec<PathBuf>> {
        let Some(path) = &self.path else {
            let places = Places::new(&super::working_folder()?)?;
            let mut found = Vec::new();
            for harness in harness::ALL.iter().rev() {
                for name in harness.transcript_folders() {
                    let folder = harness.folder(&places).join(name);
                    if folder.is_dir() {
                        found.extend(scan::transcripts_in(&folder)?);
                    }
                }
            }
            return Ok(found);
        };
        scan::transcripts_in(path)
    }
}

/// A slip in the arguments must not cost a transcript, so only an empty file or an earlier export is replaced.
fn create(path: &Path) -> Result<File> {
    let earlier = files::read(path).ok().flatten().unwrap_or_default();
    anyhow::ensure!(
        earlier.lines().all(|line| line.starts_with("{\"id\":")),
        "{} exists, and holds something other than cases",
        shown(path)
    );
    files::open_private(path, File::options().write(true).truncate(true))
        .with_context(|| format!("cannot write {}", shown(path)))
}

fn print(out: &mut impl Write, report: &Report, transcripts: u64) -> io::Result<()> {
    let Totals { calls, failed, hook, plugin, proxy, leaked } = report.total;
    let (all_calls, transcripts) = (count(calls, "call"), count(transcripts, "transcript"));
    writeln!(out, "{all_calls} in {transcripts}; {failed} failed ({}).", percent(failed, calls))?;
    if failed > 0 {
        writeln!(out, "Of those, the hook would have repaired {hook}, the plugin {plugin} and the proxy {proxy}.")?;
    }
    if leaked > 0 {
        writeln!(out, "{} arrived as text, and would have been asked for again.", count(leaked, "more call"))?;
    }
    let mut tools: Vec<_> = report.by_tool.iter().filter(|(.., row)| row.failed > 0).collect();
    tools.sort_by_key(|(.., row)| Reverse(row.failed));
    let row = |(model, tool, row): &(&str, &str, &Totals)| {
        let numbers = [row.calls, row.failed, row.hook, row.plugin, row.proxy].map(|number| number.to_string());
        [fitted(model, 18), terminal::tool(tool, 24)].into_iter().chain(numbers).collect()
    };
    section(
        out,
        "Failed calls, and how many each door repairs",
        &["MODEL", "TOOL", "CALLS", "FAILED", "HOOK", "PLUGIN", "PROXY"],
        tools.iter().map(row).collect(),
    )?;
    let mut leaks: Vec<_> = report.by_tool.iter().filter(|(.., row)| row.leaked > 0).collect();
    leaks.sort_by_key(|(.., row)| Reverse(row.leaked));
    let row = |(model, tool, row): &(&str, &str, &Totals)| {
        vec![fitted(model, 18), terminal::tool(tool, 24), row.leaked.to_string()]
    };
    section(out, "Calls that arrived as text", &["MODEL", "TOOL", "CALLS"], leaks.iter().map(row).collect())?;
    for (title, heading, rows) in [
        ("Faults that remain", "FAULT", &report.remaining),
        ("Calls that succeeded, but would have been changed", "REPAIRS", &report.changed),
    ] {
        let row = |(model, tool, what, times): (&str, &str, &str, u64)| {
            vec![fitted(model, 18), terminal::tool(tool, 24), times.to_string(), fitted(what, 27)]
        };
        section(out, title, &["MODEL", "TOOL", "CALLS", heading], commonest(rows).into_iter().map(row).collect())?;
    }
    if report.remaining.iter().any(|(.., faults)| faults.contains_key(scan::NO_SCHEMA)) {
        writeln!(out, "\nRun `toolsplint learn` and scan again, to judge the tools that have no schema.")?;
    }
    Ok(())
}

fn section(out: &mut impl Write, title: &str, headings: &[&str], rows: Vec<Vec<String>>) -> io::Result<()> {
    if !rows.is_empty() {
        writeln!(out, "\n{BOLD}{title}{BOLD:#}")?;
        terminal::table(out, headings, &rows[..rows.len().min(MOST_SHOWN)])?;
    }
    if rows.len() > MOST_SHOWN {
        writeln!(out, "and {} more, which --json shows", rows.len() - MOST_SHOWN)
    } else {
        Ok(())
    }
}

fn commonest(rows: &Rows<BTreeMap<String, u64>>) -> Vec<(&str, &str, &str, u64)> {
    let mut all: Vec<_> = rows
        .iter()
        .flat_map(|(model, tool, all)| all.iter().map(move |(what, times)| (model, tool, what.as_str(), *times)))
        .collect();
    all.sort_by_key(|(.., times)| Reverse(*times));
    all
}

fn as_json(report: &Report, transcripts: u64) -> Value {
    let listed = |rows, key: &str| {
        Value::from_iter(
            commonest(rows)
                .into_iter()
                .map(|(model, tool, what, times)| json!({"model": model, "tool": tool, key: what, "calls": times})),
        )
    };
    let rows = report.by_tool.iter().map(|(model, tool, totals)| {
        let mut row = json!(totals);
        row["model"] = json!(model);
        row["tool"] = json!(tool);
        row
    });
    json!({"transcripts": transcripts, "total": report.total, "rows": Value::from_iter(rows),
        "remaining": listed(&report.remaining, "fault"), "changed": listed(&report.changed, "repairs")})
}
