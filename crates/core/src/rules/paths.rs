//! Chat decoration in paths. It leaves a call valid, so [`crate::polish`] looks for it too.

use super::{Fix, Site};
use crate::json::Json;
use crate::{template, wording};

pub const AUTO_LINK: &str = "path_auto_link";
pub const DECORATION: &str = "path_decoration";

const PATCH_START: &str = "*** Begin Patch";
const PATCH_HEADERS: [&str; 4] = ["*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: "];

/// A rule's name, and the path without the decoration that the rule knows, if it has any.
pub type Cleaner = (&'static str, fn(&str) -> Option<String>);
pub const CLEANERS: [Cleaner; 2] = [(DECORATION, unwrapped), (AUTO_LINK, unlinked)];

pub fn auto_link(site: &Site<'_>, value: &Json) -> Option<Fix> {
    fix(site, value, unlinked)
}

pub fn decoration(site: &Site<'_>, value: &Json) -> Option<Fix> {
    fix(site, value, unwrapped)
}

fn fix(site: &Site<'_>, value: &Json, clean: fn(&str) -> Option<String>) -> Option<Fix> {
    let path = value.as_str().filter(|_| site.is_path())?;
    let cleaned = clean(path).filter(|_| !site.session.options.files.exists(path))?;
    site.fix(Some(cleaned.as_str().into()), &said(&cleaned))
}

pub fn said(cleaned: &str) -> String {
    format!("had chat formatting in a path and was read as {}", wording::path(cleaned))
}

/// `path` without any decoration.
pub fn undecorated(path: &str) -> String {
    CLEANERS.iter().fold(path.to_owned(), |path, (_, clean)| clean(&path).unwrap_or(path))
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
            (!text.is_empty() && !was_joined).then_some((prefix, text, after))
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
        _ => (bare != path).then(|| bare.to_owned()),
    }
}

fn is_absolute(path: &str) -> bool {
    path.starts_with(['/', '\\', '~']) || path.as_bytes().get(1) == Some(&b':')
}

pub fn is_patch(text: &str) -> bool {
    text.trim_start().starts_with(PATCH_START)
}

pub fn is_whole_patch(text: &str) -> bool {
    is_patch(text) && text.trim_end().ends_with("*** End Patch")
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
