//! Chat decoration in paths.

use crate::files::Files;
use crate::rule::{self, Rule};
use crate::template;

pub const PATCH_START: &str = "*** Begin Patch";
pub const PATCH_END: &str = "*** End Patch";
const PATCH_HEADERS: [&str; 4] = ["*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: "];

/// Decoration inside decoration is taken off up to this many times.
const MAX_LAYERS: usize = 4;

/// Gives the path without the decoration that one rule knows, if it has any.
type Cleaner = fn(&str) -> Option<String>;
const CLEANERS: [(&Rule, Cleaner); 2] = [(rule::PATH_DECORATION, unwrapped), (rule::PATH_AUTO_LINK, unlinked)];

/// `path` without its decoration, and the rules that this took. A file that exists under a decorated name keeps it.
pub fn clean(path: &str, files: &dyn Files, is_allowed: impl Fn(&Rule) -> bool) -> (String, Vec<&'static Rule>) {
    let (mut cleaned, mut rules) = (path.to_owned(), Vec::new());
    for (rule, clean) in CLEANERS.iter().cycle().take(CLEANERS.len() * MAX_LAYERS) {
        if let Some(plainer) = clean(&cleaned)
            && is_allowed(rule)
            && !files.exists(&cleaned)
        {
            cleaned = plainer;
            rules.push(*rule);
        }
    }
    (cleaned, rules)
}

/// A quick test that most texts fail.
pub fn may_be_decorated(text: &str) -> bool {
    let (edges, text) = (['"', '\'', '`', '”', '<', '>', '[', ']'], text.trim());
    text.starts_with(edges) || text.ends_with(edges) || text.contains("](")
}

/// Replaces each `[name](http://name)` by `name`. A link that leads elsewhere is no accident, and stays.
fn unlinked(path: &str) -> Option<String> {
    let (mut plain, mut rest) = (String::new(), path);
    while let Some((before, target)) = rest.split_once("](") {
        let link = before.rsplit_once('[').and_then(|(prefix, text)| {
            let mut targets = ["https://", "http://", "https:/", "http:/", ""].iter();
            let after = targets.find_map(|scheme| after_target(target.strip_prefix(scheme)?, text))?;
            // A harness has joined a path that looked relative to its folder; joined, it would be another file.
            let was_joined = is_absolute(text) && !(plain.is_empty() && prefix.is_empty());
            if text.is_empty() || was_joined { None } else { Some((prefix, text, after)) }
        });
        match link {
            Some((prefix, text, after)) => (plain, rest) = (plain + prefix + text, after),
            None => (plain, rest) = (plain + before + "](", target),
        }
    }
    Some(plain + rest).filter(|plain| plain != path)
}

fn after_target<'a>(target: &'a str, text: &str) -> Option<&'a str> {
    target.strip_prefix(text)?.strip_prefix(')')
}

/// Takes off the quotes, backticks or template tokens around a path.
fn unwrapped(path: &str) -> Option<String> {
    let bare = template::strip_ends(path).filter(|bare| !bare.is_empty() && !bare.contains('\n'))?;
    if let Some(inner) = template::unquote(bare) {
        return Some(inner.to_owned());
    }
    // Claude Code has already put the working folder before a relative path.
    let joined = bare.find("/`").and_then(|slash| Some((&bare[..=slash], template::unquote(&bare[slash + 1..])?)));
    match joined {
        Some((folder, inner)) if !is_absolute(inner) => Some(format!("{folder}{inner}")),
        _ if bare != path => Some(bare.to_owned()),
        _ => None,
    }
}

pub fn is_absolute(path: &str) -> bool {
    path.starts_with(['/', '\\', '~']) || path.as_bytes().get(1) == Some(&b':')
}

pub fn is_patch(text: &str) -> bool {
    text.trim_start().starts_with(PATCH_START)
}

pub fn is_whole_patch(text: &str) -> bool {
    is_patch(text) && text.trim_end().ends_with(PATCH_END)
}

/// `patch` with `clean` applied to the path of each header. The lines of a hunk all start with `+`, `-` or a space.
pub fn map_patch_headers(patch: &str, mut clean: impl FnMut(&str) -> Option<String>) -> String {
    let mut mapped = String::with_capacity(patch.len());
    for line in patch.split_inclusive('\n') {
        let header = PATCH_HEADERS.iter().find_map(|header| Some((*header, line.strip_prefix(header)?.trim_end())));
        match header.and_then(|(header, path)| Some((header, clean(path)?, &line[header.len() + path.len()..]))) {
            Some((header, path, line_end)) => mapped.extend([header, &path, line_end]),
            None => mapped.push_str(line),
        }
    }
    mapped
}
