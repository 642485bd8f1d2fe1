//! The calls in one or several people's logs, in the order of time, each with the cause of its failure.

use std::collections::{BTreeSet, VecDeque};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::file::{CALLS, RESULTS, Reader};
use super::{CallStage, Event, EventOutcome, Log, Skipped};
use crate::store::{Home, shown};

/// How many later calls may be logged while a call runs, for its result still to find it.
const MOST_RUNNING: usize = 4096;

pub struct Logs {
    /// The files of each log, the older one first.
    calls: Vec<Vec<PathBuf>>,
    results: Vec<Log>,
}

impl Logs {
    pub fn own(home: &Home) -> Self {
        Self { calls: vec![Log::calls(home).files().into()], results: vec![Log::results(home)] }
    }

    /// Each path is a log, or a folder with logs in it or below it. No log is read twice, however it is named.
    pub fn at(paths: &[PathBuf]) -> Result<Self> {
        let mut files = BTreeSet::new();
        for path in paths {
            let mut found = Vec::new();
            find(path, &mut found)?;
            ensure!(
                !found.is_empty(),
                "{} holds no log\nhint: name a folder with {CALLS} in it, or what `toolsplint log --json` has printed",
                shown(path)
            );
            files.extend(found);
        }
        let mut logs = Self { calls: Vec::new(), results: Vec::new() };
        for file in files {
            if file.ends_with(CALLS) {
                logs.results.push(Log::at(file.with_file_name(RESULTS)));
                logs.calls.push(Log::at(file).files().into());
            } else {
                logs.calls.push(vec![file]);
            }
        }
        Ok(logs)
    }

    /// Shows `visit` the line of each result.
    pub fn read_results(&self, mut visit: impl FnMut(Event)) -> Result<Skipped> {
        let mut skipped = 0;
        for log in &self.results {
            skipped += log.read(&mut visit)?.0;
        }
        Ok(Skipped(skipped))
    }

    /// Shows `visit` each event, oldest first.
    pub fn read(&self, mut visit: impl FnMut(Event)) -> Result<Skipped> {
        let mut failures = Vec::new();
        let Skipped(skipped) = self.read_results(|result| {
            if result.failure.is_some() {
                failures.push(result);
            }
        })?;
        failures.sort_by_key(|result| result.time);
        let mut failures = failures.into_iter().peekable();

        let mut readers = Vec::new();
        for files in &self.calls {
            let mut reader = Reader::of(files.clone());
            readers.push((reader.next_event()?, reader));
        }
        let mut running = VecDeque::new();
        while let Some(event) = take_oldest(&mut readers)? {
            while let Some(result) = failures.next_if(|result| result.time < event.time) {
                join(&mut running, result);
            }
            // A file of results under another name holds no calls.
            if event.stage < CallStage::Ran {
                running.push_back(event);
            }
            let surplus = running.len().saturating_sub(MOST_RUNNING);
            running.drain(..surplus).for_each(&mut visit);
        }
        for result in failures {
            join(&mut running, result);
        }
        running.into_iter().for_each(visit);
        Ok(Skipped(skipped + readers.iter().map(|(_, reader)| reader.skipped).sum::<usize>()))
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
        let own_files = [&calls, &path.with_file_name(RESULTS)].map(|current| Log::at(current.clone()).files());
        found.push(if own_files.as_flattened().contains(&path) { calls } else { path });
    } else if Log::at(path.join(CALLS)).files().iter().any(|file| file.exists()) {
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

/// Each reader comes with the event that it has read last.
fn take_oldest(readers: &mut [(Option<Event>, Reader)]) -> Result<Option<Event>> {
    let unfinished = readers.iter_mut().filter(|(next, _)| next.is_some());
    let Some((next, reader)) = unfinished.min_by_key(|(next, _)| next.as_ref().map(|event| event.time)) else {
        return Ok(None);
    };
    Ok(std::mem::replace(next, reader.next_event()?))
}

/// Gives a failure to its call. Some calls fail before any hook has seen them, and then the result stands for the call.
fn join(running: &mut VecDeque<Event>, result: Event) {
    match running.iter_mut().rev().find(|event| event.call.is_some() && event.call == result.call) {
        Some(event) if event.failure.is_none() => event.failure = result.failure,
        // Its stage has been counted with the results.
        _ => running.push_back(Event { outcome: EventOutcome::Unjudged, stage: CallStage::Raw, fault: None, ..result }),
    }
}
