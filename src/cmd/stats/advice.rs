//! What helps against a failed call. It depends on more than the cause: a step that has been taken is no advice.

use std::collections::BTreeMap;

use crate::harness;
use crate::history::events::{ActionTaken, Door, Event, EventOutcome, FailureCause, Rows};
use toolsplint_core::engine::Tool;

/// The failed calls of each model, by their cause and by what helps.
#[derive(Default)]
pub struct Advice(pub Rows<BTreeMap<(FailureCause, &'static str), u64>>);

impl Advice {
    pub fn add(&mut self, event: &Event) {
        if let Some(cause) = event.failure {
            *self.0.at(event.model.as_deref(), "").entry((cause, step(event, cause))).or_default() += 1;
        }
    }
}

fn step(event: &Event, cause: FailureCause) -> &'static str {
    use FailureCause::{
        Arguments, Command, Denied, EditNotFound, MissingPath, Patch, SentAsText, StaleEdit, UnknownTool,
    };

    let (is_proxied, is_ours) = (event.door == Door::Proxy, event.action == ActionTaken::Denied);
    let is_left_unrepaired = event.outcome == EventOutcome::Repaired && !event.is_rewritten();
    // A call that the harness has rejected before asking the hook has no key.
    let was_asked = is_proxied || event.call.is_some();
    let can_rewrite = is_proxied || harness::named(&event.harness).is_some_and(|harness| harness.about.can.rewrites);
    let has_missed_hook = !is_proxied && event.outcome == EventOutcome::Unjudged && event.cause.is_none();
    match (cause, event.cause.as_deref().unwrap_or_default()) {
        (Command, _) => "nothing: the call was in order",
        (Denied, "policy") => "your contract: `toolsplint tools NAME`",
        (Denied, _) if is_ours && event.outcome == EventOutcome::Unjudged => "your contract: `toolsplint tools NAME`",
        (Denied, _) if is_ours => "nothing: it was stopped to prevent harm",
        (Denied, _) => "the harness's permissions and other hooks",
        (StaleEdit, _) => "have the model read the file just before",
        (_, "harmful") => "nothing: it was stopped to prevent harm",
        (_, "cut_off") => "it was cut off: allow more output tokens",
        (SentAsText, _) => "the server's settings for tool calls",
        _ if is_left_unrepaired && is_ours && can_rewrite => "nothing: the model was shown the repair",
        _ if is_left_unrepaired && was_asked && !is_ours => "set `mode = \"repair\"`",
        _ if is_left_unrepaired => proxy_for(event),
        (Arguments | UnknownTool | Patch, _) if has_missed_hook => proxy_for(event),
        (EditNotFound, _) => "have the model read before it edits",
        (Patch, _) => "smaller patches, after a fresh read",
        (MissingPath, _) => "tell the model where the files are",
        (Arguments, "broken_json") => "the server's settings for tool calls",
        (UnknownTool, _) | (Arguments, "schema") => "a rule: `toolsplint scan --suggest`",
        // The proxy has every schema from the request.
        (Arguments, "") if !is_proxied && Tool::named(&event.tool).is_of_server() => {
            "the tool's schema: `toolsplint learn`"
        }
        (Arguments, _) => "the tool's error, in the conversation",
    }
}

fn proxy_for(event: &Event) -> &'static str {
    if harness::named(&event.harness).is_some_and(|harness| harness.about.can_be_run) {
        "`toolsplint run`, which reaches such calls"
    } else {
        "`toolsplint proxy`, which reaches such calls"
    }
}
