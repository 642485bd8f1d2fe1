//! What the benchmarks share. Subjects take turns, so that whatever else the machine does slows them all alike.
#![allow(dead_code, reason = "each benchmark uses its own part")]

use std::collections::HashMap;
use std::fs::File;
use std::io::Write;
use std::net::TcpStream;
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

/// How long each thread of a process has run.
pub fn cpu_times(process: u32) -> HashMap<PathBuf, Duration> {
    let threads = std::fs::read_dir(format!("/proc/{process}/task")).expect("Linux is needed").flatten();
    let time = |thread: PathBuf| {
        let figures = std::fs::read_to_string(thread.join("schedstat")).ok()?;
        Some((thread, Duration::from_nanos(figures.split(' ').next()?.parse().ok()?)))
    };
    threads.filter_map(|thread| time(thread.path())).collect()
}

/// The response of the proxy at `address` to a request for a Chat completion, from its head on.
pub fn chat(address: &str, body: &str) -> TcpStream {
    let head = "POST /chat/completions HTTP/1.1\r\nhost: localhost\r\nconnection: close";
    let mut stream = TcpStream::connect(address).unwrap();
    stream.write_all(format!("{head}\r\ncontent-length: {}\r\n\r\n{body}", body.len()).as_bytes()).unwrap();
    stream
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

    /// Of one run, of a program with one thread.
    #[cfg(unix)]
    pub fn cpu_time(&mut self) -> Duration {
        use rustix::process::{Pid, WaitId, WaitIdOptions, waitid};

        let mut child = self.command.stdin(File::open(&self.payload).unwrap()).stdout(Stdio::null()).spawn().unwrap();
        // Its figures can be read until it is reaped.
        waitid(WaitId::Pid(Pid::from_child(&child)), WaitIdOptions::EXITED | WaitIdOptions::NOWAIT).unwrap();
        let time = cpu_times(child.id()).into_values().sum();
        assert!(child.wait().unwrap().success());
        time
    }

    #[cfg(not(unix))]
    pub fn cpu_time(&mut self) -> Duration {
        panic!("Linux is needed")
    }

    pub fn peak_mb(&mut self) -> f64 {
        let output = self.measured.stdin(File::open(&self.payload).unwrap()).output().expect("GNU time is needed");
        String::from_utf8_lossy(&output.stderr).lines().last().unwrap().parse::<f64>().unwrap() * 1024.0 / 1e6
    }
}
