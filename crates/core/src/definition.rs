//! Tools as MCP servers, OpenAI and Anthropic define them.

use crate::json::Json;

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
    // OpenAI lets a function that takes nothing go without `parameters`.
    let function = entry.get("function").unwrap_or(entry);
    if let (Some("function"), Some(name), None) =
        (entry.text("type"), function.text("name"), function.get("parameters"))
    {
        let schema = Json::object([("type", "object".into())]);
        found.push(Definition { name: format!("{prefix}{name}"), schema, read_only: None });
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
