//! The stages that a call passes, in order. It is repaired wholly or not at all.

mod drive_paths;
mod final_checks;
mod foreign_keys;
mod foreign_tool;
mod free_form;
mod hints;
mod ignored_keys;
mod missing_file;
mod normalize;
mod read;
mod schema_free;
mod session;
mod shape;
mod tool_name;
mod user_rules;

use std::borrow::Cow;

use foreign_tool::ForeignCall;
pub use missing_file::needs_file;
use read::AsSent;
use session::Session;
use tool_name::Found;
pub use tool_name::find_tool;

use crate::change::Change;
use crate::edit;
use crate::json::Json;
use crate::outcome::{Cause, Outcome, Refusal, Repaired};
use crate::schema::describe;
pub use crate::syntax::MAX_BYTES;
use crate::tool::{Options, Tool, Toolbox, UserRule};

pub fn repair_call(
    tools: &dyn Toolbox,
    name: &str,
    arguments: &str,
    earlier: &[Change],
    options: Options<'_>,
) -> Outcome {
    let unknown = |nearest| Outcome::Invalid(Refusal::new(name, Cause::UnknownTool { nearest }));
    let found = find_tool(tools, name, arguments);
    let unlisted = if found.is_none() { tools.unlisted(name) } else { None };
    let as_foreign = ForeignCall { tools, name, arguments, earlier, options };
    if found.is_none()
        && unlisted.as_ref().is_none_or(|tool| tool.schema.is_none())
        && let Some(outcome) = as_foreign.outcome()
    {
        return outcome;
    }
    let Some(found) = found.or(unlisted.map(|tool| Found::exact(Cow::Owned(tool)))) else {
        return unknown(tool_name::slip_for(tools, name));
    };
    if !earlier.iter().all(|change| found.tool.allows(change.rule)) {
        return unknown(Some(found.tool.name.clone()));
    }
    let changes = [earlier, found.change.as_slice()].concat();
    let outcome = repair(&found.tool, found.arguments.as_deref().unwrap_or(arguments), &changes, options);
    // `edit` may be no slip for `Edit`, but another harness's tool, with that one's keys.
    if found.change.is_some()
        && matches!(outcome, Outcome::Invalid(Refusal { cause: Cause::Schema(_), .. }))
        && let Some(translated @ Outcome::Repaired(_)) = as_foreign.outcome()
    {
        return translated;
    }
    outcome
}

/// The same for a call to `tool`.
pub fn repair(tool: &Tool, arguments: &str, earlier: &[Change], options: Options<'_>) -> Outcome {
    if tool.is_free_form {
        return free_form::repair(tool, arguments, earlier, options);
    }
    user_rules::with_those_that_help(tool, arguments, options, |tool, rules| {
        let mut session = Session::new(tool, options, earlier, arguments.len());
        let repaired = run_stages(&mut session, rules.to_vec(), arguments);
        let outcome = outcome(session, repaired);
        if let Outcome::Repaired(repaired) = &outcome
            && let Some(at) = options.numbers.rounded_in(repaired, arguments)
        {
            return Outcome::Invalid(Refusal::new(&tool.name, Cause::LongNumber(at)));
        }
        outcome
    })
}

fn run_stages(session: &mut Session<'_>, mut user_rules: Vec<&UserRule>, arguments: &str) -> Result<Json, Cause> {
    let mut value = read::arguments(session, arguments)?;
    drive_paths::restore(session, &mut value);
    apply_hints(session, &mut user_rules, &mut value);

    let (schema, role) = (session.tool.usable_schema(), session.tool.role());
    if let Some(role) = &role {
        foreign_keys::convert(session, role, &mut value);
        foreign_keys::rename_ignored(session, role, &mut value);
    }
    let mut as_sent = None;
    match schema {
        Some(schema) if schema.is_valid(&value) => {}
        Some(schema) => {
            foreign_keys::drop_remarks(session, role.as_ref(), &mut value);
            as_sent = Some(AsSent::of(session, arguments, &value));
            shape::fix(session, &mut value, &schema.shape());
            // The fields that hints and rules name may have been inside an envelope, or a string.
            if apply_hints(session, &mut user_rules, &mut value) {
                shape::fix(session, &mut value, &schema.shape());
            }
        }
        None => schema_free::fix(session, &mut value),
    }
    normalize::fix(session, &mut value);
    if let Some(role) = &role {
        missing_file::redirect(session, role, &mut value);
    }
    ignored_keys::place(session, role.as_ref(), &mut value, as_sent.as_ref())?;
    hints::fill_pairs(session, &mut value);

    if let Some(schema) = schema
        && (as_sent.is_some() || !session.changes.is_empty())
        && !schema.is_valid(&value)
    {
        return Err(session.refusal(as_sent.unwrap_or(AsSent::Value(value)).faults(schema)));
    }
    if let Some(cause) = final_checks::objection(session, &value) {
        return Err(cause);
    }
    if let Some(role) = &role {
        let matched = edit::match_to_file(session.tool, role, &mut value, session.options);
        let changes = matched.map_err(Cause::MissedEdit)?.changes;
        if !changes.is_empty() {
            session.changes.extend(changes);
            // The edit would have failed, so a key that the tool ignores, such as `dry_run`, has only now come to matter.
            ignored_keys::place(session, Some(role), &mut value, None)?;
        }
    }
    Ok(value)
}

/// True if they changed anything.
fn apply_hints(session: &mut Session<'_>, user_rules: &mut Vec<&UserRule>, value: &mut Json) -> bool {
    let before = session.changes.len();
    hints::rename_and_drop(session, value);
    user_rules::apply(session, user_rules, value);
    session.changes.len() > before
}

fn outcome(session: Session<'_>, repaired: Result<Json, Cause>) -> Outcome {
    let Session { tool, changes, is_tentative, .. } = session;
    match repaired {
        Ok(input) if changes.is_empty() => Outcome::Valid(input),
        Ok(input) => Outcome::Repaired(Repaired { name: tool.name.clone(), input, changes, tentative: is_tentative }),
        Err(cause) => {
            let shape = tool.usable_schema().map(|schema| schema.shape());
            Outcome::Invalid(Refusal {
                outline: shape.as_ref().and_then(describe::outline),
                example: shape.as_ref().and_then(describe::example),
                ..Refusal::new(&tool.name, cause)
            })
        }
    }
}
