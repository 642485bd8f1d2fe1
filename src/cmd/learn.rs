//! `toolsplint learn`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use futures_util::{StreamExt, stream};
use indexmap::IndexSet;

use super::terminal::{self, count};
use crate::harness::settings::{Places, Server};
use crate::harness::{self, Setup};
use crate::registry::learned::{IMPORTED, SchemaStore};
use crate::store::{Home, files, shown};
use crate::transport::mcp::Transport;
use crate::transport::{http, mcp};
use toolsplint_core::engine::{Definition, ToolSchema};

const AT_ONCE: usize = 4;
const TIMEOUT_SECONDS: u64 = 30;

#[derive(clap::Args, Default)]
pub struct Learn {
    /// Also start the servers that this project's own files name, which runs their commands
    #[arg(long)]
    project: bool,
    /// Only this harness's servers, or its naming
    #[arg(long, value_parser = super::setup_parser())]
    harness: Option<&'static dyn Setup>,
    /// Only the server of this name; with --from, the server that the tools belong to
    #[arg(long, value_name = "NAME")]
    server: Option<String>,
    /// Import a tool list in MCP, Anthropic or OpenAI form, and start no server
    #[arg(long, value_name = "FILE")]
    from: Option<PathBuf>,
    /// How long each server has to answer [default: 30]
    #[arg(long, value_name = "SECONDS")]
    timeout: Option<u64>,
}

/// A server, under the name that one harness has for it.
struct Use<'p> {
    harness: &'static dyn Setup,
    name: String,
    /// The folder that it is for, unless it is used everywhere.
    project: Option<&'p Path>,
}

impl Use<'_> {
    fn save(&self, home: &Home, tools: &[Definition]) -> Result<()> {
        let rename =
            |tool: &Definition| Definition { name: self.harness.mcp_name(&self.name, &tool.name), ..tool.clone() };
        let store = SchemaStore::new(home, self.harness.about().name);
        store.for_project(self.project).save(&self.name, &Vec::from_iter(tools.iter().map(rename)))?;
        match self.project {
            Some(project) => store.reserve(project, &self.name),
            None => Ok(()),
        }
    }
}

/// What the harnesses' settings call for.
#[derive(Default)]
struct Plan<'p> {
    /// Each server once, however many harnesses start it in the same way.
    servers: BTreeMap<Transport, Vec<Use<'p>>>,
    /// The project's servers, which were not asked for.
    skipped: IndexSet<String>,
    /// Why settings could not be read.
    errors: IndexSet<String>,
}

impl Learn {
    pub fn run(self) -> Result<ExitCode> {
        let (home, places) = (Home::locate()?, Places::new(&super::working_folder()?)?);
        if let Some(path) = &self.from {
            return self.import(&home, &places, path).map(|()| ExitCode::SUCCESS);
        }
        let Plan { servers, skipped, errors } = self.plan(&home, &places)?;
        // With it, `scan` stops advising this command, even if no server has answered.
        files::write(&home.data("learned").join(".asked"), "{\"version\":1}\n")?;
        let mut is_clean = errors.is_empty();
        for error in errors {
            terminal::warn(&error);
        }
        if !skipped.is_empty() {
            let names = Vec::from_iter(skipped).join(", ");
            terminal::say(&format!("Not started, since the project names them: {names}"));
            terminal::hint("if you trust the project, run `toolsplint learn --project`");
        }
        if let Some(name) = &self.server
            && servers.is_empty()
        {
            bail!(
                "found no MCP server to ask by the name {name}\nhint: `toolsplint doctor` lists those that are turned on"
            );
        }
        if servers.is_empty() {
            terminal::say("No MCP server to ask was found in your harnesses' settings.");
        }
        let timeout = Duration::from_secs(self.timeout.unwrap_or(TIMEOUT_SECONDS));
        let bar = terminal::progress(servers.len() as u64, "asking servers");
        let ask = |(transport, uses)| async move { (mcp::list_tools(&transport, timeout).await, uses) };
        let mut answers = stream::iter(servers).map(ask).buffer_unordered(AT_ONCE);
        http::runtime()?.block_on(async {
            while let Some((tools, uses)) = answers.next().await {
                is_clean &= bar.suspend(|| save_and_tell(&home, tools, &uses));
                bar.inc(1);
            }
        });
        bar.finish_and_clear();
        Ok(super::status(is_clean))
    }

    fn harnesses(&self) -> Vec<&'static dyn Setup> {
        self.harness.map_or_else(|| harness::setups().collect(), |one| vec![one])
    }

    fn plan<'p>(&self, home: &Home, places: &'p Places) -> Result<Plan<'p>> {
        let mut plan = Plan::default();
        for harness in self.harnesses() {
            if self.harness.is_none() && !harness.is_present(places) {
                continue;
            }
            let found = harness.all_servers(places);
            let is_whole = found.iter().all(Result::is_ok);
            plan.errors.extend(found.iter().filter_map(|server| Some(format!("{:#}", server.as_ref().err()?))));
            let servers = Vec::from_iter(found.into_iter().flatten());
            if is_whole {
                keep_apart(&SchemaStore::new(home, harness.about().name), &servers, places)?;
            }
            for server in servers {
                if self.server.as_ref().is_some_and(|only| *only != server.name) {
                    continue;
                }
                if server.from_project && !self.project {
                    plan.skipped.insert(server.name);
                    continue;
                }
                let used = Use { harness, project: server.project(places), name: server.name };
                plan.servers.entry(server.transport).or_default().push(used);
            }
        }
        Ok(plan)
    }

    fn import(&self, home: &Home, places: &Places, path: &Path) -> Result<()> {
        let tools = mcp::import(&files::read_named(path)?).with_context(|| format!("cannot import {}", shown(path)))?;
        match &self.server {
            Some(name) => {
                let find = |harness: &dyn Setup| {
                    harness.all_servers(places).into_iter().flatten().rfind(|server| server.name == *name)
                };
                // A harness that has no such server follows one that has.
                let elsewhere = self.harnesses().into_iter().find_map(find);
                for harness in self.harnesses() {
                    let project = find(harness).or(elsewhere.clone()).and_then(|server| server.project(places));
                    Use { harness, name: name.clone(), project }.save(home, &tools)?;
                }
            }
            None => SchemaStore::new(home, self.harness.map_or(IMPORTED, |harness| harness.about().name))
                .save(&shown(&std::path::absolute(path)?), &tools)?,
        }
        terminal::say(&format!("Learned {} from {}.", count(tools.len(), "tool"), shown(path)));
        warn_of_unusable_parts(&tools);
        Ok(())
    }
}

/// Keeps one server's answer for each of its uses. False if nothing was learned.
fn save_and_tell(home: &Home, tools: Result<Vec<Definition>>, uses: &[Use<'_>]) -> bool {
    let titles: Vec<_> = uses.iter().map(|used| used.harness.about().title).collect();
    let server = format!("{} ({})", uses[0].name, titles.join(", "));
    let saved = tools.and_then(|tools| {
        for used in uses {
            used.save(home, &tools)?;
        }
        Ok(tools)
    });
    match &saved {
        Ok(tools) => {
            terminal::say(&format!("{server}: learned {}", count(tools.len(), "tool")));
            warn_of_unusable_parts(tools);
        }
        Err(error) => terminal::warn(&format!("{server}: {error:#}; whatever was learned before is kept")),
    }
    saved.is_ok()
}

/// Where the project has a server of its own in place of the user's, the user's schemas do not apply, even before the
/// project's are learned. They apply again once the project has dropped its own.
fn keep_apart(store: &SchemaStore, servers: &[Server], places: &Places) -> Result<()> {
    for folder in places.project.ancestors() {
        let own = servers.iter().filter(|server| server.project(places) == Some(folder));
        let names: Vec<&str> = own.map(|server| server.name.as_str()).collect();
        // From below, some harnesses do not see a folder's servers.
        if folder == places.project {
            store.release(folder, &names)?;
        }
        for name in names {
            if servers.iter().any(|server| server.name == name && server.only_for.is_none()) {
                store.reserve(folder, name)?;
            }
        }
    }
    Ok(())
}

fn warn_of_unusable_parts(tools: &[Definition]) {
    for line in tools.iter().flat_map(|tool| ToolSchema::new(tool.schema.clone()).unusable_parts(&tool.name)) {
        terminal::warn(&line);
    }
}
