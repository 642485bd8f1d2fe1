//! What the calls of past conversations come to.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::Serialize;

use super::replay::{Scene, Visitor};
use crate::gate::{Judge, Occasion, SentCall};
use crate::harness::{Ending, Harness};
use crate::history::events::{self, Rows};
use crate::registry::OfferedTools;
use crate::store::fingerprint;
use toolsplint_core::engine::leak::Leak;
use toolsplint_core::engine::{self, Cause, Json, NoFiles, Outcome, Toolbox};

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
    export: Export<'a>,
    pub report: Report,
}

impl Visitor for Scanner<'_> {
    fn call(&mut self, scene: Scene<'_>, sent: &SentCall<'_>, ending: Option<&Ending>) -> Result<()> {
        let Scene { harness, model, tools: offered } = scene;
        // No file is looked at: if `[a.md](http://a.md)` exists today, it was this very call that made it.
        let outcome = Judge { tools: offered, files: &NoFiles }.call(sent, Occasion::First);
        let tool = outcome.name(sent.name);
        let has_failed = matches!(ending, Some(Ending::Failed(_) | Ending::Rejected(_)));
        let mut counts = Totals { calls: 1, failed: has_failed.into(), ..Totals::default() };
        let mut tally = |rows: fn(&mut Report) -> &mut Rows<BTreeMap<String, u64>>, what: String| {
            *rows(&mut self.report).at(model, &events::bare_name(tool)).entry(what).or_default() += 1;
        };
        match &outcome {
            Outcome::Repaired(_) if has_failed => {
                let is_hidden = harness.and_then(Harness::renamed_shell).is_some_and(|shell| shell.for_model == tool);
                let has_run = matches!(ending, Some(Ending::Failed(_)));
                counts.hook = u64::from(has_run && tool == sent.name && !is_hidden);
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
        let arguments = if sent.is_free_text && engine::is_patch(sent.arguments) {
            Json::object([(engine::FREE_FORM_FIELD, sent.arguments.into())]).to_string()
        } else {
            sent.arguments.to_owned()
        };
        (self.export)(case(
            &offered,
            &[tool],
            ("call", Json::object([("name", sent.name.into()), ("arguments", arguments.into())])),
        ))
    }

    fn text(&mut self, scene: Scene<'_>, text: &str) -> Result<()> {
        let Scene { model, tools: offered, .. } = scene;
        if let Some(leak) = (Judge { tools: offered, files: &NoFiles }).text(text) {
            self.count(model, leak.name(), Totals { leaked: 1, ..Totals::default() });
            let names = match &leak {
                Leak::Calls(calls) => calls.iter().map(|call| call.name.as_str()).collect(),
                Leak::Refused(_) if leak.name().is_empty() => Vec::new(),
                Leak::Refused(_) => vec![leak.name()],
            };
            (self.export)(case(&offered, &names, ("text", text.into())))?;
        }
        Ok(())
    }
}

impl<'a> Scanner<'a> {
    pub fn new(export: Export<'a>) -> Self {
        Self { export, report: Report::default() }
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
