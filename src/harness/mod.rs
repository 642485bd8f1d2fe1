//! The agent harnesses: for each, its payloads, its replies and its settings files.

mod buddy;
mod claude_code;
mod codex;
mod copilot;
mod gemini;
mod guards;
pub mod launch;
mod opencode;
mod qwen_code;
pub mod settings;
pub mod transcript;
mod wire;

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

pub use wire::{Payload, qualified_name, raw_arguments, unparsed_arguments};

use crate::gate::{Action, SentCall};
use crate::registry::Builtin;
use crate::setup::InstallFile;
use guards::HookSources;
use launch::Launch;
use settings::{Places, Server};
use toolsplint_core::engine::{Json, Repaired};

/// In the order in which they are asked to recognise a payload, so the one with the plainest comes last.
pub const ALL: &[&dyn Harness] = &[
    &buddy::WORKBUDDY,
    &buddy::CODEBUDDY,
    &gemini::Gemini,
    &copilot::Copilot,
    &qwen_code::QwenCode,
    &opencode::OpenCode,
    &codex::Codex,
    &claude_code::ClaudeCode,
];

/// The plain facts about a harness.
pub struct About {
    /// The name on our command line.
    pub name: &'static str,
    /// The name that its makers give it.
    pub title: &'static str,
    /// Its own command.
    pub program: &'static str,
    /// Its `tools.toml`.
    pub tools: &'static str,
    /// Its folder of settings under the user's home, and the variable that moves it.
    pub folder: (&'static str, Option<&'static str>),
    pub rewrites: Rewrites,
    /// What the user has to do or know after `install`.
    pub advice: &'static [&'static str],
}

/// What a hook can do to a call.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rewrites {
    WithNote,
    /// A note has to wait for the call's result.
    NoteLater,
    Never,
}

pub trait Harness: Sync {
    fn about(&self) -> &About;

    /// Whether a payload has this harness's marks.
    fn recognises(&self, payload: &Payload<'_>) -> bool;

    /// Whether a call to `tool` has passed the harness's own validation by the time a hook sees it.
    fn validates_first(&self, tool: &str) -> bool;

    /// What a payload is about; `None` for an event that is none of our business.
    fn event<'p>(&self, payload: &'p Payload<'p>) -> Option<HookEvent<'p>> {
        payload.event()
    }

    /// The reply in the harness's own form.
    fn reply(&self, payload: &Payload<'_>, reply: &HookReply) -> Json {
        wire::reply(payload, reply, |input| vec![("updatedInput", input.clone())])
    }

    /// What `install` puts in place, for the user or else for the project. The first file registers the hook.
    fn install_files(&self, places: &Places, for_project: bool) -> Vec<InstallFile>;

    /// Where hooks may be declared that run beside ours, and so never see our repair.
    fn hook_sources(&self, _places: &Places) -> Result<HookSources> {
        Ok(HookSources::default())
    }

    /// The names by which a hook's matcher may mean `tool`.
    fn matcher_names<'t>(&self, tool: &'t str) -> Vec<&'t str> {
        vec![tool]
    }

    fn servers(&self, places: &Places) -> Vec<Result<Server>>;

    /// What a tool of an MCP server is called here.
    fn mcp_name(&self, server: &str, tool: &str) -> String {
        format!("mcp__{}__{}", settings::sanitised(server, "-"), settings::sanitised(tool, "-"))
    }

    /// What the user must do when the hook's command has changed, if anything.
    fn after_command_change(&self) -> Option<&'static str> {
        None
    }

    /// What keeps an installed hook from running, each with its fix. `version` is the harness's, if it is known.
    fn obstacles(&self, _places: &Places, _hooks: &Path, _version: Option<&str>) -> Vec<(String, String)> {
        Vec::new()
    }

    /// The base URL of the model that it is configured with, if that can be told.
    fn base_url(&self, _launch: &Launch) -> Result<Option<String>> {
        Ok(None)
    }

    /// Makes it use `url` in place of that, for this one run.
    fn point_at(&self, _launch: &mut Launch, _url: &str) -> Result<()> {
        bail!(
            "{} cannot be run behind the proxy\nhint: `toolsplint install {}` gives it the hook",
            self.about().title,
            self.name()
        )
    }

    fn name(&self) -> &'static str {
        self.about().name
    }

    fn builtin(&self) -> Builtin {
        Builtin { harness: self.name(), toml: self.about().tools }
    }

    fn folder(&self, places: &Places) -> PathBuf {
        let (folder, variable) = self.about().folder;
        variable.and_then(crate::store::folder_from_env).unwrap_or_else(|| places.home.join(folder))
    }

    /// Whether the harness seems to be on this machine.
    fn is_present(&self, places: &Places) -> bool {
        self.folder(places).is_dir()
            || which::which(self.about().program).is_ok()
            || self.servers(places).iter().any(|server| !server.as_ref().is_ok_and(|server| server.from_project))
    }

    /// The user's folder of settings, or the project's of the same name.
    fn folder_for(&self, places: &Places, for_project: bool) -> PathBuf {
        if for_project { places.project.join(self.about().folder.0) } else { self.folder(places) }
    }
}

pub fn named(name: &str) -> Option<&'static dyn Harness> {
    ALL.iter().copied().find(|harness| harness.name() == name)
}

/// The harness whose requests to a model have this `User-Agent`.
pub fn of_user_agent(agent: &str) -> Option<&'static dyn Harness> {
    let agent = agent.to_lowercase();
    ALL.iter().copied().find(|harness| agent.starts_with(harness.about().program))
}

/// The harness that sent a payload. Copilot runs Claude Code's project hooks, with keys of its own in the calls.
pub fn sender(named: Option<&'static dyn Harness>, payload: &Payload<'_>) -> Option<&'static dyn Harness> {
    match named {
        Some(harness) if harness.name() == "claude-code" && copilot::Copilot.recognises(payload) => {
            Some(&copilot::Copilot)
        }
        Some(harness) => Some(harness),
        None => ALL.iter().copied().find(|harness| harness.recognises(payload)),
    }
}

pub struct HookCall<'p> {
    pub id: &'p str,
    pub name: Cow<'p, str>,
    /// The raw text of the arguments.
    pub arguments: Cow<'p, str>,
}

impl HookCall<'_> {
    pub fn sent(&self) -> SentCall<'_> {
        SentCall::new(&self.name, &self.arguments)
    }
}

pub enum Ending {
    Succeeded,
    /// The tool ran, and gave this error.
    Failed(String),
    /// The harness would not run it, and gave this error.
    Rejected(String),
    /// It is over, with this result. If it ran, that has been reported already.
    Over(String),
}

pub enum HookEvent<'p> {
    /// A tool is about to run.
    Before(HookCall<'p>),
    After(Vec<(HookCall<'p>, Ending)>),
    /// The model has ended its turn with this text.
    Stop(&'p str),
    /// Our plugin module holds a call that the harness has not yet seen.
    PluginCall(HookCall<'p>),
    /// Our plugin module holds the end of a response that is only this text.
    PluginText(&'p str),
}

#[derive(Default)]
pub struct HookReply {
    pub action: Action,
    /// For the plugin: the calls to make in place of what the model sent, each with its id.
    pub calls: Vec<(String, Repaired)>,
    /// Lines for the user, which the model does not see.
    pub messages: Vec<String>,
}

impl HookReply {
    /// All that the user is to be shown.
    fn message(&self) -> Option<Json> {
        let lines: Vec<String> = self.messages.iter().map(|line| format!("toolsplint: {line}")).collect();
        (!lines.is_empty()).then(|| lines.join("\n").into())
    }
}
