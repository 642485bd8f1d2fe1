//! Which texts of a call are patches, and the steps that mend one.

use crate::change::Change;
use crate::field_path::FieldPath;
use crate::files::NoFiles;
use crate::names;
use crate::outcome::{Cause, Fault};
use crate::patch::{self, Reach, Unmended, unified};
use crate::pipeline::session::Session;
use crate::rule::{self, Rule};
use crate::syntax::{self, Unreadable};
use crate::tool::{Tool, Validation};

/// A quick test that most texts fail.
pub fn may_hold_one(text: &str) -> bool {
    let text = text.trim_start();
    text.starts_with("```") || (text.starts_with(patch::FIRST_LETTERS) && patch::is_any_dialect(text))
}

/// A patch that is written to a file or piped to a command is content like any other.
pub fn is_field(tool: &Tool, at: &FieldPath) -> bool {
    names::is_patch_tool(&tool.name) || names::are_aliases(at.field(), "patch")
}

/// Whether a unified diff is known to be wrong here. Many a tool of the same name takes just that, as its `patch`.
fn refuses_diffs(tool: &Tool, at: &FieldPath) -> bool {
    let description = tool.property(at.field()).and_then(|field| field.text("description")).unwrap_or_default();
    if description.contains(patch::START) {
        return tool.validation != Validation::Untrusted;
    }
    names::is_built_in_patch(&tool.name, at.field()) && !names::words(description).contains(&"diff".to_owned())
}

/// `sent` as the tool takes it, with `clean_paths` applied to the patch. `None` if it is no patch, or needs nothing.
pub fn mended(
    session: &Session<'_>,
    sent: &str,
    at: &FieldPath,
    mut clean_paths: impl FnMut(&str, &mut Vec<Change>) -> String,
) -> Result<Option<(String, Vec<Change>)>, Unmended> {
    let (tool, files) = (session.tool, session.options.files);
    // A server has a working folder of its own.
    let files = if tool.is_of_server() { &NoFiles } else { files };
    let reach = Reach { files, may_splice: tool.allows(rule::NEAR_MISS_EDIT) };
    let change = |rule: &'static Rule| Change::of_value(rule, at.clone(), None, None);
    let (mut changes, mut text) = (Vec::new(), sent);
    if let Ok((inner, true)) = syntax::unfence(text) {
        changes.push(change(rule::CODE_FENCE).worded("the code fence around the patch was removed"));
        text = inner.trim_start();
    } else if let Some(body) = patch::in_heredoc(text) {
        changes.push(change(rule::ENVELOPE).worded("the here-document around the patch was removed"));
        text = body;
    }
    let wrappers = changes.len();
    let cleaned = if let Some(diff) = unified::within(text)
        && refuses_diffs(tool, at)
        && tool.allows(rule::PATCH_UNIFIED_DIFF)
    {
        changes.push(change(rule::PATCH_UNIFIED_DIFF));
        clean_paths(&unified::to_patch(diff, files)?, &mut changes)
    } else if patch::is_patch(text) {
        clean_paths(text, &mut changes)
    } else {
        return Ok(None);
    };
    let text = match patch::mend(&cleaned, reach) {
        Ok(mended) => {
            changes.extend(mended.rules.into_iter().map(change));
            mended.text
        }
        Err(Unmended::Unknown) if patch::is_patch(text) => cleaned,
        Err(why) => return Err(why),
    };
    let is_accepted = changes.is_empty() || (changes.len() == wrappers && patch::is_accepted_heredoc(sent));
    if is_accepted || !changes.iter().all(|change| tool.allows(change.rule)) {
        return Ok(None);
    }
    Ok(Some((text, changes)))
}

/// Why `text` must not go on, if it is a patch that is cut off or cannot be mended safely.
pub fn objection(session: &Session<'_>, text: &str, at: &FieldPath) -> Option<Cause> {
    if !may_hold_one(text) || !is_field(session.tool, at) || session.is_hands_off() {
        return None;
    }
    let fault = |why| Fault { at: at.clone(), message: format!("the patch {why}") };
    match mended(session, text, at, |patch, _| patch.to_owned()).err()? {
        Unmended::CutOff => Some(Cause::Syntax(Unreadable::CutOff)),
        Unmended::Doubtful(why) => Some(Cause::Schema(vec![fault(why)])),
        Unmended::Harmful(why) => Some(Cause::Harmful(fault(why))),
        Unmended::Missed(mut miss) => {
            miss.at = at.clone();
            Some(Cause::MissedEdit(miss))
        }
        Unmended::Unknown => None,
    }
}
