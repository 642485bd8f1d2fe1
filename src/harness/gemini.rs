//! Gemini CLI.

use anyhow::Result;

use super::ending::{ErrorWording, Meaning, Phrases};
use super::guards::{self, HookSources};
use super::settings::{self, Places, Server};
use super::{About, Harness, HookReply, Payload, Rewrites, wire};
use crate::gate::Action;
use crate::setup::{InstallFile, Installation};
use crate::store::folder_from_env;
use toolsplint_core::engine::Json;

const SYSTEM_FOLDERS: [&str; 2] = ["/etc/gemini-cli", "/Library/Application Support/GeminiCli"];
const SYSTEM_VARIABLES: [&str; 2] = ["GEMINI_CLI_SYSTEM_SETTINGS_PATH", "GEMINI_CLI_SYSTEM_DEFAULTS_PATH"];

const ERRORS: ErrorWording =
    &[(Meaning::TextNotFound, Phrases::AnywhereInAnyCase(&["could not find an exact match", "occurrence but found"]))];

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
            advice: &["Gemini CLI shows a hook only valid calls, so only paths and edits are repaired there."],
        }
    }

    fn recognises(&self, payload: &Payload<'_>) -> bool {
        matches!(payload.hook_event_name.as_deref(), Some("BeforeTool" | "AfterTool"))
    }

    fn validates_first(&self, _: &str) -> bool {
        true
    }

    fn reply(&self, payload: &Payload<'_>, reply: &HookReply) -> Json {
        let Action::Deny(note) = &reply.action else {
            return wire::reply(payload, reply, |input| vec![("tool_input", input.clone())]);
        };
        let denial = [("decision", "deny".into()), ("reason", note.as_str().into())];
        Json::object(denial.into_iter().chain(reply.message().map(|message| ("systemMessage", message))))
    }

    fn error_wording(&self) -> ErrorWording {
        ERRORS
    }

    fn install_files(&self, places: &Places, for_project: bool) -> Installation {
        Installation::of(InstallFile::hooks(
            self.folder_for(places, for_project).join("settings.json"),
            include_str!("../../hooks/gemini/settings.json"),
        ))
    }

    fn hook_sources(&self, places: &Places) -> Result<HookSources> {
        let folder = folder_from_env("GEMINI_CLI_HOME").map_or(self.folder(places), |home| home.join(".gemini"));
        let mut files = guards::in_project(places, &[".gemini/settings.json"]);
        files.push(folder.join("settings.json"));
        files.extend(guards::json_files_in(SYSTEM_FOLDERS.map(Into::into).into())?);
        files.extend(SYSTEM_VARIABLES.into_iter().filter_map(folder_from_env));
        Ok(HookSources { files, plugins: guards::below(vec![folder.join("extensions")], 1)? })
    }

    fn can_be_run(&self) -> bool {
        false
    }

    fn servers(&self, places: &Places) -> Vec<Result<Server>> {
        settings::plain_servers(self, places)
    }

    fn mcp_name(&self, server: &str, tool: &str) -> String {
        settings::sanitised(&format!("mcp_{server}_{tool}"), "-.")
    }
}
