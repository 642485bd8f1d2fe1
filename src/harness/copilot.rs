//! GitHub Copilot CLI.

use anyhow::Result;

use super::launch::{Launch, variable};
use super::settings::{self, Places, Server};
use super::{About, Harness, Payload, Reply, Rewrites, wire};
use crate::repair::Json;
use crate::setup::Piece;

const BASE_URL: &str = "COPILOT_PROVIDER_BASE_URL";

pub struct Copilot;

impl Harness for Copilot {
    fn about(&self) -> &About {
        &About {
            name: "copilot",
            title: "Copilot CLI",
            program: "copilot",
            tools: include_str!("../../hooks/copilot/tools.toml"),
            folder: (".copilot", Some("COPILOT_HOME")),
            rewrites: Rewrites::WithNote,
            advice: &[],
        }
    }

    /// Whatever Copilot starts inherits its variable, so a transcript or a turn's id outweighs it.
    fn recognises(&self, payload: &Payload<'_>) -> bool {
        let is_marked = payload.timestamp.is_some() || std::env::var_os("COPILOT_CLI").is_some();
        is_marked && payload.transcript_path.is_none() && payload.turn_id.is_none()
    }

    fn validates_first(&self, _: &str) -> bool {
        false
    }

    fn reply(&self, _: &Payload<'_>, reply: &Reply) -> Json {
        // Never `allow`: here it would skip the user's approval.
        let fields = wire::fields(&reply.action, |input| vec![("modifiedArgs", input.clone())]);
        Json::object(fields.into_iter().chain(reply.message().map(|message| ("systemMessage", message))))
    }

    fn pieces(&self, places: &Places, for_project: bool) -> Vec<Piece> {
        let folder = if for_project { places.project.join(".github") } else { self.folder(places) };
        vec![Piece::file(folder.join("hooks/toolsplint.json"), include_str!("../../hooks/copilot/toolsplint.json"))]
    }

    fn servers(&self, places: &Places) -> Vec<Result<Server>> {
        settings::servers(
            &[self.folder(places).join("mcp-config.json")],
            &places.project_files(".mcp.json"),
            "mcpServers",
        )
    }

    fn base_url(&self, _: &Launch) -> Result<Option<String>> {
        Ok(variable(BASE_URL))
    }

    fn point_at(&self, launch: &mut Launch, url: &str) -> Result<()> {
        launch.set_variable(BASE_URL, url);
        Ok(())
    }

    fn mcp_name(&self, server: &str, tool: &str) -> String {
        settings::sanitised(&format!("{server}-{tool}"), "-")
    }
}
