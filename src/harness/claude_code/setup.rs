//! What `install`, `doctor` and `learn` need of Claude Code.

use std::path::Path;

use anyhow::{Error, Result};

use super::{ClaudeCode, config, servers};
use crate::harness::Setup;
use crate::harness::settings::obstacle::Obstacle;
use crate::harness::settings::{Places, Server};
use crate::setup::InstallFile;

const MODULE: &str = concat!(
    include_str!("../../../hooks/shared.js"),
    include_str!("../../../hooks/claude-code/plugin/hooks/register.js")
);
const MODULES: &str = include_str!("../../../hooks/claude-code/plugin/hooks/hooks.json");
const MANIFEST: &str = include_str!("../../../hooks/claude-code/plugin/.claude-plugin/plugin.json");

impl Setup for ClaudeCode {
    fn template(&self, _: bool) -> String {
        include_str!("../../../hooks/claude-code/settings.json").to_owned()
    }

    fn plugin(&self, folder: &Path) -> Vec<InstallFile> {
        let plugin = folder.join("skills/toolsplint");
        let file = |name: &str, text| InstallFile::new(plugin.join(name), text);
        let leavings = vec![plugin.join(".claude-plugin/types"), plugin.join("tsconfig.json")];
        vec![
            file("hooks/register.js", MODULE),
            file("hooks/hooks.json", MODULES),
            InstallFile { leavings, ..file(".claude-plugin/plugin.json", MANIFEST) },
        ]
    }

    fn servers(&self, places: &Places, errors: &mut Vec<Error>) -> Result<Vec<Server>> {
        servers::find(places, errors)
    }

    fn obstacles(&self, places: &Places, hooks: &Path, version: Option<&str>) -> Result<Vec<Obstacle>> {
        Ok(config::obstacles(places, hooks, version))
    }
}
