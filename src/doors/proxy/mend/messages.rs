//! System messages that are not the first, and lists and texts that are empty.

use super::draft::Draft;
use crate::doors::proxy::api::NO_TEXT;
use crate::doors::proxy::json::{append_text, texts};
use toolsplint_core::engine::Json;

const NO_OUTPUT: &str = "(no output)";

pub fn drop_empty_lists(draft: &mut Draft<'_>) {
    let is_empty_list = |value: &Json| value.as_array() == Some(&[]);
    if is_empty_list(draft.request.at("tools")) {
        draft.request = draft.request.only(|key| !matches!(key, "tools" | "tool_choice" | "parallel_tool_calls"));
    }
    for message in draft.items.iter_mut().filter(|message| is_empty_list(message.at("tool_calls"))) {
        message.remove("tool_calls");
        if message.at("content").is_empty() {
            message.set("content", NO_TEXT);
        }
    }
}

pub fn fill_empty(draft: &mut Draft<'_>) {
    let (layout, count) = (draft.layout, draft.items.len());
    for (position, item) in draft.items.iter_mut().enumerate() {
        let (key, filler) = match item.text("role") {
            _ if layout.is_result(item) => (draft.keys.result_content, NO_OUTPUT),
            // The model would go on from the last message, as from words of its own.
            Some("assistant") if position + 1 < count => ("content", NO_TEXT),
            _ => continue,
        };
        if let Some(parts) = item.list_mut(key) {
            parts.retain(|part| part.text("text").is_none_or(|text| !text.trim().is_empty()));
        }
        if item.get(key).is_some_and(Json::is_empty) && layout.calls(item).is_empty() {
            item.set(key, filler);
        }
    }
}

/// Mistral wants a reply between a result and the user's next message.
pub fn reply_to_results(draft: &mut Draft<'_>) {
    let mut follows_result = false;
    for item in std::mem::take(&mut draft.items) {
        // A message with no parts only marks where one with results has ended.
        if item.at("content").as_array() != Some(&[]) || draft.layout.is_result(&item) {
            if follows_result && item.text("role") == Some("user") {
                draft.items.push(draft.layout.user_message(NO_TEXT.into()).with("role", "assistant"));
            }
            follows_result = draft.layout.is_result(&item);
        }
        draft.items.push(item);
    }
}

/// Those at the start become one. A later one stays in its place as the user's, since to move it would change the start
/// of the prompt, which the provider has cached.
pub fn keep_one_system(draft: &mut Draft<'_>) {
    let is_system = |item: &Json| matches!(item.text("role"), Some("system" | "developer"));
    let mut leading = draft.items.iter().take_while(|item| is_system(item) && is_all_text(item.at("content"))).count();
    let mut kept = 0;
    if draft.is_linked || leading == draft.items.len() {
        leading = 0;
    }
    if let Some(key) = draft.keys.system
        && !draft.layout.may_be_continued(&draft.request)
    {
        for message in draft.items.drain(..leading) {
            for text in texts(message.at("content")) {
                append_text(&mut draft.request, key, text, "text");
            }
        }
    } else if leading > 0 && draft.keys.system.is_none_or(|key| draft.request.at(key).is_empty()) {
        let others = Vec::from_iter(draft.items.drain(1..leading));
        let first = &mut draft.items[0];
        first.set("role", "system");
        for text in others.iter().flat_map(|message| texts(message.at("content"))) {
            append_text(first, "content", text, draft.keys.text_part);
        }
        kept = 1;
    }
    for message in draft.items.iter_mut().skip(kept).filter(|item| is_system(item)) {
        message.set("role", "user");
    }
}

fn is_all_text(content: &Json) -> bool {
    match content {
        Json::Array(parts) => parts.iter().all(|part| part.text("text").is_some()),
        other => other.as_str().is_some(),
    }
}
