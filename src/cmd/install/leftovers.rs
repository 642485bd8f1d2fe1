//! What is still there when the hook has been taken out of the harnesses.

use std::env;
use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};

use crate::cmd::terminal;
use crate::harness::settings::Places;
use crate::registry::ConfigFile;
use crate::setup::{self, PROGRAMS};
use crate::store::owned::Owned;
use crate::store::{Home, shown};

#[derive(Default)]
pub struct Leftovers {
    paths: Vec<PathBuf>,
    data: Vec<Owned>,
    /// Our own folders, which go once they are empty.
    folders: Vec<PathBuf>,
    /// This program, if a package manager or the user put it where it is.
    program_of_another: Option<PathBuf>,
    purge_command: &'static str,
}

impl Leftovers {
    pub fn of_user(places: &Places) -> Result<Self> {
        let (home, program) = (Home::locate()?, env::current_exe().context("cannot find the path of this binary")?);
        let (mut paths, bin) = (Vec::new(), setup::programs_folder(&places.home));
        // Other programs have a `config.toml` too, and theirs does not read as ours.
        match ConfigFile::load(&home.config_file()) {
            Ok(Some(file)) if file.is_sound() => paths.push(file.path),
            Ok(None) => {}
            _ => terminal::warn(&format!("{} may not be toolsplint's, so it stays", shown(&home.config_file()))),
        }
        let is_installed = bin.canonicalize().is_ok_and(|bin| program.parent() == Some(&bin));
        if is_installed {
            paths.extend(PROGRAMS.map(|name| bin.join(name)).into_iter().filter(|path| path.exists()));
        }
        Ok(Self {
            paths,
            data: home.owned(),
            folders: home.folders().into(),
            program_of_another: if is_installed { None } else { Some(program) },
            purge_command: "toolsplint uninstall --purge",
        })
    }

    pub fn of_project(places: &Places) -> Self {
        let config = places.project.join(".toolsplint.toml");
        let paths = if config.is_file() { vec![config] } else { Vec::new() };
        Self { paths, purge_command: "toolsplint uninstall --project --purge", ..Self::default() }
    }

    /// Each thing that is left, in words, with its files.
    fn items(&self) -> Vec<(String, &[PathBuf])> {
        let mut items = Vec::new();
        for Owned { place, files, .. } in self.data.iter().filter(|owned| !owned.files.is_empty()) {
            let some =
                if place.is_dir() { format!("{} in ", terminal::count(files.len(), "file")) } else { String::new() };
            items.push((some + &shown(place), files.as_slice()));
        }
        items.extend(self.paths.iter().map(|path| (shown(path), std::slice::from_ref(path))));
        items
    }

    pub fn tell(&self) {
        let items = self.items();
        if !items.is_empty() {
            terminal::say(&format!("These are left, and `{}` removes them:", self.purge_command));
        }
        for (name, _) in items {
            terminal::say(&format!("  {name}"));
        }
        self.tell_of_program();
    }

    pub fn remove(&self, is_dry_run: bool) -> Result<()> {
        for (name, files) in self.items() {
            if !is_dry_run {
                for file in files {
                    fs::remove_file(file).with_context(|| format!("cannot remove {}", shown(file)))?;
                }
            }
            terminal::say(&format!("{} {name}", if is_dry_run { "Would remove" } else { "Removed" }));
        }
        if !is_dry_run {
            for folder in self.data.iter().flat_map(|owned| &owned.folders).chain(&self.folders) {
                // This fails for a folder that holds anything else, and so leaves it.
                let _ = fs::remove_dir(folder);
            }
        }
        self.tell_of_program();
        Ok(())
    }

    fn tell_of_program(&self) {
        if let Some(program) = &self.program_of_another {
            terminal::say(&format!("The program {} stays: remove it the way that you installed it.", shown(program)));
        }
    }
}
