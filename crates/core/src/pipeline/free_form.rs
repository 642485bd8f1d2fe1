//! Tools that take one text and no JSON, such as Codex's `apply_patch`.

use super::normalize::patches;
use super::session::Session;
use crate::change::Change;
use crate::field_path::FieldPath;
use crate::json::Json;
use crate::only::only;
use crate::outcome::{Cause, Outcome, Refusal};
use crate::syntax::{self, Unreadable};
use crate::tool::{FREE_FORM_FIELD, Options, Tool, Validation};
use crate::{names, patch, rule};

const MOST_LAYERS: usize = 4;

/// Has the other stages judge the text as the one field of a call in JSON.
pub fn repair(tool: &Tool, sent: &str, earlier: &[Change], options: Options<'_>) -> Outcome {
    let outline = Some("plain text, not JSON".to_owned());
    let refusal = |cause| Outcome::Invalid(Refusal { outline, ..Refusal::new(&tool.name, cause) });
    let (text, changes) = match unwrap(tool, sent, options.is_free_text) {
        Ok(unwrapped) => unwrapped,
        Err(cause) => return refusal(cause),
    };
    let tool = Tool { is_free_form: false, validation: Validation::Skip, ..tool.clone() };
    let session = Session::new(&tool, options, &[], text.len());
    if let Some(cause) = patches::objection(&session, &text, &FieldPath::default().key(FREE_FORM_FIELD)) {
        return refusal(cause);
    }
    let arguments = Json::object([(FREE_FORM_FIELD, text.into())]).to_string();
    super::repair(&tool, &arguments, &[earlier, &changes].concat(), options)
}

/// The text without what it came wrapped in. Only a patch says itself where it starts: any other text may be meant
/// to be JSON or a fence, and is unwrapped only if it was sent as a function's arguments.
fn unwrap(tool: &Tool, sent: &str, is_free_text: bool) -> Result<(String, Vec<Change>), Cause> {
    let takes_patch = names::is_patch_tool(&tool.name);
    let is_bare =
        |text: &str, layers: usize| if takes_patch { patch::is_any_dialect(text) } else { is_free_text || layers > 0 };
    let (mut text, mut changes) = (sent.to_owned(), Vec::new());
    while !is_bare(&text, changes.len()) {
        match peel(&text, takes_patch).map_err(Cause::Syntax)? {
            Some((inner, change)) if changes.len() < MOST_LAYERS && tool.allows(change.rule) => {
                text = inner;
                changes.push(change);
            }
            _ if is_free_text && changes.is_empty() => break,
            _ => {
                let wanted = if takes_patch { "a patch, from `*** Begin Patch`" } else { "one text" };
                return Err(Cause::of_arguments(format!("it must be {wanted}")));
            }
        }
    }
    Ok((text, changes))
}

fn peel(text: &str, takes_patch: bool) -> Result<Option<(String, Change)>, Unreadable> {
    if takes_patch && let (inner, true) = syntax::unfence(text)? {
        let change = Change::to_call(rule::CODE_FENCE).worded("the code fence around the patch was removed");
        return Ok(Some((inner.trim_start().to_owned(), change)));
    }
    let openers: &[char] = if takes_patch { &['{', '"', '['] } else { &['{', '"'] };
    if !text.trim_start().starts_with(openers) {
        return Ok(None);
    }
    let value = syntax::lenient(text, "", &|_| false)?.value;
    let is_neutral =
        |key: &str| takes_patch || names::is_envelope(key) || names::is_wrapper(key) || names::is_content(key);
    let members = value.as_object().map(|members| only(members.iter()).filter(|(key, _)| is_neutral(key)));
    let inner = match members.map_or(Some(&value), |only| Some(only?.1)) {
        Some(Json::String(inner)) => Some(inner.as_str()),
        Some(Json::Array(words)) if takes_patch => patch::in_argv(words),
        _ => None,
    };
    let change = Change::to_call(rule::ENVELOPE).worded("the JSON around the text was removed");
    Ok(inner.map(|inner| (inner.to_owned(), change)))
}
