//! The one step that would help with most of the failed calls.

use std::collections::BTreeSet;

use anyhow::Result;

use super::Report;
use crate::harness::settings::Places;
use crate::harness::{self, Harness, Setup};
use crate::history::events::FailureCause;
use crate::setup::HookCommand;
use crate::store::Home;

/// How many of one harness's failed calls each step may help with.
#[derive(Default)]
pub struct Gains {
    pub install: u64,
    /// Those that no hook or plugin can reach.
    pub run: u64,
    pub recover: u64,
    pub learn: u64,
}

/// The advice, as a sentence. A harness that is `proxied` needs no hook, no `run` and no learned schema.
pub fn next_step(report: &Report, proxied: &BTreeSet<String>, home: &Home, places: &Places) -> Result<String> {
    let hook = HookCommand::find()?;
    let is_missing = |setup: &dyn Setup| {
        let is_in = |for_project| matches!(setup.install_files(places, for_project).hook.command(&hook), Ok(Some(_)));
        !is_in(false) && !is_in(true)
    };
    let gains = Vec::from_iter(report.gains.iter().filter_map(|(name, gains)| Some((harness::named(name)?, gains))));
    let mut unproxied = gains.clone();
    unproxied.retain(|(harness, _)| !proxied.contains(harness.name()));
    let mut lacking = unproxied.clone();
    lacking.retain(|(harness, gains)| gains.install > 0 && harness.setup.is_some_and(is_missing));

    let names = Vec::from_iter(lacking.iter().map(|(harness, _)| harness.name())).join(" ");
    let mut steps =
        vec![(lacking.iter().map(|(_, gains)| gains.install).sum(), format!("run `toolsplint install {names}`."))];
    for (harness, gains) in &unproxied {
        let for_want_of_hook = if harness.setup.is_none() { gains.install } else { 0 };
        let step = format!("use `toolsplint run -- {}`, for what no hook can reach.", harness.about.program);
        steps.push((gains.run + for_want_of_hook, step));
    }
    // These two only add to a door that is in place.
    if lacking.is_empty() {
        steps.extend(gains.iter().map(|(harness, gains)| (gains.recover, recover_step(harness))));
        if !home.data("learned").exists() {
            let step = "run `toolsplint learn`, to get the schemas of your MCP tools.";
            steps.push((unproxied.iter().map(|(_, gains)| gains.learn).sum(), step.to_owned()));
        }
    }
    // Of equals, the first is taken.
    Ok(match steps.into_iter().rev().max_by_key(|(calls, _)| *calls) {
        Some((1.., step)) => step,
        _ if report.already_repaired.calls > 0 || gains.iter().any(|(_, gains)| gains.install + gains.run > 0) => {
            "nothing. toolsplint is installed, and `toolsplint stats` shows its work.".to_owned()
        }
        _ if report.by_cause.is_empty() => "nothing. No call has failed.".to_owned(),
        _ if report
            .by_cause
            .keys()
            .all(|cause| !matches!(cause, FailureCause::Arguments | FailureCause::UnknownTool)) =>
        {
            "nothing. No built-in repair helps these calls.".to_owned()
        }
        _ => "try `toolsplint scan --suggest`. No built-in repair helps these calls.".to_owned(),
    })
}

fn recover_step(harness: &Harness) -> String {
    if harness.about.has_early_plugin {
        "set `leaked_calls = \"recover\"`, to run the calls that come as text.".to_owned()
    } else {
        format!("use `toolsplint run --recover -- {}`, to run calls sent as text.", harness.about.program)
    }
}
