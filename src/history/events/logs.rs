//! The calls in one or several people's logs, in the order of time, each with its result.

use std::collections::{BTreeSet, VecDeque};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::Event;
use super::file::{CALLS, RESULTS, Reader, with_older};
use super::join::Calls;
use super::merge::merge;
use crate::store::{Home, shown};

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

    /// Whose each log is: what its path does not share with the others. `team/ann/events.jsonl` beside `team/bob.jsonl`
    /// is `ann`.
    pub fn people(&self) -> Vec<String> {
        let parts = |log: &PathBuf| {
            let path =
                if log.ends_with(CALLS) { log.parent().unwrap_or(log).to_owned() } else { log.with_extension("") };
            VecDeque::from_iter(path.iter().map(|part| part.to_string_lossy().into_owned()))
        };
        let mut paths = Vec::from_iter(self.0.iter().map(parts));
        while paths.iter().all(|path| path.len() > 1 && path.front() == paths[0].front()) {
            for path in &mut paths {
                path.pop_front();
            }
        }
        while paths.iter().all(|path| path.len() > 1 && path.back() == paths[0].back()) {
            for path in &mut paths {
                path.pop_back();
            }
        }
        paths.into_iter().map(|path| Vec::from(path).join("/")).collect()
    }

    /// Shows `visit` the line of each result.
    pub fn read_results(&self, mut visit: impl FnMut(Event)) -> Result<()> {
        let mut readers = self.0.iter().map(|log| results_of(log)).collect::<Result<Vec<_>>>()?;
        merge(&mut readers, Reader::next_event, |_, result| visit(result))
    }

    /// Shows `visit` each event, oldest first, with the place of its log among [`Self::people`]. Gives the number of
    /// lines that could not be read.
    pub fn read(&self, visit: impl FnMut(usize, Event)) -> Result<usize> {
        let mut logs = self.0.iter().map(|log| calls_of(log)).collect::<Result<Vec<_>>>()?;
        merge(&mut logs, Calls::next_event, visit)?;
        Ok(logs.iter().map(|log| log.reader.skipped).sum())
    }
}

fn calls_of(log: &Path) -> Result<Calls> {
    let files = if log.ends_with(CALLS) { with_older(log) } else { vec![log.to_owned()] };
    Calls::new(Reader::open(files)?, results_of(log)?)
}

fn results_of(log: &Path) -> Result<Reader> {
    Reader::open(if log.ends_with(CALLS) { with_older(&log.with_file_name(RESULTS)) } else { Vec::new() })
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
