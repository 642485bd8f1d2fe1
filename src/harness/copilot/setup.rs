//! Copilot CLI's settings: its MCP servers, and what keeps our hook from running.

use std::env;
use std::path::Path;

use anyhow::{Error, Result};

use super::{ABOUT, Copilot};
use crate::harness::Setup;
use crate::harness::settings::obstacle::{self, Obstacle};
use crate::harness::settings::variables::Syntax;
use crate::harness::settings::{self, Layers, Places, Server, managed};
use crate::store::files::real_path;
use crate::transport::mcp::Transport;

/// The last has the last word.
pub const PROJECT_SETTINGS: [&str; 4] = [
    ".claude/settings.json",
    ".claude/settings.local.json",
    ".github/copilot/settings.json",
    ".github/copilot/settings.local.json",
];
const MANAGED_FOLDER: &str = managed::folder(
    "/etc/github-copilot",
    "/Library/Application Support/GitHubCopilot",
    r"C:\Program Files\GitHubCopilot",
);
pub const POLICY_FOLDER: &str =
    if cfg!(windows) { r"C:\ProgramData\GitHub\Copilot\policy.d" } else { "/etc/github-copilot/policy.d" };
const LONGEST_NAME: usize = 64;

impl Setup for Copilot {
    fn template(&self, for_project: bool) -> String {
        let hooks = include_str!("../../../hooks/copilot/toolsplint.json");
        // On Windows it passes over a hook that has only `bash`.
        if cfg!(windows) || for_project {
            return hooks
                .replace(r#""timeoutSec""#, r#""powershell": "toolsplint hook copilot; exit 0", "timeoutSec""#);
        }
        hooks.to_owned()
    }

    fn servers(&self, places: &Places, errors: &mut Vec<Error>) -> Result<Vec<Server>> {
        let mut files = Layers::of([ABOUT.folder(places).join("mcp-config.json")])?;
        let (usual, mut others) = (places.project_files(".mcp.json"), places.project_files(".github/mcp.json"));
        // In a folder that has both, only `.mcp.json` is read.
        others.retain(|other| !usual.iter().any(|file| file.with_file_name(".github/mcp.json") == *other));
        files.add_project_servers([others, usual].concat(), errors);
        let mut servers = files.mcp_servers(&|text, _| Ok(Syntax::BracesOrBare.expand(text)));

        let (layers, managed) = (layers(places)?, managed_layers()?);
        let disabled = layers.all_texts(&["disabledMcpServers"]);
        servers
            .retain(|server| !disabled.contains(&server.name.as_str()) && managed::admits(&managed, &managed, server));
        for server in &mut servers {
            let Transport::Stdio { env, .. } = &mut server.transport else { continue };
            // Here a variable's bare name stands for its value too.
            for value in env.set.values_mut() {
                if let Ok(named) = env::var(&value) {
                    *value = named;
                }
            }
        }
        Ok(servers)
    }

    fn mcp_name(&self, server: &str, tool: &str) -> String {
        let mut name = settings::sanitised_with(&format!("{server}-{tool}"), "_", '-');
        name.truncate(LONGEST_NAME);
        name
    }

    fn obstacles(&self, places: &Places, hooks: &Path, _: Option<&str>) -> Result<Vec<Obstacle>> {
        let all = layers(places)?;
        let own = all.clone().without_project();
        let is_trusted = trusts_project(&own, places);
        let mut found = managed::obstacles(&managed_layers()?);
        for layers in [if is_trusted { all } else { own }, Layers::of([hooks.to_owned()])?] {
            found.extend(obstacle::setting(&layers, &["disableAllHooks"], true));
        }
        if hooks.parent() != Some(&ABOUT.folder(places).join("hooks")) && !is_trusted {
            found.push(obstacle::untrusted_folder(&ABOUT));
        }
        Ok(found)
    }
}

fn layers(places: &Places) -> Result<Layers> {
    // Older versions keep their settings in `config.json`.
    let mut layers = Layers::of(["config.json", "settings.json"].map(|name| ABOUT.folder(places).join(name)))?;
    if places.root() != places.home {
        layers.add_project(PROJECT_SETTINGS.map(|name| places.root().join(name)))?;
    }
    Ok(layers)
}

fn managed_layers() -> Result<Layers> {
    Layers::of(managed::files(Path::new(MANAGED_FOLDER))?)
}

fn trusts_project(own: &Layers, places: &Places) -> bool {
    let folders = [own.all_texts(&["trustedFolders"]), own.all_texts(&["trusted_folders"])].concat();
    env::var("COPILOT_ALLOW_ALL").is_ok_and(|value| value == "true")
        || folders.iter().any(|folder| real_path(&places.project).starts_with(real_path(folder.as_ref())))
}
