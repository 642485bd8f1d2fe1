//! The user's own repairs.

use regex::Regex;
use wildmatch::WildMatch;

use super::arguments::repair_with;
use super::json::Json;
use super::location::Location;
use super::session::Session;
use super::tool::{Options, Tool};
use super::{Cause, Change, Outcome, Refusal, syntax, wording};

pub const RULE: &str = "user_rule";

#[derive(Clone, Debug)]
pub struct UserRule {
    /// A glob that some path in the call must match, whole or by its last part.
    pub file: Option<String>,
    pub field: String,
    pub edit: UserEdit,
}

#[derive(Clone, Debug)]
pub enum UserEdit {
    Replace { pattern: String, with: String },
    Rename(String),
    Default(Json),
    Drop,
    Disable(Vec<String>),
}

/// Judges the raw `arguments` of a call to `tool`. A rule of the user's whose result fails the schema is not applied.
pub fn repair(tool: &Tool, arguments: &str, options: Options<'_>) -> Outcome {
    repair_after(tool, arguments, &[], options)
}

/// The same, for a call that has had `earlier` changes made to it.
pub fn repair_after(tool: &Tool, arguments: &str, earlier: &[Change], options: Options<'_>) -> Outcome {
    if tool.is_free_form {
        return super::free_form::repair(tool, arguments, earlier, options);
    }
    let plain = repair_with(tool, &[], arguments, earlier, options);
    if tool.hints.rules.is_empty() || options.judged_before || !tool.allows_rule(RULE) {
        return plain;
    }
    let input = plain.input().cloned().or_else(|| syntax::strict(arguments).ok()).unwrap_or_default();
    let is_for_file = |rule: &&UserRule| rule.file.as_ref().is_none_or(|glob| names_file(tool, &input, glob));
    let (mut tool_here, mut rules) = (tool.clone(), Vec::new());
    for rule in tool.hints.rules.iter().filter(is_for_file) {
        match &rule.edit {
            UserEdit::Disable(names) => tool_here.hints.disable.extend(names.iter().cloned()),
            _ => rules.push(rule),
        }
    }
    let attempt = |rules: &[&UserRule]| repair_with(&tool_here, rules, arguments, earlier, options);
    let with_all = attempt(&rules);
    if with_all.input().is_some() {
        return with_all;
    }
    // Two rules may be needed together, so one is left out only if it adds a fault.
    let (mut kept, mut best) = (Vec::new(), attempt(&[]));
    for rule in rules {
        kept.push(rule);
        let outcome = attempt(&kept);
        if count_faults(&outcome) <= count_faults(&best) {
            best = outcome;
        } else {
            kept.pop();
        }
    }
    best
}

fn count_faults(outcome: &Outcome) -> usize {
    match outcome {
        Outcome::Invalid(Refusal { cause: Cause::Schema(faults), .. }) => faults.len(),
        Outcome::Invalid(_) => usize::MAX,
        _ => 0,
    }
}

fn names_file(tool: &Tool, input: &Json, glob: &str) -> bool {
    let glob = WildMatch::new(glob);
    let fits =
        |path: &str| glob.matches(path) || path.rsplit(['/', '\\']).next().is_some_and(|name| glob.matches(name));
    let mut members = input.as_object().into_iter().flatten();
    members.any(|(key, value)| tool.is_path_key(key) && value.any(&|path| path.as_str().is_some_and(fits)))
}

/// Applies the rules, and keeps in the list those that found nothing to do.
pub fn apply(session: &mut Session<'_>, rules: &mut Vec<&UserRule>, value: &mut Json) {
    rules.retain(|rule| {
        let before = session.changes.len();
        let keys: Vec<&str> = rule.field.split('.').map(|key| key.trim_end_matches("[]")).collect();
        descend(session, &rule.edit, &keys, value, &Location::default());
        session.changes.len() == before
    });
}

fn descend(session: &mut Session<'_>, edit: &UserEdit, keys: &[&str], value: &mut Json, at: &Location) {
    let (members, key) = match (value, keys) {
        (Json::Array(items), _) => {
            let items = items.iter_mut().enumerate();
            return items.for_each(|(index, item)| descend(session, edit, keys, item, &at.index(index)));
        }
        (Json::Object(members), [key]) => (members, *key),
        (Json::Object(members), [key, below @ ..]) => {
            return members
                .get_mut(*key)
                .into_iter()
                .for_each(|inner| descend(session, edit, below, inner, &at.key(key)));
        }
        _ => return,
    };
    let happened = match (edit, members.get_full_mut(key)) {
        (UserEdit::Replace { pattern, with }, Some((_, _, value))) => {
            Regex::new(pattern).is_ok_and(|pattern| replace(value, &pattern, with)).then(|| "was rewritten".to_owned())
        }
        (UserEdit::Rename(name), Some((index, ..))) => {
            members.replace_index(index, name.clone()).ok().map(|_| format!("was read as {}", wording::name(name)))
        }
        (UserEdit::Default(default), None) => {
            members.insert(key.to_owned(), default.clone());
            Some(format!("was set to {}", wording::value(default)))
        }
        (UserEdit::Drop, Some(_)) => members.shift_remove(key).map(|_| "was left out".to_owned()),
        _ => None,
    };
    if let Some(happened) = happened {
        let at = at.key(key);
        session.record(RULE, &at, format!("{} {happened} by a rule of the user's", at.label()));
    }
}

/// True if anything changed.
fn replace(value: &mut Json, pattern: &Regex, with: &str) -> bool {
    match value {
        Json::Array(items) => {
            items.iter_mut().filter_map(|item| replace(item, pattern, with).then_some(())).count() > 0
        }
        Json::String(text) => {
            let replaced = pattern.replace_all(text, with).into_owned();
            std::mem::replace(text, replaced) != *text
        }
        _ => false,
    }
}
