//! Which files are provably ours. `TOOLSPLINT_HOME` may name a folder that has a `bin` or a `results.jsonl` of the user's.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use super::{DATA, Home, is_fingerprint};

/// Our files at or below one of the names in the data folder.
pub struct Owned {
    pub place: PathBuf,
    pub files: Vec<PathBuf>,
    /// The folders that were searched, the innermost first.
    pub folders: Vec<PathBuf>,
}

impl Home {
    pub fn owned(&self) -> Vec<Owned> {
        let beside = ["events.1.jsonl", "results.1.jsonl", "journal.lock", "trust.lock"];
        let mut all = Vec::new();
        for name in DATA.into_iter().chain(beside) {
            let place = self.data.join(name);
            let mut owned = Owned { place: place.clone(), files: Vec::new(), folders: Vec::new() };
            if place.is_dir() {
                owned.search(name, &place);
            } else if place.is_file() && is_our_file(name, &place) {
                owned.files.push(place);
            }
            all.push(owned);
        }
        all
    }
}

impl Owned {
    fn search(&mut self, place: &str, folder: &Path) {
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            let (Ok(kind), path) = (entry.file_type(), entry.path()) else { continue };
            if kind.is_dir() && place == "learned" {
                self.search(place, &path);
            } else if kind.is_file() && is_ours_in(place, &entry.file_name().to_string_lossy(), &path) {
                self.files.push(path);
            }
        }
        self.folders.push(folder.to_owned());
    }
}

fn is_our_file(name: &str, path: &Path) -> bool {
    match name.split_once('.') {
        Some(("toolsplint", _)) => true,
        Some((_, "lock")) => is_empty(path),
        Some(("trust", _)) => is_record(path, &["files"]),
        Some(("journal", _)) => is_empty(path) || is_record(path, &["tool", "state"]),
        Some(_) => is_empty(path) || is_record(path, &["tool", "outcome"]),
        None => false,
    }
}

fn is_ours_in(place: &str, name: &str, path: &Path) -> bool {
    let (stem, ending) = name.split_once('.').unwrap_or((name, ""));
    match (place, ending) {
        ("bin", "" | "exe" | "old") => matches!(stem, "toolsplint" | "toolsplint-hook"),
        ("pi", "js") => stem == "toolsplint",
        ("conversations", "json") => is_fingerprint(stem) && (is_empty(path) || is_record(path, &[])),
        ("conversations", "tools" | "tools.json") => is_fingerprint(stem),
        ("probes", "jsonl") if is_empty(path) => {
            jiff::civil::DateTime::strptime("%Y%m%d-%H%M%S", time_of(stem)).is_ok()
        }
        ("probes", "jsonl") => is_record(path, &["model", "class"]),
        ("learned", "asked") => stem.is_empty(),
        ("learned", "lock" | "projects.lock") => is_empty(path),
        ("learned", "projects.json") => is_record(path, &["projects"]),
        ("learned", "json") => is_record(path, &["servers"]) || is_record(path, &["name", "server", "schema"]),
        _ => false,
    }
}

/// A probe's file is named for its time, and four random letters.
fn time_of(stem: &str) -> &str {
    stem.rsplit_once('-').map_or("", |(time, _)| time)
}

fn is_empty(path: &Path) -> bool {
    path.metadata().is_ok_and(|about| about.len() == 0)
}

/// Whether the file starts with an object that has a `version` and these keys.
fn is_record(path: &Path, keys: &[&str]) -> bool {
    let mut start = Vec::new();
    if File::open(path).and_then(|file| file.take(4096).read_to_end(&mut start)).is_err() {
        return false;
    }
    let start = String::from_utf8_lossy(&start);
    start.starts_with('{') && keys.iter().chain(&["version"]).all(|key| start.contains(&format!("\"{key}\":")))
}
