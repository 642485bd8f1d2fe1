//! The SQLite database in which OpenCode keeps all its conversations. It is read without a trace, even while in use.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use rusqlite::config::DbConfig;
use rusqlite::{Connection, OpenFlags};

use super::{OPENCODE, transcript};
use crate::harness::transcript::Fact;
use crate::harness::{self, Harness};

const SESSIONS: &str = "SELECT id FROM session ORDER BY time_created, id";
const PARTS: &str = "SELECT message.data, part.data, message.id FROM message JOIN part ON part.message_id = message.id
    WHERE message.session_id = ? ORDER BY message.time_created, message.id, part.id";

pub struct Database {
    connection: Connection,
    harness: &'static dyn Harness,
}

impl Database {
    pub fn open(path: &Path) -> Result<Self> {
        let file = percent_encode(path.as_os_str().as_encoded_bytes(), NON_ALPHANUMERIC);
        let open = |options: &str| {
            let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI;
            let connection = Connection::open_with_flags(format!("file:{file}?{options}"), flags)?;
            connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
            anyhow::Ok(connection)
        };
        // Even a reader makes the write-ahead log and its index if they are missing, unless it is told otherwise.
        let connection = if !beside(path, "-wal")?.exists() {
            open("immutable=1")?
        } else if beside(path, "-shm")?.exists() {
            open("readonly_shm=1")?
        } else {
            // Nobody has it open. With no locks and no other user, SQLite keeps the index in memory.
            let connection = open(if cfg!(windows) { "vfs=win32-none" } else { "vfs=unix-none" })?;
            connection.pragma_update(None, "locking_mode", "exclusive")?;
            connection
        };
        Ok(Self { connection, harness: harness::of_database(path).unwrap_or(&OPENCODE) })
    }

    /// The ids of its conversations, the oldest first.
    pub fn sessions(&self) -> Result<Vec<String>> {
        let mut query =
            self.connection.prepare(SESSIONS).map_err(plain).context("found no conversations of OpenCode's")?;
        Ok(query.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?)
    }

    /// Gives `take` what each part of a conversation says, or `None` for one that is malformed.
    pub fn read(&self, session: &str, take: &mut dyn FnMut(Option<Vec<Fact>>) -> Result<()>) -> Result<()> {
        take(Some(vec![Fact::Harness(self.harness.name())]))?;
        let mut query = self.connection.prepare(PARTS).map_err(plain)?;
        let mut rows = query.query([session])?;
        // Each part holds its own result, but the model has made all the calls of a message before it sees any.
        let (mut current, mut results) = (String::new(), Vec::new());
        while let Some(row) = rows.next().map_err(plain)? {
            let id: String = row.get(2)?;
            if id != current {
                take(Some(std::mem::take(&mut results)))?;
                current = id;
            }
            let (message, part) = (row.get_ref(0)?.as_bytes(), row.get_ref(1)?.as_bytes());
            let mut facts = transcript::read_part(message.unwrap_or_default(), part.unwrap_or_default());
            if let Some(facts) = &mut facts {
                results.extend(facts.extract_if(.., |fact| matches!(fact, Fact::File(_) | Fact::Result { .. })));
            }
            take(facts)?;
        }
        take(Some(results))
    }
}

/// SQLite's message, without the error code that only repeats it.
fn plain(error: rusqlite::Error) -> anyhow::Error {
    anyhow::anyhow!("{error}")
}

/// SQLite keeps its other files beside the real database, and not beside a link to it.
fn beside(database: &Path, ending: &str) -> Result<PathBuf> {
    let mut path = database.canonicalize()?.into_os_string();
    path.push(ending);
    Ok(path.into())
}
