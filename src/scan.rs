//! Replays past conversations through the engine, to see what each door would have saved. It writes nothing.

use std::collections::{BTreeMap, HashSet};
use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Serialize;

use crate::gate::{Judge, Occasion, SentCall};
use crate::harness::transcript::{Fact, RecordedCall};
use crate::harness::{self, Ending, Harness};
use crate::history::events::{self, Rows};
use crate::registry::{LiveTools, OfferedTools, Registry};
use crate::store::{Home, fingerprint, shown};
use toolsplint_core::engine::leak::Leak;
use toolsplint_core::engine::{self, Cause, Json, MAX_BYTES, NoFiles, Outcome, Toolbox};

/// The fault of a failed call that nothing is known to be wrong with.
pub const NO_SCHEMA: &str = "no schema is known";

#[derive(Clone, Copy, Default, Serialize)]
pub struct Totals {
    pub calls: u64,
    pub failed: u64,
    /// The failed calls that each door would have repaired.
    pub hook: u64,
    pub plugin: u64,
    pub proxy: u64,
    /// Calls that came as text. They are among none of the above.
    pub leaked: u64,
}

#[derive(Default)]
pub struct Report {
    pub transcripts: u64,
    pub unreadable_lines: u64,
    pub total: Totals,
    pub by_tool: Rows<Totals>,
    /// What is wrong with the failed calls that no door would have repaired.
    pub remaining: Rows<BTreeMap<String, u64>>,
    /// The repairs that would have been made to calls that succeeded.
    pub changed: Rows<BTreeMap<String, u64>>,
}

/// Is given each faulty call as a line for `repair --jsonl`.
pub type Export<'a> = &'a mut dyn FnMut(Json) -> Result<()>;

pub struct Scanner<'a> {
    home: &'a Home,
    export: Export<'a>,
    /// A conversation that is resumed or forked is copied into another transcript.
    seen: HashSet<String>,
    pub report: Report,
}

/// What is known at one point of a transcript.
#[derive(Default)]
struct Replay {
    harness: Option<&'static dyn Harness>,
    model: Option<String>,
    time: Option<String>,
    folder: PathBuf,
    tools: LiveTools,
    registry: Option<Registry>,
    waiting: Vec<RecordedCall>,
}

/// Every `.jsonl` file at or below `path`, links to folders aside.
pub fn transcripts_in(path: &Path) -> Result<Vec<PathBuf>> {
    let cannot = || format!("cannot read {}", shown(path));
    if !fs::metadata(path).with_context(cannot)?.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let mut found = Vec::new();
    for entry in fs::read_dir(path).with_context(cannot)?.flatten() {
        let path = entry.path();
        if entry.file_type().is_ok_and(|kind| kind.is_dir())
            || (path.is_file() && path.extension() == Some("jsonl".as_ref()))
        {
            found.extend(transcripts_in(&path)?);
        }
    }
    found.sort();
    Ok(found)
}

impl<'a> Scanner<'a> {
    pub fn new(home: &'a Home, export: Export<'a>) -> Self {
        Self { home, export, seen: HashSet::new(), report: Report::default() }
    }

    pub fn scan(&mut self, path: &Path) -> Result<()> {
        let cannot = || format!("cannot read {}", shown(path));
        let (mut reader, mut line) = (BufReader::new(File::open(path).with_context(cannot)?), Vec::new());
        let mut replay = Replay::default();
        while reader.by_ref().take(2 * MAX_BYTES as u64).read_until(b'\n', &mut line).with_context(cannot)? > 0 {
            let row = line.strip_prefix(crate::store::files::BOM.as_bytes()).unwrap_or(&line).trim_ascii();
            match harness::read_transcript_line(row) {
                Some(facts) => facts.into_iter().try_for_each(|fact| self.take(&mut replay, fact))?,
                None => self.report.unreadable_lines += u64::from(!row.is_empty()),
            }
            line.clear();
        }
        self.report.transcripts += u64::from(replay.harness.is_some());
        // A call with no result was interrupted, and says nothing of what its tool accepts.
        std::mem::take(&mut replay.waiting).iter().try_for_each(|call| self.judge(&mut replay, call, None))
    }

    fn take(&mut self, replay: &mut Replay, fact: Fact) -> Result<()> {
        match fact {
            Fact::Harness(harness) => replay.harness = Some(harness),
            Fact::Model(model) => replay.model = Some(model),
            Fact::Folder(folder) if folder != replay.folder => {
                replay.folder = folder;
                replay.registry = None;
            }
            Fact::Folder(_) => {}
            Fact::Tools(tools) => replay.tools.extend(tools),
            Fact::Time(time) => replay.time = Some(time),
            Fact::Call(call) => {
                let is_new = replay
                    .time
                    .as_ref()
                    .is_none_or(|time| self.seen.insert(fingerprint(&[time, &call.id, &call.name, &call.arguments])));
                if is_new {
                    replay.waiting.push(call);
                }
            }
            Fact::Result { id, ending } => {
                if let Some(position) = replay.waiting.iter().rposition(|call| call.id == id) {
                    let call = replay.waiting.remove(position);
                    return self.judge(replay, &call, Some(ending));
                }
            }
            Fact::Text(text) => {
                let free_form = replay.free_form_tools();
                let (model, offered) = replay.offered(self.home, &free_form);
                if let Some(leak) = (Judge { tools: offered, files: &NoFiles }).text(&text) {
                    self.count(model, leak.name(), Totals { leaked: 1, ..Totals::default() });
                    let names = match &leak {
                        Leak::Calls(calls) => calls.iter().map(|call| call.name.as_str()).collect(),
                        Leak::Refused(_) if leak.name().is_empty() => Vec::new(),
                        Leak::Refused(_) => vec![leak.name()],
                    };
                    (self.export)(case(&offered, &names, ("text", text.as_str().into())))?;
                }
            }
        }
        Ok(())
    }

    fn judge(&mut self, replay: &mut Replay, call: &RecordedCall, ending: Option<Ending>) -> Result<()> {
        let (harness, free_form) = (replay.harness, replay.free_form_tools());
        let (model, offered) = replay.offered(self.home, &free_form);
        // No file is looked at: if `[a.md](http://a.md)` exists today, it was this very call that made it.
        let sent = SentCall { is_free_text: call.is_free_text, ..SentCall::new(&call.name, &call.arguments) };
        let outcome = Judge { tools: offered, files: &NoFiles }.call(&sent, Occasion::First);
        let tool = outcome.name(&call.name);
        let has_failed = matches!(ending, Some(Ending::Failed(_) | Ending::Rejected(_)));
        let mut counts = Totals { calls: 1, failed: has_failed.into(), ..Totals::default() };
        let mut tally = |rows: fn(&mut Report) -> &mut Rows<BTreeMap<String, u64>>, what: String| {
            *rows(&mut self.report).at(model, &events::bare_name(tool)).entry(what).or_default() += 1;
        };
        match &outcome {
            Outcome::Repaired(_) if has_failed => {
                let is_hidden = harness.and_then(Harness::renamed_shell).is_some_and(|shell| shell.for_model == tool);
                let has_run = matches!(ending, Some(Ending::Failed(_)));
                counts.hook = u64::from(has_run && tool == call.name && !is_hidden);
                counts.plugin = u64::from(harness.is_some_and(Harness::has_early_plugin));
                counts.proxy = 1;
            }
            Outcome::Repaired(repaired) if ending.is_some() => {
                tally(|report| &mut report.changed, repaired.rules().join(", "))
            }
            Outcome::Invalid(refusal) if has_failed => tally(|report| &mut report.remaining, fault(&refusal.cause)),
            Outcome::Valid(_) if has_failed && offered.entry(tool).tool.schema.is_none() => {
                tally(|report| &mut report.remaining, NO_SCHEMA.to_owned())
            }
            Outcome::Valid(_) if has_failed => {
                tally(|report| &mut report.remaining, "none in the call itself".to_owned())
            }
            _ => {}
        }
        self.count(model, tool, counts);
        if matches!(outcome, Outcome::Valid(_)) {
            return Ok(());
        }
        let arguments = if call.is_free_text && engine::is_patch(&call.arguments) {
            Json::object([(engine::FREE_FORM_FIELD, call.arguments.as_str().into())]).to_string()
        } else {
            call.arguments.clone()
        };
        (self.export)(case(
            &offered,
            &[tool],
            ("call", Json::object([("name", call.name.as_str().into()), ("arguments", arguments.into())])),
        ))
    }

    fn count(&mut self, model: Option<&str>, tool: &str, counts: Totals) {
        for all in [&mut self.report.total, self.report.by_tool.at(model, &events::bare_name(tool))] {
            all.calls += counts.calls;
            all.failed += counts.failed;
            all.hook += counts.hook;
            all.plugin += counts.plugin;
            all.proxy += counts.proxy;
            all.leaked += counts.leaked;
        }
    }
}

impl Replay {
    fn free_form_tools(&self) -> Vec<String> {
        self.harness.map(Harness::free_form_tools).unwrap_or_default()
    }

    fn offered<'s>(&'s mut self, home: &Home, free_form: &'s [String]) -> (Option<&'s str>, OfferedTools<'s>) {
        let builtin = self.harness.map(Harness::builtin);
        let registry = self.registry.get_or_insert_with(|| Registry::load(home, builtin, &self.folder));
        registry.model.clone_from(&self.model);
        (self.model.as_deref(), OfferedTools { live: Some(&self.tools), free_form, ..OfferedTools::of(registry) })
    }
}

/// A fault without any value.
fn fault(cause: &Cause) -> String {
    match cause {
        Cause::Schema(faults) => {
            match faults.iter().map(|fault| fault.at.without_values()).find(|field| !field.is_empty()) {
                Some(field) => format!("schema: {field}"),
                None => cause.name().to_owned(),
            }
        }
        _ => cause.name().replace('_', " "),
    }
}

fn case(offered: &OfferedTools<'_>, names: &[&str], sent: (&str, Json)) -> Json {
    let describe = |name: &&str| {
        let schema = offered.get(name).and_then(|tool| Some(("schema", tool.schema.as_ref()?.document().clone())));
        Json::object([("name", Json::from(*name))].into_iter().chain(schema))
    };
    let tools = Json::Array(names.iter().map(describe).collect());
    Json::object([("id", fingerprint(&[&sent.1.to_string()])[..12].into()), ("tools", tools), sent])
}
