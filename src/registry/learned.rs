//! Schemas learned from MCP servers: one file for each tool, so that a call reads only its own.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use jiff::Timestamp;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::file::Mistake;
use crate::store::format::{self, Stored};
use crate::store::{Home, files, fingerprint};
use toolsplint_core::engine::{Definition, syntax};

/// The store of tools that were imported under names that every harness may use.
pub const IMPORTED: &str = "imported";
const UNSAFE_IN_NAMES: &AsciiSet = &NON_ALPHANUMERIC.remove(b'_').remove(b'-');

/// The tools under one harness's naming: of the servers that it uses everywhere, or of those of one project.
#[derive(Clone, Debug)]
pub struct SchemaStore {
    folder: PathBuf,
    /// The servers for which a nearer project has its own of the same name.
    hidden: Vec<String>,
}

/// The folders that have servers of their own in one harness, with the names of those.
#[derive(Default, Serialize, Deserialize)]
struct Projects {
    projects: BTreeMap<String, Vec<String>>,
}

impl Stored for Projects {
    const IS_PRETTY: bool = true;
}

#[derive(Default, Serialize, Deserialize)]
struct Index {
    servers: BTreeMap<String, LearnedServer>,
}

impl Stored for Index {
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

impl Stored for SavedTool {}

#[derive(Serialize, Deserialize)]
pub struct LearnedServer {
    pub time: Timestamp,
    tools: Vec<String>,
}

impl SchemaStore {
    pub fn new(home: &Home, name: &str) -> Self {
        Self::at(home.data("learned").join(name))
    }

    fn at(folder: PathBuf) -> Self {
        Self { folder, hidden: Vec::new() }
    }

    /// The store for a server that only `project` uses. With no project, it is this one.
    pub fn for_project(&self, project: Option<&Path>) -> Self {
        let Some(project) = project else { return self.clone() };
        Self::at(self.folder.join("projects").join(fingerprint(&[&project_key(project)])))
    }

    /// Records that `project` has its own `server`, so that no other of that name speaks for it.
    pub fn reserve(&self, project: &Path, server: &str) -> Result<()> {
        format::update(&self.projects_file(), |Projects { projects }| {
            let servers = projects.entry(project_key(project)).or_default();
            servers.push(server.to_owned());
            servers.sort_unstable();
            servers.dedup();
            Ok(())
        })
    }

    /// Undoes that for each server of `project` that is not among `kept`.
    pub fn release(&self, project: &Path, kept: &[&str]) -> Result<()> {
        if !self.projects_file().exists() {
            return Ok(());
        }
        format::update(&self.projects_file(), |Projects { projects }| {
            let Some(servers) = projects.get_mut(&project_key(project)) else { return Ok(()) };
            for server in servers.extract_if(.., |server| !kept.contains(&server.as_str())) {
                let store = self.for_project(Some(project));
                format::update(&store.index_file(), |Index { servers }| {
                    store.forget(&server, servers.remove(&server), &[])
                })?;
            }
            projects.retain(|_, servers| !servers.is_empty());
            Ok(())
        })
    }

    /// The stores that apply in `folder`, the first with the last word. Outside a harness, those of all.
    pub(super) fn for_harness(home: &Home, harness: Option<&str>, folder: &Path) -> Result<Vec<Self>, Mistake> {
        let Some(harness) = harness else {
            let entries = fs::read_dir(home.data("learned")).into_iter().flatten().flatten();
            let mut paths: Vec<_> = entries.map(|entry| entry.path()).filter(|path| path.is_dir()).collect();
            paths.sort_unstable();
            let mut stores = Vec::new();
            for path in paths {
                stores.extend(Self::at(path).with_projects(folder)?);
            }
            return Ok(stores);
        };
        let mut stores = Self::new(home, harness).with_projects(folder)?;
        stores.push(Self::new(home, IMPORTED));
        Ok(stores)
    }

    /// The stores of the projects that `folder` is in, the nearest first, and then this one.
    fn with_projects(mut self, folder: &Path) -> Result<Vec<Self>, Mistake> {
        let path = self.projects_file();
        let listed = format::read::<Projects>(&path).map_err(|error| Mistake::unreadable(&path, &error))?;
        let Some(Projects { mut projects }) = listed else { return Ok(vec![self]) };
        let mut stores = Vec::new();
        for project in files::real_path(folder).ancestors() {
            if let Some(servers) = projects.remove(&*project.to_string_lossy()) {
                stores.push(Self { hidden: self.hidden.clone(), ..self.for_project(Some(project)) });
                self.hidden.extend(servers);
            }
        }
        stores.push(self);
        Ok(stores)
    }

    fn projects_file(&self) -> PathBuf {
        self.folder.with_extension("projects.json")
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
            Ok(SavedTool { name, server, schema, read_only }) if name == tool && !self.hidden.contains(&server) => {
                Ok(syntax::strict(schema.get()).ok().map(|schema| (Definition { name, schema, read_only }, server)))
            }
            _ => Ok(None),
        }
    }

    pub(super) fn names(&self) -> impl Iterator<Item = String> {
        let names = fs::read_dir(&self.folder).into_iter().flatten().flatten().filter_map(|entry| {
            let name = entry.file_name().into_string().ok()?;
            Some(percent_decode_str(name.strip_suffix(".json")?).decode_utf8().ok()?.into_owned())
        });
        let mut hidden = if self.hidden.is_empty() { BTreeMap::new() } else { self.servers().unwrap_or_default() };
        hidden.retain(|server, _| self.hidden.contains(server));
        names.filter(move |name| !hidden.values().any(|learned| learned.tools.contains(name)))
    }

    /// What each server has taught, and when.
    pub fn servers(&self) -> Result<BTreeMap<String, LearnedServer>> {
        Ok(format::read::<Index>(&self.index_file())?.unwrap_or_default().servers)
    }

    /// Replaces what `server` taught before.
    pub fn save(&self, server: &str, tools: &[Definition]) -> Result<()> {
        format::update(&self.index_file(), |Index { servers }| {
            for Definition { name, schema, read_only } in tools.iter().cloned() {
                let (file, schema) = (self.file(&name), RawValue::from_string(schema.to_string())?);
                format::write(&file, &SavedTool { name, server: server.to_owned(), schema, read_only })?;
            }
            let names: Vec<String> = tools.iter().map(|tool| tool.name.clone()).collect();
            let earlier =
                servers.insert(server.to_owned(), LearnedServer { time: Timestamp::now(), tools: names.clone() });
            self.forget(server, earlier, &names)
        })
    }

    /// Removes what `server` has taught `earlier`, but for the tools that are `kept` or are now another server's.
    fn forget(&self, server: &str, earlier: Option<LearnedServer>, kept: &[String]) -> Result<()> {
        let gone = earlier.iter().flat_map(|learned| &learned.tools).filter(|name| !kept.contains(name));
        for name in gone.filter(|name| matches!(self.get(name), Ok(Some((_, teacher))) if teacher == server)) {
            fs::remove_file(self.file(name)).with_context(|| format!("cannot forget the tool {name}"))?;
        }
        Ok(())
    }
}

/// On Windows a working folder keeps the links and the capitals that the user typed.
fn project_key(project: &Path) -> String {
    files::real_path(project).to_string_lossy().into_owned()
}
