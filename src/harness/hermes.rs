//! Hermes, which takes no hook. Only its managed settings beat both its `config.yaml` and its `.env`, so `run` gives it some.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};

use super::launch::{Launch, text_at, variable};
use super::{About, Harness};
use crate::gate::Capabilities;
use crate::gate::errors::{ErrorWording, Errors, Meaning, Phrases};
use crate::setup::parse_jsonc;
use crate::store::files;
use toolsplint_core::engine::{Json, wording};

const MANAGED: &str = "HERMES_MANAGED_DIR";
const OWN_PROXY: &str = "hint: start `toolsplint proxy --upstream URL`, and make its address the provider's base URL";
const NO_SUCH_TOOL: Phrases = Phrases::FirstLine(&["Tool '*' does not exist.*"]);
const ERRORS: ErrorWording = &[
    (Meaning::Rejected, NO_SUCH_TOOL),
    (Meaning::UnknownTool, NO_SUCH_TOOL),
    (Meaning::Rejected, Phrases::AtStart(&["Error: Invalid JSON arguments."])),
    (Meaning::Failed, Phrases::AtStart(&["{\"error\": \"", "{\"success\": false"])),
    (Meaning::TextNotFound, Phrases::AnywhereInAnyCase(&["find a match for old_string", "matches for old_string"])),
];

const ABOUT: About = About {
    name: "hermes",
    title: "Hermes",
    program: "hermes",
    tools: include_str!("../../hooks/hermes/tools.toml"),
    home_folder: ".hermes",
    folder_variable: "HERMES_HOME",
    can: Capabilities { errors: Errors::of(&[ERRORS]), ..Capabilities::USUAL },
    ..About::USUAL
};

pub const HARNESS: Harness = Harness { launcher: Some(launch), ..Harness::of(&ABOUT) };

fn launch(launch: &mut Launch) -> Result<()> {
    let model = model_settings(launch)?;
    let (configured, url_variable) = (text_at(&model, &["base_url"]), url_variable(launch, &model)?);
    let in_variable = own_variable(launch, url_variable)?;
    let url = launch.forward_to(match url_variable {
        "CUSTOM_BASE_URL" => in_variable.or(configured),
        "DEEPSEEK_BASE_URL" => configured.or(in_variable).or(Some("https://api.deepseek.com/v1".to_owned())),
        _ => in_variable.or(Some("https://openrouter.ai/api/v1".to_owned())),
    });
    let managed = variable(MANAGED).unwrap_or_else(|| "/etc/hermes".to_owned());
    ensure!(!Path::new(&managed).exists(), "`run` would displace Hermes's managed settings\n{OWN_PROXY}");
    let host = launch.provider()?.host;
    let has_vendor = host.contains('.') && host.ends_with(|c: char| c.is_ascii_alphabetic());
    ensure!(
        url_variable != "CUSTOM_BASE_URL" || !has_vendor || model.non_empty_text("api_key").is_some(),
        "Hermes picks this provider's key by its address, and would send none to the proxy\nhint: set `model.api_key` in its config.yaml"
    );
    if host.contains("kimi") || host.contains("moonshot") {
        launch.losses.push("under `run`, Hermes may not send Kimi its `reasoning_content` back");
    }
    let folder = launch.scratch_folder()?;
    files::write_scratch(&folder.join("config.yaml"), &format!("model:\n  base_url: \"{url}\"\n"))?;
    files::write_scratch(&folder.join(".env"), &format!("{url_variable}={url}\n"))?;
    launch.set_variable(MANAGED, folder);
    Ok(())
}

/// Hermes itself is asked, since it alone knows its profiles and what `${NAME}` stands for.
fn model_settings(launch: &Launch) -> Result<Json> {
    let mut command = Command::new(which::which(ABOUT.program).context("cannot find `hermes` on the PATH")?);
    if let Some(profile) = launch.option(&["-p", "--profile"]) {
        command.args(["--profile", &profile]);
    }
    command.args(["config", "get", "model", "--json"]);
    let answer = command.output().context("cannot run `hermes`")?;
    let settings = parse_jsonc(&String::from_utf8_lossy(&answer.stdout)).ok().filter(|_| answer.status.success());
    settings.context("`hermes config get model --json` has failed\nhint: run it to see why")
}

fn url_variable(launch: &Launch, model: &Json) -> Result<&'static str> {
    let provider = model.non_empty_text("provider").unwrap_or("auto").to_lowercase();
    ensure!(
        launch.option(&["--provider"]).is_none_or(|chosen| chosen.eq_ignore_ascii_case(&provider)),
        "`run` can move only the provider of Hermes's config.yaml\n{OWN_PROXY}"
    );
    Ok(match provider.as_str() {
        "custom" | "ollama" | "vllm" | "llamacpp" => "CUSTOM_BASE_URL",
        "deepseek" => "DEEPSEEK_BASE_URL",
        "openrouter" => "OPENROUTER_BASE_URL",
        other => bail!("Hermes's provider {} cannot be moved for one run\n{OWN_PROXY}", wording::name(other)),
    })
}

/// Hermes's `.env` beats the environment.
fn own_variable(launch: &Launch, name: &str) -> Result<Option<String>> {
    let mut folder = ABOUT.folder(&launch.places);
    let active = files::read(&folder.join("active_profile"))?.map(|text| text.trim().to_owned());
    if let Some(profile) = launch.option(&["-p", "--profile"]).or(active).filter(|profile| profile != "default") {
        folder = folder.join("profiles").join(profile);
    }
    let text = files::read(&folder.join(".env"))?.unwrap_or_default();
    let found = dotenvy::from_read_iter(text.as_bytes()).flatten().filter(|(key, _)| key == name).last();
    Ok(found.map(|(_, value)| value).or_else(|| variable(name)).filter(|value| !value.is_empty()))
}
