//! What `install`, `doctor` and `learn` need of OpenCode.

use std::path::Path;

use anyhow::{Error, Result};

use super::{OpenCode, config};
use crate::harness::Setup;
use crate::harness::settings::obstacle::{self, Obstacle};
use crate::harness::settings::server::Overlap;
use crate::harness::settings::{self, Places, Server};

impl Setup for OpenCode {
    fn template(&self, _: bool) -> String {
        let plugin =
            concat!(include_str!("../../../hooks/shared.js"), include_str!("../../../hooks/opencode/toolsplint.js"));
        plugin.replacen(r#"HARNESS = "opencode""#, &format!(r#"HARNESS = "{}""#, self.about.name), 1)
    }

    fn servers(&self, places: &Places, _: &mut Vec<Error>) -> Result<Vec<Server>> {
        Ok(self
            .layers(places)?
            .servers(&["mcp"], Overlap::Merged, &|text, layer| config::expanded(text, layer, places)))
    }

    fn mcp_name(&self, server: &str, tool: &str) -> String {
        settings::sanitised(&format!("{server}_{tool}"), "-")
    }

    fn obstacles(&self, places: &Places, hooks: &Path, _: Option<&str>) -> Result<Vec<Obstacle>> {
        let mut found = obstacle::variables(&[&self.variable_name("PURE")]);
        if hooks.parent() != Some(&self.about.folder(places).join("plugins")) {
            found.extend(obstacle::variables(&[&self.variable_name("DISABLE_PROJECT_CONFIG")]));
        }
        Ok(found)
    }
}
