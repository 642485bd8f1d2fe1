//! `toolsplint stats`.

mod advice;
mod charts;
mod json;
mod page;
mod views;

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use jiff::{Span, Timestamp, Zoned, civil::DateTime};

use super::terminal::{self, BAD, BOLD};
use crate::doors::way_out::GivenUp;
use crate::history::events::{Logs, stats};
use crate::store::{Home, shown};
use advice::Advice;
use charts::Timeline;
use views::{Block, Views};

#[derive(clap::Args)]
pub struct Stats {
    /// Logs to count together in place of your own: data folders, or what `log --json` has printed
    #[arg(value_name = "LOG")]
    logs: Vec<PathBuf>,
    /// Only calls since then: a length of time such as 24h or 7d, or a date
    #[arg(long, value_name = "WHEN", value_parser = parse_since)]
    since: Option<Timestamp>,
    /// Break the calls down by something other than their tool
    #[arg(long, value_name = "WHAT")]
    by: Option<By>,
    /// Print every breakdown as one JSON object
    #[arg(long)]
    json: bool,
    /// Write every breakdown to one self-contained page, with charts over time
    #[arg(long, value_name = "FILE", conflicts_with_all = ["json", "by"])]
    html: Option<PathBuf>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum By {
    /// What was saved in each harness
    Harness,
    /// What was saved in each of the logs
    Person,
    /// The repairs that were needed
    Repair,
    /// Where on its way a call failed
    Stage,
    /// The size of the prompt, streamed and not
    Context,
}

fn parse_since(text: &str) -> Result<Timestamp, &'static str> {
    let now = Zoned::now();
    let ago = || now.checked_sub(text.parse::<Span>().ok()?.abs()).ok();
    let local = || text.parse::<DateTime>().ok()?.to_zoned(now.time_zone().clone()).ok();
    let time = text.parse().ok().or_else(|| Some(ago().or_else(local)?.timestamp()));
    time.ok_or("give a length of time such as 24h or 7d, or a date such as 2026-01-31")
}

impl Stats {
    pub fn run(self) -> Result<ExitCode> {
        let (home, now) = (Home::locate()?, Zoned::now());
        let since = self.since.unwrap_or(Timestamp::MIN);
        let mut stats = stats::Stats::new(since, now.date(), now.time_zone());
        let (mut advice, mut given_up, mut timeline) = (Advice::default(), GivenUp::default(), Timeline::default());
        let logs = if self.logs.is_empty() { Logs::own(&home) } else { Logs::at(&self.logs)? };
        let people = if self.logs.is_empty() { vec!["you".to_owned()] } else { logs.people() };
        terminal::warn_of_skipped(logs.read(|log, event| {
            stats.add(&people[log], &event);
            if event.time >= since {
                advice.add(&event);
                given_up.add(&event);
                if self.html.is_some() {
                    timeline.add(now.time_zone().to_datetime(event.time), &event);
                }
            }
        })?);
        if self.json || self.html.is_some() || matches!(self.by, Some(By::Stage)) {
            logs.read_results(|event| stats.add_result(&event))?;
        }
        if self.json {
            writeln!(terminal::out(), "{}", json::of(&stats))?;
            return Ok(ExitCode::SUCCESS);
        }
        let views = Views { stats: &stats, advice: &advice, is_for_page: self.html.is_some() };
        let steps = given_up.lines(&super::registry(&home, None)?);
        if views.models().is_empty() {
            self.say_why_empty();
        }
        if let Some(path) = &self.html {
            let mut file = super::export::create(path, "a page of `stats`", page::is_ours)?;
            let page = page::render(&views, &timeline, &steps, &now);
            file.write_all(page.as_bytes()).with_context(|| format!("cannot write {}", shown(path)))?;
            terminal::say(&format!("Wrote {}.", shown(path)));
        } else if !views.models().is_empty() {
            self.print(&mut terminal::out(), &views, &steps)?;
        }
        Ok(ExitCode::SUCCESS)
    }

    fn say_why_empty(&self) {
        if self.since.is_some() {
            terminal::say("No calls are recorded in that time. Leave out --since to see them all.");
        } else if !self.logs.is_empty() {
            terminal::say(
                "Those files hold no calls. A log is JSON Lines in UTF-8, as `toolsplint log --json` prints.",
            );
        } else {
            terminal::say("No calls are recorded yet. Run `toolsplint install`, then use your agent.");
            terminal::say("`toolsplint scan` looks at the conversations that you have had already.");
        }
    }

    fn print(&self, out: &mut impl Write, views: &Views<'_>, steps: &[String]) -> io::Result<()> {
        writeln!(out, "{BOLD}Saved:{BOLD:#} {}", views.saved())?;
        for line in views.unsaved() {
            writeln!(out, "{line}")?;
        }
        writeln!(out)?;
        if matches!(self.by, None | Some(By::Harness)) {
            print_blocks(out, &[views.by_harness()])?;
        }
        if matches!(self.by, Some(By::Person)) || (self.by.is_none() && views.is_of_team()) {
            print_blocks(out, &[views.by_person()])?;
        }
        for model in views.models() {
            let mut blocks = match self.by {
                Some(By::Harness | By::Person) => return Ok(()),
                Some(By::Repair) => vec![views.by_repair(model)],
                Some(By::Stage) => vec![views.by_stage(model)],
                Some(By::Context) => vec![views.by_context(model)],
                None => views.by_tool_and_cause(model),
            };
            blocks.extend(views.without_calls(model));
            let (name, summary) = views.heading(model);
            writeln!(out, "{BOLD}{name}{BOLD:#}: {summary}")?;
            print_blocks(out, &blocks)?;
        }
        for line in steps {
            writeln!(out, "{line}")?;
        }
        Ok(())
    }
}

fn print_blocks(out: &mut impl Write, blocks: &[Block]) -> io::Result<()> {
    for (index, block) in blocks.iter().enumerate() {
        match block {
            Block::Line(line) => writeln!(out, "{line}")?,
            Block::Regression { place, rates } => writeln!(out, "{BAD}regression{BAD:#} {place}:\n  {rates}")?,
            Block::Table(headings, rows) => {
                if index > 0 {
                    writeln!(out)?;
                }
                terminal::table(out, headings, rows)?;
            }
        }
    }
    writeln!(out)
}
