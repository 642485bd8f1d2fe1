//! Codex.

use std::path::{Path, PathBuf};

use super::{Harness, HookEvent, Payload, Reply, Scope, wire};
use crate::repair::Json;
use crate::setup::Piece;
use crate::store::folder_from_env;

pub struct Codex;

impl Harness for Codex {
    fn name(&self) -> &'static str {
        "codex"
    }

    fn title(&self) -> &'static str {
        "Codex"
    }

    fn tools(&self) -> &'static str {
        include_str!("../../hooks/codex/tools.toml")
    }

    fn recognises(&self, payload: &Payload<'_>) -> bool {
        payload.turn_id.is_some()
    }

    fn validates_first(&self, tool: &str) -> bool {
        matches!(tool, "Bash" | "apply_patch")
    }

    fn reply(&self, event: &HookEvent<'_>, reply: &Reply) -> Json {
        // Codex takes `updatedInput` only with `allow`, which skips none of its approvals.
        wire::reply(event, reply, |input| vec![("permissionDecision", "allow".into()), ("updatedInput", input.clone())])
    }

    fn folder(&self, home: &Path) -> PathBuf {
        folder_from_env("CODEX_HOME").unwrap_or_else(|| home.join(".codex"))
    }

    fn pieces(&self, scope: &Scope) -> Vec<Piece> {
        vec![Piece::hooks(
            scope.folder(self, ".codex").join("hooks.json"),
            include_str!("../../hooks/codex/hooks.json"),
        )]
    }

    fn after_install(&self) -> &'static [&'static str] {
        &["Start `codex` once and accept \"Hooks need review\". Until then, Codex skips the hook without a word."]
    }
}
