//! Replays past conversations through the engine, to see what each door would have saved.

mod files;
mod refusals;
mod repairs;
mod replay;
mod report;
mod step;
pub mod suggest;
mod turns;
mod verdict;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::harness::settings::Places;
use crate::harness::{self, Transcripts};
use crate::store::shown;
pub use refusals::Refusals;
pub use repairs::LoggedRepairs;
pub use replay::{Replayer, Visitor};
pub use report::{Failures, Report, ToolRow};
pub use step::next_step;
pub use verdict::Doubt;

/// When a session is reset, OpenClaw renames `a.jsonl` to `a.jsonl.reset.TIME`, and may compress it.
fn is_json_lines(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.ends_with(".jsonl") || (name.contains(".jsonl.reset.") && name.ends_with('Z'))
}

/// Those in the usual places of one harness. What cannot be read is passed over.
pub fn transcripts_of(transcripts: &dyn Transcripts, places: &Places) -> Vec<PathBuf> {
    transcripts.places(places).iter().flat_map(|place| transcripts_in(place)).flatten().collect()
}

/// Every `.jsonl` file and harness's database at or below `path`, links to folders aside.
pub fn transcripts_in(path: &Path) -> Result<Vec<PathBuf>> {
    let cannot = || format!("cannot read {}", shown(path));
    if !fs::metadata(path).with_context(cannot)?.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let mut found = Vec::new();
    for entry in fs::read_dir(path).with_context(cannot)?.flatten() {
        let path = entry.path();
        if entry.file_type().is_ok_and(|kind| kind.is_dir())
            || (path.is_file() && (is_json_lines(&path) || harness::of_database(&path).is_some()))
        {
            found.extend(transcripts_in(&path)?);
        }
    }
    found.sort();
    Ok(found)
}
