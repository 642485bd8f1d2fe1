//! The patches of Codex's `apply_patch`, and the other dialects in which models write them.
//!
//! What Codex accepts is left as it is. So is a patch with a line that is not understood here, since another harness's
//! parser may know it.

mod added;
mod header;
mod near_miss;
mod placement;
pub mod unified;
mod updated;

use std::collections::HashSet;

use indexmap::IndexSet;

use crate::edit::Miss;
use crate::files::Files;
use crate::json::Json;
use crate::rule::{self, Rule};
use crate::{names, wording};

pub const START: &str = "*** Begin Patch";
pub const END: &str = "*** End Patch";
const ADD: &str = "*** Add File: ";
pub const UPDATE: &str = "*** Update File: ";
const DELETE: &str = "*** Delete File: ";
const MOVE: &str = "*** Move to: ";
const END_OF_FILE: &str = "*** End of File";

/// Why a patch is not mended.
#[derive(Debug, PartialEq, Eq)]
pub enum Unmended {
    CutOff,
    /// It might do something other than was meant. The clause says why, and what to send.
    Doubtful(String),
    /// Codex would take it, and spoil a file. The clause says how, and what to do instead.
    Harmful(String),
    Missed(Box<Miss>),
    Unknown,
}

impl Unmended {
    fn line_ends(path: &str) -> Self {
        let path = wording::path(path);
        Self::Harmful(format!("has line ends for {path} that this tool would not write: set them with a shell command"))
    }

    fn moves_executable(path: &str) -> Self {
        let path = wording::path(path);
        Self::Harmful(format!("moves {path}, which would lose its execute bit: move it with a shell command"))
    }
}

/// What may be looked at and changed for a patch.
#[derive(Clone, Copy)]
pub struct Reach<'a> {
    pub files: &'a dyn Files,
    /// Hunks may be matched to their files.
    pub may_splice: bool,
}

/// A patch, and the rules that it took to make it so.
#[derive(Default)]
pub struct Mended {
    pub text: String,
    pub rules: IndexSet<&'static Rule>,
    /// How many hunks have cost a pass over their file.
    splices: usize,
}

impl Mended {
    /// Adds `text` in the place of `line`, with the same line end.
    fn replace(&mut self, line: &str, text: &str, rule: &'static Rule) {
        self.text.extend([text, &line[without_end(line).len()..]]);
        self.rules.insert(rule);
    }

    /// Adds `marker`, which `line` is but for its stars.
    fn mark(&mut self, line: &str, marker: &str) {
        if line.trim() == marker { self.text.push_str(line) } else { self.replace(line, marker, rule::PATCH_MARKER) }
    }
}

fn without_end(line: &str) -> &str {
    line.trim_end_matches(['\n', '\r'])
}

/// Whether `line` is `marker`, with any number of stars around its words.
fn is_marker(line: &str, marker: &str) -> bool {
    let is_padding = |c: char| c == '*' || c.is_whitespace();
    line.trim_start().starts_with('*') && line.trim_matches(is_padding) == marker.trim_matches(is_padding)
}

pub fn is_patch(text: &str) -> bool {
    let text = text.trim_start();
    text.starts_with(START) || (text.starts_with('*') && text.lines().next().is_some_and(|line| is_marker(line, START)))
}

/// What a patch in any dialect starts with: `*** Begin Patch`, `apply_patch`, `<<EOF`, `diff` or `---`.
pub const FIRST_LETTERS: [char; 5] = ['*', 'a', '<', 'd', '-'];

/// Whether `text` is a patch in any dialect, or a here-document of one.
pub fn is_any_dialect(text: &str) -> bool {
    let text = in_heredoc(text).unwrap_or(text);
    is_patch(text) || unified::is_diff(text)
}

/// The body of `apply_patch <<'EOF'`, which need not name the program.
pub fn in_heredoc(text: &str) -> Option<&str> {
    let text = text.trim();
    let opened = text.strip_prefix("apply_patch").or(text.strip_prefix("applypatch")).unwrap_or(text);
    let (word, rest) = opened.trim_start().strip_prefix("<<")?.split_once('\n')?;
    let (body, last) = rest.rsplit_once('\n')?;
    let end = word.trim().trim_matches(['\'', '"']);
    // After an earlier end, other commands follow. Under a word without quotes, a shell takes backslashes off.
    let is_escaped = end == word.trim() && (body.contains("\\$") || body.contains("\\`"));
    if last == end && !is_escaped && !body.lines().any(|line| line == end) { Some(body) } else { None }
}

/// Whether `text` opens the one kind of here-document that Codex itself takes off.
pub fn is_accepted_heredoc(text: &str) -> bool {
    matches!(text.trim_start().lines().next(), Some("<<EOF" | "<<'EOF'" | "<<\"EOF\""))
}

/// The patch in the command line that the tool stands for.
pub fn in_argv(words: &[Json]) -> Option<&str> {
    match words.iter().map(Json::as_str).collect::<Option<Vec<_>>>()?[..] {
        [program, text] if names::is_patch_tool(program) => Some(text),
        ["bash" | "sh" | "zsh", "-c" | "-lc", script] => in_heredoc(script),
        [text] if is_any_dialect(text) => Some(text),
        _ => None,
    }
}

/// `patch` with `clean` applied to each header and its path. The lines of a hunk all start with `+`, `-` or a space.
pub fn map_paths(patch: &str, mut clean: impl FnMut(&str, &str) -> Option<String>) -> String {
    let mut mapped = String::with_capacity(patch.len());
    for line in patch.split_inclusive('\n') {
        if let Some((header, path)) = file_header(line)
            && let Some(cleaned) = clean(header, path)
        {
            mapped.extend([header, &cleaned, &line[header.len() + path.len()..]]);
        } else {
            mapped.push_str(line);
        }
    }
    mapped
}

fn file_header(line: &str) -> Option<(&'static str, &str)> {
    [ADD, UPDATE, DELETE, MOVE].into_iter().find_map(|header| Some((header, line.strip_prefix(header)?.trim_end())))
}

/// `patch`, which starts with its marker, as Codex takes it.
pub fn mend(patch: &str, reach: Reach<'_>) -> Result<Mended, Unmended> {
    let (lead, trail) = (patch.len() - patch.trim_start().len(), patch.trim_end().len());
    let lines: Vec<&str> = patch.trim().split_inclusive('\n').collect();
    let [first, body @ .., last] = &lines[..] else { return Err(Unmended::CutOff) };
    if !is_marker(last, END) {
        let has_end = body.iter().any(|line| is_marker(line, END));
        return Err(if has_end { Unmended::Unknown } else { Unmended::CutOff });
    }
    let mut mended = Mended { text: patch[..lead].to_owned(), ..Mended::default() };
    mended.mark(first, START);
    let mut touched = HashSet::new();
    for section in body.chunk_by(|_, next| file_header(next).is_none_or(|(header, _)| header == MOVE)) {
        mend_section(section, reach, &mut touched, &mut mended)?;
    }
    mended.mark(last, END);
    mended.text.push_str(&patch[trail..]);
    Ok(mended)
}

/// `touched` has the paths that earlier sections change, and that are therefore no longer as they are on disk.
fn mend_section<'a>(
    section: &[&'a str],
    reach: Reach<'_>,
    touched: &mut HashSet<&'a str>,
    mended: &mut Mended,
) -> Result<(), Unmended> {
    let files = reach.files;
    let (first, mut body) = section.split_first().ok_or(Unmended::Unknown)?;
    let (header, path) = mend_file_header(first, files, mended).ok_or(Unmended::Unknown)?;
    let is_changed = !touched.insert(path);
    match header {
        ADD => added::mend(path, body, mended),
        UPDATE => {
            if let Some((line, rest)) = body.split_first()
                && let Some((_, destination)) = mend_file_header(line, files, mended)
            {
                if files.is_executable(path) {
                    return Err(Unmended::moves_executable(path));
                }
                touched.insert(destination);
                body = rest;
            }
            updated::mend(path, is_changed, body, reach, mended)
        }
        DELETE if body.is_empty() => Ok(()),
        _ => Err(Unmended::Unknown),
    }
}

/// Adds `line` if it is a file's header, without the stars that may follow its path.
fn mend_file_header<'a>(line: &'a str, files: &dyn Files, mended: &mut Mended) -> Option<(&'static str, &'a str)> {
    let (header, path) = file_header(line)?;
    if let Some(plain) = path.strip_suffix(" ***")
        && !files.exists(path)
    {
        mended.replace(line, &format!("{header}{plain}"), rule::PATCH_MARKER);
        return Some((header, plain));
    }
    mended.text.push_str(line);
    Some((header, path))
}
