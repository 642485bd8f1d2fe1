//! The user's approvals of project files.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::file::ConfigFile;
use crate::store::{Home, files, fingerprint, shown};

const FILE: &str = "trust.json";
const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Records {
    version: u32,
    files: BTreeMap<PathBuf, Approval>,
}

#[derive(PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Approval {
    Always,
    Fingerprint(String),
}

fn load(home: &Home) -> Result<Records> {
    let path = home.data(FILE);
    let Some(text) = files::read(&path)? else { return Ok(Records { version: VERSION, files: BTreeMap::new() }) };
    let records: Records = serde_json::from_str(&text).with_context(|| format!("cannot read {}", shown(&path)))?;
    ensure!(records.version == VERSION, "{} was written by a newer toolsplint", shown(&path));
    Ok(records)
}

/// The folder is resolved, and the file is not: a link in one project to another's file borrows no trust.
fn key(path: &Path) -> PathBuf {
    let folder = path.parent().and_then(|folder| folder.canonicalize().ok()).unwrap_or_default();
    folder.join(path.file_name().unwrap_or_default())
}

pub fn is_trusted(home: &Home, file: &ConfigFile) -> bool {
    let approval = load(home).ok().and_then(|mut records| records.files.remove(&key(&file.path)));
    approval.is_some_and(|approval| {
        [Approval::Always, Approval::Fingerprint(fingerprint(&[&file.text]))].contains(&approval)
    })
}

pub fn grant(home: &Home, file: &ConfigFile, always: bool) -> Result<()> {
    let mut records = load(home)?;
    records.files.insert(
        key(&file.path),
        if always { Approval::Always } else { Approval::Fingerprint(fingerprint(&[&file.text])) },
    );
    files::write(&home.data(FILE), &serde_json::to_string_pretty(&records)?)
}

/// False if the file was not trusted.
pub fn revoke(home: &Home, path: &Path) -> Result<bool> {
    let mut records = load(home)?;
    let was_trusted = records.files.remove(&key(path)).is_some();
    files::write(&home.data(FILE), &serde_json::to_string_pretty(&records)?).map(|()| was_trusted)
}
