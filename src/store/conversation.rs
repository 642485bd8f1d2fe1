//! The little that one run of the hook has to tell the next in the same conversation.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Seek, Write};
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Home, files, fingerprint};

const VERSION: u32 = 1;
const KEPT_FOR: Duration = Duration::from_secs(7 * 24 * 3600);

/// Calls are remembered by fingerprint, never by value.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Memory {
    version: u32,
    /// The messages that the user has been shown.
    pub told: Vec<String>,
    /// The latest call, if it was repaired without a schema.
    pub tentative: Option<String>,
}

pub struct Conversation {
    file: PathBuf,
}

impl Conversation {
    pub fn new(home: &Home, id: &str) -> Self {
        Self { file: home.data("conversations").join(fingerprint(&[id]) + ".json") }
    }

    /// Runs `change` on the memory under a lock. No file is made for as long as there is nothing to remember, so
    /// `change` may be run twice, the first time on an empty memory.
    pub fn update<T>(&self, change: impl Fn(&mut Memory) -> T) -> io::Result<T> {
        let mut options = File::options();
        let mut file = match options.read(true).write(true).open(&self.file) {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                let mut memory = Memory::default();
                let answer = change(&mut memory);
                if memory == Memory::default() {
                    return Ok(answer);
                }
                self.forget_old_ones();
                files::open_private(&self.file, &mut options)?
            }
            opened => opened?,
        };
        file.lock()?;
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes)?;
        let known: Memory = serde_json::from_slice(&bytes).unwrap_or_default();
        let mut memory = known.clone();
        let answer = change(&mut memory);
        if memory != known {
            let bytes = serde_json::to_vec(&Memory { version: VERSION, ..memory })?;
            file.rewind()?;
            file.write_all(&bytes)?;
            file.set_len(bytes.len() as u64)?;
        }
        Ok(answer)
    }

    /// Those of `messages` that the user has not yet been shown.
    pub fn news(&self, messages: Vec<String>) -> Vec<String> {
        let is_new = |message: &String| {
            let mark = fingerprint(&[message]);
            self.update(|memory| !memory.told.contains(&mark) && (memory.told.push(mark.clone()), true).1)
                .unwrap_or(true)
        };
        messages.into_iter().filter(is_new).collect()
    }

    fn forget_old_ones(&self) {
        let entries = self.file.parent().and_then(|folder| fs::read_dir(folder).ok());
        for entry in entries.into_iter().flatten().flatten() {
            let age = entry.metadata().and_then(|about| about.modified()).ok().and_then(|time| time.elapsed().ok());
            if age.is_some_and(|age| age > KEPT_FOR) {
                // Another hook may have been quicker.
                let _ = fs::remove_file(entry.path());
            }
        }
    }
}
