//! Replays past conversations through the engine, to see what each door would have saved. It writes nothing.

mod transcripts;

use std::collections::{BTreeMap, HashSet};
use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Serialize;

use crate::gate::{Judge, Occasion, SentCall};
use crate::harness;
use crate::history::events::{self, Rows};
use crate::registry::{LiveTools, OfferedTools, Registry};
use crate::store::{Home, fingerprint, shown};
use toolsplint_core::engine::leak::Leak;
use toolsplint_core::engine::{self, Cause, Json, MAX_BYTES, NoFiles, Outcome, Toolbox};
use transcripts::{Call, Ending, Fact};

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
struct Setting {
    harness: &'static str,
    model: Option<String>,
    time: Option<String>,
    folder: PathBuf,
    tools: LiveTools,
    registry: Option<Registry>,
    waiting: Vec<Call>,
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
        let mut setting = Setting::default();
        while reader.by_ref().take(2 * MAX_BYTES as u64).read_until(b'\n', &mut line).with_context(cannot)? > 0 {
            let row = line.strip_prefix(crate::store::files::BOM.as_bytes()).unwrap_or(&line).trim_ascii();
            match transcripts::facts(row) {
                Some(facts) => facts.into_iter().try_for_each(|fact| self.take(&mut setting, fact))?,
                None => self.report.unreadable_lines += u64::from(!row.is_empty()),
            }
            line.clear();
        }
        self.report.transcripts += u64::from(!setting.harness.is_empty());
        // A call with no result was interrupted, and says nothing of what its tool accepts.
        std::mem::take(&mut setting.waiting).iter().try_for_each(|call| self.judge(&mut setting, call, None))
    }

    fn take(&mut self, setting: &mut Setting, fact: Fact) -> Result<()> {
        match fact {
            Fact::Harness(name) => setting.harness = name,
            Fact::Model(model) => setting.model = Some(model),
            Fact::Folder(folder) if folder != setting.folder => (setting.folder, setting.registry) = (folder, None),
            Fact::Folder(_) => {}
            Fact::Tools(tools) => setting.tools.extend(tools),
            Fact::Time(time) => setting.time = Some(time),
            Fact::Call(call) => {
                let is_new = setting
                    .time
                    .as_ref()
                    .is_none_or(|time| self.seen.insert(fingerprint(&[time, &call.id, &call.name, &call.arguments])));
                setting.waiting.extend(is_new.then_some(call));
            }
            Fact::Result { id, ending } => {
                if let Some(position) = setting.waiting.iter().rposition(|call| call.id == id) {
                    let call = setting.waiting.remove(position);
                    return self.judge(setting, &call, Some(ending));
                }
            }
            Fact::Text(text) => {
                let free_form = free_form(setting.harness);
                let (model, offered) = setting.offered(self.home, &free_form);
                if let Some(leak) = (Judge { tools: offered, files: &NoFiles }).text(&text) {
                    self.count(model, leak.name(), Totals { leaked: 1, ..Totals::default() });
                    let names = match &leak {
                        Leak::Calls(calls) => calls.iter().map(|call| call.name.as_str()).collect(),
                        Leak::Refused(_) => vec![leak.name()],
                    };
                    (self.export)(case(&offered, &names, ("text", text.as_str().into())))?;
                }
            }
        }
        Ok(())
    }

    fn judge(&mut self, setting: &mut Setting, call: &Call, ending: Option<Ending>) -> Result<()> {
        let (harness, free_form) = (setting.harness, free_form(setting.harness));
        let (model, offered) = setting.offered(self.home, &free_form);
        // The files of that day are gone, and any of a decorated name was made by the very fault.
        let sent = SentCall { is_free_text: call.is_free_text, ..SentCall::new(&call.name, &call.arguments) };
        let outcome = Judge { tools: offered, files: &NoFiles }.call(&sent, Occasion::First);
        let (tool, has_failed) = (outcome.name(&call.name), ending.is_some_and(|ending| ending != Ending::Succeeded));
        let mut counts = Totals { calls: 1, failed: has_failed.into(), ..Totals::default() };
        let mut tally = |rows: fn(&mut Report) -> &mut Rows<BTreeMap<String, u64>>, what: String| {
            *rows(&mut self.report).at(model, &events::bare_name(tool)).entry(what).or_default() += 1;
        };
        match &outcome {
            Outcome::Repaired(_) if has_failed => {
                // Codex shows a hook nothing of a shell call but its command.
                counts.hook = u64::from(ending == Some(Ending::Failed) && tool == call.name && tool != "exec_command");
                (counts.plugin, counts.proxy) = ((harness == "claude-code").into(), 1);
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
        let arguments = match call.is_free_text && engine::is_patch(&call.arguments) {
            true => Json::object([(engine::FREE_FORM_FIELD, call.arguments.as_str().into())]).to_string(),
            false => call.arguments.clone(),
        };
        (self.export)(case(
            &offered,
            &[tool],
            ("call", Json::object([("name", call.name.as_str().into()), ("arguments", arguments.into())])),
        ))
    }

    fn count(&mut self, model: Option<&str>, tool: &str, counts: Totals) {
        for all in [&mut self.report.total, self.report.by_tool.at(model, &events::bare_name(tool))] {
            let sums =
                [&mut all.calls, &mut all.failed, &mut all.hook, &mut all.plugin, &mut all.proxy, &mut all.leaked];
            let more = [counts.calls, counts.failed, counts.hook, counts.plugin, counts.proxy, counts.leaked];
            sums.into_iter().zip(more).for_each(|(sum, more)| *sum += more);
        }
    }
}

impl Setting {
    fn offered<'s>(&'s mut self, home: &Home, free_form: &'s [String]) -> (Option<&'s str>, OfferedTools<'s>) {
        let builtin = harness::named(self.harness).map(|harness| harness.builtin());
        let registry = self.registry.get_or_insert_with(|| Registry::load(home, builtin, &self.folder));
        registry.model.clone_from(&self.model);
        (self.model.as_deref(), OfferedTools { live: Some(&self.tools), free_form, ..OfferedTools::of(registry) })
    }
}

fn free_form(harness: &str) -> Vec<String> {
    Vec::from_iter((harness == "codex").then(|| "apply_patch".to_owned()))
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
