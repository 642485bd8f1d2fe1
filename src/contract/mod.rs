//! What a call must meet beyond its schema: the user's rules, required tools, and side effects that happen once.

pub mod journal;
pub mod outcome;
mod program;
pub mod strict;

use std::path::Path;

pub use program::run_within;

use crate::registry::Contract;
use toolsplint_core::engine::{FieldPath, Json, note, wording};

/// A call that is about to run.
pub struct Subject<'a> {
    pub tool: &'a str,
    pub input: &'a Json,
    pub harness: &'a str,
    pub model: Option<&'a str>,
    pub folder: &'a Path,
}

/// Why the user's rules forbid the call, if they do.
pub fn objection(contract: &Contract, call: &Subject<'_>) -> Option<String> {
    denied_value(contract, call.input)
        .or_else(|| contract.checks.iter().find_map(|check| program::objection(check, call)))
}

/// The reason of the first `deny` rule that `input` breaks.
pub fn denied_value(contract: &Contract, input: &Json) -> Option<String> {
    contract.deny.iter().find_map(|rule| {
        let tests = match rule.tests() {
            Ok(tests) => tests,
            Err(why) => return Some(format!("A rule for it cannot be applied: {why}.")),
        };
        let offends = |text: &str| tests.iter().any(|(regex, denies)| regex.is_match(text) == *denies);
        let keys: Vec<&str> = FieldPath::keys_of(&rule.field).collect();
        let is_denied = any_at(input, &keys, &offends) || any_at(input, &[&rule.field], &offends);
        let plain = || format!("This value of {} is not allowed.", wording::name(&rule.field));
        if is_denied { Some(rule.reason.clone().unwrap_or_else(plain)) } else { None }
    })
}

/// Whether `test` holds for some scalar at or below the field that `keys` lead to.
fn any_at(value: &Json, keys: &[&str], test: &dyn Fn(&str) -> bool) -> bool {
    match (value, keys) {
        (Json::Array(items), _) => items.iter().any(|item| any_at(item, keys, test)),
        (Json::Object(members), []) => members.values().any(|member| any_at(member, keys, test)),
        (Json::Object(members), [key, below @ ..]) => {
            members.get(*key).is_some_and(|member| any_at(member, below, test))
        }
        (Json::String(text), []) => test(text),
        (Json::Number(_) | Json::Bool(_), []) => test(&value.to_string()),
        _ => false,
    }
}

/// The note for a call that is stopped because a file that may hold its contract cannot be read.
pub fn unreadable_note(tool: &str, why: &str) -> String {
    let (tool, why) = (wording::name(tool), wording::shorten(why, 400));
    note(&format!("your call to {tool} was not run, because its rules cannot be checked ({why}). Tell the user."))
}

pub fn denial_note(tool: &str, reason: &str) -> String {
    let (tool, reason) = (wording::name(tool), wording::shorten(reason, 600));
    let stop = if reason.ends_with(char::is_alphanumeric) { "." } else { "" };
    note(&format!("your call to {tool} was denied. {reason}{stop} This is policy: do not retry it or work around it."))
}

/// The tools of a `require_tool`, for a sentence; with none, any tool will do.
fn required_names(tools: &[String]) -> String {
    let names = wording::some_of(tools.iter().map(|tool| wording::name(tool)), 8, " or ");
    if tools.is_empty() { "a tool".to_owned() } else { names }
}

pub fn required_note(tools: &[String]) -> String {
    note(&format!("this turn must not end in plain text. Call {} now.", required_names(tools)))
}

/// Names the `require_tool` that a turn ended without, for the user.
pub fn unmet_message(tools: &[String]) -> String {
    let which = if tools.len() > 1 { "one of which" } else { "which" };
    format!("the model ended its turn without calling {}, {which} is required", required_names(tools))
}
