//! Claude Code's hook payload and reply, which the other harnesses have copied with small changes.

use std::borrow::Cow;
use std::path::PathBuf;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::{Call, HookEvent, Reply};
use crate::gate::Action;
use crate::repair::Json;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Payload<'p> {
    pub hook_event_name: Option<String>,
    pub session_id: Option<String>,
    pub agent_id: Option<String>,
    pub turn_id: Option<String>,
    pub transcript_path: Option<PathBuf>,
    pub cwd: Option<PathBuf>,
    #[serde(borrow)]
    model: Option<&'p RawValue>,
    tool_name: Option<String>,
    #[serde(borrow)]
    tool_input: Option<&'p RawValue>,
}

impl<'p> Payload<'p> {
    pub fn model(&self) -> Option<String> {
        serde_json::from_str(self.model?.get()).ok()
    }

    /// Sub-agents share the session's id, but each has a conversation of its own.
    pub fn conversation(&self) -> String {
        [&self.session_id, &self.agent_id].map(|id| id.as_deref().unwrap_or_default()).join("/")
    }

    pub(super) fn event(&'p self) -> Option<HookEvent<'p>> {
        match self.hook_event_name.as_deref()? {
            "PreToolUse" => Some(HookEvent::Before(self.call()?)),
            _ => None,
        }
    }

    fn call(&'p self) -> Option<Call<'p>> {
        Some(Call { name: self.tool_name.as_deref()?, arguments: raw_arguments(self.tool_input?) })
    }
}

/// Arguments that the harness could not parse come as a string.
pub fn raw_arguments(input: &RawValue) -> Cow<'_, str> {
    let unparsed = input.get().starts_with('"').then(|| serde_json::from_str(input.get()).ok()).flatten();
    unparsed.map_or(Cow::Borrowed(input.get()), Cow::Owned)
}

/// The reply. `rewrite` gives the fields that make this harness run other arguments.
pub fn reply(event: &HookEvent<'_>, reply: &Reply, rewrite: fn(&Json) -> Vec<(&'static str, Json)>) -> Json {
    let name = match event {
        HookEvent::Before(_) => "PreToolUse",
    };
    let context = |note: &str| ("additionalContext", Json::from(note));
    let specific = match &reply.action {
        Action::Pass => Vec::new(),
        Action::Rewrite(repaired) => rewrite(&repaired.input).into_iter().chain([context(&repaired.note())]).collect(),
        Action::Note(note) => vec![context(note)],
        Action::Deny(note) => {
            vec![("permissionDecision", "deny".into()), ("permissionDecisionReason", note.as_str().into())]
        }
    };
    let specific =
        (!specific.is_empty()).then(|| Json::object([("hookEventName", name.into())].into_iter().chain(specific)));
    let fields = [("hookSpecificOutput", specific), ("systemMessage", reply.message().map(Json::from))];
    Json::object(fields.into_iter().filter_map(|(key, value)| Some((key, value?))))
}
