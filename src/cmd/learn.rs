//! `toolsplint learn`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use futures_util::{StreamExt, stream};

use super::terminal::{self, count};
use crate::harness::settings::{Places, Server};
use crate::harness::{self, Harness};
use crate::registry::learned::{IMPORTED, SchemaStore};
use crate::store::{Home, files, shown};
use crate::transport::mcp::Transport;
use crate::transport::{http, mcp};
use toolsplint_core::engine::{Definition, ToolSchema};

const AT_ONCE: usize = 4;
pub const TIMEOUT_SECONDS: u64 = 30;

#[derive(clap::Args, Default)]
pub struct Learn {
    /// Also start the servers that this project's own files name, which runs their commands
    #[arg(long)]
    project: bool,
    /// Only this harness's servers, or its naming
    #[arg(long, value_parser = super::harness_parser())]
    harness: Option<&'static dyn Harness>,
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
type Use = (&'static dyn Harness, String);

impl Learn {
    pub fn run(self) -> Result<ExitCode> {
        let home = Home::locate()?;
        if let Some(path) = &self.from {
            return self.import(&home, path).map(|()| ExitCode::SUCCESS);
        }
        let (servers, mut is_clean) = self.servers(&Places::new(&super::working_folder()?)?);
        if let Some(name) = &self.server
            && servers.is_empty()
        {
            bail!("found no MCP server to ask by the name {name}\nhint: `toolsplint doctor` lists them");
        }
        if servers.is_empty() {
            terminal::say("No MCP server to ask was found in your harnesses' settings.");
        }
        let timeout = Duration::from_secs(self.timeout.unwrap_or(TIMEOUT_SECONDS));
        let bar = terminal::progress(servers.len() as u64, "asking servers");
        let ask = async |(transport, uses): (Transport, Vec<Use>)| (mcp::list_tools(&transport, timeout).await, uses);
        http::runtime()?.block_on(stream::iter(servers).map(ask).buffer_unordered(AT_ONCE).for_each(
            |(tools, uses)| {
                let saved = tools.and_then(|tools| {
                    uses.iter().try_for_each(|(harness, name)| save(&home, *harness, name, &tools)).map(|()| tools)
                });
                let titles: Vec<_> = uses.iter().map(|(harness, _)| harness.about().title).collect();
                let server = format!("{} ({})", uses[0].1, titles.join(", "));
                is_clean &= saved.is_ok();
                bar.suspend(|| match saved {
                    Ok(tools) => {
                        terminal::say(&format!("{server}: learned {}", count(tools.len(), "tool")));
                        warn_of_unusable_parts(&tools);
                    }
                    Err(error) => terminal::warn(&format!("{server}: {error:#}; whatever was learned before is kept")),
                });
                bar.inc(1);
                std::future::ready(())
            },
        ));
        bar.finish_and_clear();
        Ok(super::status(is_clean))
    }

    fn harnesses(&self) -> Vec<&'static dyn Harness> {
        self.harness.map_or_else(|| harness::ALL.iter().rev().copied().collect(), |one| vec![one])
    }

    /// Each server once, however many harnesses use it; and whether all settings could be read.
    fn servers(&self, places: &Places) -> (BTreeMap<Transport, Vec<Use>>, bool) {
        let (mut servers, mut skipped, mut is_clean) =
            (BTreeMap::<_, Vec<Use>>::new(), indexmap::IndexSet::new(), true);
        for harness in
            self.harnesses().into_iter().filter(|harness| self.harness.is_some() || harness.is_present(places))
        {
            let mut by_name = BTreeMap::new();
            for server in harness.servers(places) {
                match server {
                    Ok(server) if self.server.as_ref().is_some_and(|only| *only != server.name) => {}
                    Ok(Server { name, from_project: true, .. }) if !self.project => drop(skipped.insert(name)),
                    Ok(server) => drop(by_name.insert(server.name, server.transport)),
                    Err(error) => {
                        is_clean = false;
                        terminal::warn(&format!("{error:#}"));
                    }
                }
            }
            for (name, transport) in by_name {
                servers.entry(transport).or_default().push((harness, name));
            }
        }
        if !skipped.is_empty() {
            terminal::say(&format!(
                "Not started, since the project names them: {}",
                Vec::from_iter(skipped).join(", ")
            ));
            terminal::hint("if you trust the project, run `toolsplint learn --project`");
        }
        (servers, is_clean)
    }

    fn import(&self, home: &Home, path: &Path) -> Result<()> {
        let tools = mcp::import(&files::read_named(path)?).with_context(|| format!("cannot import {}", shown(path)))?;
        match &self.server {
            Some(server) => self.harnesses().into_iter().try_for_each(|harness| save(home, harness, server, &tools))?,
            None => SchemaStore::new(home, self.harness.map_or(IMPORTED, Harness::name))
                .save(&shown(&std::path::absolute(path)?), &tools)?,
        }
        terminal::say(&format!("Learned {} from {}.", count(tools.len(), "tool"), shown(path)));
        warn_of_unusable_parts(&tools);
        Ok(())
    }
}

fn save(home: &Home, harness: &dyn Harness, server: &str, tools: &[Definition]) -> Result<()> {
    let named: Vec<_> =
        tools.iter().map(|tool| Definition { name: harness.mcp_name(server, &tool.name), ..tool.clone() }).collect();
    SchemaStore::new(home, harness.name()).save(server, &named)
}

fn warn_of_unusable_parts(tools: &[Definition]) {
    for line in tools.iter().flat_map(|tool| ToolSchema::new(tool.schema.clone()).unusable_parts(&tool.name)) {
        terminal::warn(&line);
    }
}
