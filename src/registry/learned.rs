//! Schemas learned from MCP servers: one file for each tool, so that a call reads only its own.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use jiff::Timestamp;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::file::Mistake;
use crate::store::format::{self, Stored};
use crate::store::lock::{COMMAND_WAIT, Lock};
use crate::store::{Home, files};
use toolsplint_core::engine::{Definition, syntax};

/// The shelf of tools that were imported under names that every harness may use.
pub const IMPORTED: &str = "imported";
const UNSAFE_IN_NAMES: &AsciiSet = &NON_ALPHANUMERIC.remove(b'_').remove(b'-');

/// The tools under one harness's naming.
#[derive(Clone, Debug)]
pub struct SchemaStore {
    folder: PathBuf,
}

#[derive(Default, Serialize, Deserialize)]
struct Index {
    servers: BTreeMap<String, LearnedServer>,
}

impl Stored for Index {
    const VERSION: u32 = 1;
    const IS_PRETTY: bool = true;
}

#[derive(Serialize, Deserialize)]
struct SavedTool {
    name: String,
    server: String,
    /// As text, which keeps the order of its keys and the spelling of its numbers.
    schema: Box<RawValue>,
    #[serde(skip_serializing_if = "Option::is_none")]
    read_only: Option<bool>,
}

impl Stored for SavedTool {
    const VERSION: u32 = 1;
}

#[derive(Serialize, Deserialize)]
pub struct LearnedServer {
    pub time: Timestamp,
    tools: Vec<String>,
}

impl SchemaStore {
    pub fn new(home: &Home, name: &str) -> Self {
        Self { folder: home.data("learned").join(name) }
    }

    /// The shelves that apply in a harness; outside one, all.
    pub(super) fn for_harness(home: &Home, harness: Option<&str>) -> Vec<Self> {
        let Some(harness) = harness else {
            let entries = fs::read_dir(home.data("learned")).into_iter().flatten().flatten();
            let mut folders: Vec<_> = entries.map(|entry| entry.path()).filter(|path| path.is_dir()).collect();
            folders.sort();
            return folders.into_iter().map(|folder| Self { folder }).collect();
        };
        vec![Self::new(home, harness), Self::new(home, IMPORTED)]
    }

    fn file(&self, tool: &str) -> PathBuf {
        self.folder.join(format!("{}.json", utf8_percent_encode(tool, UNSAFE_IN_NAMES)))
    }

    fn index_file(&self) -> PathBuf {
        self.folder.with_extension("json")
    }

    /// The tool, and the server that gave it. A damaged file counts as none, until `learn` replaces it.
    pub(super) fn get(&self, tool: &str) -> Result<Option<(Definition, String)>, Mistake> {
        let path = self.file(tool);
        let Some(bytes) = files::read_bytes(&path).map_err(|error| Mistake::unreadable(&path, &error))? else {
            return Ok(None);
        };
        match format::parse::<SavedTool>(&bytes) {
            // The name is compared because some file systems ignore case.
            Ok(SavedTool { name, server, schema, read_only }) if name == tool => {
                Ok(syntax::strict(schema.get()).ok().map(|schema| (Definition { name, schema, read_only }, server)))
            }
            _ => Ok(None),
        }
    }

    pub(super) fn names(&self) -> impl Iterator<Item = String> {
        fs::read_dir(&self.folder).into_iter().flatten().flatten().filter_map(|entry| {
            let name = entry.file_name().into_string().ok()?;
            Some(percent_decode_str(name.strip_suffix(".json")?).decode_utf8().ok()?.into_owned())
        })
    }

    /// What each server has taught, and when.
    pub fn servers(&self) -> Result<BTreeMap<String, LearnedServer>> {
        Ok(format::read::<Index>(&self.index_file())?.unwrap_or_default().servers)
    }

    /// Replaces what `server` taught before.
    pub fn save(&self, server: &str, tools: &[Definition]) -> Result<()> {
        let _lock = Lock::take(&self.index_file(), COMMAND_WAIT)?;
        let mut servers = self.servers()?;
        for Definition { name, schema, read_only } in tools {
            let schema = RawValue::from_string(schema.to_string())?;
            format::write(
                &self.file(name),
                &SavedTool { name: name.clone(), server: server.to_owned(), schema, read_only: *read_only },
            )?;
        }
        let names: Vec<String> = tools.iter().map(|tool| tool.name.clone()).collect();
        let earlier = servers.insert(server.to_owned(), LearnedServer { time: Timestamp::now(), tools: names.clone() });
        let gone = earlier.iter().flat_map(|learned| &learned.tools).filter(|name| !names.contains(name));
        for name in gone.filter(|name| matches!(self.get(name), Ok(Some((_, teacher))) if teacher == server)) {
            fs::remove_file(self.file(name)).with_context(|| format!("cannot forget the tool {name}"))?;
        }
        format::write(&self.index_file(), &Index { servers })
    }
}
