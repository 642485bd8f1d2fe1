//! Locks between processes. No wait is endless, since the holder may have been suspended.

use std::fs::{File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use super::{files, shown};

/// How long a command waits, which holds up no tool call.
pub const COMMAND_WAIT: Duration = Duration::from_secs(30);
const FIRST_PAUSE: Duration = Duration::from_micros(100);
const LONGEST_PAUSE: Duration = Duration::from_millis(5);

/// The right to change a file, for as long as the result is kept. What is locked is `NAME.lock` beside the file, so
/// that the file itself can be replaced.
pub fn take(path: &Path, wait: Duration) -> Result<File> {
    let cannot = || format!("cannot lock {}", shown(path));
    let file = files::open_private(&path.with_extension("lock"), File::options().write(true));
    let file = file.with_context(cannot)?;
    hold(&file, wait).with_context(cannot)?;
    Ok(file)
}

/// Locks an open file until it is closed.
pub fn hold(file: &File, wait: Duration) -> io::Result<()> {
    let (start, mut pause) = (Instant::now(), FIRST_PAUSE);
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(()),
            Err(TryLockError::Error(error)) => return Err(error),
            Err(TryLockError::WouldBlock) if start.elapsed() >= wait => {
                let why = format!("another process has held it for over {} s", wait.as_secs());
                return Err(io::Error::new(ErrorKind::TimedOut, why));
            }
            Err(TryLockError::WouldBlock) => thread::sleep(pause),
        }
        pause = LONGEST_PAUSE.min(pause * 2);
    }
}
