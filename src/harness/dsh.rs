//! DeepSeek Harness, whose plugin of ours asks what pi's extension does. It takes DeepSeek's address from its environment.

use std::path::Path;

use anyhow::{Error, Result};

use super::launch::{Launch, variable};
use super::settings::obstacle::{self, Obstacle};
use super::settings::{Places, Server};
use super::{About, Dialect, Harness, HookEvent, Payload, Setup};
use crate::gate::errors::{ErrorWording, Errors, Meaning, Phrases};
use crate::gate::{CallOrder, Capabilities};
use crate::setup::InstallFile;
use crate::store::files;

const PATCH_FILE: &str = "cordis.patch.yml";
const BASE_URL: &str = "DEEPSEEK_BASE_URL";

const ERRORS: ErrorWording = &[
    (Meaning::Rejected, Phrases::AtStart(&["Error: invalid arguments: ", "Error: unknown tool \""])),
    (Meaning::UnknownTool, Phrases::AtStart(&["Error: unknown tool \""])),
    (
        Meaning::TextNotFound,
        Phrases::FirstLine(&["Error: old_string was not found in *", "Error: old_string matched * times in *"]),
    ),
    (Meaning::MissingPath, Phrases::FirstLine(&["Error: cannot * \"*\": not found"])),
    (Meaning::Denied, Phrases::FirstLine(&["Error: the user rejected tool *", "Error: tool * requires approval*"])),
];

const ABOUT: About = About {
    name: "dsh",
    title: "DeepSeek Harness",
    program: "dsh",
    tools: include_str!("../../hooks/dsh/tools.toml"),
    // A call is frozen by the time that it is about to run.
    can: Capabilities {
        rewrites: false,
        call_order: CallOrder::AsTheyCome,
        errors: Errors::of(&[ERRORS]),
        ..Capabilities::USUAL
    },
    home_folder: ".dsh",
    find_folder: |_, places| places.path_in("DSH_HOME").unwrap_or_else(|| places.home.join(".dsh")),
    hook_file: "toolsplint.mjs",
    has_project_hooks: false,
    has_early_plugin: true,
    resume_arguments: "web",
    session_header: Some("x-deepseek-harness-session-id"),
    ..About::USUAL
};

pub const HARNESS: Harness = Harness { setup: Some(&Dsh), launcher: Some(launch), ..Harness::of(&ABOUT) };

pub struct Dsh;

impl Dialect for Dsh {
    fn about(&self) -> &About {
        &ABOUT
    }

    fn event<'p>(&self, payload: &'p Payload<'p>) -> Option<HookEvent<'p>> {
        payload
            .failed_command(&["bash", "pwsh"], "last_line")
            .or_else(|| payload.event(&|result| ABOUT.rejection(result)))
    }
}

impl Setup for Dsh {
    fn template(&self, _: bool) -> String {
        concat!(include_str!("../../hooks/shared.js"), include_str!("../../hooks/dsh/toolsplint.js")).to_owned()
    }

    /// The entry names the plugin from a profile's folder, so it holds on any machine.
    fn plugin(&self, folder: &Path) -> Vec<InstallFile> {
        let patch = InstallFile::new(folder.join(PATCH_FILE), include_str!("../../hooks/dsh/cordis.patch.yml"));
        vec![InstallFile { is_shared: true, ..patch }]
    }

    /// The plugin has the schemas of MCP tools from dsh itself, so there is nothing to learn.
    fn servers(&self, _: &Places, _: &mut Vec<Error>) -> Result<Vec<Server>> {
        Ok(Vec::new())
    }

    fn obstacles(&self, _: &Places, module: &Path, _: Option<&str>) -> Result<Vec<Obstacle>> {
        let file = module.with_file_name(PATCH_FILE);
        let text = files::read(&file)?.unwrap_or_default();
        let lines = Vec::from_iter(text.lines().filter_map(|line| line.split('#').next()).map(str::trim)).join("\n");
        if lines.split("\n- ").any(|entry| entry.contains("id: toolsplint") && entry.contains("disabled: true")) {
            return Ok(vec![(obstacle::turns_off(&file, "disabled"), "remove `disabled` there".to_owned())]);
        }
        Ok(Vec::new())
    }
}

fn launch(launch: &mut Launch) -> Result<()> {
    // It refuses to start if a `.env` file has this variable, so none is read.
    let url = launch.forward_to(variable(BASE_URL).or(Some("https://api.deepseek.com".to_owned())));
    let settings = files::read(&ABOUT.folder(&launch.places).join("settings.yaml"))?.unwrap_or_default();
    if settings.lines().any(|line| line.contains("baseURL") && !line.trim_start().starts_with('#')) {
        launch.losses.push(
                "a provider with a `baseURL` in dsh's settings.yaml passes no proxy: give it the address of `toolsplint proxy`",
            );
    }
    launch.set_variable(BASE_URL, url);
    Ok(())
}
