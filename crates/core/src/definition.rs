//! Tools as MCP servers, OpenAI and Anthropic define them.

use super::json::Json;
use super::schema::Schema;
use super::wording;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Definition {
    pub name: String,
    pub schema: Json,
    /// MCP's `readOnlyHint`.
    pub read_only: Option<bool>,
}

impl Definition {
    /// Every tool in `list`: one definition, an array of them, or an object that holds them under `tools`.
    pub fn all_in(list: &Json) -> Vec<Self> {
        let mut found = Vec::new();
        collect(list, "", &mut found);
        found
    }
}

fn collect(entry: &Json, prefix: &str, found: &mut Vec<Definition>) {
    let schema = ["inputSchema", "input_schema", "parameters", "schema"].iter().find_map(|key| entry.get(key));
    if let (Some(name), Some(schema @ Json::Object(_))) = (entry.text("name"), schema) {
        let read_only = match entry.get("annotations").and_then(|annotations| annotations.get("readOnlyHint")) {
            Some(Json::Bool(hint)) => Some(*hint),
            _ => None,
        };
        found.push(Definition { name: format!("{prefix}{name}"), schema: schema.clone(), read_only });
        return;
    }
    let prefix = match entry.text("name") {
        Some(namespace) if namespace.starts_with("mcp__") => format!("{namespace}__"),
        _ => prefix.to_owned(),
    };
    let inner = ["result", "tools", "function"].iter().filter_map(|key| entry.get(key));
    for inner in inner.chain(entry.as_array().unwrap_or_default()) {
        collect(inner, &prefix, found);
    }
}

/// What cannot be used of a tool's schema, a line for each part.
pub fn unusable_parts(tool: &str, schema: &Json) -> Vec<String> {
    let tool = wording::name(tool);
    match Schema::compile(schema) {
        Ok(schema) => {
            let line = |why: &String| {
                format!("part of the schema of {tool} cannot be used, and is skipped: {}", wording::shorten(why, 200))
            };
            schema.skipped().iter().map(line).collect()
        }
        Err(why) => vec![format!("the schema of {tool} cannot be used: {}", wording::shorten(&why, 200))],
    }
}
