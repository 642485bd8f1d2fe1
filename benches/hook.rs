//! The whole hook process beside `cat` on the same payload: `cargo bench --bench hook`.
//!
//! The subjects take turns, so that whatever else the machine is doing slows them all alike.

use std::fs::{self, File};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

const ROUNDS: usize = 400;
const BINARY: &str = env!("CARGO_BIN_EXE_toolsplint");
const SCHEMA: &str = "[tools.mcp__fs__read.schema]\ntype = 'object'\nrequired = ['path']\nproperties.path.type = 'string'\nproperties.head.type = 'number'";

struct Subject {
    name: &'static str,
    command: Command,
    payload: std::path::PathBuf,
    times: Vec<Duration>,
}

impl Subject {
    /// `expected` is part of what the command must print, so that a hook that does nothing cannot look fast.
    fn new(name: &'static str, home: &Path, line: &[&str], payload: &Value, expected: &str) -> Self {
        let mut command = Command::new(line[0]);
        command.args(&line[1..]).env_clear().env("TOOLSPLINT_HOME", home).current_dir(home);
        let path = home.join(name.replace(' ', "-"));
        fs::write(&path, payload.to_string()).unwrap();
        let printed = String::from_utf8(command.stdin(File::open(&path).unwrap()).output().unwrap().stdout).unwrap();
        assert!(printed.contains(expected) && printed.is_empty() == expected.is_empty(), "{name}: {printed}");
        Self { name, command, payload: path, times: Vec::new() }
    }

    fn run(&mut self) {
        self.command.stdin(File::open(&self.payload).unwrap()).stdout(Stdio::null());
        let start = Instant::now();
        assert!(self.command.status().unwrap().success());
        self.times.push(start.elapsed());
    }

    fn median_ms(&mut self) -> f64 {
        self.times.sort();
        self.times[self.times.len() / 2].as_secs_f64() * 1000.0
    }
}

fn payload(tool: &str, input: Value) -> Value {
    json!({"hook_event_name": "PreToolUse", "session_id": "bench", "model": "m", "tool_name": tool, "tool_input": input})
}

fn main() {
    let home = tempfile::tempdir().unwrap();
    let home = home.path();
    fs::write(home.join("config.toml"), SCHEMA).unwrap();
    let write = |path: &str| payload("Write", json!({"file_path": path, "content": "line of text\n".repeat(60)}));
    let mcp = payload("mcp__fs__read", json!({"path": "/p/a.md", "head": null}));
    let hook = [BINARY, "hook", "claude-code"];
    let mut subjects = [
        Subject::new("cat", home, &["/bin/cat"], &write("/p/a.md"), "Write"),
        Subject::new("valid built-in call", home, &hook, &write("/p/a.md"), ""),
        Subject::new("repaired built-in call", home, &hook, &write("/p/[a.md](http://a.md)"), "updatedInput"),
        Subject::new("repaired MCP call", home, &hook, &mcp, "updatedInput"),
    ];
    for _ in 0..ROUNDS {
        subjects.iter_mut().for_each(Subject::run);
    }
    let cat = subjects[0].median_ms();
    for subject in &mut subjects {
        let median = subject.median_ms();
        println!("{:<44} {median:>6.2} ms {:>6.2}× cat", subject.name, median / cat);
    }
}
