//! Gets tool schemas: from running MCP servers, or from a file.

mod client;
#[cfg(feature = "proxy")]
mod remote;
mod stdio;

use anyhow::{Context, Result, ensure};

pub use client::list_tools;

use crate::registry::parse_json;
use crate::repair::Json;

/// The name and schema of each tool in an MCP, Anthropic or OpenAI list: as JSON Lines, as an array, or under `tools`.
pub fn import(text: &str) -> Result<Vec<(String, Json)>> {
    let entries = parse_json(text).map(|whole| vec![whole]).or_else(|error| {
        let lines = text.lines().filter(|line| !line.trim().is_empty());
        lines.map(parse_json).collect::<Result<Vec<_>, _>>().map_err(|_| error)
    });
    let mut tools = Vec::new();
    entries.context("it is neither JSON nor JSON Lines")?.iter().for_each(|entry| collect(entry, "", &mut tools));
    ensure!(
        !tools.is_empty(),
        "it holds no tool with a name and a schema (`inputSchema`, `input_schema` or `parameters`)"
    );
    Ok(tools)
}

fn collect(entry: &Json, prefix: &str, tools: &mut Vec<(String, Json)>) {
    let schema = ["inputSchema", "input_schema", "parameters", "schema"].iter().find_map(|key| entry.get(key));
    match (entry.text("name"), schema) {
        (Some(name), Some(schema)) if schema.as_object().is_some() => {
            tools.push((format!("{prefix}{name}"), schema.clone()))
        }
        (name, _) => {
            let prefix = name
                .filter(|name| name.starts_with("mcp__"))
                .map_or(prefix.to_owned(), |namespace| format!("{namespace}__"));
            let inner = ["result", "tools", "function"].iter().filter_map(|key| entry.get(key));
            inner.chain(entry.as_array().unwrap_or_default()).for_each(|inner| collect(inner, &prefix, tools));
        }
    }
}
