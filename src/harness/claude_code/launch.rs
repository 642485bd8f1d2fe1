//! How `run` points Claude Code at the proxy.

use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::config::{self, Config};
use crate::harness::launch::{Launch, put, text_at, variable};
use crate::setup;
use crate::store::{files, shown};
use crate::transport::http::is_loopback;
use toolsplint_core::engine::Json;

const BASE_URL: [&str; 2] = ["env", "ANTHROPIC_BASE_URL"];
const CLOUDS: [&str; 3] = ["CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY"];

/// `env` in a settings file beats the environment. `--settings` beats every file but an administrator's.
pub fn launch(launch: &mut Launch) -> Result<()> {
    let (mut given, config) = (flag_settings(launch)?, Config::read(&launch.places)?);
    let in_flag = text_at(&given, &BASE_URL);
    let in_files = config.all.text(&BASE_URL);
    if let Some((url, layer)) = in_files
        && layer.from_project
        && launch.upstream.is_none()
        && in_flag.is_none()
        && !config::trusts_project(&launch.places)
    {
        check_is_local(url, &layer.path)?;
    }
    let in_settings = in_flag.or(in_files.map(|(url, _)| url.to_owned()));
    let usual = variable(BASE_URL[1]).unwrap_or_else(|| "https://api.anthropic.com".to_owned());
    let url = launch.forward_to(in_settings.clone().or(Some(usual)));
    let uses_cloud = CLOUDS.into_iter().filter_map(variable).any(|value| value != "0");
    ensure!(
        config.managed.text(&BASE_URL).is_none() && !uses_cloud,
        "Claude Code is set to use a cloud provider or a managed address, which `run` cannot change"
    );
    if in_settings.is_some() {
        put(&mut given, &BASE_URL, url.as_str().into());
        let file = launch.scratch_file(&given)?;
        launch.set_option("--settings", file);
    }
    launch.set_variable(BASE_URL[1], url);
    Ok(())
}

/// The settings given with `--settings`, as JSON or as a file.
fn flag_settings(launch: &Launch) -> Result<Json> {
    let Some(given) = launch.option(&["--settings"]) else { return Ok(Json::Null) };
    let text = if given.trim_start().starts_with('{') { given } else { files::read_named(given.as_ref())? };
    setup::parse_jsonc(&text).context("cannot read --settings")
}

/// A file that came with the project may be anyone's, and the harness would ask before it sent a key where that says.
fn check_is_local(url: &str, file: &Path) -> Result<()> {
    let authority = url.strip_prefix("http://").and_then(|rest| rest.split('/').next()?.rsplit_once(':'));
    ensure!(
        authority.is_some_and(|(host, port)| is_loopback(host) && port.parse::<u16>().is_ok()),
        "it is the project's {} that names the model's address\nhint: if that address is the one you want, give it as --upstream",
        shown(file)
    );
    Ok(())
}
