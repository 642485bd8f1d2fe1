//! The two commands that run the hook: `toolsplint-hook HARNESS` and `toolsplint hook HARNESS`.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

/// How the templates under `hooks/` spell the command.
pub(super) const IN_TEMPLATES: &str = "toolsplint hook";
const MAIN_PROGRAM: &str = "toolsplint";
const HOOK_PROGRAM: &str = "toolsplint-hook";

/// What a harness is told to run, up to the harness's name.
pub struct HookCommand {
    /// The running `toolsplint`.
    pub(super) binary: PathBuf,
    hook_program: Option<PathBuf>,
}

impl HookCommand {
    /// `toolsplint-hook` if it lies beside this program and can be run, and otherwise `toolsplint hook`.
    pub fn find() -> Result<Self> {
        let binary = env::current_exe().context("cannot find the path of this binary")?;
        let hook_program = which::which(binary.with_file_name(HOOK_PROGRAM)).ok();
        Ok(Self { binary, hook_program })
    }

    /// `toolsplint hook`, whatever lies beside it.
    pub fn without_hook_program(&self) -> Self {
        Self { binary: self.binary.clone(), hook_program: None }
    }

    pub(super) fn words(&self) -> Result<Vec<&str>> {
        let program = self.hook_program.as_ref().unwrap_or(&self.binary);
        let program = program.to_str().context("the path of the toolsplint binary is not UTF-8")?;
        Ok(if self.hook_program.is_some() { vec![program] } else { vec![program, "hook"] })
    }

    pub(super) fn for_shell(&self) -> Result<String> {
        Ok(shlex::try_join(self.words()?)?)
    }
}

/// A shell command that starts by running our hook.
pub struct Invocation {
    pub program: PathBuf,
    /// `hook`, unless the program is `toolsplint-hook`.
    pub subcommand: Option<String>,
    /// All that follows, such as `gemini || true`.
    pub rest: Vec<String>,
}

impl Invocation {
    /// Reads either form, whether it names `binary` or a copy that has since been moved.
    pub fn parse(command: &str, binary: &Path) -> Option<Self> {
        let mut words = shlex::split(command)?.into_iter();
        let program = PathBuf::from(words.next()?);
        // The whole name counts: `toolsplint-hook.sh` is a script of the user's.
        let name = program.file_name()?.to_string_lossy();
        if name.strip_suffix(".exe").unwrap_or(&name) == HOOK_PROGRAM {
            return Some(Self { program, subcommand: None, rest: words.collect() });
        }
        let is_main = program == binary || program.file_stem()? == MAIN_PROGRAM;
        let subcommand = words.next()?;
        if !is_main || subcommand != "hook" {
            return None;
        }
        Some(Self { program, subcommand: Some(subcommand), rest: words.collect() })
    }
}

pub fn is_ours(command: &str, binary: &Path) -> bool {
    Invocation::parse(command, binary).is_some()
}
