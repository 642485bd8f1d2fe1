//! Puts toolsplint into a harness's settings, and takes it out again without a trace.

mod hooks;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::store::{files, shown};

const BACKUP_SUFFIX: &str = ".toolsplint-backup";

/// One file that `install` has a hand in.
pub struct Piece {
    pub path: PathBuf,
    /// The file under `hooks/`, which calls the binary by its bare name.
    template: &'static str,
}

/// What is to become of a file. `None` stands for no file.
pub struct Edit {
    pub path: PathBuf,
    pub before: Option<String>,
    pub after: Option<String>,
    backup: Backup,
}

enum Backup {
    Leave,
    Make,
    Remove,
}

impl Piece {
    /// A settings file of the user's, which gains the hooks of `template`.
    pub fn hooks(path: PathBuf, template: &'static str) -> Self {
        Self { path, template }
    }

    pub fn install(&self, binary: &Path) -> Result<Edit> {
        let before = files::read_exact(&self.path)?;
        let text = before.as_deref().unwrap_or_default();
        let after = hooks::add(text, self.template, binary).with_context(|| self.left_alone())?;
        // A backup is of the file as it was without us.
        let is_first = before.is_some() && hooks::commands(text, binary)?.is_empty();
        Ok(Edit {
            path: self.path.clone(),
            before,
            after: Some(after),
            backup: if is_first { Backup::Make } else { Backup::Leave },
        })
    }

    pub fn uninstall(&self, binary: &Path) -> Result<Edit> {
        let before = files::read_exact(&self.path)?;
        let after = before
            .as_deref()
            .map(|text| self.without_us(text, binary))
            .transpose()
            .with_context(|| self.left_alone())?;
        Ok(Edit { path: self.path.clone(), before, after: after.flatten(), backup: Backup::Remove })
    }

    fn without_us(&self, text: &str, binary: &Path) -> Result<Option<String>> {
        if hooks::commands(text, binary)?.is_empty() {
            return Ok(Some(text.to_owned()));
        }
        let original = files::read_exact(&backup_of(&self.path))?;
        let removed = hooks::remove(text, binary)?;
        // If the original comes to the same by way of install and removal, nothing else has changed since.
        let round_trip = hooks::add(original.as_deref().unwrap_or_default(), self.template, binary)
            .and_then(|text| hooks::remove(&text, binary));
        Ok(if round_trip.is_ok_and(|text| text == removed) { original } else { Some(removed) })
    }

    fn left_alone(&self) -> String {
        format!("{} was left alone", shown(&self.path))
    }
}

impl Edit {
    pub fn changes_anything(&self) -> bool {
        self.before != self.after
    }

    pub fn apply(&self) -> Result<()> {
        let backup = backup_of(&self.path);
        if let (Backup::Make, Some(before)) = (&self.backup, &self.before) {
            files::write_like(&backup, before, &self.path)?;
        }
        match &self.after {
            _ if !self.changes_anything() => {}
            Some(after) => files::write(&self.path, after)?,
            None => fs::remove_file(&self.path).with_context(|| format!("cannot remove {}", shown(&self.path)))?,
        }
        if matches!(self.backup, Backup::Remove) && backup.exists() {
            fs::remove_file(&backup).with_context(|| format!("cannot remove {}", shown(&backup)))?;
        }
        Ok(())
    }
}

fn backup_of(path: &Path) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(BACKUP_SUFFIX);
    name.into()
}
