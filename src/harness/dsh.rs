//! DeepSeek Harness, which takes DeepSeek's address from its environment.

use anyhow::Result;

use super::launch::{Launch, variable};
use super::{About, Harness};
use crate::gate::Capabilities;
use crate::gate::errors::{ErrorWording, Errors, Meaning, Phrases};
use crate::store::files;

const BASE_URL: &str = "DEEPSEEK_BASE_URL";

const ERRORS: ErrorWording = &[
    (Meaning::Rejected, Phrases::AtStart(&["Error: invalid arguments: ", "Error: unknown tool \""])),
    (Meaning::UnknownTool, Phrases::AtStart(&["Error: unknown tool \""])),
    (
        Meaning::TextNotFound,
        Phrases::FirstLine(&["Error: old_string was not found in *", "Error: old_string matched * times in *"]),
    ),
    (Meaning::MissingPath, Phrases::FirstLine(&["Error: cannot * \"*\": not found"])),
];

const ABOUT: About = About {
    name: "dsh",
    title: "DeepSeek Harness",
    program: "dsh",
    tools: include_str!("../../hooks/dsh/tools.toml"),
    can: Capabilities { errors: Errors::of(&[ERRORS]), ..Capabilities::USUAL },
    home_folder: ".dsh",
    folder_variable: "DSH_HOME",
    resume_arguments: "web",
    session_header: Some("x-deepseek-harness-session-id"),
    ..About::USUAL
};

pub const HARNESS: Harness = Harness { launcher: Some(launch), ..Harness::of(&ABOUT) };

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
