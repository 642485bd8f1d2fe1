//! `toolsplint check`.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use indexmap::IndexSet;

use super::terminal::{self, BAD, GOOD, ODD};
use crate::contract::strict;
use crate::registry::{ConfigFile, Mistake, Source, config, trust};
use crate::store::{Home, shown};
use toolsplint_core::engine::wording::printable;

#[derive(clap::Args)]
pub struct Check {
    /// The file to check [default: your config.toml and this project's .toolsplint.toml]
    file: Option<PathBuf>,
    /// Also list what DeepSeek's strict mode would refuse in your schemas and the learned ones
    #[arg(long)]
    strict: bool,
    /// Print the JSON Schema of the configuration, for editors
    #[arg(long, conflicts_with = "file")]
    print_schema: bool,
}

impl Check {
    pub fn run(self) -> Result<ExitCode> {
        let mut out = terminal::out();
        if self.print_schema {
            writeln!(out, "{}", config::json_schema())?;
            return Ok(ExitCode::SUCCESS);
        }
        let home = Home::locate()?;
        let with_learned = self.file.is_none();
        let mut schemas = Vec::new();
        let paths = match self.file {
            Some(file) => IndexSet::from([file]),
            None => present_files(&home)?,
        };
        if paths.is_empty() {
            let path = shown(&home.config_file());
            writeln!(out, "There is no configuration, so the defaults apply. Yours would be {path}")?;
        }
        let mut is_clean = true;
        for path in paths {
            let (file, mistakes) = examine(&path);
            for mistake in &mistakes {
                writeln!(out, "{BAD}error:{BAD:#} {mistake}")?;
            }
            is_clean &= mistakes.is_empty();
            let Some(file) = file else { continue };
            if self.strict {
                for (key, tool) in &file.config.tools {
                    if let Ok(Some(schema)) = file.schema(key, tool) {
                        schemas.push((key.clone(), schema));
                    }
                }
            }
            if mistakes.is_empty() {
                let waits = file.is_project() && !trust::is_trusted(&home, &file);
                let remark = if waits { " (waiting for `toolsplint trust`)" } else { "" };
                writeln!(out, "{GOOD}ok:{GOOD:#} {}{remark}", shown(&path))?;
            }
        }
        if with_learned {
            let registry = super::registry(&home, None)?;
            for line in registry.unusable_learned_parts() {
                writeln!(out, "{ODD}warning:{ODD:#} {line}")?;
            }
            let names = if self.strict { registry.names() } else { Vec::new() };
            let entries = names.into_iter().map(|name| registry.entry(&name, None));
            let learned = entries.filter(|entry| matches!(entry.schema_source(), Some(Source::Learned(_))));
            schemas.extend(learned.filter_map(|entry| Some((entry.tool.name, entry.tool.schema?))));
        }
        for (tool, schema) in &schemas {
            for objection in strict::objections(schema.document()) {
                is_clean = false;
                writeln!(out, "{BAD}strict:{BAD:#} {}", printable(&format!("{tool}: {objection}")))?;
            }
        }
        Ok(super::status(is_clean))
    }
}

/// The configuration files that apply in the working folder, or would if they were not broken.
pub fn present_files(home: &Home) -> Result<IndexSet<PathBuf>> {
    let user = Some(home.config_file()).filter(|path| path.exists());
    let registry = super::registry(home, None)?;
    let loaded = registry.layers().iter().map(|(_, file)| file.path.clone());
    Ok(user.into_iter().chain(loaded).chain(ConfigFile::find_projects(&super::working_folder()?).next()).collect())
}

/// The file, if it can be read, and all that is wrong with it.
pub fn examine(path: &Path) -> (Option<ConfigFile>, Vec<Mistake>) {
    let absent = || Mistake { file: path.to_owned(), line: None, message: format!("there is no file {}", shown(path)) };
    match ConfigFile::load(path).and_then(|file| file.ok_or_else(absent)) {
        Ok(file) => (Some(file.clone()), file.mistakes()),
        Err(mistake) => (None, vec![mistake]),
    }
}
