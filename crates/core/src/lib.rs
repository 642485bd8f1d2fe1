//! The engine. It is pure: no files, no clock, no environment.
//!
//! A call passes name, syntax, shape, then paths and paired defaults. It is repaired wholly or not at all.

#![allow(missing_docs)]

mod arguments;
mod custom;
mod definition;
mod describe;
mod fault;
mod files;
mod free_form;
mod hints;
pub mod json;
pub mod leak;
pub mod location;
mod mend;
pub mod names;
mod outcome;
mod polish;
mod rules;
mod schema;
mod schema_free;
mod session;
mod shape;
mod strays;
pub mod syntax;
mod template;
mod tool;
mod tool_name;
mod typed;
pub mod wording;

pub use custom::{UserEdit, UserRule, repair, repair_after};
pub use definition::{Definition, unusable_parts};
pub use files::{Files, NoFiles};
pub use free_form::FIELD as FREE_FORM_FIELD;
pub use json::Json;
pub use outcome::{Cause, NOTE_PREFIX, Outcome, Refusal, Repaired, note};
pub use rules::paths::is_patch;
pub use schema::Schema;
pub use session::Change;
pub use tool::{Check, Options, SchemaFree, Tool};
pub use tool_name::RULE as NAME_RULE;
pub use typed::{Executor, FilePath, Noted, RetryNote, from_str, from_str_in};

use syntax::Slip;

/// The largest arguments that are looked at.
pub const MAX_BYTES: usize = 32 << 20;

/// The tools that a model may call.
pub trait Toolbox {
    /// The tool of exactly this name, if it is on offer.
    fn get(&self, name: &str) -> Option<Tool>;

    /// The names of all that are known to be on offer.
    fn names(&self) -> Vec<String>;

    /// What is known of a tool that [`Toolbox::names`] lacks, if the list may be incomplete.
    fn unlisted(&self, _name: &str) -> Option<Tool> {
        None
    }
}

/// Judges a call by name and arguments.
pub fn repair_call(tools: &dyn Toolbox, name: &str, arguments: &str, options: Options<'_>) -> Outcome {
    match find_tool(tools, name, arguments) {
        Ok(found) => {
            repair_after(&found.tool, found.arguments.as_deref().unwrap_or(arguments), &found.changes, options)
        }
        Err(refusal) => Outcome::Invalid(*refusal),
    }
}

struct Found {
    tool: Tool,
    /// Arguments that were part of the name.
    arguments: Option<String>,
    changes: Vec<Change>,
}

fn find_tool(tools: &dyn Toolbox, name: &str, arguments: &str) -> Result<Found, Box<Refusal>> {
    let as_named = |tool| Found { tool, arguments: None, changes: Vec::new() };
    if let Some(tool) = tools.get(name) {
        return Ok(as_named(tool));
    }
    let offered = tools.names();
    let renamed = tool_name::resolve(name, &offered).and_then(|resolved| {
        let tool = tools.get(resolved.name)?;
        let rule = if resolved.arguments.is_some() { tool_name::STUCK_ARGUMENTS } else { tool_name::RULE };
        // Arguments in both places are two calls, unless they agree.
        let sent = syntax::strict(arguments);
        let is_blank = arguments.trim().is_empty() || sent.as_ref().is_ok_and(Json::is_empty);
        let agrees =
            resolved.arguments.as_ref().is_none_or(|stuck| is_blank || (sent.is_ok() && syntax::strict(stuck) == sent));
        let said = format!("the name {} was read as {}", wording::quote(name), wording::name(&tool.name));
        let changes = vec![Change::to_call(rule, said)];
        (agrees && tool.allows_rule(rule)).then_some(Found { tool, arguments: resolved.arguments, changes })
    });
    renamed.or_else(|| tools.unlisted(name).map(as_named)).ok_or_else(|| {
        let nearest = wording::nearest(name, offered.iter().map(String::as_str)).map(str::to_owned);
        Box::new(Refusal::new(name, Cause::UnknownTool { nearest }))
    })
}

impl Outcome {
    /// This outcome, for a call that had `earlier` changes made to it before its arguments were looked at.
    pub fn after(self, tool: &Tool, mut earlier: Vec<Change>) -> Self {
        match self {
            Self::Valid(input) if !earlier.is_empty() => {
                Self::Repaired(Repaired { name: tool.name.clone(), input, changes: earlier, tentative: false })
            }
            Self::Repaired(repaired) => {
                earlier.extend(repaired.changes);
                Self::Repaired(Repaired { changes: earlier, ..repaired })
            }
            other => other,
        }
    }
}

/// The name of every repair.
pub fn rule_names() -> impl Iterator<Item = &'static str> {
    let shape = rules::ABSENCE.iter().chain(rules::TYPED).map(|rule| rule.name);
    let others = [polish::WHOLE_FLOAT, hints::IGNORED_KEY, hints::PAIRED_DEFAULT, leak::RULE, custom::RULE];
    let names = [tool_name::RULE, tool_name::STUCK_ARGUMENTS];
    names.into_iter().chain(Slip::ALL.iter().map(|slip| slip.rule)).chain(shape).chain(others)
}

/// Whether a rule changes a path, which other guards must then be able to see.
pub fn is_path_rule(rule: &str) -> bool {
    rules::paths::CLEANERS.iter().any(|(name, _)| *name == rule)
}

pub fn is_name_rule(rule: &str) -> bool {
    [tool_name::RULE, tool_name::STUCK_ARGUMENTS].contains(&rule)
}
