//! One tool call's round trip in the real Claude Code, bare and with the plugin and hooks: `tests/e2e.sh --bench`.

mod common;
#[allow(dead_code)]
#[path = "../tests/it/e2e/rig.rs"]
mod rig;
#[allow(dead_code)]
#[path = "../tests/it/support/mod.rs"]
mod support;

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use serde_json::json;

use common::median_ms;
use rig::Rig;
use support::model::{Model, call, text};

const CALLS: usize = 40;
const RUNS: usize = 5;

/// The times from each of the model's requests to the next, with one call of `tool` between them.
fn round_trips(tool: &'static str, is_installed: bool) -> Vec<Duration> {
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
    rig.play_after(|| drop(is_installed.then(|| rig.toolsplint(&["install", "claude-code"]).ok())), &[]);
    assert_eq!(rig.sandbox.events().len(), if is_installed { CALLS } else { 0 });
    let arrivals = arrivals.lock().unwrap();
    arrivals.windows(2).map(|pair| pair[1] - pair[0]).collect()
}

fn main() {
    if std::env::var_os("TOOLSPLINT_HARNESSES").is_none() {
        return println!("skipped: `tests/e2e.sh --bench` installs Claude Code and runs this with no network");
    }
    for tool in ["Read", "Bash"] {
        let mut times = [Vec::new(), Vec::new()];
        for run in 0..2 * RUNS {
            times[run % 2].extend(round_trips(tool, run % 2 == 1));
        }
        let [bare, installed] = times.map(|times| median_ms(&times));
        println!("{tool}: {bare:.1} ms bare, {installed:.1} ms with the plugin and hooks, {:.2}×", installed / bare);
    }
}
