//! What is still there when the hook has been taken out of the harnesses.

use std::env;
use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};

use crate::cmd::terminal;
use crate::harness::settings::Places;
use crate::setup::{self, PROGRAMS};
use crate::store::{Home, shown};

pub struct Leftovers {
    paths: Vec<PathBuf>,
    /// Our own folders, which go once they are empty.
    folders: Vec<PathBuf>,
    /// This program, if a package manager or the user put it where it is.
    program_of_another: Option<PathBuf>,
    purge_command: &'static str,
}

impl Leftovers {
    pub fn of_user(places: &Places) -> Result<Self> {
        let (home, program) = (Home::locate()?, env::current_exe().context("cannot find the path of this binary")?);
        let (mut paths, bin) = (home.files(), setup::programs_folder(&places.home));
        let is_installed = bin.canonicalize().is_ok_and(|bin| program.parent() == Some(&bin));
        if is_installed {
            paths.extend(PROGRAMS.map(|name| bin.join(name)).into_iter().filter(|path| path.exists()));
        }
        Ok(Self {
            paths,
            folders: home.folders().into(),
            program_of_another: if is_installed { None } else { Some(program) },
            purge_command: "toolsplint uninstall --purge",
        })
    }

    pub fn of_project(places: &Places) -> Self {
        let config = places.project.join(".toolsplint.toml");
        Self {
            paths: if config.exists() { vec![config] } else { Vec::new() },
            folders: Vec::new(),
            program_of_another: None,
            purge_command: "toolsplint uninstall --project --purge",
        }
    }

    pub fn tell(&self) {
        if !self.paths.is_empty() {
            terminal::say(&format!("These are left, and `{}` removes them:", self.purge_command));
        }
        for path in &self.paths {
            terminal::say(&format!("  {}", shown(path)));
        }
        self.tell_of_program();
    }

    pub fn remove(&self, is_dry_run: bool) -> Result<()> {
        for path in &self.paths {
            if !is_dry_run {
                setup::remove(path)?;
            }
            terminal::say(&format!("{} {}", if is_dry_run { "Would remove" } else { "Removed" }, shown(path)));
        }
        if !is_dry_run {
            for folder in &self.folders {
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
