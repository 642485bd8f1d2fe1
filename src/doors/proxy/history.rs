//! The history in a request: what has been called and with what result, and the changes that it needs.

mod pairs;

use std::collections::HashMap;

use hyper::body::Bytes;
use serde::de::IgnoredAny;

use super::api::request::HistoryEntry;
use super::notes::{self, Past};
use super::raw::{Raw, Splice};
use super::tools::RequestTools;
use crate::gate;
use crate::gate::ledger::Said;
use crate::store::fingerprint;
use toolsplint_core::engine::Json;

#[derive(Default)]
pub struct History {
    pub calls: Vec<Past>,
    /// Where in `calls` the user's latest turn starts; `None` if that is before this history.
    pub turn_start: Option<usize>,
    pub results: Vec<PastResult>,
    pub splices: Vec<Splice>,
}

/// The result of the call at this position.
pub struct PastResult {
    pub position: usize,
    /// The model has not answered it yet.
    pub is_latest: bool,
    /// A part of the request's body, which is read only if it is needed.
    content: Bytes,
    pub is_error: Option<bool>,
}

impl PastResult {
    pub fn content(&self) -> Raw<'_> {
        serde_json::from_slice(&self.content).unwrap_or_default()
    }
}

/// What the user said before the model first spoke, which stays the same for as long as a conversation goes on.
pub fn opening(entries: &[HistoryEntry<'_>]) -> String {
    let before_reply = entries.iter().take_while(|entry| !matches!(entry, HistoryEntry::Assistant));
    let prompt = before_reply
        .filter_map(|entry| if let HistoryEntry::User(content) = entry { Some(content.text()) } else { None });
    // The start and the end are enough to tell prompts apart, however long they are.
    let prompt = prompt.collect::<String>();
    let (start, end) =
        (prompt.floor_char_boundary(4096), prompt.floor_char_boundary(prompt.len().saturating_sub(4096)));
    fingerprint(&[&prompt[..start], &prompt[end..]])
}

pub struct HistoryReader<'a> {
    pub body: &'a Bytes,
    pub tools: &'a RequestTools,
    /// Past arguments that are no object are to be replaced.
    pub may_fix: bool,
    pub keeps_ids: bool,
}

impl HistoryReader<'_> {
    /// `calls` are those that came before the `entries`.
    pub fn read(&self, entries: &[HistoryEntry<'_>], calls: Vec<Past>) -> History {
        let mut waiting: HashMap<String, usize> = calls.iter().map(|call| call.id.clone()).zip(0..).collect();
        let mut history = History { calls, ..History::default() };
        let pairs = if self.keeps_ids { None } else { Some(pairs::of(entries)) };
        let last_reply = entries.iter().rposition(|entry| matches!(entry, HistoryEntry::Assistant));
        for (position, entry) in entries.iter().enumerate() {
            match entry {
                HistoryEntry::User(_) => history.turn_start = Some(history.calls.len()),
                HistoryEntry::Call { id, namespace, name, arguments, is_quoted } => {
                    let name = self.tools.flat(namespace.parse::<String>().as_deref(), &name.text());
                    let text = arguments.arguments();
                    let id = if self.keeps_ids { id.text() } else { notes::stand_in_id(&name, &text) };
                    let call = Past { id, name, arguments: text, said: Said::Nothing };
                    if *is_quoted {
                        history.splices.extend(self.fixed_arguments(*arguments, &call.arguments));
                    }
                    waiting.insert(call.id.clone(), history.calls.len());
                    history.calls.push(call);
                }
                HistoryEntry::Result { id, content, is_error, .. } => {
                    let call = match &pairs {
                        Some(pairs) => pairs.get(&position).copied(),
                        None => waiting.remove(&id.text()),
                    };
                    let Some(call) = call else { continue };
                    let is_latest = last_reply.is_none_or(|last| last < position);
                    let content =
                        if content.is_given() { self.body.slice_ref(content.json().as_bytes()) } else { Bytes::new() };
                    history.results.push(PastResult { position: call, is_latest, content, is_error: *is_error });
                }
                HistoryEntry::Assistant | HistoryEntry::Tools(_) => {}
            }
        }
        history
    }

    /// Servers parse past arguments to render them, and fail for ever on those that are no object.
    fn fixed_arguments(&self, raw: Raw<'_>, arguments: &str) -> Option<Splice> {
        let is_object =
            || arguments.trim_start().starts_with('{') && serde_json::from_str::<IgnoredAny>(arguments).is_ok();
        if !self.may_fix || !raw.json().starts_with('"') || raw.json() == arguments || is_object() {
            return None;
        }
        let read = gate::without_schema("", arguments, None).map(|input| input.to_string());
        Some((raw.range_in(self.body)?, Json::from(read.as_deref().unwrap_or("{}")).to_string()))
    }
}
