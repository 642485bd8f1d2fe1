//! Where toolsplint keeps its files, and how it reads and writes them.

pub mod files;
pub mod format;
pub mod lock;
pub mod owned;
mod owner;

use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use directories::{BaseDirs, ProjectDirs};
use sha2::{Digest, Sha256};

/// The files and folders that we keep. [`owned`] tells our files in them from the user's.
const DATA: [&str; 10] = [
    "bin",
    "conversations",
    "events.jsonl",
    "journal.jsonl",
    "learned",
    "pi",
    "probes",
    "results.jsonl",
    "toolsplint.log",
    "trust.json",
];

#[derive(Clone, Debug)]
pub struct Home {
    config: PathBuf,
    data: PathBuf,
}

impl Home {
    pub fn locate() -> Result<Self> {
        if let Some(folder) = folder_from_env("TOOLSPLINT_HOME") {
            return Ok(Self::at(folder));
        }
        let dirs = ProjectDirs::from("", "", "toolsplint").context("cannot find a home folder: set TOOLSPLINT_HOME")?;
        Ok(Self { config: dirs.config_dir().to_owned(), data: dirs.data_local_dir().to_owned() })
    }

    /// With every file in one folder.
    pub fn at(folder: PathBuf) -> Self {
        Self { config: folder.clone(), data: folder }
    }

    pub fn config_file(&self) -> PathBuf {
        self.config.join("config.toml")
    }

    /// A file or folder that only toolsplint writes.
    pub fn data(&self, name: &str) -> PathBuf {
        debug_assert!(name.is_empty() || DATA.contains(&name), "`uninstall --purge` would leave {name}");
        self.data.join(name)
    }

    pub fn folders(&self) -> [PathBuf; 2] {
        [self.data.clone(), self.config.clone()]
    }
}

pub fn user_home() -> Result<PathBuf> {
    Ok(BaseDirs::new().context("cannot find your home folder: set HOME")?.home_dir().to_owned())
}

/// The folder that a variable names. An empty one is unset.
pub fn folder_from_env(variable: &str) -> Option<PathBuf> {
    env::var_os(variable).filter(|value| !value.is_empty()).map(PathBuf::from)
}

/// A digest that tells texts apart, and is safe as a file name.
pub fn fingerprint(parts: &[&str]) -> String {
    let digest = parts.iter().fold(Sha256::new(), |hash, part| hash.chain_update(part).chain_update([0])).finalize();
    format!("{:032x}", digest[..16].iter().fold(0, |number, byte| number << 8 | u128::from(*byte)))
}

pub fn is_fingerprint(text: &str) -> bool {
    text.len() == 32 && text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
}

/// A path as it can be shown in a terminal.
pub fn shown(path: &Path) -> String {
    toolsplint_core::engine::wording::printable(&path.to_string_lossy())
}

/// Letters and digits that no other call will have.
pub fn random_id(length: usize) -> String {
    // The hasher's keys come from the operating system, where `fastrand`'s own seed is only the time.
    let seed = std::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), std::process::id());
    let mut random = fastrand::Rng::with_seed(seed);
    std::iter::repeat_with(|| random.alphanumeric()).take(length).collect()
}
