//! The hunks under `*** Update File:`, which Codex places by their text and never by number.

use super::header::{self, Numbered};
use super::placement::{Anchor, Placer};
use super::{END_OF_FILE, Mended, Unmended, is_marker, without_end};
use crate::files::Files;
use crate::{rule, wording};

/// The file that the hunks are for.
pub struct Target<'a> {
    pub path: &'a str,
    pub files: &'a dyn Files,
    /// An earlier part of the patch changes it.
    pub is_changed: bool,
}

impl Target<'_> {
    fn doubt(&self, what: &str) -> Unmended {
        Unmended::Doubtful(format!("has a hunk for {} that {what}", wording::path(self.path)))
    }
}

pub fn mend(target: &Target<'_>, sent: &[&str], mended: &mut Mended) -> Result<(), Unmended> {
    let body = header::after_file_names(sent, target.path).unwrap_or(sent);
    if body.len() < sent.len() {
        mended.rules.insert(rule::PATCH_HUNK_HEADER);
    }
    let has_numbers = body.iter().any(|line| Numbered::parse(line).is_some());
    if has_numbers && target.is_changed {
        return Err(target.doubt("has line numbers, after an earlier change to that file: start it with a bare `@@`"));
    }
    let file = if has_numbers { target.files.read(target.path) } else { None };
    let mut placer = Placer::new(file.as_deref());
    let length = mended.text.len();
    for hunk in body.chunk_by(|_, next| !next.starts_with("@@")) {
        mend_hunk(target, hunk, &mut placer, mended)?;
    }
    if mended.text.len() == length && !body.is_empty() {
        return Err(target.doubt("is empty"));
    }
    Ok(())
}

fn mend_hunk<'a>(
    target: &Target<'_>,
    hunk: &[&'a str],
    placer: &mut Placer<'a>,
    mended: &mut Mended,
) -> Result<(), Unmended> {
    let (first, lines) = match hunk {
        [first, lines @ ..] if first.starts_with("@@") => (*first, lines),
        _ => ("", hunk),
    };
    let numbers = Numbered::parse(first);
    let hint = first.trim_start_matches('@').trim();
    if lines.is_empty() {
        match numbers {
            Some(numbers) if numbers.old_count > 0 || numbers.new_count > 0 => return Err(target.doubt("is empty")),
            // `@@ class A` before `@@ def f` narrows the place down.
            None if !hint.is_empty() => return Err(Unmended::Unknown),
            _ => mended.rules.insert(rule::PATCH_EMPTY_HUNK),
        };
        return Ok(());
    }
    if lines.iter().any(|line| header::is_no_newline(line)) {
        return Err(header::no_newline());
    }
    let anchor = Anchor { old: old_lines(lines), is_at_end: lines.iter().any(|line| is_marker(line, END_OF_FILE)) };
    if let Some(numbers) = numbers {
        let hint = placer.place_numbered(&anchor, numbers).map_err(|why| target.doubt(why))?;
        mended.replace(first, format!("@@ {hint}").trim_end(), rule::PATCH_HUNK_HEADER);
    } else {
        placer.place(&anchor, hint);
        mended.text.push_str(first);
    }
    for line in lines {
        if line.starts_with([' ', '+', '-']) || without_end(line).is_empty() {
            mended.text.push_str(line);
        } else if is_marker(line, END_OF_FILE) {
            mended.mark(line, END_OF_FILE);
        } else {
            return Err(Unmended::Unknown);
        }
    }
    Ok(())
}

/// The context, and the lines that are removed.
fn old_lines<'a>(lines: &[&'a str]) -> Vec<&'a str> {
    let texts = lines.iter().map(|line| without_end(line));
    texts.filter_map(|line| if line.is_empty() { Some(line) } else { line.strip_prefix([' ', '-']) }).collect()
}
