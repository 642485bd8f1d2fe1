//! The provider that a run of OpenClaw starts with, and how that is pointed at the proxy.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::CstRootNode;

use super::state_folder;
use crate::harness::launch::{Launch, put, text_at, variable};
use crate::harness::settings::{self, variables::Syntax};
use crate::store::{files, shown};
use toolsplint_core::engine::Json;

const CONFIG_PATH: &str = "OPENCLAW_CONFIG_PATH";
const INCLUDE_ROOTS: &str = "OPENCLAW_INCLUDE_ROOTS";

/// A file for this run includes the user's, and overrides one key of it.
pub fn launch(launch: &mut Launch) -> Result<()> {
    // Any other command may store the proxy's address in an agent's `models.json`, where it beats the user's own.
    ensure!(
        launch.arguments.windows(2).any(|words| words == ["agent", "exec"])
            && launch.option(&["--state-dir"]).is_none(),
        "only `openclaw agent exec`, without --state-dir, can be moved for one run\nhint: start `toolsplint proxy --upstream URL`, and put its address in the provider's `baseUrl`"
    );
    let path = config_path(launch);
    let own = read(&path)?;
    let id = provider_id(launch, &own)?;
    let configured = text_at(&own, &["models", "providers", &id, "baseUrl"]);
    let url = launch.forward_to(configured.map(|url| Syntax::Braces.expand(&url)));
    let path = path.canonicalize().with_context(|| format!("cannot read {}", shown(&path)))?;
    let mut config = Json::object([("$include", Json::from(&*path.to_string_lossy()))]);
    put(&mut config, &["models", "providers", &id, "baseUrl"], url.into());
    let mut roots = Vec::from_iter(path.parent().map(Path::to_owned));
    roots.extend(variable(INCLUDE_ROOTS).iter().flat_map(env::split_paths));
    launch.set_variable(INCLUDE_ROOTS, env::join_paths(roots)?);
    let file = launch.scratch_file(&config)?;
    match launch.options(&["--config"]).pop() {
        Some(given) => drop(launch.arguments.splice(given.words, ["--config".into(), file.into()])),
        None => {
            let at = launch.arguments.iter().position(|word| word == "exec").map_or(0, |at| at + 1);
            launch.arguments.splice(at..at, ["--config".into(), file.into()]);
        }
    }
    Ok(())
}

fn config_path(launch: &Launch) -> PathBuf {
    let profile = launch.option(&["--profile"]).or_else(|| variable("OPENCLAW_PROFILE"));
    let given = launch.option(&["--config"]).map(PathBuf::from).or_else(|| launch.places.path_in(CONFIG_PATH));
    given.unwrap_or_else(|| state_folder(&launch.places, profile).join("openclaw.json"))
}

/// The file is JSON5.
fn read(path: &Path) -> Result<Json> {
    let text = files::read(path)?.unwrap_or_default();
    let root = CstRootNode::parse(text.trim_start_matches(files::BOM), &ParseOptions::default())
        .map_err(|error| anyhow!("cannot read {}: line {}: {}", shown(path), error.line_display(), error.kind()))?;
    Ok(root.to_serde_value().map(Json::from).unwrap_or_default())
}

fn provider_id(launch: &Launch, config: &Json) -> Result<String> {
    let default = config.at("agents").at("defaults").at("model");
    let model = launch.option(&["--model"]);
    let model = model.as_deref().or(default.as_str()).or(default.text("primary"));
    let providers = Vec::from_iter(settings::members(config.at("models").get("providers")));
    match (model.and_then(|model| model.split_once('/')), &providers[..]) {
        (Some((id, _)), _) => Ok(id.to_owned()),
        (None, [(id, _)]) => Ok((*id).clone()),
        _ => Err(anyhow!("cannot tell which provider OpenClaw will use\nhint: add `--model PROVIDER/MODEL`")),
    }
}
