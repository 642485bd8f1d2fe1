//! The agent harnesses: for each, its payloads, its replies and its settings files.

mod claude_code;
mod codex;
mod wire;

use std::path::{Path, PathBuf};

pub use wire::{Payload, raw_arguments};

use crate::gate::Action;
use crate::registry::Builtin;
use crate::repair::Json;
use crate::setup::Piece;

/// In the order in which they are asked to recognise a payload, so the one with the plainest comes last.
pub const ALL: &[&dyn Harness] = &[&codex::Codex, &claude_code::ClaudeCode];

pub trait Harness: Sync {
    /// The name on the command line.
    fn name(&self) -> &'static str;

    /// The name that its makers give it.
    fn title(&self) -> &'static str;

    /// Its `tools.toml`.
    fn tools(&self) -> &'static str;

    /// Whether a payload has this harness's marks.
    fn recognises(&self, payload: &Payload<'_>) -> bool;

    /// Whether a call to `tool` has passed the harness's own validation by the time a hook sees it.
    fn validates_first(&self, tool: &str) -> bool;

    /// What a payload is about; `None` for an event that is none of our business.
    fn event<'p>(&self, payload: &'p Payload<'p>) -> Option<HookEvent<'p>> {
        payload.event()
    }

    /// The reply in the harness's own form.
    fn reply(&self, event: &HookEvent<'_>, reply: &Reply) -> Json;

    /// Its folder of settings under `home`.
    fn folder(&self, home: &Path) -> PathBuf;

    /// What `install` puts in place.
    fn pieces(&self, scope: &Scope) -> Vec<Piece>;

    /// What the user still has to do or know after `install`.
    fn after_install(&self) -> &'static [&'static str] {
        &[]
    }

    fn builtin(&self) -> Builtin {
        Builtin { harness: self.name(), toml: self.tools() }
    }
}

pub fn named(name: &str) -> Option<&'static dyn Harness> {
    ALL.iter().copied().find(|harness| harness.name() == name)
}

/// Whose settings are meant.
pub enum Scope {
    /// The user's, under this home folder.
    User(PathBuf),
    Project(PathBuf),
}

impl Scope {
    /// The harness's folder here; in a project it has the name `dot_folder`.
    fn folder(&self, harness: &dyn Harness, dot_folder: &str) -> PathBuf {
        match self {
            Self::User(home) => harness.folder(home),
            Self::Project(root) => root.join(dot_folder),
        }
    }
}

pub struct Call<'p> {
    pub name: &'p str,
    /// The raw text of the arguments.
    pub arguments: std::borrow::Cow<'p, str>,
}

pub enum HookEvent<'p> {
    /// A tool is about to run.
    Before(Call<'p>),
}

#[derive(Default)]
pub struct Reply {
    pub action: Action,
    /// Lines for the user, which the model does not see.
    pub messages: Vec<String>,
}

impl Reply {
    /// All that the user is to be shown.
    fn message(&self) -> Option<String> {
        let lines: Vec<String> = self.messages.iter().map(|line| format!("toolsplint: {line}")).collect();
        (!lines.is_empty()).then(|| lines.join("\n"))
    }
}
