//! Adds one line to the list in DeepSeek Harness's `cordis.patch.yml`, and changes not a byte of the rest.
//!
//! It goes first. There it cannot become part of another entry, and a later one can turn ours off.

use std::ops::Range;

use anyhow::{Result, bail, ensure};

use crate::store::files::{BOM, line_at};

const MODULE: &str = "toolsplint.mjs";

/// The lines that load our plugin.
pub fn entries(text: &str) -> Vec<String> {
    let lines = content(text).into_iter().map(|line| &text[line]);
    lines.filter(|line| without_comment(line).contains(MODULE)).map(str::to_owned).collect()
}

pub fn add(text: &str, template: &str) -> Result<String> {
    let (entry, mut edited) = (template.trim_end(), text.to_owned());
    if !entries(text).is_empty() {
        return Ok(edited);
    }
    let line_end = if text.contains("\r\n") { "\r\n" } else { "\n" };
    match &content(text)[..] {
        [] => edited.insert_str(document_start(text), &format!("{entry}{line_end}")),
        [only] if without_comment(&text[only.clone()]) == "[]" => {
            edited.replace_range(only.start..only.start + 2, entry)
        }
        [first, ..] if text[first.clone()].split_whitespace().next() == Some("-") => {
            let indent = &text[text[..first.start].trim_end_matches(' ').len()..first.start];
            edited.insert_str(document_start(text), &format!("{indent}{entry}{line_end}"));
        }
        [first, ..] => bail!(
            "line {}: it is not a list whose entries start with `- `\nhint: write it as one, or add this entry yourself: {entry}",
            line_at(text, first.start)
        ),
    }
    Ok(edited)
}

pub fn remove(text: &str, template: &str) -> Result<String> {
    let (lines, mut edited) = (content(text), text.to_owned());
    if let Some(ours) = lines.iter().find(|line| without_comment(&text[(*line).clone()]) == template.trim_end()) {
        if lines.len() == 1 {
            // dsh does not start with a file that holds no list.
            edited.replace_range(ours.start..ours.start + template.trim_end().len(), "[]");
        } else {
            edited.replace_range(text[..ours.start].trim_end_matches(' ').len()..ours.end, "");
        }
    }
    ensure!(entries(&edited).is_empty(), "its entry for toolsplint has been changed\nhint: remove that entry yourself");
    Ok(edited)
}

/// Each line of the document that is neither blank nor a comment, without its indentation and with its line break.
fn content(text: &str) -> Vec<Range<usize>> {
    let (mut lines, mut end) = (Vec::new(), document_start(text));
    for line in text[end..].split_inclusive('\n') {
        end += line.len();
        if !is_blank(line) && without_comment(line) != "..." {
            lines.push(end - line.trim_start().len()..end);
        }
    }
    lines
}

/// Where it starts, after a byte-order mark and a `---` line.
fn document_start(text: &str) -> usize {
    let first = text.len() - text.trim_start_matches(BOM).len();
    let mut end = first;
    for line in text[first..].split_inclusive('\n') {
        end += line.len();
        if without_comment(line) == "---" && line.ends_with('\n') {
            return end;
        }
        if !is_blank(line) && !line.starts_with('%') {
            break;
        }
    }
    first
}

fn is_blank(line: &str) -> bool {
    // To YAML a lone CR ends a comment, so what follows it may be anything.
    !line.trim_end().contains('\r') && (line.trim().is_empty() || line.trim_start().starts_with('#'))
}

fn without_comment(line: &str) -> &str {
    line.split(" #").next().unwrap_or_default().trim_end()
}
