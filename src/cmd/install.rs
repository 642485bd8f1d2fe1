//! `toolsplint install` and `toolsplint uninstall`.

mod leftovers;
mod shell_line;

use std::io::Write;
use std::process::ExitCode;

use anyhow::{Result, bail};
use similar::TextDiff;

use super::learn::Learn;
use super::other_client::{RECIPE, WithRecipe};
use super::terminal::{self, count};
use crate::harness::settings::Places;
use crate::harness::{self, Harness, Setup};
use crate::setup::{self, FileEdit, HookCommand};
use crate::store::shown;
use leftovers::Leftovers;
use toolsplint_core::engine::wording::printable;

#[derive(clap::Args)]
pub struct InstallArgs {
    /// The harnesses [default: all that are present]
    #[arg(value_name = "HARNESS", value_parser = WithRecipe(super::harness_parser()))]
    harnesses: Vec<&'static Harness>,
    /// Use this project's settings, which can be committed, and not your own
    #[arg(long)]
    project: bool,
    /// Show the changes as a diff, and make none
    #[arg(long)]
    dry_run: bool,
}

#[derive(clap::Args)]
pub struct Uninstall {
    #[command(flatten)]
    from: InstallArgs,
    /// Also remove your configuration, logs and learned schemas, and the programs that the installer put in place
    #[arg(long)]
    purge: bool,
}

impl Uninstall {
    pub fn run(self) -> Result<ExitCode> {
        let places = Places::new(&super::working_folder()?)?;
        let has_files =
            |setup: &dyn Setup| setup.install_files(&places, self.from.project).files().any(|file| file.path.exists());
        let chosen = self.from.chosen(|harness| harness.setup.is_some_and(has_files));
        if !self.from.uninstall(&chosen, &places)? {
            return Ok(ExitCode::FAILURE);
        }
        if !self.from.project {
            shell_line::remove(&self.from.harnesses, &places, self.from.dry_run)?;
        }
        let leftovers = if self.from.project { Leftovers::of_project(&places) } else { Leftovers::of_user(&places)? };
        let hook = HookCommand::find()?;
        let has_hook = |setup: &dyn Setup| {
            !matches!(setup.install_files(&places, self.from.project).hook.command(&hook), Ok(None))
        };
        let others = harness::ALL.iter().filter(|harness| chosen.iter().all(|gone| gone.name() != harness.name()));
        let users =
            Vec::from_iter(others.filter(|other| other.setup.is_some_and(has_hook)).map(|other| other.about.title));
        match (self.purge, users.is_empty()) {
            (true, true) => leftovers.remove(self.from.dry_run)?,
            (true, false) => bail!(
                "nothing was purged, since toolsplint is still installed in {}\nhint: name no harness, to remove it from all",
                users.join(", ")
            ),
            (false, true) => leftovers.tell(),
            (false, false) => {
                terminal::say(&format!("It stays in {}, and keeps its configuration and logs.", users.join(", ")))
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

impl InstallArgs {
    pub fn install(self) -> Result<ExitCode> {
        let places = Places::new(&super::working_folder()?)?;
        let harnesses = self.chosen(|harness| harness.is_present(&places));
        if harnesses.is_empty() {
            bail!(
                "found no agent harness on this machine\nhint: name one, as in `toolsplint install claude-code`; {RECIPE}"
            );
        }
        let hook = self.hook_command(&places)?;
        if let Some(copy) = hook.lasting_copy()
            && !self.dry_run
        {
            copy.make()?;
            terminal::say(&format!("The hook is {}. Run `install` again after each upgrade.", shown(&copy.path)));
        }
        let (mut is_clean, mut servers) = (true, 0);
        let is_for_team =
            self.project && harnesses.iter().any(|harness| harness.setup.is_some() && harness.about.has_project_hooks);
        for Harness { about, setup, .. } in &harnesses {
            let Some(harness) = *setup else {
                let (title, program) = (about.title, about.program);
                terminal::say(&format!("{title}: it takes no hook, so start it with `toolsplint run {program}`"));
                continue;
            };
            if !succeeds(self.install_in(harness, &places, &hook)) {
                is_clean = false;
            } else if !self.dry_run {
                servers += harness.all_servers(&places).iter().flatten().filter(|server| !server.from_project).count();
            }
        }
        if is_for_team && is_clean && !self.dry_run {
            terminal::say(
                "These files can be committed. They run the toolsplint on each person's PATH, if there is one.",
            );
            if let Some(fix) = hook.missing_from_path() {
                terminal::warn(&format!("there is none on yours: {fix}"));
            }
        }
        if !self.project && !self.dry_run {
            is_clean &= succeeds(shell_line::offer(&harnesses, &places));
        }
        let question = format!("Start your {} briefly, to learn their tools' schemas?", count(servers, "MCP server"));
        if servers > 0 && terminal::confirm(&question) {
            Learn::default().run()?;
        } else if is_clean && !self.dry_run {
            terminal::say(
                "Next: `toolsplint learn` gets the schemas of your MCP tools, and `toolsplint doctor` checks the set-up.",
            );
            if hook.lasting_copy().is_some() {
                terminal::say("If you came by `uvx` or `npx`, put that word before each command.");
            }
        }
        Ok(super::status(is_clean))
    }

    /// False if it has failed for one of them.
    fn uninstall(&self, chosen: &[&Harness], places: &Places) -> Result<bool> {
        if chosen.is_empty() {
            let whose = if self.project { "this project's" } else { "your own" };
            terminal::say(&format!("toolsplint is not installed in {whose} settings."));
            if !self.project {
                terminal::hint("`toolsplint uninstall --project` looks in this project's");
            }
        }
        let hook = self.hook_command(places)?;
        let mut is_clean = true;
        for harness in chosen.iter().filter_map(|harness| harness.setup) {
            is_clean &= succeeds(self.uninstall_from(harness, places, &hook));
        }
        Ok(is_clean)
    }

    fn hook_command(&self, places: &Places) -> Result<HookCommand> {
        let hook = HookCommand::find()?;
        // In the home folder, a project's settings are the user's own.
        Ok(if self.project && places.project != places.home { hook.on_path() } else { hook })
    }

    fn chosen(&self, by_default: impl Fn(&Harness) -> bool) -> Vec<&'static Harness> {
        if self.harnesses.is_empty() {
            harness::listed().filter(|harness| by_default(harness)).collect()
        } else {
            self.harnesses.clone()
        }
    }

    fn install_in(&self, harness: &dyn Setup, places: &Places, hook: &HookCommand) -> Result<()> {
        if self.project && !harness.about().has_project_hooks {
            let (title, name) = (harness.about().title, harness.about().name);
            terminal::say(&format!(
                "{title}: it takes no hooks from a project, so each person runs `toolsplint install {name}`"
            ));
            return Ok(());
        }
        let installation = harness.install_files(places, self.project);
        let edits: Vec<FileEdit> = installation.files().map(|file| file.install(hook)).collect::<Result<_>>()?;
        let old_command = installation.hook.command(hook)?;
        self.carry_out(harness, places, &edits, ("installed in", "already installed in"))?;
        if self.dry_run {
            return Ok(());
        }
        for line in harness.about().step_after_install.iter().chain(harness.about().advice) {
            terminal::say(&format!("  {line}"));
        }
        if let Some(next_step) = harness.about().after_command_change
            && old_command.is_some()
            && old_command != installation.hook.command(hook)?
        {
            terminal::warn(&format!("the hook's command has changed: {next_step}"));
        }
        Ok(())
    }

    fn uninstall_from(&self, harness: &dyn Setup, places: &Places, hook: &HookCommand) -> Result<()> {
        let installation = harness.install_files(places, self.project);
        // A harness may fail on an entry whose file is gone.
        let edits: Vec<FileEdit> =
            installation.files().rev().map(|file| file.uninstall(hook)).collect::<Result<_>>()?;
        self.carry_out(harness, places, &edits, ("removed from", "not installed in"))
    }

    /// Makes the edits, or shows them. All were planned first, so a file that cannot be edited stops the others too.
    fn carry_out(&self, harness: &dyn Setup, places: &Places, edits: &[FileEdit], words: (&str, &str)) -> Result<()> {
        let is_change = edits.iter().any(FileEdit::changes_anything);
        if self.dry_run && is_change {
            return edits.iter().try_for_each(print_diff);
        }
        if !self.dry_run {
            let kept = if self.project { places.project.clone() } else { harness.about().folder(places) };
            for edit in edits {
                edit.apply()?;
                setup::remove_empty_folders(&edit.path, &kept);
            }
        }
        let hook_file = harness.about().hook_path(places, self.project);
        let (if_changed, if_unchanged) = words;
        let result = if is_change { if_changed } else { if_unchanged };
        terminal::say(&format!("{}: {result} {}", harness.about().title, shown(&hook_file)));
        Ok(())
    }
}

/// An error is shown, and stops no other harness.
fn succeeds(step: Result<()>) -> bool {
    step.inspect_err(terminal::error).is_ok()
}

fn print_diff(edit: &FileEdit) -> Result<()> {
    let name = |text: &Option<String>| if text.is_some() { shown(&edit.path) } else { "/dev/null".to_owned() };
    let diff = TextDiff::from_lines(edit.before.as_deref().unwrap_or(""), edit.after.as_deref().unwrap_or(""));
    // No context: the lines around ours may hold a key.
    let text = diff.unified_diff().context_radius(0).header(&name(&edit.before), &name(&edit.after)).to_string();
    for line in text.lines() {
        writeln!(terminal::out(), "{}", printable(&line.replace('\t', "    ")))?;
    }
    Ok(())
}
