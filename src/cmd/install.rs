//! `toolsplint install` and `toolsplint uninstall`.

use std::env;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, bail};

use super::learn::Learn;
use super::terminal::{self, count};
use crate::harness::settings::Places;
use crate::harness::{self, Harness};
use crate::setup::{self, Edit, InstallFile};
use crate::store::shown;
use toolsplint_core::engine::wording::printable;

#[derive(clap::Args)]
pub struct Target {
    /// The harnesses [default: all that are present]
    #[arg(value_name = "HARNESS", value_parser = super::harness_parser())]
    harnesses: Vec<&'static dyn Harness>,
    /// Use this project's settings, not your own
    #[arg(long)]
    project: bool,
    /// Show the changes as a diff, and make none
    #[arg(long)]
    dry_run: bool,
}

impl Target {
    pub fn install(self) -> Result<ExitCode> {
        let places = Places::new(&super::working_folder()?)?;
        let harnesses = self.chosen(|harness| is_present(harness, &places));
        if harnesses.is_empty() {
            bail!("found no agent harness on this machine\nhint: name one, as in `toolsplint install claude-code`");
        }
        let (mut is_clean, mut servers) = (true, 0);
        for harness in harnesses {
            match self.edit(harness, &places, InstallFile::install, ["installed in", "already installed in"]) {
                Ok(()) if self.dry_run => {}
                Ok(()) => {
                    harness.about().advice.iter().for_each(|line| terminal::say(&format!("  {line}")));
                    servers += harness.servers(&places).iter().flatten().filter(|server| !server.from_project).count();
                }
                Err(error) => {
                    is_clean = false;
                    terminal::error(&error);
                }
            }
        }
        if servers > 0
            && terminal::confirm(&format!(
                "Start your {} briefly, to learn their tools' schemas?",
                count(servers, "MCP server")
            ))
        {
            Learn::default().run()?;
        } else if is_clean && !self.dry_run {
            terminal::say(
                "Next: `toolsplint learn` gets the schemas of your MCP tools, and `toolsplint doctor` checks the set-up.",
            );
        }
        Ok(super::status(is_clean))
    }

    pub fn uninstall(self) -> Result<ExitCode> {
        let places = Places::new(&super::working_folder()?)?;
        let harnesses =
            self.chosen(|harness| harness.install_files(&places, self.project).iter().any(|file| file.path.exists()));
        if harnesses.is_empty() {
            let whose = if self.project { "this project's" } else { "your own" };
            terminal::say(&format!("toolsplint is not installed in {whose} settings."));
            if !self.project {
                terminal::hint("`toolsplint uninstall --project` looks in this project's");
            }
        }
        let results = harnesses
            .into_iter()
            .map(|harness| self.edit(harness, &places, InstallFile::uninstall, ["removed from", "not installed in"]));
        Ok(super::status(results.filter_map(Result::err).map(|error| terminal::error(&error)).count() == 0))
    }

    fn chosen(&self, by_default: impl Fn(&dyn Harness) -> bool) -> Vec<&'static dyn Harness> {
        let found = || harness::ALL.iter().rev().copied().filter(|harness| by_default(*harness)).collect();
        if self.harnesses.is_empty() { found() } else { self.harnesses.clone() }
    }

    /// Plans every file before it touches one. `verbs` say that something changed, and that nothing did.
    fn edit(
        &self,
        harness: &dyn Harness,
        places: &Places,
        plan: fn(&InstallFile, &Path) -> Result<Edit>,
        verbs: [&str; 2],
    ) -> Result<()> {
        let binary = binary()?;
        let edits: Vec<Edit> = harness
            .install_files(places, self.project)
            .iter()
            .map(|file| plan(file, &binary))
            .collect::<Result<_>>()?;
        let is_change = edits.iter().any(Edit::changes_anything);
        if self.dry_run && is_change {
            return edits.iter().filter(|edit| edit.changes_anything()).try_for_each(print_diff);
        }
        let kept = if self.project { places.project.clone() } else { harness.folder(places) };
        for edit in edits.iter().filter(|_| !self.dry_run) {
            edit.apply()?;
            setup::remove_empty_folders(&edit.path, &kept);
        }
        terminal::say(&format!(
            "{}: {} {}",
            harness.about().title,
            verbs[usize::from(!is_change)],
            shown(&edits[0].path)
        ));
        Ok(())
    }
}

fn print_diff(edit: &Edit) -> Result<()> {
    let [(old_name, old), (new_name, new)] = [&edit.before, &edit.after].map(|text| match text {
        Some(text) => (shown(&edit.path), text.as_str()),
        None => ("/dev/null".to_owned(), ""),
    });
    let (mut lines, mut at) = (vec![format!("--- {old_name}"), format!("+++ {new_name}")], [0, 0]);
    let [old, new] = [old, new].map(|text| text.lines().collect::<Vec<_>>());
    let is_kept = |line: &diff::Result<_>| matches!(line, diff::Result::Both(..));
    // No context: the lines around ours may hold a key.
    for run in diff::slice(&old, &new).chunk_by(|a, b| is_kept(a) == is_kept(b)) {
        let removed = run
            .iter()
            .filter_map(|line| if let diff::Result::Left(line) = line { Some(format!("-{line}")) } else { None });
        let added = run
            .iter()
            .filter_map(|line| if let diff::Result::Right(line) = line { Some(format!("+{line}")) } else { None });
        let lengths = [run.len() - added.clone().count(), run.len() - removed.clone().count()];
        if !is_kept(&run[0]) {
            let [from, to] = [0, 1].map(|side| format!("{},{}", at[side] + lengths[side].min(1), lengths[side]));
            lines.extend([format!("@@ -{from} +{to} @@")].into_iter().chain(removed).chain(added));
        }
        at = [at[0] + lengths[0], at[1] + lengths[1]];
    }
    Ok(lines.iter().try_for_each(|line| writeln!(terminal::out(), "{}", printable(&line.replace('\t', "    "))))?)
}

pub fn binary() -> Result<PathBuf> {
    env::current_exe().context("cannot find the path of this binary")
}

pub fn find_program(name: &str) -> Option<PathBuf> {
    let names = if cfg!(windows) { vec![format!("{name}.exe"), format!("{name}.cmd")] } else { vec![name.to_owned()] };
    env::split_paths(&env::var_os("PATH")?)
        .find_map(|folder| names.iter().map(|name| folder.join(name)).find(|path| path.is_file()))
}

pub fn is_present(harness: &dyn Harness, places: &Places) -> bool {
    harness.folder(places).is_dir()
        || find_program(harness.about().program).is_some()
        || harness.servers(places).iter().any(|server| !server.as_ref().is_ok_and(|server| server.from_project))
}
