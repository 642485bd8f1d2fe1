//! Claude Code.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::settings::{self, Places, Server};
use super::{About, Harness, Payload, Reply, Rewrites, wire};
use crate::repair::Json;
use crate::setup::Piece;
use crate::store::{folder_from_env, shown};

/// The first version that loads plugin modules.
const MODULES_SINCE: [u32; 3] = [2, 1, 293];
const MANAGED: [&str; 2] =
    ["/etc/claude-code/managed-settings.json", "/Library/Application Support/ClaudeCode/managed-settings.json"];

pub struct ClaudeCode;

impl ClaudeCode {
    /// Every settings file that applies.
    pub fn settings_files(&self, places: &Places) -> Vec<PathBuf> {
        let project =
            ["settings.json", "settings.local.json"].map(|name| places.project_files(&format!(".claude/{name}")));
        [self.folder(places).join("settings.json")]
            .into_iter()
            .chain(project.concat())
            .chain(MANAGED.map(PathBuf::from))
            .collect()
    }
}

impl Harness for ClaudeCode {
    fn about(&self) -> &About {
        &About {
            name: "claude-code",
            title: "Claude Code",
            program: "claude",
            tools: include_str!("../../hooks/claude-code/tools.toml"),
            folder: (".claude", Some("CLAUDE_CONFIG_DIR")),
            rewrites: Rewrites::WithNote,
            advice: &[],
        }
    }

    fn recognises(&self, payload: &Payload<'_>) -> bool {
        payload.hook_event_name.is_some()
    }

    fn validates_first(&self, tool: &str) -> bool {
        !tool.starts_with("mcp__")
    }

    fn reply(&self, payload: &Payload<'_>, reply: &Reply) -> Json {
        if payload.hook_event_name.as_deref() != Some("PluginStep") {
            // Never `allow`: here it would skip the user's permission prompt.
            return wire::reply(payload, reply, |input| vec![("updatedInput", input.clone())]);
        }
        // The input goes as text, since JavaScript would round its numbers.
        let calls = reply.calls.iter().map(|(id, call)| {
            let fields = [
                ("id", id.clone()),
                ("name", call.name.clone()),
                ("input", call.input.to_string()),
                ("note", call.note()),
            ];
            Json::object(fields.map(|(key, text)| (key, text.into())))
        });
        let calls = Some(Json::Array(calls.collect())).filter(|calls| !calls.is_empty());
        Json::object(
            calls.map(|calls| ("calls", calls)).into_iter().chain(reply.message().map(|text| ("message", text))),
        )
    }

    fn pieces(&self, places: &Places, for_project: bool) -> Vec<Piece> {
        let folder = self.folder_for(places, for_project);
        let plugin = folder.join("skills/toolsplint");
        vec![
            Piece::hooks(folder.join("settings.json"), include_str!("../../hooks/claude-code/settings.json")),
            Piece::file(
                plugin.join("hooks/register.js"),
                include_str!("../../hooks/claude-code/plugin/hooks/register.js"),
            ),
            Piece::file(
                plugin.join("hooks/hooks.json"),
                include_str!("../../hooks/claude-code/plugin/hooks/hooks.json"),
            ),
            Piece::file(
                plugin.join(".claude-plugin/plugin.json"),
                include_str!("../../hooks/claude-code/plugin/.claude-plugin/plugin.json"),
            )
            .leaving(&[".claude-plugin/types", "tsconfig.json"], &plugin),
        ]
    }

    fn has_other_guard(&self, places: &Places, tool: &str) -> bool {
        settings::has_other_hook(self.settings_files(places), "PreToolUse", &[tool])
    }

    fn servers(&self, places: &Places) -> Vec<Result<Server>> {
        let state = folder_from_env("CLAUDE_CONFIG_DIR").unwrap_or_else(|| places.home.clone()).join(".claude.json");
        let mut servers =
            settings::servers(std::slice::from_ref(&state), &places.project_files(".mcp.json"), "mcpServers");
        // The user added these themselves, for one project.
        for folder in places.project.ancestors().filter_map(Path::to_str) {
            servers.extend(
                settings::servers_in(&state, &["projects", folder, "mcpServers"], false)
                    .into_iter()
                    .filter(Result::is_ok),
            );
        }
        servers
    }

    fn obstacles(&self, places: &Places, _: &Path, version: Option<&str>) -> Vec<(String, String)> {
        let turns_off = |path: &PathBuf| {
            settings::read(path).is_ok_and(|file| file.get("disableAllHooks") == Some(&Json::Bool(true)))
        };
        let disabled = self.settings_files(places).into_iter().filter(turns_off);
        let disabled = disabled.map(|path| {
            (format!("{} turns off all hooks and plugin modules", shown(&path)), "remove `disableAllHooks`".to_owned())
        });
        let numbers =
            version.map(|version| version.split('.').filter_map(|part| part.parse().ok()).collect::<Vec<u32>>());
        let old = numbers.filter(|numbers| numbers[..] < MODULES_SINCE[..]).map(|_| {
            (
                "the plugin cannot load before version 2.1.293, so malformed built-in calls are not repaired"
                    .to_owned(),
                "run `claude update`".to_owned(),
            )
        });
        disabled.chain(old).collect()
    }
}
