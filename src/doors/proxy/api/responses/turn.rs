//! Puts a reply into the history. The provider refuses a reasoning item without the item that followed it, and that
//! item's id without the reasoning.

use super::{arguments_key, form, message, spell};
use crate::doors::proxy::api::{CallResult, NO_TEXT};
use crate::doors::proxy::json::object;
use crate::doors::proxy::reply::{Form, Reply, ReplyCall};
use toolsplint_core::engine::Json;

pub fn items(reply: &Reply, results: &[CallResult<'_>], is_stored: bool) -> Vec<Json> {
    let mut calls = results.iter().map(|result| result.call).peekable();
    let (mut items, mut reasoning, mut keeps_ids) = (Vec::new(), Vec::new(), false);
    for sent in &reply.output {
        if sent.tag() == "reasoning" {
            reasoning.push(sent.clone());
            continue;
        }
        let is_sent = |call: &&ReplyCall| ["id", "call_id"].iter().all(|key| call.envelope.at(key) == sent.at(key));
        let item = if form(sent).is_some() { calls.next_if(is_sent).map(replayed) } else { said_in(sent) };
        if !reasoning.is_empty() {
            keeps_ids = item.is_some() && (is_stored || reasoning.iter().all(needs_no_store));
            if keeps_ids {
                items.append(&mut reasoning);
            }
            reasoning.clear();
        }
        let Some(mut item) = item else { continue };
        if keeps_ids && let Some(id) = sent.non_empty_text("id") {
            item.set("id", id);
        }
        items.push(item);
        // Those that we have made came in no item.
        while form(sent).is_some()
            && let Some(call) = calls.next_if(|call| call.envelope.is_empty())
        {
            items.push(replayed(call));
        }
    }
    if !reply.text.is_empty() && items.iter().all(|item| item.tag() != "message") {
        items.insert(0, message(&reply.text).only(|key| key != "id"));
    }
    items.extend(calls.map(replayed));
    // Some chat templates refuse a user's message that follows no assistant's.
    if items.is_empty() {
        items.push(message(NO_TEXT).only(|key| key != "id"));
    }
    for CallResult { call, text, .. } in results {
        let kind = if call.form == Form::Text { "custom_tool_call_output" } else { "function_call_output" };
        items.push(object! { "type": kind, "call_id": &call.id, "output": text });
    }
    items
}

/// Any other reasoning item is only an id, which the provider would look for.
fn needs_no_store(reasoning: &Json) -> bool {
    reasoning.non_empty_text("id").is_none()
        || !reasoning.at("encrypted_content").is_empty()
        || !reasoning.at("content").is_empty()
}

/// A message with the text of `sent`, if that has any.
fn said_in(sent: &Json) -> Option<Json> {
    let text: String = sent.list("content").iter().filter_map(|part| part.text("text")).collect();
    if sent.tag() != "message" || text.is_empty() {
        return None;
    }
    let mut item = message(&text).only(|key| key != "id");
    if let Some(phase) = sent.non_empty_text("phase") {
        item.set("phase", phase);
    }
    Some(item)
}

fn replayed(call: &ReplyCall) -> Json {
    let mut call = call.clone();
    // The result of a search is a list of tools, with no room for a note.
    if call.form == Form::Search {
        call.form = Form::Function;
    }
    spell(&call).with(arguments_key(call.form), call.replayable()).only(|key| key != "id")
}
