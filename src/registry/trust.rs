//! The user's approvals of project files.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::file::ConfigFile;
use crate::store::format::{self, Stored};
use crate::store::{Home, fingerprint};

const FILE: &str = "trust.json";

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Approvals {
    files: BTreeMap<PathBuf, Approval>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Approval {
    Always,
    Fingerprint(String),
}

impl Stored for Approvals {
    const IS_PRETTY: bool = true;
}

impl Approvals {
    pub fn load(home: &Home) -> Result<Self> {
        Ok(format::read(&home.data(FILE))?.unwrap_or_default())
    }

    /// Whether the file is approved as it is now.
    pub fn cover(&self, file: &ConfigFile) -> bool {
        match self.files.get(&key(&file.path)) {
            Some(Approval::Always) => true,
            Some(Approval::Fingerprint(approved)) => *approved == fingerprint(&[&file.text]),
            None => false,
        }
    }

    /// Whether some text of the file at `path` is approved.
    pub fn mention(&self, path: &Path) -> bool {
        self.files.contains_key(&key(path))
    }
}

/// The folder is resolved, and the file is not: a link in one project to another's file borrows no trust.
fn key(path: &Path) -> PathBuf {
    match path.parent().map(Path::canonicalize) {
        Some(Ok(folder)) => folder.join(path.file_name().unwrap_or_default()),
        _ => path.to_owned(),
    }
}

pub fn is_trusted(home: &Home, file: &ConfigFile) -> bool {
    Approvals::load(home).is_ok_and(|approvals| approvals.cover(file))
}

pub fn grant(home: &Home, file: &ConfigFile, always: bool) -> Result<()> {
    let approval = if always { Approval::Always } else { Approval::Fingerprint(fingerprint(&[&file.text])) };
    format::update(&home.data(FILE), |all: &mut Approvals| Ok(all.files.insert(key(&file.path), approval))).map(drop)
}

/// False if the file was not trusted.
pub fn revoke(home: &Home, path: &Path) -> Result<bool> {
    format::update(&home.data(FILE), |all: &mut Approvals| Ok(all.files.remove(&key(path)).is_some()))
}
