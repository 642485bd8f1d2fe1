//! Puts toolsplint into a harness's settings, and takes it out again without a trace.

mod command;
mod hooks;
mod packaged;
mod portable;
pub mod shell;
mod toml_hooks;
mod yaml_patch;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::de::DeserializeOwned;

pub use command::{HookCommand, Invocation, PROGRAMS, is_ours, programs_folder};
pub use hooks::parse_jsonc;
pub use toml_hooks::toml_error;

use crate::store::{files, shown};
use toolsplint_core::engine::Json;

const BACKUP_SUFFIX: &str = ".toolsplint-backup";
/// What comes before the command in a plugin module, and in Copilot's file.
const IN_MODULE: &str = "const HOOK = ";
const IN_COPILOT: [&str; 2] = ["\"bash\":", "\"powershell\":"];
/// Plugin modules from before `toolsplint-hook` name only the binary.
const IN_OLD_MODULE: &str = "const BINARY = ";

/// All that `install` puts in place for one harness.
pub struct Installation {
    /// The file that registers the hook.
    pub hook: InstallFile,
    /// The files of a plugin that runs beside the hook, or that make the harness load it. What names the others is last.
    pub plugin: Vec<InstallFile>,
}

impl Installation {
    pub fn files(&self) -> impl DoubleEndedIterator<Item = &InstallFile> {
        [&self.hook].into_iter().chain(&self.plugin)
    }
}

/// One file that `install` has a hand in.
pub struct InstallFile {
    pub path: PathBuf,
    /// The file under `hooks/`, whose command is `toolsplint hook`.
    pub template: String,
    /// The file is the user's, and only gains the template's hooks. Otherwise all of it is ours.
    pub is_shared: bool,
    /// What the harness writes beside the file, and is to go with it.
    pub leavings: Vec<PathBuf>,
}

/// What is to become of a file. `None` stands for no file.
pub struct FileEdit {
    pub path: PathBuf,
    pub before: Option<String>,
    pub after: Option<String>,
    backup: Backup,
    leavings: Vec<PathBuf>,
}

enum Format {
    Json,
    Toml,
    Yaml,
}

enum Backup {
    Leave,
    Make,
    Remove,
}

impl InstallFile {
    /// A file of our own.
    pub fn new(path: PathBuf, template: &str) -> Self {
        Self { path, template: template.to_owned(), is_shared: false, leavings: Vec::new() }
    }

    pub fn install(&self, hook: &HookCommand) -> Result<FileEdit> {
        let before = files::read_exact(&self.path)?;
        let text = before.as_deref().unwrap_or_default();
        ensure!(!self.is_anothers(text), "{}: it is not toolsplint's\nhint: rename it", self.left_alone());
        let after = if self.is_shared { self.with_hooks(text, hook) } else { stamped(&self.template, hook) };
        let after = after.with_context(|| self.left_alone())?;
        // A backup is of the file as it was without us.
        let is_first = self.is_shared && before.is_some() && self.commands_in(text, hook)?.is_empty();
        // In a project it would be committed by mistake, so it is made only if `uninstall` needs it.
        let is_needless = hook.is_on_path() && self.without_us(&after, hook).is_ok_and(|undone| undone == before);
        let backup = if is_first && !is_needless { Backup::Make } else { Backup::Leave };
        Ok(FileEdit { path: self.path.clone(), before, after: Some(after), backup, leavings: Vec::new() })
    }

    pub fn uninstall(&self, hook: &HookCommand) -> Result<FileEdit> {
        let before = files::read_exact(&self.path)?;
        let after = match &before {
            Some(text) if self.is_shared => self.without_us(text, hook).with_context(|| self.left_alone())?,
            _ => before.clone().filter(|text| self.is_anothers(text)),
        };
        let leavings = if after.is_none() { self.leavings.clone() } else { Vec::new() };
        Ok(FileEdit { path: self.path.clone(), before, after, backup: Backup::Remove, leavings })
    }

    /// The command by which the file runs our hook, if it does.
    pub fn command(&self, hook: &HookCommand) -> Result<Option<String>> {
        let Some(text) = files::read(&self.path)? else { return Ok(None) };
        if self.is_shared {
            let commands =
                self.commands_in(&text, hook).with_context(|| format!("cannot read {}", shown(&self.path)))?;
            return Ok(commands.into_iter().next());
        }
        Ok(stamped_command(&text).filter(|command| is_ours(command, &hook.binary)))
    }

    /// The events on which the file should run our hook, and does not. A file that cannot be read gives none.
    pub fn missing_events(&self, hook: &HookCommand) -> Vec<String> {
        let Ok(Some(text)) = files::read(&self.path) else { return Vec::new() };
        let (Ok(template), Ok(settings)) = (parse_jsonc(&self.template), parse_jsonc(&text)) else { return Vec::new() };
        let runs_us = |value: &Json| value.as_str().is_some_and(|command| is_ours(command, &hook.binary));
        let events = template.at("hooks").as_object().into_iter().flat_map(|events| events.keys());
        events.filter(|event| !settings.at("hooks").at(event).any(&runs_us)).cloned().collect()
    }

    fn without_us(&self, text: &str, hook: &HookCommand) -> Result<Option<String>> {
        if self.commands_in(text, hook)?.is_empty() {
            return Ok(Some(text.to_owned()));
        }
        let original = files::read_exact(&backup_of(&self.path))?;
        let removed = self.without_hooks(text, hook)?;
        // If the original comes to the same by way of install and removal, nothing else has changed since.
        let round_trip = self
            .with_hooks(original.as_deref().unwrap_or_default(), hook)
            .and_then(|text| self.without_hooks(&text, hook));
        let is_unchanged = round_trip.is_ok_and(|text| text == removed);
        // A link is the user's work, even to a file that we made, and needs its target.
        let needs_file = original.is_none() && self.path.is_symlink();
        Ok(if is_unchanged && !needs_file { original } else { Some(removed) })
    }

    fn format(&self) -> Format {
        match self.path.extension().and_then(|extension| extension.to_str()) {
            Some("toml") => Format::Toml,
            Some("yml") => Format::Yaml,
            _ => Format::Json,
        }
    }

    fn commands_in(&self, text: &str, hook: &HookCommand) -> Result<Vec<String>> {
        match self.format() {
            Format::Json => hooks::commands(text, &hook.binary),
            Format::Toml => toml_hooks::commands(text, &hook.binary),
            Format::Yaml => Ok(yaml_patch::entries(text)),
        }
    }

    fn with_hooks(&self, text: &str, hook: &HookCommand) -> Result<String> {
        match self.format() {
            Format::Json => hooks::add(text, &self.template, hook),
            Format::Toml => toml_hooks::add(text, &self.template, &hook.quoted()?, &hook.binary),
            Format::Yaml => yaml_patch::add(text, &self.template),
        }
    }

    fn without_hooks(&self, text: &str, hook: &HookCommand) -> Result<String> {
        match self.format() {
            Format::Json => hooks::remove(text, &hook.binary),
            Format::Toml => toml_hooks::remove(text, &hook.binary),
            Format::Yaml => yaml_patch::remove(text, &self.template),
        }
    }

    /// Whether a file with this text only happens to have the name of one of ours.
    fn is_anothers(&self, text: &str) -> bool {
        let names_us = |text: &str| text.contains("toolsplint");
        !self.is_shared && names_us(&self.template) && !names_us(text) && !text.trim().is_empty()
    }

    fn left_alone(&self) -> String {
        format!("{} was left alone", shown(&self.path))
    }
}

impl FileEdit {
    pub fn changes_anything(&self) -> bool {
        self.before != self.after
    }

    pub fn apply(&self) -> Result<()> {
        let backup = backup_of(&self.path);
        if let (Backup::Make, Some(before)) = (&self.backup, &self.before) {
            files::write_like(&backup, before, &self.path)?;
        }
        match &self.after {
            _ if !self.changes_anything() => {}
            Some(after) => files::write(&self.path, after)?,
            None => {
                remove(&files::link_target(&self.path))?;
                // A harness would fail to load a link to nothing.
                if self.path.is_symlink() {
                    remove(&self.path)?;
                }
            }
        }
        for path in self.leavings.iter().filter(|path| path.exists()) {
            remove(path)?;
        }
        if matches!(self.backup, Backup::Remove) && backup.exists() {
            remove(&backup)?;
        }
        Ok(())
    }
}

fn backup_of(path: &Path) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(BACKUP_SUFFIX);
    name.into()
}

/// A file of our own, with the real command in place of `toolsplint hook`: as a module's list, or inside a string.
fn stamped(template: &str, hook: &HookCommand) -> Result<String> {
    if template.contains(IN_MODULE) {
        return Ok(template.replacen(r#"["toolsplint", "hook"]"#, &serde_json::to_string(&hook.words()?)?, 1));
    }
    let mut text = template.to_owned();
    for command in IN_COPILOT.iter().filter_map(|key| value_after::<String>(key, template)) {
        text = text.replace(&serde_json::to_string(&command)?, &serde_json::to_string(&hook.for_shell(&command)?)?);
    }
    Ok(text)
}

/// The command that [`stamped`] has put in a file.
fn stamped_command(text: &str) -> Option<String> {
    if let Some(words) = value_after::<Vec<String>>(IN_MODULE, text) {
        return shlex::try_join(words.iter().map(String::as_str)).ok();
    }
    if let Some(binary) = value_after::<String>(IN_OLD_MODULE, text) {
        return shlex::try_join([&binary, "hook"]).ok();
    }
    IN_COPILOT.iter().find_map(|key| value_after(key, text))
}

fn value_after<T: DeserializeOwned>(mark: &str, text: &str) -> Option<T> {
    let (_, rest) = text.split_once(mark)?;
    serde_json::Deserializer::from_str(rest).into_iter().next()?.ok()
}

/// Removes a file, or a folder with all that is in it.
fn remove(path: &Path) -> Result<()> {
    let removed = if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) };
    removed.with_context(|| format!("cannot remove {}", shown(path)))
}

/// Removes the folders above `path` that are empty, as far up as `kept`.
pub fn remove_empty_folders(path: &Path, kept: &Path) {
    let above = path.ancestors().skip(1).take_while(|folder| folder.starts_with(kept) && *folder != kept);
    // `remove_dir` fails for a folder that is not empty, and so leaves it.
    for folder in above {
        let _ = fs::remove_dir(folder);
    }
}
