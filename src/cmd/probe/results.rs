//! The file in which a probe keeps each result as it comes.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::{Value, json};

use crate::cmd::terminal;
use crate::store::{Home, files, shown};

const VERSION: u32 = 1;

pub struct ResultFile {
    path: PathBuf,
    file: File,
    model: String,
}

impl ResultFile {
    /// A new file, named for the time and `label`.
    pub fn create(label: &str, model: &str) -> Result<Self> {
        let name = format!("{}-{label}.jsonl", jiff::Timestamp::now().strftime("%Y%m%d-%H%M%S"));
        Self::open(&Home::locate()?.data("probes").join(name), model)
    }

    pub fn open(path: &Path, model: &str) -> Result<Self> {
        let file = files::open_private(path, File::options().append(true)).with_context(|| cannot_write(path))?;
        terminal::say(&format!("Each result is kept in {}", shown(path)));
        Ok(Self { path: path.to_owned(), file, model: model.to_owned() })
    }

    /// The newest file with this label.
    pub fn latest(label: &str) -> Result<Option<PathBuf>> {
        let (entries, end) = (Home::locate()?.data("probes").read_dir(), format!("-{label}.jsonl"));
        let paths = entries.into_iter().flatten().flatten().map(|entry| entry.path());
        Ok(paths.filter(|path| path.to_string_lossy().ends_with(&end)).max())
    }

    pub fn add(&mut self, mut result: Value) -> Result<()> {
        result["version"] = json!(VERSION);
        result["model"] = json!(self.model);
        self.file.write_all(format!("{result}\n").as_bytes()).with_context(|| cannot_write(&self.path))
    }
}

fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", shown(path))
}
