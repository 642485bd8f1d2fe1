//! Gives past calls ids of nine letters or digits, which every provider takes.

use std::collections::{HashMap, HashSet, VecDeque};

use super::draft::Draft;
use crate::store::fingerprint;

const LENGTH: usize = 9;
/// OpenAI's limit.
const LONGEST: usize = 40;

pub fn respell_odd(draft: &mut Draft<'_>) {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
    respell(draft, |id| (1..=LONGEST).contains(&id.len()) && id.chars().all(is_plain));
}

pub fn respell_all(draft: &mut Draft<'_>) {
    respell(draft, |id| id.len() == LENGTH && id.chars().all(|c| c.is_ascii_alphanumeric()));
}

/// A new id depends only on what stands before it, so it is the same in every later request.
fn respell(draft: &mut Draft<'_>, fits: impl Fn(&str) -> bool) {
    // The upstream knows the calls that it keeps by their own ids.
    if draft.is_linked {
        return;
    }
    let (layout, keys) = (draft.layout, draft.keys);
    let mut used = HashSet::new();
    let mut open: HashMap<String, VecDeque<String>> = HashMap::new();
    for item in &mut draft.items {
        if layout.is_result(item)
            && let Some(id) = open.get_mut(item.text(keys.result_id).unwrap_or_default()).and_then(VecDeque::pop_front)
        {
            item.set(keys.result_id, id);
        }
        for call in layout.calls(item) {
            let sent = call.text(keys.call_id).unwrap_or_default().to_owned();
            let mut id = sent.clone();
            while !fits(&id) || used.contains(&id) {
                id = fingerprint(&[&id, &used.len().to_string()])[..LENGTH].to_owned();
            }
            call.set(keys.call_id, &id);
            used.insert(id.clone());
            open.entry(sent).or_default().push_back(id);
        }
    }
}
