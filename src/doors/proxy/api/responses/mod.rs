//! OpenAI Responses.

mod layout;
mod reader;
mod turn;
mod writer;

use serde_json::{Value, json};

use super::request::{HistoryEntry, ModelRequest, Prompt, ToolDefinition};
use super::shared::{self, Content, Item};
use super::{Api, CallResult, Profile};
use crate::doors::proxy::json::object;
use crate::doors::proxy::reply::{Form, Reply, ReplyCall, ReplyEdit, Stop};
use crate::store::random_id;
use crate::transport::sse::Framing;
use toolsplint_core::engine::{Json, syntax};

pub struct Responses;

const COMPACT: &str = "/responses/compact";
const PROFILE: Profile = Profile {
    name: "responses",
    path: "/responses",
    call_free_paths: &["/input_tokens", COMPACT],
    compact_path: Some(COMPACT),
    // It is all that Codex speaks.
    if_absent: Some(
        "the provider has no Responses API there. Check the base URL, which often ends in /v1. If the provider has only \
         Chat Completions, run a bridge such as LiteLLM and give its address as the base URL: see \"Codex with a \
         provider that has only Chat Completions\" in docs/reference/gateways.md",
    ),
    vendor: super::OPENAI,
    history_key: "input",
    demand: Some(r#""required""#),
    keys: layout::KEYS,
    output_key: "output",
    has_stop_reason: false,
    keeps_ids: true,
    framing: Framing::Events,
    trailer: "",
    reader: || Box::new(reader::ItemReader::default()),
    writer: || Box::new(writer::ItemWriter::default()),
};

impl Api for Responses {
    fn profile(&self) -> &'static Profile {
        &PROFILE
    }

    fn request<'a>(&self, text: &'a str) -> Option<ModelRequest<'a>> {
        let (mut request, members) = shared::request(text, PROFILE.history_key, entries)?;
        let loaded = request
            .entries
            .iter()
            .filter_map(|entry| if let HistoryEntry::Tools(list) = entry { Some(*list) } else { None });
        let lists = [members.at("tools")].into_iter().chain(loaded);
        request.tools = lists.flat_map(|list| list.items()).flat_map(tools_in).collect();
        request.previous_response = members.at("previous_response_id");
        request.inherits_tools = request.previous_response.is_given() && !members.at("tools").is_given();
        request.is_stored = members.at("store").json() != "false";
        if members.at("background").json() == "true" {
            request.why_unjudged = Some("the request is for a background response");
        }
        Some(request)
    }

    fn prompt(&self, prompt: &Prompt<'_>) -> Value {
        let tools = prompt.tools.iter().map(|(name, about, schema)| json!({"type": "function", "name": name, "description": about, "parameters": schema, "strict": false}));
        prompt.body(PROFILE.history_key, "max_output_tokens", tools.collect(), json!("required"))
    }

    fn turn(&self, reply: &Reply, results: &[CallResult<'_>], is_stored: bool) -> Vec<Json> {
        turn::items(reply, results, is_stored)
    }

    fn events(&self, whole: &Json) -> Vec<Json> {
        let Some(output) = whole.get("output").and_then(Json::as_array) else { return Vec::new() };
        let opened = whole.clone().with("output", Vec::new()).with("status", "in_progress");
        let status = whole.text("status").filter(|status| matches!(*status, "incomplete" | "failed"));
        let last = object! { "type": format!("response.{}", status.unwrap_or("completed")), "response": whole.clone() };
        let items = (0..).zip(output).flat_map(|(index, item)| item_events(index, item));
        [object! { "type": "response.created", "response": opened }].into_iter().chain(items).chain([last]).collect()
    }

    fn edit_text(&self, event: &mut Json, edit: &mut dyn FnMut(&mut String)) {
        match event.tag() {
            "response.output_text.delta" => event.edit("delta", edit),
            "response.output_text.done" | "output_text" => event.edit("text", edit),
            _ => {
                for key in ["part", "item", "response"] {
                    if let Some(inner) = event.at_mut(key) {
                        self.edit_text(inner, edit);
                    }
                }
                for key in ["content", "output"] {
                    for inner in event.list_mut(key).into_iter().flatten().rev() {
                        self.edit_text(inner, edit);
                    }
                }
            }
        }
    }

    fn add_text(&self, whole: &mut Json, text: &str) {
        if let Some(items) = whole.list_mut("output") {
            items.insert(0, message(text));
        }
    }

    fn rewrite(&self, whole: &mut Json, edit: &ReplyEdit) {
        if edit.stop == Some(Stop::Cut) {
            mark_cut(whole);
        }
        whole.remove("output_text");
        let Some(items) = whole.list_mut("output") else { return };
        super::rewrite_items(items, edit, |item| form(item).is_some(), spell);
        items.retain(has_substance);
        items.extend(edit.text.as_deref().map(message));
    }
}

fn mark_cut(response: &mut Json) {
    response.set("status", "incomplete");
    response.set("incomplete_details", object! { "reason": "max_output_tokens" });
}

fn entries<'a>(item: Item<'a>) -> Vec<HistoryEntry<'a>> {
    match item.r#type.text().as_str() {
        "function_call" | "custom_tool_call" => {
            vec![HistoryEntry::Assistant, shared::call(item.call_id, item, true)]
        }
        "function_call_output" | "custom_tool_call_output" => {
            vec![HistoryEntry::Result { id: item.call_id, name: item.name, content: item.output, is_error: None }]
        }
        _ if item.tools.is_given() => vec![HistoryEntry::Tools(item.tools)],
        _ if item.role.is("user") => vec![HistoryEntry::User(Content::Unread(item.content))],
        _ if item.role.is("assistant") => vec![HistoryEntry::Assistant],
        _ => Vec::new(),
    }
}

/// One tool, or those of a namespace.
fn tools_in(entry: Item<'_>) -> Vec<ToolDefinition<'_>> {
    let (namespace, items) =
        if entry.r#type.is("namespace") { (Some(entry.name.text()), entry.tools.items()) } else { (None, vec![entry]) };
    let define = |item| {
        let mut tool = shared::tool(item);
        tool.address.namespace.clone_from(&namespace);
        if item.r#type.is("tool_search") {
            tool.address.name = "tool_search".to_owned();
            tool.address.form = Form::Search;
        }
        tool
    };
    items.into_iter().map(define).collect()
}

/// The form of an item that is a call.
fn form(item: &Json) -> Option<Form> {
    match item.tag() {
        "function_call" => Some(Form::Function),
        "custom_tool_call" => Some(Form::Text),
        _ => None,
    }
}

/// False for a message whose text has been left out.
fn has_substance(item: &Json) -> bool {
    item.tag() != "message" || item.list("content").iter().any(|part| part.text("text") != Some(""))
}

fn arguments_key(form: Form) -> &'static str {
    if form == Form::Text { "input" } else { "arguments" }
}

fn text_part(text: &str) -> Json {
    object! { "type": "output_text", "text": text, "annotations": Vec::new() }
}

fn message(text: &str) -> Json {
    let id = format!("msg_{}", random_id(24));
    object! { "type": "message", "id": id, "status": "completed", "role": "assistant", "content": vec![text_part(text)] }
}

fn spell(call: &ReplyCall) -> Json {
    let (kind, prefix) = match call.form {
        Form::Function => ("function_call", "fc"),
        Form::Text => ("custom_tool_call", "ctc"),
        Form::Search => ("tool_search_call", "tsc"),
    };
    // Providers check an id's prefix against the type of its item.
    let id = if call.envelope.tag() == kind { call.envelope.non_empty_text("id") } else { None };
    let mut item = call.envelope.only(|key| !matches!(key, "namespace" | "name" | "arguments" | "input"));
    item.set("type", kind);
    item.set("id", id.map_or_else(|| format!("{prefix}_{}", random_id(24)), str::to_owned));
    item.set("call_id", &call.id);
    item.set("status", if call.envelope.text("status") == Some("incomplete") { "incomplete" } else { "completed" });
    if call.form == Form::Search {
        return item
            .with("execution", "client")
            .with("arguments", syntax::strict(&call.replayable()).unwrap_or_default());
    }
    if let Some(namespace) = &call.namespace {
        item.set("namespace", namespace);
    }
    item.with("name", &call.name).with(arguments_key(call.form), &call.arguments)
}

/// The events that stream an item.
fn item_events(index: u64, item: &Json) -> Vec<Json> {
    let event = |name: &str| object! { "type": format!("response.{name}"), "output_index": index };
    let within = |name: &str| event(name).with("item_id", item.at("id").clone());
    let (mut opened, mut middle) = (item.clone().with("status", "in_progress"), Vec::new());
    if let Some(key) = form(item).map(arguments_key) {
        opened.set(key, "");
        let name = format!("{}_{key}", item.tag());
        middle.push(within(&format!("{name}.delta")).with("delta", item.at(key).clone()));
        let done = within(&format!("{name}.done")).with("name", item.at("name").clone());
        middle.push(done.with(key, item.at(key).clone()));
    } else if item.tag() == "message" {
        opened.set("content", Vec::new());
        for (position, part) in (0u64..).zip(item.list("content")) {
            let of_part = |name: &str| within(name).with("content_index", position);
            let text = if part.tag() == "output_text" { part.text("text") } else { None };
            middle
                .push(of_part("content_part.added").with("part", text.map_or_else(|| part.clone(), |_| text_part(""))));
            for (name, key) in [("output_text.delta", "delta"), ("output_text.done", "text")] {
                middle.extend(text.map(|text| of_part(name).with(key, text).with("logprobs", Vec::new())));
            }
            middle.push(of_part("content_part.done").with("part", part.clone()));
        }
    }
    let done = event("output_item.done").with("item", item.clone());
    [event("output_item.added").with("item", opened)].into_iter().chain(middle).chain([done]).collect()
}
