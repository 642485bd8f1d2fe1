//! Tells a signal that was sent to our whole process group from one that was sent to us alone.
//!
//! The system does not say which it was. So an idle shell is kept in the group, where only the first kind reaches it.

use std::collections::HashSet;
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};

/// It prints those of the signals in its arguments that it gets, and ends with its stdin, and so with us.
const SCRIPT: &str = r#"for signal; do trap "echo $signal" "$signal"; done; read -r line; exit 0"#;

pub struct Witness {
    signals: Vec<String>,
    /// With no shell to be had, every signal counts as ours alone.
    shell: Option<Child>,
    /// What it has reported, and we have not yet asked about.
    seen: HashSet<i32>,
}

impl Witness {
    pub fn of(signals: &[i32]) -> Self {
        let signals: Vec<String> = signals.iter().map(i32::to_string).collect();
        Self { shell: start(&signals), signals, seen: HashSet::new() }
    }

    /// Whether the whole group has had this signal, since the last time of asking.
    pub fn has_had(&mut self, signal: i32) -> bool {
        // The next is started first, so that no signal falls between the two.
        if let Some(shell) = std::mem::replace(&mut self.shell, start(&self.signals)) {
            self.seen.extend(report(shell).unwrap_or_default());
        }
        self.seen.remove(&signal)
    }
}

fn start(signals: &[String]) -> Option<Child> {
    let mut command = Command::new("/bin/sh");
    command.args(["-c", SCRIPT, "sh"]).args(signals).env_clear();
    let spawned = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn();
    spawned.inspect_err(|error| log::warn!("cannot start /bin/sh: {error}")).ok()
}

/// Ends the shell, and returns the signals that it has had.
fn report(shell: Child) -> io::Result<Vec<i32>> {
    // It may have been stopped with the group, and only we continued.
    kill_process(Pid::from_child(&shell), Signal::CONT)?;
    let output = shell.wait_with_output()?;
    let printed = String::from_utf8_lossy(&output.stdout);
    // One that came before its trap was set has killed it.
    Ok(printed.lines().filter_map(|line| line.parse().ok()).chain(output.status.signal()).collect())
}
