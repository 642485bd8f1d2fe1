//! A file that the user has named for a command's output.

use std::fs::File;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::store::{files, shown};

/// A slip in the arguments must not cost a transcript or a log, so only an empty file or an earlier export is replaced.
pub fn create(path: &Path, what: &str, is_earlier_export: fn(&str) -> bool) -> Result<File> {
    // A pipe or a terminal has nothing to lose.
    let earlier = if path.is_file() { files::read_bytes(path)?.unwrap_or_default() } else { Vec::new() };
    ensure!(
        earlier.is_empty() || is_earlier_export(&String::from_utf8_lossy(&earlier)),
        "{} exists, and holds something other than {what}",
        shown(path)
    );
    files::open_private(path, File::options().write(true).truncate(true))
        .with_context(|| format!("cannot write {}", shown(path)))
}
