//! A log on disk: JSON Lines, appended to by many processes at once, in two files of bounded size.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, ErrorKind, Write};
use std::path::PathBuf;

use anyhow::{Context, Result};

use super::{Event, VERSION};
use crate::store::{Home, files, shown};

const ROTATE_AT: u64 = 32 << 20;
const LINE_START: &[u8] = b"{\"version\":";

pub struct Log {
    current: PathBuf,
}

/// How many lines were torn, or written by a newer version.
pub struct Skipped(pub usize);

impl Log {
    /// One line for each call.
    pub fn calls(home: &Home) -> Self {
        Self { current: home.data("events.jsonl") }
    }

    /// What became of calls after they were let through.
    pub fn results(home: &Home) -> Self {
        Self { current: home.data("results.jsonl") }
    }

    fn older(&self) -> PathBuf {
        self.current.with_extension("1.jsonl")
    }

    /// A failure is only logged: no call should wait on a full disk.
    pub fn append(&self, event: &Event) {
        if let Err(error) = self.try_append(event) {
            log::warn!("cannot record the call: {error}");
        }
    }

    fn try_append(&self, event: &Event) -> io::Result<()> {
        let mut line = serde_json::to_vec(event)?;
        line.push(b'\n');
        // One write in append mode lands whole, whoever else is writing.
        let mut file = files::open_private(&self.current, File::options().read(true).append(true))?;
        file.write_all(&line)?;
        if file.metadata()?.len() > ROTATE_AT && file.try_lock().is_ok() {
            // Whoever held the lock before may have rotated already.
            if fs::metadata(&self.current).is_ok_and(|current| current.len() > ROTATE_AT) {
                fs::rename(&self.current, self.older())?;
            }
        }
        Ok(())
    }

    /// Shows `visit` every event, oldest first.
    pub fn read(&self, mut visit: impl FnMut(Event)) -> Result<Skipped> {
        let (mut skipped, mut line) = (0, Vec::new());
        let parse = |line: &[u8]| serde_json::from_slice::<Event>(line).ok().filter(|event| event.version == VERSION);
        for path in [&self.older(), &self.current] {
            let cannot = || format!("cannot read {}", shown(path));
            let mut reader = match File::open(path) {
                Err(error) if error.kind() == ErrorKind::NotFound => continue,
                opened => BufReader::with_capacity(1 << 16, opened.with_context(cannot)?),
            };
            while reader.read_until(b'\n', &mut line).with_context(cannot)? > 0 {
                let event = parse(&line).or_else(|| {
                    skipped += usize::from(!line.trim_ascii().is_empty());
                    // A torn line has no end, so the next event starts on it.
                    parse(&line[memchr::memmem::rfind(&line, LINE_START)?..])
                });
                if let Some(event) = event {
                    visit(event);
                }
                line.clear();
            }
        }
        Ok(Skipped(skipped))
    }
}
