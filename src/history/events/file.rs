//! A log on disk: JSON Lines, appended to by many processes at once, in two files of bounded size.

use std::collections::VecDeque;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::{Event, VERSION};
use crate::store::{Home, files, shown};

const ROTATE_AT: u64 = 32 << 20;
pub(super) const CALLS: &str = "events.jsonl";
pub(super) const RESULTS: &str = "results.jsonl";
const LINE_START: &[u8] = b"{\"version\":";

pub struct Log {
    current: PathBuf,
}

impl Log {
    /// One line for each call.
    pub fn calls(home: &Home) -> Self {
        Self { current: home.data(CALLS) }
    }

    /// What became of calls after they were let through.
    pub fn results(home: &Home) -> Self {
        Self { current: home.data(RESULTS) }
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
                fs::rename(&self.current, older(&self.current))?;
            }
        }
        Ok(())
    }

    /// Shows `visit` every event, oldest first.
    pub fn read(&self, mut visit: impl FnMut(Event)) -> Result<()> {
        let mut reader = Reader::open(with_older(&self.current))?;
        while let Some(event) = reader.next_event()? {
            visit(event);
        }
        Ok(())
    }
}

fn older(current: &Path) -> PathBuf {
    current.with_extension("1.jsonl")
}

/// The files of a log, the older one first. Either may not exist.
pub(super) fn with_older(current: &Path) -> Vec<PathBuf> {
    vec![older(current), current.to_owned()]
}

/// The events of some files, one after the other.
#[derive(Default)]
pub(super) struct Reader {
    /// The first is the one that is being read.
    files: VecDeque<(BufReader<File>, PathBuf)>,
    line: Vec<u8>,
    /// How many lines were torn, or written by a newer version.
    pub skipped: usize,
}

impl Reader {
    pub fn open(paths: Vec<PathBuf>) -> Result<Self> {
        let mut reader = Self::default();
        for path in paths.into_iter().filter(|path| path.try_exists().unwrap_or(true)) {
            let file = File::open(&path).with_context(|| format!("cannot read {}", shown(&path)))?;
            reader.files.push_back((BufReader::with_capacity(1 << 16, file), path));
        }
        Ok(reader)
    }

    pub fn next_event(&mut self) -> Result<Option<Event>> {
        let parse = |line: &[u8]| serde_json::from_slice::<Event>(line).ok().filter(|event| event.version == VERSION);
        while let Some((file, path)) = self.files.front_mut() {
            self.line.clear();
            if file.read_until(b'\n', &mut self.line).with_context(|| format!("cannot read {}", shown(path)))? == 0 {
                self.files.pop_front();
            }
            let line = self.line.strip_prefix(files::BOM.as_bytes()).unwrap_or(&self.line);
            let event = parse(line).or_else(|| {
                self.skipped += usize::from(!line.trim_ascii().is_empty());
                // A torn line has no end, so the next event starts on it.
                parse(&line[memchr::memmem::rfind(line, LINE_START)?..])
            });
            if event.is_some() {
                return Ok(event);
            }
        }
        Ok(None)
    }
}
