//! `toolsplint install` and `toolsplint uninstall`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};

use super::terminal;
use crate::harness::{Harness, Scope};
use crate::setup::{Edit, Piece};
use crate::store::{shown, user_home};

#[derive(clap::Args)]
pub struct Install {
    #[command(flatten)]
    target: Target,
}

#[derive(clap::Args)]
pub struct Uninstall {
    #[command(flatten)]
    target: Target,
}

#[derive(clap::Args)]
struct Target {
    #[arg(value_name = "HARNESS", required = true, value_parser = super::harness_parser())]
    harnesses: Vec<&'static dyn Harness>,
    /// Use this project's settings, not your own
    #[arg(long)]
    project: bool,
}

impl Install {
    pub fn run(self) -> Result<ExitCode> {
        for harness in &self.target.harnesses {
            self.target.edit(*harness, Piece::install)?;
            harness.after_install().iter().for_each(|line| terminal::say(&format!("  {line}")));
        }
        Ok(ExitCode::SUCCESS)
    }
}

impl Uninstall {
    pub fn run(self) -> Result<ExitCode> {
        self.target.harnesses.iter().try_for_each(|harness| self.target.edit(*harness, Piece::uninstall))?;
        Ok(ExitCode::SUCCESS)
    }
}

impl Target {
    fn edit(&self, harness: &dyn Harness, plan: fn(&Piece, &Path) -> Result<Edit>) -> Result<()> {
        let scope = if self.project { Scope::Project(super::working_folder()?) } else { Scope::User(user_home()?) };
        for piece in harness.pieces(&scope) {
            let edit = plan(&piece, &binary()?)?;
            edit.apply()?;
            let verb = if edit.changes_anything() { "updated" } else { "nothing to change in" };
            terminal::say(&format!("{}: {verb} {}", harness.title(), shown(&edit.path)));
        }
        Ok(())
    }
}

pub fn binary() -> Result<PathBuf> {
    std::env::current_exe().context("cannot find the path of this binary")
}
