//! What `install`, `doctor` and `learn` need of pi.

use std::path::Path;

use anyhow::{Error, Result};
use sha2::{Digest, Sha256};

use super::{ABOUT, EXTENSION, Pi, is_trusted};
use crate::harness::Setup;
use crate::harness::settings::obstacle::Obstacle;
use crate::harness::settings::{self, Places, Server};
use crate::registry::glob;
use crate::store::shown;
use toolsplint_core::engine::Json;

const LONGEST_TOOL_NAME: usize = 64;

impl Setup for Pi {
    fn template(&self, _: bool) -> String {
        EXTENSION.to_owned()
    }

    fn servers(&self, places: &Places, errors: &mut Vec<Error>) -> Result<Vec<Server>> {
        let [user, project] = [false, true].map(|for_project| ABOUT.folder_for(places, for_project));
        for folder in [&user, &project] {
            if is_turned_off(&settings::read(&folder.join("settings.json")).unwrap_or_default(), &["builtin:mcp"]) {
                return Ok(Vec::new());
            }
        }
        settings::servers(&[user.join("mcp.json")], &[project.join("mcp.json")], errors)
    }

    fn mcp_name(&self, server: &str, tool: &str) -> String {
        let name = settings::sanitised(&format!("mcp__{server}__{tool}"), "");
        if name.len() <= LONGEST_TOOL_NAME {
            return name;
        }
        let hash = format!("{:x}", Sha256::digest(format!("{server}\0{tool}")));
        format!("{}_{}", &name[..LONGEST_TOOL_NAME - 9], &hash[..8])
    }

    fn obstacles(&self, places: &Places, hooks: &Path, _: Option<&str>) -> Result<Vec<Obstacle>> {
        let for_project = !hooks.starts_with(ABOUT.folder(places));
        let mut obstacles = Vec::new();
        if for_project && !is_trusted(places) {
            obstacles.push((
                "pi has not been told to trust this project, and skips its extensions".to_owned(),
                "start `pi` here, and trust the project".to_owned(),
            ));
        }
        let file = ABOUT.folder_for(places, for_project).join("settings.json");
        let names = [ABOUT.hook_file, "toolsplint.js", &hooks.to_string_lossy()];
        if is_turned_off(&settings::read(&file).unwrap_or_default(), &names) {
            obstacles.push((
                format!("`extensions` in {} turns the extension off", shown(&file)),
                "turn it on with `pi config`".to_owned(),
            ));
        }
        Ok(obstacles)
    }
}

/// Whether `extensions` excludes the one that has these names: `-path` beats `+path`, which beats `!glob`.
fn is_turned_off(settings: &Json, names: &[&str]) -> bool {
    let is_listed = |sign: char| {
        let mut patterns = settings.list("extensions").iter().filter_map(|entry| entry.as_str()?.strip_prefix(sign));
        patterns.any(|pattern| names.iter().any(|name| glob::matches(pattern.trim_start_matches("./"), name)))
    };
    is_listed('-') || (is_listed('!') && !is_listed('+'))
}

#[cfg(test)]
mod tests {
    use super::{Pi, Setup};

    #[test]
    fn mcp_tools_are_named_as_pi_names_them() {
        assert_eq!(Pi.mcp_name("my-docs", "a.b"), "mcp__my_docs__a_b");
        assert_eq!(Pi.mcp_name("s", &"t".repeat(60)), format!("mcp__s__{}_2e7a91d5", "t".repeat(47)));
    }
}
