//! A `check` program: it gets the call on stdin, and anything but a timely exit 0 denies.

use std::io::{self, Read, Write};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use super::Subject;
use crate::registry::CheckProgram;
use toolsplint_core::engine::{Json, wording};

const MOST_OUTPUT: u64 = 64 << 10;

pub fn objection(check: &CheckProgram, call: &Subject<'_>) -> Option<String> {
    let (program, arguments) = check.argv.split_first()?;
    let is_path = program.contains(['/', '\\']);
    let mut command = Command::new(if is_path { check.folder.join(program) } else { program.into() });
    command.args(arguments).current_dir(&check.folder);
    let stdin = Json::object([
        ("tool_name", call.tool.into()),
        ("tool_input", call.input.clone()),
        ("harness", call.harness.into()),
        ("model", call.model.map(Json::from).unwrap_or_default()),
        ("cwd", call.folder.to_string_lossy().as_ref().into()),
    ]);
    let name = wording::name(program);
    match run_within(&mut command, format!("{stdin}\n"), check.timeout) {
        Ok((status, _)) if status.success() => None,
        Ok((status, output)) if output.is_empty() => Some(format!("The check {name} refused it ({status}).")),
        Ok((_, output)) => Some(output),
        Err(error) => Some(format!("The check {name} could not judge it: {error}.")),
    }
}

/// Runs a program, and returns how it ended and all that it printed. One that takes too long is killed, with
/// the programs that it has started.
pub fn run_within(command: &mut Command, stdin: String, timeout: Duration) -> io::Result<(ExitStatus, String)> {
    let (mut reader, writer) = io::pipe()?;
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(command, 0);
    let spawned = command.stdin(Stdio::piped()).stdout(writer.try_clone()?).stderr(writer).spawn();
    // The command holds the pipe open for as long as it holds its ends.
    command.stdout(Stdio::null()).stderr(Stdio::null());
    let mut child = spawned?;
    let pipe = child.stdin.take();
    thread::spawn(move || pipe.map(|mut pipe| pipe.write_all(stdin.as_bytes())));
    let (sender, printed) = mpsc::channel();
    thread::spawn(move || {
        let mut bytes = Vec::new();
        let _ = reader
            .by_ref()
            .take(MOST_OUTPUT)
            .read_to_end(&mut bytes)
            .and_then(|_| io::copy(&mut reader, &mut io::sink()));
        sender.send(String::from_utf8_lossy(&bytes).trim().to_owned())
    });
    let start = Instant::now();
    while start.elapsed() < timeout {
        if let Some(status) = child.try_wait()? {
            // A child of the program may keep the pipe open.
            return Ok((status, printed.recv_timeout(Duration::from_millis(200)).unwrap_or_default()));
        }
        thread::sleep((start.elapsed() / 8).min(Duration::from_millis(20)));
    }
    kill_family(&child).unwrap_or_else(|error| log::warn!("cannot stop the children of a program: {error}"));
    child.kill().and_then(|()| child.wait())?;
    Err(io::Error::new(io::ErrorKind::TimedOut, format!("it timed out after {} s", timeout.as_secs_f64())))
}

#[cfg(unix)]
fn kill_family(leader: &Child) -> io::Result<()> {
    use rustix::process::{Pid, Signal, kill_process_group};
    Ok(kill_process_group(Pid::from_child(leader), Signal::KILL)?)
}

#[cfg(not(unix))]
fn kill_family(leader: &Child) -> io::Result<()> {
    Command::new("taskkill").args(["/F", "/T", "/PID", &leader.id().to_string()]).output().map(drop)
}
