//! One tool call's round trip in the real Claude Code, bare and with the plugin and hooks: `tests/e2e.sh --bench`.

mod common;
#[allow(dead_code)]
#[path = "../tests/it/e2e/rig.rs"]
mod rig;
#[allow(dead_code)]
#[path = "../tests/it/support/mod.rs"]
mod support;

use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use serde_json::json;

use common::{median_ms, packaged_programs};
use rig::Rig;
use support::model::{Model, call, text};

const CALLS: usize = 40;
const RUNS: usize = 5;

/// The times from each of the model's requests to the next, with one call of `tool` between them.
fn round_trips(tool: &'static str, toolsplint: Option<&Path>) -> Vec<Duration> {
    let (mut rig, arrivals) = (Rig::new("claude-code", |_| Vec::new()), Arc::new(Mutex::new(Vec::new())));
    (0..=CALLS).for_each(|number| rig.sandbox.write(&format!("project/{number}.txt"), "text\n"));
    let (seen, project) = (arrivals.clone(), rig.sandbox.path("project"));
    rig.model = Model::deciding(move |_| {
        let mut seen = seen.lock().unwrap();
        seen.push(Instant::now());
        let path = project.join(format!("{}.txt", seen.len()));
        let input = if tool == "Read" {
            json!({"file_path": path})
        } else {
            json!({"command": format!("cat {}", path.display())})
        };
        if seen.len() > CALLS { text("done") } else { call(tool, input) }
    });
    let install = || {
        if let Some(toolsplint) = toolsplint {
            support::run(rig.command(toolsplint.to_str().unwrap()).args(["install", "claude-code"]), "").ok();
        }
    };
    rig.play_after(install, &[]);
    assert_eq!(rig.sandbox.events().len(), if toolsplint.is_some() { CALLS } else { 0 });
    let arrivals = arrivals.lock().unwrap();
    arrivals.windows(2).map(|pair| pair[1] - pair[0]).collect()
}

fn main() {
    if std::env::var_os("TOOLSPLINT_HARNESSES").is_none() {
        return println!("skipped: `tests/e2e.sh --bench` installs Claude Code and runs this with no network");
    }
    let toolsplint = packaged_programs().join("toolsplint");
    for tool in ["Read", "Bash"] {
        let (mut bare, mut installed) = (Vec::new(), Vec::new());
        for _ in 0..RUNS {
            bare.extend(round_trips(tool, None));
            installed.extend(round_trips(tool, Some(&toolsplint)));
        }
        let (bare, installed) = (median_ms(&bare), median_ms(&installed));
        println!("{tool}: {bare:.1} ms bare, {installed:.1} ms with the plugin and hooks, {:.2}×", installed / bare);
    }
}
