//! `toolsplint stats`.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use jiff::{Span, Timestamp, Zoned, civil::DateTime};
use serde_json::{Value, json};

use super::terminal::{self, BAD, BOLD, count, percent};
use super::turns;
use crate::doors::way_out::GivenUp;
use crate::history::events::stats::{self, CONTEXTS, DAYS};
use crate::history::events::{CallStage, Counts, FailureCause, Logs, Rows, sum, word};
use crate::store::Home;
use toolsplint_core::engine::wording::{printable, shorten};

const STAGES: [(CallStage, &str); 6] = [
    (CallStage::Raw, "a required call was never made"),
    (CallStage::Parser, "leaked as text, misnamed or badly framed"),
    (CallStage::Json, "the arguments were not JSON"),
    (CallStage::Schema, "the arguments had the wrong shape"),
    (CallStage::Policy, "a contract, a rule or the user stopped it"),
    (CallStage::Result, "the tool ran, and failed"),
];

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
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum By {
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
        let mut given_up = GivenUp::default();
        let logs = if self.logs.is_empty() { Logs::own(&home) } else { Logs::at(&self.logs)? };
        terminal::warn_of_skipped(logs.read(|event| {
            stats.add(&event);
            if event.time >= since {
                given_up.add(&event);
            }
        })?);
        if self.json || matches!(self.by, Some(By::Stage)) {
            logs.read_results(|event| stats.add_result(&event))?;
        }
        let mut out = terminal::out();
        if self.json {
            writeln!(out, "{}", as_json(&stats))?;
            return Ok(ExitCode::SUCCESS);
        }
        let models = BTreeSet::from_iter(stats.tally.turns.iter().map(|(model, ..)| model));
        if models.is_empty() && self.since.is_some() {
            terminal::say("No calls are recorded in that time. Leave out --since to see them all.");
        } else if models.is_empty() && !self.logs.is_empty() {
            terminal::say(
                "Those files hold no calls. A log is JSON Lines in UTF-8, as `toolsplint log --json` prints.",
            );
        } else if models.is_empty() {
            terminal::say("No calls are recorded yet. Run `toolsplint install`, then use your agent.");
            terminal::say("`toolsplint scan` looks at the conversations that you have had already.");
        }
        for model in models {
            let total = sum(stats.tally.by_tool.of_model(model).map(|(_, counts)| counts));
            let calls = count(total.calls, "call");
            let (name, faulty) = (shorten(model, 40), percent(total.faulty(), total.calls));
            writeln!(out, "{BOLD}{name}{BOLD:#}: {calls}, {faulty} faulty, {} failed", total.failed)?;
            match self.by {
                None => {
                    by_tool(&mut out, &stats, model)?;
                    by_cause(&mut out, &stats, model)?;
                }
                Some(By::Repair) => by_repair(&mut out, &stats, model, total.calls)?,
                Some(By::Stage) => by_stage(&mut out, &stats, model, total.calls)?,
                Some(By::Context) => by_context(&mut out, &stats, model)?,
            }
            for (class, times) in stats.tally.by_failure.of_model(model) {
                writeln!(out, "{} gave no call: {}", count(times, "request"), printable(class).replace('_', " "))?;
            }
            if let Some(line) = stats.tally.turns.get(model, "").and_then(turns::line) {
                writeln!(out, "{line}")?;
            }
            if let Some(requests) = stats.tally.mended.get(model, "") {
                let mends = terminal::commonest_first(stats.tally.by_mend.of_model(model));
                writeln!(out, "{} mended: {mends}", count(*requests, "request"))?;
            }
            writeln!(out)?;
        }
        for line in given_up.lines(&super::registry(&home, None)?) {
            writeln!(out, "{line}")?;
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn cells(counts: Counts) -> [String; 5] {
    let Counts { calls, repaired, invalid, .. } = counts;
    [calls.to_string(), repaired.to_string(), percent(repaired, calls), invalid.to_string(), percent(invalid, calls)]
}

fn by_tool(out: &mut impl Write, stats: &stats::Stats, model: &str) -> io::Result<()> {
    let mut tools: Vec<_> = stats.tally.by_tool.of_model(model).collect();
    tools.sort_by_key(|(_, counts)| Reverse((counts.faulty(), counts.failed, counts.calls)));
    let row = |(tool, counts): &(&str, &Counts)| {
        let days = stats.courses.get(model, tool).map(|course| sparkline(&course.days));
        [terminal::tool(tool, 24)]
            .into_iter()
            .chain(cells(**counts))
            .chain([counts.failed.to_string()])
            .chain(days)
            .collect()
    };
    let headings = ["TOOL", "CALLS", "REPAIRED", "RATE", "INVALID", "RATE", "FAILED", "7 DAYS"];
    terminal::table(out, &headings, &tools.iter().map(row).collect::<Vec<_>>())?;
    for (tool, worse) in tools.iter().filter_map(|(tool, _)| Some((tool, stats.regression(model, tool)?))) {
        let [before, after] = [worse.before, worse.after].map(terminal::share);
        writeln!(out, "{BAD}regression{BAD:#} in {} since {}:", terminal::tool(tool, 40), terminal::time(worse.since))?;
        writeln!(out, "  {after} calls are faulty, against {before} before")?;
    }
    Ok(())
}

fn by_cause(out: &mut impl Write, stats: &stats::Stats, model: &str) -> io::Result<()> {
    let mut causes = BTreeMap::<FailureCause, u64>::new();
    for (cause, times) in stats.by_cause.of_model(model).flat_map(|(_, causes)| causes) {
        *causes.entry(*cause).or_default() += times;
    }
    if causes.is_empty() {
        return Ok(());
    }
    let rows = causes
        .iter()
        .map(|(cause, times)| (times, vec![cause.label().into(), times.to_string(), cause.remedy().into()]));
    writeln!(out)?;
    terminal::table(out, &["CAUSE", "FAILED", "WHAT HELPS"], &terminal::largest_first(rows))
}

/// Each day's share of faulty calls, against the worst day's. A dot is a day with no calls.
fn sparkline(days: &[Counts; DAYS]) -> String {
    const BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
    let rate = |day: &Counts| (day.faulty() * 1000).div_ceil(day.calls.max(1));
    let worst = days.iter().map(rate).fold(100, u64::max);
    days.iter().map(|day| if day.calls == 0 { '·' } else { BARS[(rate(day) * 7).div_ceil(worst) as usize] }).collect()
}

fn by_repair(out: &mut impl Write, stats: &stats::Stats, model: &str, calls: u64) -> io::Result<()> {
    let repairs = stats.tally.by_repair.of_model(model);
    let rows = repairs
        .map(|(name, &times)| (times, vec![terminal::fitted(name, 50), times.to_string(), percent(times, calls)]));
    terminal::table(out, &["REPAIR", "CALLS", "RATE"], &terminal::largest_first(rows))
}

fn by_stage(out: &mut impl Write, stats: &stats::Stats, model: &str, calls: u64) -> io::Result<()> {
    let rows = STAGES.map(|(stage, meaning)| {
        let failed = stats.by_stage.get(model, &word(stage)).copied().unwrap_or_default();
        vec![
            word(stage),
            failed.calls.to_string(),
            percent(failed.calls, calls + if stage == CallStage::Raw { failed.calls } else { 0 }),
            failed.repaired.to_string(),
            meaning.to_owned(),
        ]
    });
    terminal::table(out, &["STAGE", "FAULTY", "RATE", "REPAIRED", "MEANING"], &rows)
}

fn by_context(out: &mut impl Write, stats: &stats::Stats, model: &str) -> io::Result<()> {
    let Some(classes) = stats.by_context.get(model, "") else {
        return writeln!(out, "No prompt size is known. The proxy, Claude Code and Codex give one.");
    };
    let row = |(&(start, streaming), counts): (&(u64, Option<bool>), &Counts)| {
        let end =
            CONTEXTS.iter().find(|end| **end > start).map_or("+".to_owned(), |end| format!(" to {}k", end / 1000));
        let streamed = streaming.map_or("unknown", |streamed| if streamed { "yes" } else { "no" });
        [format!("{}k{end}", start / 1000), streamed.to_owned()].into_iter().chain(cells(*counts)).collect()
    };
    let headings = ["PROMPT TOKENS", "STREAMED", "CALLS", "REPAIRED", "RATE", "INVALID", "RATE"];
    terminal::table(out, &headings, &classes.iter().map(row).collect::<Vec<_>>())
}

fn as_json(stats: &stats::Stats) -> Value {
    let row = |model: &str, &Counts { calls, repaired, invalid, .. }: &Counts, more: Value| {
        terminal::merged(json!({"model": model, "calls": calls, "repaired": repaired, "invalid": invalid}), more)
    };
    let counted = |rows: &Rows<u64>, key: &str| {
        Value::from_iter(rows.iter().map(|(model, name, times)| json!({"model": model, key: name, "count": times})))
    };
    let tools = stats.tally.by_tool.iter().map(|(model, tool, counts)| {
        let days = stats.courses.get(model, tool).map(|course| course.days);
        let regression = json!(stats.regression(model, tool));
        row(model, counts, json!({"tool": tool, "failed": counts.failed, "days": days, "regression": regression}))
    });
    let causes = stats.by_cause.iter().flat_map(|(model, tool, causes)| {
        causes.iter().map(move |(cause, times)| json!({"model": model, "tool": tool, "cause": cause, "count": times}))
    });
    let contexts = stats.by_context.iter().flat_map(|(model, _, classes)| {
        classes.iter().map(move |((start, streaming), counts)| {
            row(model, counts, json!({"from_tokens": start, "streaming": streaming}))
        })
    });
    json!({
        "rows": Value::from_iter(tools),
        "causes": Value::from_iter(causes),
        "repairs": counted(&stats.tally.by_repair, "repair"),
        "stages": Value::from_iter(stats.by_stage.iter().map(|(model, stage, counts)| row(model, counts, json!({"stage": stage})))),
        "contexts": Value::from_iter(contexts),
        "failures": counted(&stats.tally.by_failure, "class"),
        "mended": Value::from_iter(stats.tally.mended.iter().map(|(model, _, times)| json!({"model": model, "count": times}))),
        "mends": counted(&stats.tally.by_mend, "mend"),
        "turns": turns::as_json(&stats.tally.turns),
    })
}
