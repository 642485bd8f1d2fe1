//! Edits the `[[hooks]]` of a `config.toml`, and not a byte of the rest.
//!
//! The edits are made to the text, so that the hook need not link a TOML editor. Each is checked by parsing its result.

use std::path::Path;

use anyhow::{Result, anyhow, ensure};

use super::command::{IN_TEMPLATES, is_ours};
use crate::store::files::{self, BOM};
use toolsplint_core::engine::Json;

/// The commands of ours that `text` registers.
pub fn commands(text: &str, binary: &Path) -> Result<Vec<String>> {
    Ok(Config::parse(text, binary)?.ours.iter().filter_map(|hook| hook.text("command")).map(str::to_owned).collect())
}

/// `text` with the hooks of `template` at its end. `program` takes the place of their `toolsplint hook`.
pub fn add(text: &str, template: &str, program: &str, binary: &Path) -> Result<String> {
    // A JSON string is a TOML string too.
    let quoted = Json::from(program).to_string();
    let tables = template.replace(&format!("\"{IN_TEMPLATES}"), &quoted[..quoted.len() - 1]);
    let (before, wanted) = (Config::parse(text, binary)?, Config::parse(&tables, binary)?.ours);
    let is_registered = |hook: &Json| {
        before.ours.iter().any(|ours| ["event", "command"].iter().all(|key| ours.at(key) == hook.at(key)))
    };
    if before.ours.len() == wanted.len() && wanted.iter().all(is_registered) {
        return Ok(text.to_owned());
    }

    // TOML lets no table be added to a list that was written out.
    let is_empty_list = |line: &str| line.split_whitespace().collect::<String>() == "hooks=[]";
    let mut edited: String = remove(text, binary)?.split_inclusive('\n').filter(|line| !is_empty_list(line)).collect();
    let line_end = if text.contains("\r\n") { "\r\n" } else { "\n" };
    if !edited.is_empty() {
        edited += &line_end.repeat(if edited.ends_with('\n') { 1 } else { 2 });
    }
    edited += &tables.replace('\n', line_end);
    checked(edited, &Config { ours: wanted, ..before }, binary)
}

/// `text` without our hooks.
pub fn remove(text: &str, binary: &Path) -> Result<String> {
    let before = Config::parse(text, binary)?;
    let body = text.trim_start_matches(BOM);
    let lines: Vec<&str> = body.split_inclusive('\n').collect();
    let mut kept: Vec<&str> = Vec::new();
    for table in lines.chunk_by(|_, next| !next.trim_start().starts_with('[')) {
        if !Config::parse(&table.concat(), binary).is_ok_and(|table| !table.ours.is_empty()) {
            kept.extend(table);
            continue;
        }
        kept.pop_if(|line| line.trim().is_empty());
        // Comments at a table's end are about the next one.
        let last_key = table.iter().rposition(|line| !line.trim().is_empty() && !line.trim_start().starts_with('#'));
        kept.extend(&table[last_key.map_or(0, |index| index + 1)..]);
    }
    let edited = format!("{}{}", &text[..text.len() - body.len()], kept.concat());
    checked(edited, &Config { ours: Vec::new(), ..before }, binary)
}

fn checked(edited: String, expected: &Config, binary: &Path) -> Result<String> {
    ensure!(
        Config::parse(&edited, binary).is_ok_and(|config| config == *expected),
        "its hooks cannot be edited safely\nhint: write each of them as a `[[hooks]]` table"
    );
    Ok(edited)
}

/// What a file says, with our hooks set apart.
#[derive(PartialEq)]
struct Config {
    ours: Vec<Json>,
    others: Vec<Json>,
    rest: Json,
}

impl Config {
    fn parse(text: &str, binary: &Path) -> Result<Self> {
        let text = text.trim_start_matches(BOM);
        // The error's own text quotes the line, which may hold a key.
        let mut rest: Json = toml::from_str(text).map_err(|error| {
            anyhow!("line {}: {}", files::line_at(text, error.span().map_or(0, |span| span.start)), error.message())
        })?;
        let hooks = rest.list("hooks").iter().cloned();
        let (ours, others) = hooks.partition(|hook| is_ours(hook.text("command").unwrap_or_default(), binary));
        rest.remove("hooks");
        Ok(Self { ours, others, rest })
    }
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
        for text in ["", "a = 1\n", "\u{feff}a = 1\r\n[b]\r\nc = [\r\n[1],\r\n]\r\n", GUARD] {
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
        let in_string = format!("notes = '''\n{TEMPLATE}[x]\n'''\n");
        for text in ["hooks = [{ event = 'Stop', command = 'x' }]\n", "[hooks]\na = 1\n", "key = 'secret", &in_string] {
            let error = add(text, TEMPLATE, "toolsplint hook", binary()).unwrap_err();
            assert!(!error.to_string().contains("secret"));
        }
    }
}
