//! Edits the `[[hooks]]` of a `config.toml`, and not a byte of the rest.
//!
//! `toml_edit` says where each table is. It does not write the file, since it would drop CRs and reorder dotted keys.

use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result, anyhow};
use toml_edit::{Document, Item};

use super::command::{IN_TEMPLATES, is_ours};
use crate::store::files::{self, BOM};
use toolsplint_core::engine::Json;

const NOT_TABLES: &str = "its hooks cannot be edited safely\nhint: write each of them as a `[[hooks]]` table";

/// The commands of ours that `text` registers.
pub fn commands(text: &str, binary: &Path) -> Result<Vec<String>> {
    Ok(ours(&hooks(text)?, binary).map(|hook| field(hook, "command").to_owned()).collect())
}

/// `text` with the hooks of `template` at its end. `program` takes the place of their `toolsplint hook`.
pub fn add(text: &str, template: &str, program: &str, binary: &Path) -> Result<String> {
    // A JSON string is a TOML string too.
    let quoted = Json::from(program).to_string();
    let tables = template.replace(&format!("\"{IN_TEMPLATES}"), &quoted[..quoted.len() - 1]);
    let [registered, wanted] = [hooks(text)?, hooks(&tables)?].map(|hooks| {
        let mut all = Vec::from_iter(
            ours(&hooks, binary).map(|hook| ["event", "command"].map(|key| field(hook, key).to_owned())),
        );
        all.sort();
        all
    });
    if registered == wanted {
        return Ok(text.to_owned());
    }

    let mut edited = remove(text, binary)?;
    // TOML lets no table be added to a list that was written out.
    if let Some(empty) = hooks(&edited)?.as_array().filter(|list| list.is_empty()) {
        edited.replace_range(lines_of(&edited, empty.span().context(NOT_TABLES)?), "");
    }
    let line_end = if text.contains("\r\n") { "\r\n" } else { "\n" };
    if !edited.is_empty() {
        edited += &line_end.repeat(if edited.ends_with('\n') { 1 } else { 2 });
    }
    edited += &tables.replace('\n', line_end);
    hooks(&edited).ok().context(NOT_TABLES)?;
    Ok(edited)
}

/// `text` without our hooks, each with the blank line before it.
pub fn remove(text: &str, binary: &Path) -> Result<String> {
    let mut edited = text.to_owned();
    while let Some(hook) = ours(&hooks(&edited)?, binary).last() {
        let mut lines = lines_of(&edited, span_of_table(hook).context(NOT_TABLES)?);
        let above = edited[..lines.start].trim_start_matches(BOM).split_inclusive('\n').next_back();
        lines.start -= above.filter(|line| line.trim().is_empty()).map_or(0, str::len);
        edited.replace_range(lines, "");
    }
    Ok(edited)
}

/// The parser's own text quotes the line, which may hold a key.
pub fn toml_error(text: &str, span: Option<Range<usize>>, message: &str) -> anyhow::Error {
    anyhow!("line {}: {message}", files::line_at(text, span.map_or(0, |span| span.start)))
}

fn hooks(text: &str) -> Result<Item> {
    let document = Document::parse(text).map_err(|error| toml_error(text, error.span(), error.message()))?;
    Ok(document.get("hooks").cloned().unwrap_or_default())
}

fn ours<'h>(hooks: &'h Item, binary: &Path) -> impl Iterator<Item = &'h Item> {
    (0..).map_while(|index: usize| hooks.get(index)).filter(|hook| is_ours(field(hook, "command"), binary))
}

fn field<'h>(hook: &'h Item, key: &str) -> &'h str {
    hook.get(key).and_then(Item::as_str).unwrap_or_default()
}

/// From its header to its last value. `None` for an inline table, and for one with tables of its own.
fn span_of_table(hook: &Item) -> Option<Range<usize>> {
    let mut span = hook.span()?;
    for (_, item) in hook.as_table()? {
        span.end = span.end.max(item.as_value()?.span()?.end);
    }
    Some(span)
}

/// The whole lines that `span` touches, without a byte-order mark.
fn lines_of(text: &str, span: Range<usize>) -> Range<usize> {
    let first = text.len() - text.trim_start_matches(BOM).len();
    let end = text[span.end..].find('\n').map_or(text.len(), |at| span.end + at + 1);
    text[..span.start].rfind('\n').map_or(first, |at| at + 1)..end
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::{add, commands, remove};

    const TEMPLATE: &str = include_str!("../../hooks/kimi-code/config.toml");
    const GUARD: &str = "# Mine.\n[[hooks]]\nevent = \"Stop\"\ncommand = \"./guard\" # why\n";

    fn binary() -> &'static Path {
        Path::new("/bin/toolsplint")
    }

    fn installed(text: &str) -> String {
        add(text, TEMPLATE, "'/my \"bin\"/toolsplint-hook'", binary()).unwrap()
    }

    #[test]
    fn hooks_are_added_once_and_removed_without_a_trace() {
        let in_string = format!("notes = '''\n{TEMPLATE}[x]\n'''\n");
        for text in [
            "",
            "a.x = 1\nb = 2\na.y = 3\n# End.\n",
            &in_string,
            "a = 1\n",
            "\u{feff}a = 1\r\n[b]\r\nc = [\r\n[1],\r\n]\r\n",
            GUARD,
        ] {
            let added = installed(text);
            assert_eq!(commands(&added, binary()).unwrap(), ["'/my \"bin\"/toolsplint-hook' kimi-code"; 3]);
            assert_eq!(installed(&added), added);
            assert_eq!(remove(&added, binary()).unwrap(), text);
        }
    }

    #[test]
    fn an_earlier_command_is_replaced_and_what_follows_it_is_kept() {
        assert_eq!(installed(&format!("{TEMPLATE}{GUARD}")), installed(GUARD));
    }

    #[test]
    fn an_empty_list_makes_way() {
        assert_eq!(installed("hooks = []\na = 1"), installed("a = 1\n"));
    }

    #[test]
    fn a_file_that_an_edit_would_spoil_is_refused() {
        for text in ["hooks = [{ event = 'Stop', command = 'x' }]\n", "[hooks]\na = 1\n", "key = 'secret"] {
            let error = add(text, TEMPLATE, "toolsplint hook", binary()).unwrap_err();
            assert!(!error.to_string().contains("secret"));
        }
    }
}
