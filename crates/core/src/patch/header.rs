//! The lines that a unified diff has, and Codex's patches do not.

use super::Unmended;

/// `@@ -7,3 +7,4 @@ fn main() {`
#[derive(Clone, Copy)]
pub struct Numbered<'a> {
    /// The first old line, counted from 1. With no old lines, it is the one after which the new ones go.
    pub start: usize,
    pub old_count: usize,
    pub new_count: usize,
    pub hint: &'a str,
}

impl<'a> Numbered<'a> {
    pub fn parse(line: &'a str) -> Option<Self> {
        let rest = line.strip_prefix("@@")?;
        let (ranges, hint) = rest.split_once("@@").unwrap_or((rest, ""));
        let (old, new) = ranges.trim().strip_prefix('-')?.split_once(" +")?;
        let ((start, old_count), (_, new_count)) = (range(old)?, range(new)?);
        Some(Self { start, old_count, new_count, hint: hint.strip_prefix(' ').unwrap_or(hint).trim_end() })
    }
}

fn range(text: &str) -> Option<(usize, usize)> {
    let (start, count) = text.split_once(',').unwrap_or((text, "1"));
    Some((start.parse().ok()?, count.parse().ok()?))
}

pub fn is_no_newline(line: &str) -> bool {
    line.trim_end() == "\\ No newline at end of file"
}

/// Codex ends every file with a line break. Without that line, a hunk is also no longer tied to the file's end.
pub fn no_newline() -> Unmended {
    Unmended::Doubtful(
        "has `\\ No newline`, but this tool ends every file with a line break: leave that out".to_owned(),
    )
}

/// What follows the `--- a/path` and `+++ b/path` at the start of `body`, if they stand before a hunk's header.
pub fn after_file_names<'a, 'b>(body: &'b [&'a str], path: &str) -> Option<&'b [&'a str]> {
    let [old, new, hunk, ..] = body else { return None };
    let name = new.strip_prefix("+++ ")?.trim_end();
    let is_same_file = name == path || name.strip_prefix("b/") == Some(path);
    if old.starts_with("--- ") && is_same_file && hunk.starts_with("@@") { Some(&body[2..]) } else { None }
}
