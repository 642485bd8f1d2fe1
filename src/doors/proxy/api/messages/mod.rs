//! Anthropic Messages.

mod layout;
mod reader;
mod writer;

use serde::Deserialize;
use serde_json::{Value, json};

use super::request::{HistoryEntry, ModelRequest, Prompt};
use super::shared::{self, Content, Item};
use super::{Api, CallResult, Profile, Vendor};
use crate::doors::proxy::failure::Failure;
use crate::doors::proxy::json::object;
use crate::doors::proxy::raw::Raw;
use crate::doors::proxy::reply::{Reply, ReplyCall, ReplyEdit, Stop};
use crate::transport::sse::Framing;
use toolsplint_core::engine::{Json, syntax};

pub struct Messages;

const PROFILE: Profile = Profile {
    name: "messages",
    path: "/messages",
    call_free_paths: &["/count_tokens"],
    compact_path: None,
    if_absent: None,
    vendor: Vendor {
        address: "https://api.anthropic.com",
        key_variable: "ANTHROPIC_API_KEY",
        base_url_variables: &["ANTHROPIC_BASE_URL"],
        key_header: Some("x-api-key"),
        version: Some(("anthropic-version", "2023-06-01")),
        path_prefix: "/v1",
    },
    history_key: "messages",
    demand: Some(r#"{"type":"any"}"#),
    keys: layout::KEYS,
    output_key: "content",
    has_stop_reason: true,
    keeps_ids: true,
    framing: Framing::Events,
    trailer: "",
    reader: || Box::new(reader::BlockReader::default()),
    writer: || Box::new(writer::BlockWriter::default()),
};

impl Api for Messages {
    fn profile(&self) -> &'static Profile {
        &PROFILE
    }

    fn request<'a>(&self, text: &'a str) -> Option<ModelRequest<'a>> {
        let (mut request, members) = shared::request(text, PROFILE.history_key, entries)?;
        request.tools = members.at("tools").items().into_iter().map(shared::tool).collect();
        Some(request)
    }

    fn prompt(&self, prompt: &Prompt<'_>) -> Value {
        let tools = prompt
            .tools
            .iter()
            .map(|(name, about, schema)| json!({"name": name, "description": about, "input_schema": schema}));
        let mut body = prompt.body(PROFILE.history_key, "max_tokens", tools.collect(), json!({"type": "any"}));
        if let Some(system) = &prompt.system {
            body["system"] = json!(system);
            body[PROFILE.history_key] = json!(prompt.messages()[1..]);
        }
        body
    }

    fn turn(&self, reply: &Reply, results: &[CallResult<'_>], _: bool) -> Vec<Json> {
        let mut blocks = reply.thoughts.clone();
        if !reply.text.trim().is_empty() {
            blocks.push(text_block(&reply.text));
        } else if results.is_empty() {
            blocks.push(text_block(super::NO_TEXT));
        }
        blocks.extend(results.iter().map(|result| spell(result.call, &result.call.replayable())));
        let result = |CallResult { call, text, is_error }: &CallResult<'_>| {
            object! { "type": "tool_result", "tool_use_id": &call.id, "content": text, "is_error": *is_error }
        };
        let messages = [("assistant", blocks), ("user", results.iter().map(result).collect())];
        let spoken = messages.into_iter().filter(|(_, blocks)| !blocks.is_empty());
        spoken.map(|(role, blocks)| object! { "role": role, "content": blocks }).collect()
    }

    fn events(&self, whole: &Json) -> Vec<Json> {
        if whole.get("content").and_then(Json::as_array).is_none() {
            return Vec::new();
        }
        let opened = whole.clone().with("content", Vec::new()).with("stop_reason", Json::Null);
        let blocks = whole.list("content").iter().filter(|block| block.text("text") != Some(""));
        let blocks = (0..).zip(blocks).flat_map(|(index, block)| match block.get("input") {
            Some(input) if block.tag() == "tool_use" => {
                block_events(index, block.clone().with("input", input.to_string()))
            }
            _ => block_events(index, block.clone()),
        });
        let delta = whole.only(|key| key.starts_with("stop_"));
        let ending = object! { "type": "message_delta", "delta": delta, "usage": whole.at("usage").clone() };
        let opening = object! { "type": "message_start", "message": opened };
        [opening].into_iter().chain(blocks).chain([ending, object! { "type": "message_stop" }]).collect()
    }

    fn edit_text(&self, event: &mut Json, edit: &mut dyn FnMut(&mut String)) {
        for key in ["delta", "content_block"] {
            if let Some(part) = event.at_mut(key) {
                part.edit("text", edit);
            }
        }
        for block in event.list_mut("content").into_iter().flatten().rev() {
            block.edit("text", edit);
        }
    }

    fn add_text(&self, whole: &mut Json, text: &str) {
        let Some(blocks) = whole.list_mut("content") else { return };
        // A turn that has thinking must start with it.
        blocks.insert(blocks.iter().take_while(|block| block.tag().ends_with("thinking")).count(), text_block(text));
    }

    fn rewrite(&self, whole: &mut Json, edit: &ReplyEdit) {
        if let Some(stop) = edit.stop {
            whole.set("stop_reason", reason(stop));
        }
        let Some(blocks) = whole.list_mut("content") else { return };
        super::rewrite_items(blocks, edit, |block| block.tag() == "tool_use", |call| spell(call, &call.arguments));
        // The API does not take an empty text back.
        blocks.retain(|block| block.text("text") != Some(""));
        blocks.extend(edit.text.as_deref().map(text_block));
    }

    fn error(&self, failure: &Failure) -> Json {
        let kind = match failure.status.as_u16() {
            403 => "permission_error",
            413 => "request_too_large",
            504 => "timeout_error",
            500.. => "api_error",
            _ => "invalid_request_error",
        };
        object! { "type": "error", "error": object! { "type": kind, "message": failure.for_user() } }
    }
}

#[derive(Deserialize)]
struct Message<'a> {
    #[serde(borrow, default)]
    role: Raw<'a>,
    #[serde(borrow)]
    content: Option<Content<'a>>,
}

fn entries<'a>(Message { role, content }: Message<'a>) -> Vec<HistoryEntry<'a>> {
    let of_block = |block: &Item<'a>| {
        if block.r#type.is("tool_use") {
            return Some(shared::call(block.id, *block, false));
        }
        let (id, content, is_error) = (block.tool_use_id, block.content, Some(block.is_error.json() == "true"));
        if block.r#type.is("tool_result") {
            Some(HistoryEntry::Result { id, name: block.name, content, is_error })
        } else {
            None
        }
    };
    let mut entries = match &content {
        Some(Content::Blocks(blocks)) => blocks.iter().filter_map(of_block).collect(),
        _ => Vec::new(),
    };
    if role.is("assistant") {
        entries.insert(0, HistoryEntry::Assistant);
    } else if role.is("user") && entries.is_empty() {
        entries.extend(content.map(HistoryEntry::User));
    }
    entries
}

fn text_block(text: &str) -> Json {
    object! { "type": "text", "text": text }
}

fn spell(call: &ReplyCall, arguments: &str) -> Json {
    let block = call.envelope.only(|_| true).with("type", "tool_use").with("id", &call.id).with("name", &call.name);
    block.with("input", syntax::strict(arguments).unwrap_or_else(|_| arguments.into()))
}

/// The events that stream a block. The `input` of a call is given as the text to stream.
fn block_events(index: u64, mut block: Json) -> Vec<Json> {
    let fields: &[_] = match block.tag() {
        "text" => &[("text", "text_delta", "text")],
        "thinking" => &[("thinking", "thinking_delta", "thinking"), ("signature", "signature_delta", "signature")],
        "tool_use" => &[("input", "input_json_delta", "partial_json")],
        _ => &[],
    };
    let mut deltas = Vec::new();
    for &(field, kind, key) in fields {
        let delta = object! { "type": kind, key: block.text(field).unwrap_or_default() };
        block.set(field, if field == "input" { Json::Object(Default::default()) } else { "".into() });
        deltas.push(object! { "type": "content_block_delta", "index": index, "delta": delta });
    }
    let start = object! { "type": "content_block_start", "index": index, "content_block": block };
    [start].into_iter().chain(deltas).chain([object! { "type": "content_block_stop", "index": index }]).collect()
}

fn reason(stop: Stop) -> &'static str {
    match stop {
        Stop::Text | Stop::Other => "end_turn",
        Stop::Calls => "tool_use",
        Stop::Cut => "max_tokens",
    }
}
