//! Reads what harnesses keep in their settings files, such as their MCP servers.

use std::collections::BTreeMap;
use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use regex::{Captures, Regex};

use super::Harness;
use crate::setup;
use crate::store::{files, shown, user_home};
use crate::transport::mcp::Transport;
use toolsplint_core::engine::Json;

/// The user's home, and the folder that they work in.
pub struct Places {
    pub home: PathBuf,
    pub project: PathBuf,
}

impl Places {
    pub fn new(project: &Path) -> Result<Self> {
        Ok(Self { home: user_home()?, project: project.to_owned() })
    }

    /// Each file of this name in the project or above it, short of the user's own.
    pub fn project_files(&self, name: &str) -> Vec<PathBuf> {
        let folders = self.project.ancestors().filter(|folder| *folder != self.home);
        folders.map(|folder| folder.join(name)).filter(|path| path.exists()).collect()
    }
}

#[derive(Clone, Debug)]
pub struct Server {
    pub name: String,
    pub transport: Transport,
    /// It is named by a file that came with the project, and so by anyone.
    pub from_project: bool,
}

/// A settings file in JSON, with or without comments, or in TOML; null if there is none.
pub fn read(path: &Path) -> Result<Json> {
    let Some(text) = files::read(path)? else { return Ok(Json::Null) };
    let parsed = if path.extension().is_some_and(|extension| extension == "toml") {
        // The error's own text quotes the line, which may hold a key.
        toml::from_str(&text).map_err(|error| {
            anyhow!("line {}: {}", files::line_at(&text, error.span().map_or(0, |span| span.start)), error.message())
        })
    } else {
        setup::parse_jsonc(&text)
    };
    parsed.with_context(|| format!("cannot read {}", shown(path)))
}

/// The servers under `key` in the user's files and then the project's.
pub fn servers(user: &[PathBuf], project: &[PathBuf], key: &str) -> Vec<Result<Server>> {
    let files = user.iter().map(|path| (path, false)).chain(project.iter().map(|path| (path, true)));
    files.flat_map(|(path, from_project)| servers_in(path, &[key], from_project)).collect()
}

/// The servers in the table that `keys` lead to. The harnesses' spellings differ, but never clash.
pub fn servers_in(path: &Path, keys: &[&str], from_project: bool) -> Vec<Result<Server>> {
    let settings = match read(path) {
        Ok(settings) => settings,
        Err(error) => return vec![Err(error)],
    };
    let table = keys.iter().try_fold(&settings, |table, key| table.get(key)).and_then(Json::as_object);
    let is_on = |entry: &Json| {
        entry.get("enabled") != Some(&Json::Bool(false)) && entry.get("disabled") != Some(&Json::Bool(true))
    };
    let entries = table.into_iter().flatten().filter(|(_, entry)| is_on(entry));
    entries.map(|(name, entry)| Ok(Server { name: name.clone(), transport: transport(entry), from_project })).collect()
}

fn transport(entry: &Json) -> Transport {
    let table = |keys: &[&str]| -> BTreeMap<String, String> {
        let pairs = keys.iter().filter_map(|key| entry.get(key)?.as_object()).flatten();
        pairs.map(|(name, value)| (name.clone(), value.as_str().map_or_else(|| value.to_string(), expanded))).collect()
    };
    let words = entry.get("command").filter(|command| !command.is_container()).into_iter().chain(entry.list("command"));
    let argv: Vec<String> = words.chain(entry.list("args")).filter_map(Json::as_str).map(expanded).collect();
    match entry.text("httpUrl").or(entry.text("url")) {
        Some(_) if entry.text("type") == Some("sse") => {
            Transport::Unsupported("it uses the old SSE transport".to_owned())
        }
        Some(url) => {
            let mut headers = table(&["headers", "http_headers"]);
            headers.extend(
                table(&["env_http_headers"])
                    .into_iter()
                    .filter_map(|(name, variable)| Some((name, env::var(variable).ok()?))),
            );
            let token = entry.text("bearer_token_env_var").and_then(|variable| env::var(variable).ok());
            headers.extend(token.map(|token| ("Authorization".to_owned(), format!("Bearer {token}"))));
            Transport::Http { url: expanded(url), headers }
        }
        None if argv.is_empty() => Transport::Unsupported("it has neither a command nor a URL".to_owned()),
        None => Transport::Stdio { argv, env: table(&["env", "environment"]), cwd: entry.text("cwd").map(expanded) },
    }
}

/// `text` with `${NAME}`, `${NAME:-default}` and `{env:NAME}` filled in.
pub fn expanded(text: &str) -> String {
    let fill = |found: &Captures<'_>| {
        env::var(&found[1]).unwrap_or_else(|_| found.get(2).map_or(&found[0], |default| default.as_str()).to_owned())
    };
    if text.contains('{')
        && let Ok(pattern) = Regex::new(r"(?:\$\{|\{env:)([A-Za-z0-9_]+)(?::-([^}]*))?\}")
    {
        return pattern.replace_all(text, fill).into_owned();
    }
    text.to_owned()
}

/// `name` with an underscore for each character that is neither a letter, a digit nor one of `also`.
pub fn sanitised(name: &str, also: &str) -> String {
    name.chars().map(|c| if c.is_ascii_alphanumeric() || also.contains(c) { c } else { '_' }).collect()
}

/// The user's `settings.json` and then the project's, for a harness that keeps everything there.
fn plain_files(harness: &dyn Harness, places: &Places) -> Vec<PathBuf> {
    let project = places.project_files(&format!("{}/settings.json", harness.about().folder.0));
    [vec![harness.folder(places).join("settings.json")], project].concat()
}

pub fn plain_servers(harness: &dyn Harness, places: &Places) -> Vec<Result<Server>> {
    let files = plain_files(harness, places);
    servers(&files[..1], &files[1..], "mcpServers")
}
