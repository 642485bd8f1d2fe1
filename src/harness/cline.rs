//! Cline's command line, which takes no hook. No flag names a base URL, so `run` gives it a copy of its providers' file.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

use super::launch::{Launch, put, text_at, variable};
use super::{About, Harness, settings};
use crate::gate::Capabilities;
use crate::gate::errors::{ErrorWording, Errors, Meaning, Phrases};
use crate::store::files;
use toolsplint_core::engine::wording;

const PROVIDERS: &str = "CLINE_PROVIDER_SETTINGS_PATH";
/// These save settings or start what outlives the run, so they must not be given the copy.
const SUBCOMMANDS: &str =
    "auth config connect dashboard doctor h history hook hub kanban mcp plugin schedule skill update version";
/// These take the session to another process, or name another providers' file.
const ELSEWHERE: [&str; 5] = ["-z", "--zen", "--kanban", "--data-dir", "--config"];
const ERRORS: ErrorWording = &[
    (Meaning::Rejected, Phrases::FirstLine(&["{\"error\":\"Tool call * was rejected before execution*"])),
    (Meaning::UnknownTool, Phrases::FirstLine(&["{\"error\":\"Tool call *AI_NoSuchToolError*"])),
    (Meaning::Failed, Phrases::FirstLine(&["{\"query\":\"edit:*\"success\":false}"])),
    (Meaning::Failed, Phrases::AtStart(&["{\"error\":\""])),
    (Meaning::TextNotFound, Phrases::AnywhereInAnyCase(&["no replacement performed"])),
];

const ABOUT: About = About {
    name: "cline",
    title: "Cline",
    program: "cline",
    tools: include_str!("../../hooks/cline/tools.toml"),
    home_folder: ".cline",
    folder_variable: "CLINE_DIR",
    can: Capabilities { errors: Errors::of(&[ERRORS]), ..Capabilities::USUAL },
    resume_arguments: "--id SESSION",
    ..About::USUAL
};

pub const HARNESS: Harness = Harness { launcher: Some(launch), ..Harness::of(&ABOUT) };

fn launch(launch: &mut Launch) -> Result<()> {
    let file = providers_file(launch);
    let mut saved = settings::read(&file)?;
    let id = launch.option(&["-P", "--provider"]).or_else(|| text_at(&saved, &["lastUsedProvider"]));
    let url = launch.forward_to(id.as_ref().and_then(|id| text_at(&saved, &["providers", id, "settings", "baseUrl"])));
    let words = Vec::from_iter(launch.arguments.iter().map(|word| word.to_string_lossy().into_owned()));
    if words.first().is_some_and(|first| SUBCOMMANDS.split(' ').any(|name| name == first)) {
        return Ok(());
    }
    for flag in words.iter().take_while(|word| *word != "--").filter_map(|word| word.split('=').next()) {
        ensure!(!ELSEWHERE.contains(&flag), "with `{flag}`, Cline's requests would not pass the proxy");
    }
    let id = id.context("cannot tell which provider Cline will use\nhint: add `--provider ID`")?;
    // A sign-in that was renewed in the copy would be void in the user's own file.
    let mut providers = saved.at("providers").clone();
    if let Some(entries) = providers.as_object_mut() {
        entries.retain(|_, entry| text_at(entry, &["settings", "auth", "refreshToken"]).is_none());
    }
    ensure!(
        providers.get(&id).is_some(),
        "Cline's provider {} has a sign-in, or is not set up\nhint: give it a key with `cline auth`",
        wording::name(&id)
    );
    put(&mut providers, &[&id, "settings", "baseUrl"], url.into());
    put(&mut saved, &["providers"], providers);
    let folder = launch.scratch_folder()?;
    files::write_scratch(&folder.join("providers.json"), &saved.to_string())?;
    if let Some(models) = files::read(&file.with_file_name("models.json"))? {
        files::write_scratch(&folder.join("models.json"), &models)?;
    }
    launch.set_variable(PROVIDERS, folder.join("providers.json"));
    // Its hub is a daemon, which would outlive the proxy.
    launch.set_variable("CLINE_SESSION_BACKEND_MODE", "local");
    launch.losses.push("under `run`, Cline does not keep a change to its provider, key or model");
    Ok(())
}

fn providers_file(launch: &Launch) -> PathBuf {
    let data = variable("CLINE_DATA_DIR").map_or_else(|| ABOUT.folder(&launch.places).join("data"), PathBuf::from);
    variable(PROVIDERS).map_or_else(|| data.join("settings/providers.json"), PathBuf::from)
}
