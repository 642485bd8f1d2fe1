//! What the benchmarks share. Subjects take turns, so that whatever else the machine does slows them all alike.
#![allow(dead_code, reason = "each benchmark uses its own part")]

use std::fs::File;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use crate::support::{Sandbox, repository};

/// The folder that has both programs as they are packaged: `TOOLSPLINT_PROGRAMS`, or else a build that is made now.
pub fn packaged_programs() -> PathBuf {
    if let Some(folder) = std::env::var_os("TOOLSPLINT_PROGRAMS") {
        return std::path::absolute(folder).unwrap();
    }
    let folder = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join("packaged");
    assert!(Command::new(repository("install/build.sh")).arg(&folder).status().unwrap().success());
    folder
}

pub fn median_ms(times: &[Duration]) -> f64 {
    let mut sorted = times.to_vec();
    sorted.sort();
    sorted[sorted.len() / 2].as_secs_f64() * 1000.0
}

/// A process, and what it is given on stdin.
pub struct Subject {
    pub name: String,
    command: Command,
    measured: Command,
    payload: PathBuf,
    pub times: Vec<Duration>,
}

impl Subject {
    /// `expected` is part of what the command must print, so that one that does nothing cannot look fast.
    pub fn new(name: &str, sandbox: &Sandbox, line: &[&str], payload: &str, expected: &str) -> Self {
        let (mut command, mut measured) = (sandbox.command(line[0]), sandbox.command("/usr/bin/time"));
        command.args(&line[1..]);
        measured.args(["-f", "%M"]).args(line);
        sandbox.write(name, payload);
        let output = command.stdin(File::open(sandbox.path(name)).unwrap()).output().unwrap();
        let printed = String::from_utf8_lossy(&output.stdout);
        assert!(printed.contains(expected) && printed.is_empty() == expected.is_empty(), "{name}: {printed:.300}");
        Self { name: name.to_owned(), command, measured, payload: sandbox.path(name), times: Vec::new() }
    }

    pub fn run(&mut self) {
        self.command.stdin(File::open(&self.payload).unwrap()).stdout(Stdio::null());
        let start = Instant::now();
        assert!(self.command.status().unwrap().success());
        self.times.push(start.elapsed());
    }

    pub fn peak_mb(&mut self) -> f64 {
        let output = self.measured.stdin(File::open(&self.payload).unwrap()).output().expect("GNU time is needed");
        String::from_utf8_lossy(&output.stderr).lines().last().unwrap().parse::<f64>().unwrap() * 1024.0 / 1e6
    }
}
