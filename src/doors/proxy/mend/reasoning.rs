//! Some providers want the reasoning of each past turn, and others forbid it.

use std::collections::HashMap;

use super::draft::Draft;
use crate::doors::proxy::api::layout::Reasoning;
use crate::doors::proxy::json::texts;
use crate::store::fingerprint;
use toolsplint_core::engine::Json;

/// What a turn is known by within its conversation: the id of its first call, with the number of earlier calls that
/// have that id too, or else its text.
pub fn key(first_call: Option<(&str, usize)>, text: &str) -> String {
    match first_call {
        Some((id, earlier)) => format!("{earlier} {id}"),
        None => fingerprint(&[text.trim()]),
    }
}

pub fn put_back(draft: &mut Draft<'_>) {
    let (layout, keys, recall) = (draft.layout, draft.keys, draft.recall);
    let mut counts: HashMap<String, usize> = HashMap::new();
    change_turns(draft, |turn| {
        let text = String::from_iter(turn.iter().flat_map(|item| texts(item.at("content"))));
        let calls = turn.iter_mut().flat_map(|item| layout.calls(item));
        let ids = Vec::from_iter(calls.map(|call| call.text(keys.call_id).unwrap_or_default().to_owned()));
        let key = key(ids.first().map(|id| (id.as_str(), counts.get(id).copied().unwrap_or(0))), &text);
        for id in ids {
            *counts.entry(id).or_default() += 1;
        }
        layout.put_reasoning(turn, recall(&key).unwrap_or_else(Reasoning::unknown));
    });
}

pub fn take_out(draft: &mut Draft<'_>) {
    let layout = draft.layout;
    change_turns(draft, |turn| layout.take_reasoning(turn));
}

/// Shows `change` each run of the model's items.
fn change_turns(draft: &mut Draft<'_>, mut change: impl FnMut(&mut Vec<Json>)) {
    let mut items = std::mem::take(&mut draft.items).into_iter().peekable();
    while items.peek().is_some() {
        let mut turn = Vec::from_iter(std::iter::from_fn(|| items.next_if(|item| draft.layout.is_from_model(item))));
        if !turn.is_empty() {
            change(&mut turn);
        }
        draft.items.extend(turn.into_iter().chain(items.next()));
    }
}
