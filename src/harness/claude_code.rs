//! Claude Code.

use std::path::{Path, PathBuf};

use super::{Harness, HookEvent, Payload, Reply, Scope, wire};
use crate::repair::Json;
use crate::setup::Piece;
use crate::store::folder_from_env;

pub struct ClaudeCode;

impl Harness for ClaudeCode {
    fn name(&self) -> &'static str {
        "claude-code"
    }

    fn title(&self) -> &'static str {
        "Claude Code"
    }

    fn tools(&self) -> &'static str {
        include_str!("../../hooks/claude-code/tools.toml")
    }

    fn recognises(&self, payload: &Payload<'_>) -> bool {
        payload.hook_event_name.is_some()
    }

    fn validates_first(&self, tool: &str) -> bool {
        !tool.starts_with("mcp__")
    }

    fn reply(&self, event: &HookEvent<'_>, reply: &Reply) -> Json {
        // Never `allow`: here it would skip the user's permission prompt.
        wire::reply(event, reply, |input| vec![("updatedInput", input.clone())])
    }

    fn folder(&self, home: &Path) -> PathBuf {
        folder_from_env("CLAUDE_CONFIG_DIR").unwrap_or_else(|| home.join(".claude"))
    }

    fn pieces(&self, scope: &Scope) -> Vec<Piece> {
        let file = scope.folder(self, ".claude").join("settings.json");
        vec![Piece::hooks(file, include_str!("../../hooks/claude-code/settings.json"))]
    }
}
