//! Reads the rows that Claude Code and Codex keep of a conversation.

use std::path::PathBuf;

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::harness;
use crate::harness::transcript::{Shape, after_timing};
use toolsplint_core::engine::Json;

/// How Codex starts the result of a call that it would not run.
const CODEX_REJECTS: [&str; 7] = [
    "failed to parse",
    "unsupported call",
    "unsupported custom tool call",
    "aborted",
    "apply_patch verification failed: invalid",
    "Fatal error: tool",
    "invalid patch",
];
const CODEX_FAILS: [&str; 4] = ["MCP error", "tool call error", "apply_patch verification failed", "err:"];

/// One thing that a row says.
pub enum Fact {
    Harness(&'static str),
    Model(String),
    Time(String),
    Folder(PathBuf),
    /// Tools that the model was shown, with the text of their schemas.
    Tools(Vec<(String, Option<String>)>),
    Call(Call),
    Result {
        id: String,
        ending: Ending,
    },
    Text(String),
}

pub struct Call {
    pub id: String,
    /// With its namespace, as a hook would be shown it.
    pub name: String,
    pub arguments: String,
    pub is_free_text: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Succeeded,
    /// The harness would not run it, so no PreToolUse hook would have seen it.
    Rejected,
    Failed,
}

#[derive(Deserialize)]
struct Row<'a> {
    r#type: String,
    timestamp: Option<String>,
    cwd: Option<PathBuf>,
    shape: Option<Shape>,
    #[serde(borrow)]
    message: Option<Part<'a>>,
    #[serde(borrow)]
    payload: Option<Part<'a>>,
}

/// A message, a block of one, or an item.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Part<'a> {
    r#type: Option<String>,
    role: Option<String>,
    model: Option<String>,
    cwd: Option<PathBuf>,
    id: Option<String>,
    #[serde(alias = "tool_use_id")]
    call_id: Option<String>,
    namespace: Option<String>,
    name: Option<String>,
    text: Option<String>,
    is_error: Option<bool>,
    #[serde(borrow, alias = "input")]
    arguments: Option<&'a RawValue>,
    #[serde(borrow, alias = "output")]
    content: Option<&'a RawValue>,
}

impl<'a> Part<'a> {
    fn parts(&self) -> Vec<Part<'a>> {
        self.content.and_then(|content| serde_json::from_str(content.get()).ok()).unwrap_or_default()
    }

    fn texts(&self) -> Vec<String> {
        let whole =
            self.content.and_then(|content| serde_json::from_str::<Json>(content.get()).ok()).unwrap_or_default();
        let parts = whole.as_array().unwrap_or_default().iter().filter_map(|part| part.text("text"));
        whole.as_str().or(whole.text("content")).into_iter().chain(parts).map(str::to_owned).collect()
    }

    fn call(self) -> Option<Fact> {
        let namespace = self.namespace.as_deref().filter(|namespace| namespace.starts_with("mcp_"));
        let name = harness::qualified_name(namespace, &self.name?);
        let (arguments, is_free_text) =
            (harness::unparsed_arguments(self.arguments?)?.into_owned(), self.r#type? == "custom_tool_call");
        Some(Fact::Call(Call { id: self.call_id.or(self.id).unwrap_or_default(), name, arguments, is_free_text }))
    }
}

/// `None` for a line that is not a row.
pub fn facts(line: &[u8]) -> Option<Vec<Fact>> {
    let Row { r#type, timestamp, cwd, shape, message, payload } = serde_json::from_slice(line).ok()?;
    let facts: Vec<Fact> = match (r#type.as_str(), message, payload) {
        ("api-request-shape", ..) => vec![Fact::Tools(shape?.into_tools().collect())],
        ("assistant" | "user", Some(message), _) => {
            let is_models = r#type == "assistant";
            let blocks = message.parts().into_iter().filter_map(|block| of_claude_code(block, is_models));
            let setting = [Some(Fact::Harness("claude-code")), cwd.map(Fact::Folder), message.model.map(Fact::Model)];
            setting.into_iter().flatten().chain(blocks).collect()
        }
        ("turn_context", _, Some(turn)) => {
            [turn.cwd.map(Fact::Folder), turn.model.map(Fact::Model)].into_iter().flatten().collect()
        }
        ("response_item", _, Some(item)) => [Fact::Harness("codex")].into_iter().chain(of_codex(item)).collect(),
        _ => Vec::new(),
    };
    Some(timestamp.map(Fact::Time).into_iter().chain(facts).collect())
}

fn of_claude_code(block: Part<'_>, is_models: bool) -> Option<Fact> {
    match block.r#type.as_deref()? {
        "tool_use" => block.call(),
        "text" if is_models => block.text.map(Fact::Text),
        "tool_result" => {
            let ending = match block.is_error {
                Some(true) if block.texts().iter().any(|text| text.starts_with("<tool_use_error>")) => Ending::Rejected,
                Some(true) => Ending::Failed,
                _ => Ending::Succeeded,
            };
            Some(Fact::Result { id: block.call_id?, ending })
        }
        _ => None,
    }
}

fn of_codex(item: Part<'_>) -> Option<Fact> {
    match item.r#type.as_deref()? {
        "function_call" | "custom_tool_call" => item.call(),
        "message" if item.role.as_deref() == Some("assistant") => Some(Fact::Text(item.texts().concat())),
        "function_call_output" | "custom_tool_call_output" => {
            let texts = item.texts();
            let starts =
                |signs: &[&str]| texts.iter().any(|text| signs.iter().any(|sign| after_timing(text).starts_with(sign)));
            let exit = |line: &str| {
                ["Exit code: ", "Process exited with code "]
                    .iter()
                    .any(|sign| line.strip_prefix(sign).is_some_and(|code| code != "0"))
            };
            let ending = match texts.first() {
                Some(text) if text.starts_with("aborted by user") => Ending::Failed,
                _ if starts(&CODEX_REJECTS) => Ending::Rejected,
                Some(text) if starts(&CODEX_FAILS) || text.lines().take(4).any(exit) => Ending::Failed,
                _ => Ending::Succeeded,
            };
            Some(Fact::Result { id: item.call_id?, ending })
        }
        _ => None,
    }
}
