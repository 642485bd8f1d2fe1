//! The calls in one or several people's logs, in the order of time, each with the cause of its failure.

use std::collections::{BTreeSet, VecDeque};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::file::{CALLS, RESULTS, Reader, with_older};
use super::merge::merge;
use super::{CallStage, Event, EventOutcome};
use crate::store::{Home, shown};

/// How many later calls may be logged while a call runs, for its result still to find it.
const MOST_RUNNING: usize = 4096;

/// Each is an export, or the current file of calls in a data folder.
pub struct Logs(BTreeSet<PathBuf>);

impl Logs {
    pub fn own(home: &Home) -> Self {
        Self(BTreeSet::from([home.data(CALLS)]))
    }

    /// Each path is a log, or a folder with logs in it or below it. No log is read twice, however it is named.
    pub fn at(paths: &[PathBuf]) -> Result<Self> {
        let mut logs = BTreeSet::new();
        for path in paths {
            let mut found = Vec::new();
            find(path, &mut found)?;
            ensure!(
                !found.is_empty(),
                "{} holds no log\nhint: name a folder with {CALLS} in it, or what `toolsplint log --json` has printed",
                shown(path)
            );
            logs.extend(found);
        }
        Ok(Self(logs))
    }

    /// Shows `visit` the line of each result.
    pub fn read_results(&self, visit: impl FnMut(Event)) -> Result<()> {
        let mut readers = self.0.iter().map(|log| results_of(log)).collect::<Result<Vec<_>>>()?;
        merge(&mut readers, Reader::next_event, visit)
    }

    /// Shows `visit` each event, oldest first. Gives the number of lines that could not be read.
    pub fn read(&self, visit: impl FnMut(Event)) -> Result<usize> {
        let mut logs = self.0.iter().map(|log| Calls::of(log)).collect::<Result<Vec<_>>>()?;
        merge(&mut logs, Calls::next_event, visit)?;
        Ok(logs.iter().map(|log| log.reader.skipped).sum())
    }
}

fn results_of(log: &Path) -> Result<Reader> {
    Reader::open(if log.ends_with(CALLS) { with_older(&log.with_file_name(RESULTS)) } else { Vec::new() })
}

/// The calls of one log, joined to their failures.
struct Calls {
    reader: Reader,
    /// Those that are still to be joined, the oldest first.
    failures: VecDeque<Event>,
    running: VecDeque<Event>,
}

impl Calls {
    fn of(log: &Path) -> Result<Self> {
        let (mut results, mut failures) = (results_of(log)?, Vec::new());
        while let Some(result) = results.next_event()? {
            if result.failure.is_some() {
                failures.push(result);
            }
        }
        failures.sort_by_key(|result| result.time);
        let mut reader = Reader::open(if log.ends_with(CALLS) { with_older(log) } else { vec![log.to_owned()] })?;
        reader.skipped = results.skipped;
        Ok(Self { reader, failures: failures.into(), running: VecDeque::new() })
    }

    fn next_event(&mut self) -> Result<Option<Event>> {
        while self.running.len() <= MOST_RUNNING {
            let event = self.reader.next_event()?;
            let is_due = |result: &mut Event| event.as_ref().is_none_or(|event| result.time < event.time);
            while let Some(result) = self.failures.pop_front_if(is_due) {
                join(&mut self.running, result);
            }
            let Some(event) = event else { break };
            // A file of results under another name holds no calls.
            if event.stage < CallStage::Ran {
                self.running.push_back(event);
            }
        }
        Ok(self.running.pop_front())
    }
}

/// Adds the logs at or below `path`, each by the name of its current file of calls.
fn find(path: &Path, found: &mut Vec<PathBuf>) -> Result<()> {
    let cannot = || format!("cannot read {}", shown(path));
    let is_folder = fs::metadata(path).with_context(cannot)?.is_dir();
    // A pipe, such as `/dev/stdin`, has no other name.
    let path = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    let calls = path.with_file_name(CALLS);
    if !is_folder {
        let own_files = [with_older(&calls), with_older(&path.with_file_name(RESULTS))].concat();
        found.push(if own_files.contains(&path) { calls } else { path });
    } else if with_older(&path.join(CALLS)).iter().any(|file| file.exists()) {
        // The rest of a data folder is no log.
        found.push(path.join(CALLS));
    } else {
        for entry in fs::read_dir(&path).with_context(cannot)?.flatten() {
            let path = entry.path();
            let is_log = path.is_file() && path.extension() == Some("jsonl".as_ref());
            if is_log || entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                find(&path, found)?;
            }
        }
    }
    Ok(())
}

/// Gives a failure to its call. Some calls fail before any hook has seen them, and then the result stands for the call.
fn join(running: &mut VecDeque<Event>, result: Event) {
    match running.iter_mut().rev().find(|event| event.call.is_some() && event.call == result.call) {
        Some(event) if event.failure.is_none() => event.failure = result.failure,
        // Its stage has been counted with the results.
        _ => running.push_back(Event { outcome: EventOutcome::Unjudged, stage: CallStage::Raw, fault: None, ..result }),
    }
}
