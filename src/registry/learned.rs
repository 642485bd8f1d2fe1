//! Schemas learned from MCP servers: one file for each tool, so that a call reads only its own.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde::{Deserialize, Serialize};

use crate::repair::{Json, syntax};
use crate::store::{Home, files, shown};

/// The shelf of tools that were imported under names that every harness may use.
pub const IMPORTED: &str = "imported";
const VERSION: u32 = 1;
const UNSAFE_IN_NAMES: &AsciiSet = &NON_ALPHANUMERIC.remove(b'_').remove(b'-');

/// The tools under one harness's naming.
#[derive(Clone, Debug)]
pub struct Shelf {
    folder: PathBuf,
}

#[derive(Default, Serialize, Deserialize)]
struct Index {
    version: u32,
    servers: BTreeMap<String, Lesson>,
}

#[derive(Serialize, Deserialize)]
pub struct Lesson {
    pub time: Timestamp,
    tools: Vec<String>,
}

impl Shelf {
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

    /// The tool's schema, and the server that gave it.
    pub(super) fn get(&self, tool: &str) -> Option<(Json, String)> {
        let mut saved = syntax::strict(&fs::read_to_string(self.file(tool)).ok()?).ok()?;
        // The name is compared because some file systems ignore case.
        let is_readable =
            saved.get("version") == Some(&Json::Number(VERSION.to_string())) && saved.text("name") == Some(tool);
        let server = saved.text("server").filter(|_| is_readable)?.to_owned();
        Some((saved.as_object_mut()?.swap_remove("schema")?, server))
    }

    pub(super) fn names(&self) -> impl Iterator<Item = String> {
        fs::read_dir(&self.folder).into_iter().flatten().flatten().filter_map(|entry| {
            let name = entry.file_name().into_string().ok()?;
            Some(percent_decode_str(name.strip_suffix(".json")?).decode_utf8().ok()?.into_owned())
        })
    }

    /// What each server has taught, and when.
    pub fn lessons(&self) -> Result<BTreeMap<String, Lesson>> {
        let path = self.folder.with_extension("json");
        let Some(text) = files::read(&path)? else { return Ok(BTreeMap::new()) };
        let index: Index = serde_json::from_str(&text).with_context(|| format!("cannot read {}", shown(&path)))?;
        ensure!(index.version == VERSION, "{} was written by a newer toolsplint", shown(&path));
        Ok(index.servers)
    }

    /// Replaces what `server` taught before.
    pub fn save(&self, server: &str, tools: &[(String, Json)]) -> Result<()> {
        let mut servers = self.lessons()?;
        for (name, schema) in tools {
            let about = [
                ("version", Json::Number(VERSION.to_string())),
                ("name", name.as_str().into()),
                ("server", server.into()),
            ];
            files::write(
                &self.file(name),
                &Json::object(about.into_iter().chain([("schema", schema.clone())])).to_string(),
            )?;
        }
        let names: Vec<String> = tools.iter().map(|(name, _)| name.clone()).collect();
        let earlier = servers.insert(server.to_owned(), Lesson { time: Timestamp::now(), tools: names.clone() });
        let gone = earlier.iter().flat_map(|lesson| &lesson.tools).filter(|name| !names.contains(name));
        for name in gone.filter(|name| self.get(name).is_some_and(|(_, teacher)| teacher == server)) {
            fs::remove_file(self.file(name)).with_context(|| format!("cannot forget the tool {name}"))?;
        }
        files::write(
            &self.folder.with_extension("json"),
            &serde_json::to_string_pretty(&Index { version: VERSION, servers })?,
        )
    }
}
