//! Gemini CLI.

use anyhow::Result;

use super::settings::{self, Places, Server};
use super::{About, Harness, Payload, Reply, Rewrites, wire};
use crate::gate::Action;
use crate::repair::Json;
use crate::setup::Piece;

pub struct Gemini;

impl Harness for Gemini {
    fn about(&self) -> &About {
        &About {
            name: "gemini",
            title: "Gemini CLI",
            program: "gemini",
            tools: include_str!("../../hooks/gemini/tools.toml"),
            folder: (".gemini", None),
            rewrites: Rewrites::NoteLater,
            advice: &["Gemini CLI shows a hook only valid calls, so only decorated paths are repaired there."],
        }
    }

    fn recognises(&self, payload: &Payload<'_>) -> bool {
        matches!(payload.hook_event_name.as_deref(), Some("BeforeTool" | "AfterTool"))
    }

    fn validates_first(&self, _: &str) -> bool {
        true
    }

    fn reply(&self, payload: &Payload<'_>, reply: &Reply) -> Json {
        let Action::Deny(note) = &reply.action else {
            return wire::reply(payload, reply, |input| vec![("tool_input", input.clone())]);
        };
        let denial = [("decision", "deny".into()), ("reason", note.as_str().into())];
        Json::object(denial.into_iter().chain(reply.message().map(|message| ("systemMessage", message))))
    }

    fn pieces(&self, places: &Places, for_project: bool) -> Vec<Piece> {
        vec![Piece::hooks(
            self.folder_for(places, for_project).join("settings.json"),
            include_str!("../../hooks/gemini/settings.json"),
        )]
    }

    fn has_other_guard(&self, places: &Places, tool: &str) -> bool {
        settings::has_other_hook(settings::plain_files(self, places), "BeforeTool", &[tool])
    }

    fn servers(&self, places: &Places) -> Vec<Result<Server>> {
        settings::plain_servers(self, places)
    }

    fn mcp_name(&self, server: &str, tool: &str) -> String {
        settings::sanitised(&format!("mcp_{server}_{tool}"), "-.")
    }
}
