//! Codex.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::settings::{self, Places, Server};
use super::{About, Harness, Payload, Reply, Rewrites, wire};
use crate::repair::Json;
use crate::setup::{self, Piece};

pub struct Codex;

impl Codex {
    fn files(&self, places: &Places, name: &str) -> Vec<PathBuf> {
        [vec![self.folder(places).join(name)], places.project_files(&format!(".codex/{name}"))].concat()
    }
}

impl Harness for Codex {
    fn about(&self) -> &About {
        &About {
            name: "codex",
            title: "Codex",
            program: "codex",
            tools: include_str!("../../hooks/codex/tools.toml"),
            folder: (".codex", Some("CODEX_HOME")),
            rewrites: Rewrites::WithNote,
            advice: &[
                "Start `codex` once and accept \"Hooks need review\". Until then, Codex skips the hook without a word.",
                "No hook sees a malformed shell command or patch there. To repair those too, use `toolsplint run codex`.",
            ],
        }
    }

    fn recognises(&self, payload: &Payload<'_>) -> bool {
        payload.turn_id.is_some()
    }

    fn validates_first(&self, tool: &str) -> bool {
        matches!(tool, "Bash" | "apply_patch")
    }

    fn reply(&self, payload: &Payload<'_>, reply: &Reply) -> Json {
        // Codex takes `updatedInput` only with `allow`, which skips none of its approvals.
        wire::reply(payload, reply, |input| {
            vec![("permissionDecision", "allow".into()), ("updatedInput", input.clone())]
        })
    }

    fn pieces(&self, places: &Places, for_project: bool) -> Vec<Piece> {
        vec![Piece::hooks(
            self.folder_for(places, for_project).join("hooks.json"),
            include_str!("../../hooks/codex/hooks.json"),
        )]
    }

    fn has_other_guard(&self, places: &Places, tool: &str) -> bool {
        let names: &[&str] = if tool == "apply_patch" { &[tool, "Edit", "Write"] } else { &[tool] };
        settings::has_other_hook(
            ["hooks.json", "config.toml"].map(|name| self.files(places, name)).concat(),
            "PreToolUse",
            names,
        )
    }

    fn servers(&self, places: &Places) -> Vec<Result<Server>> {
        let files = self.files(places, "config.toml");
        settings::servers(&files[..1], &files[1..], "mcp_servers")
    }

    fn mcp_name(&self, server: &str, tool: &str) -> String {
        settings::sanitised(&format!("mcp__{server}__{tool}"), "")
    }

    fn obstacles(&self, places: &Places, hooks: &Path, _: Option<&str>) -> Vec<(String, String)> {
        let is_trusted = || {
            let (binary, registered) = (std::env::current_exe().ok()?, settings::read(hooks).ok()?);
            let is_ours = |hook: &Json| hook.text("command").is_some_and(|command| setup::is_ours(command, &binary));
            let mut groups = registered.get("hooks")?.list("PreToolUse").iter().enumerate();
            let (group, hook) =
                groups.find_map(|(index, group)| Some((index, group.list("hooks").iter().position(is_ours)?)))?;
            let config = settings::read(&self.folder(places).join("config.toml")).ok()?;
            let record =
                config.get("hooks")?.get("state")?.get(&format!("{}:pre_tool_use:{group}:{hook}", hooks.display()))?;
            Some(record.text("trusted_hash").is_some() && record.get("enabled") != Some(&Json::Bool(false)))
        };
        let problem = (
            "Codex has not been told to trust the hook, and skips it",
            "start `codex` and accept \"Hooks need review\"",
        );
        Vec::from_iter((is_trusted() != Some(true)).then(|| (problem.0.to_owned(), problem.1.to_owned())))
    }
}
