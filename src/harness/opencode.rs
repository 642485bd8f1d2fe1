//! OpenCode, whose plugin of ours speaks Claude Code's payloads and replies.

use std::path::PathBuf;

use anyhow::{Context, Result};

use super::ending::{ErrorWording, Meaning, Phrases};
use super::launch::{self, Launch, text_at, variable};
use super::settings::{self, Places, Server};
use super::{About, Asks, Ending, Harness, HookCall, HookEvent, Payload, Rewrites};
use crate::setup::{self, InstallFile, Installation};
use crate::store::folder_from_env;
use toolsplint_core::engine::{Json, syntax};

/// Configuration that beats every file.
const INLINE: &str = "OPENCODE_CONFIG_CONTENT";

const ERRORS: ErrorWording = &[(
    Meaning::TextNotFound,
    Phrases::AnywhereInAnyCase(&["could not find oldstring", "found multiple matches for oldstring"]),
)];

pub struct OpenCode;

impl OpenCode {
    fn inline() -> Result<Json> {
        variable(INLINE)
            .map_or(Ok(Json::Null), |text| setup::parse_jsonc(&text).with_context(|| format!("cannot read {INLINE}")))
    }

    /// The provider of the model that a run starts with, and its base URL if the configuration has one.
    fn provider(&self, launch: &Launch) -> Result<(String, Option<String>)> {
        let (user, project) = self.config_files(&launch.places);
        let files = project.iter().chain(user.iter().rev()).map(|path| settings::read(path));
        let layers: Vec<Json> = [Self::inline()].into_iter().chain(files).collect::<Result<_>>()?;
        let url = |id: &str| layers.iter().find_map(|layer| text_at(layer, &["provider", id, "options", "baseURL"]));
        let model =
            launch.option(&["-m", "--model"]).or_else(|| layers.iter().find_map(|layer| text_at(layer, &["model"])));
        let mut ids = layers.iter().filter_map(|layer| layer.get("provider")?.as_object()).flat_map(|all| all.keys());
        let only_one = || ids.next().filter(|first| ids.all(|other| other == *first)).cloned();
        let id =
            model.and_then(|model| Some(settings::expanded(&model).split_once('/')?.0.to_owned())).or_else(only_one);
        let id = id.context("cannot tell which provider OpenCode will use\nhint: add `--model PROVIDER/MODEL`")?;
        Ok((id.clone(), url(&id).map(|url| settings::expanded(&url))))
    }

    /// The user's configuration files, and the project's.
    fn config_files(&self, places: &Places) -> (Vec<PathBuf>, Vec<PathBuf>) {
        let names = ["opencode.json", "opencode.jsonc"];
        let user =
            names.map(|name| self.folder(places).join(name)).into_iter().chain(folder_from_env("OPENCODE_CONFIG"));
        let project =
            names.map(|name| [places.project_files(name), places.project_files(&format!(".opencode/{name}"))].concat());
        (user.collect(), project.concat())
    }
}

impl Harness for OpenCode {
    fn about(&self) -> &About {
        &About {
            name: "opencode",
            title: "OpenCode",
            program: "opencode",
            tools: include_str!("../../hooks/opencode/tools.toml"),
            folder: (".opencode", None),
            rewrites: Rewrites::WithNote,
            advice: &[],
        }
    }

    fn recognises(&self, _: &Payload<'_>) -> bool {
        false
    }

    fn asks(&self) -> Asks {
        Asks::AsTheyCome
    }

    fn validates_first(&self, _: &str) -> bool {
        false
    }

    /// A call that OpenCode cannot parse or place becomes one to the tool `invalid`, with the original in its error.
    fn event<'p>(&self, payload: &'p Payload<'p>) -> Option<HookEvent<'p>> {
        let Some(call) = payload.call().filter(|call| call.name == "invalid") else { return payload.event(&|_| None) };
        if !payload.is_before() {
            return None;
        }
        let report = syntax::strict(&call.arguments).ok()?;
        let (name, error) = (report.text("tool")?.to_owned(), report.text("error")?);
        let raw = error.split_once("Text: ").and_then(|(_, rest)| rest.rsplit_once(".\nError message:"))?.0;
        let original = HookCall { id: call.id, name: name.into(), arguments: raw.to_owned().into() };
        Some(HookEvent::After(vec![(original, Ending::Rejected(error.to_owned()))]))
    }

    fn folder(&self, places: &Places) -> PathBuf {
        folder_from_env("XDG_CONFIG_HOME").unwrap_or_else(|| places.home.join(".config")).join("opencode")
    }

    fn error_wording(&self) -> ErrorWording {
        ERRORS
    }

    fn install_files(&self, places: &Places, for_project: bool) -> Installation {
        let path = self.folder_for(places, for_project).join("plugins/toolsplint.js");
        Installation::of(InstallFile::file(path, include_str!("../../hooks/opencode/toolsplint.js")))
    }

    fn servers(&self, places: &Places) -> Vec<Result<Server>> {
        let (user, project) = self.config_files(places);
        settings::servers(&user, &project, "mcp")
    }

    fn base_url(&self, launch: &Launch) -> Result<Option<String>> {
        Ok(self.provider(launch)?.1)
    }

    fn point_at(&self, launch: &mut Launch, url: &str) -> Result<()> {
        let mut inline = Self::inline()?;
        launch::put(&mut inline, &["provider", &self.provider(launch)?.0, "options", "baseURL"], url.into());
        launch.set_variable(INLINE, inline.to_string());
        Ok(())
    }

    fn mcp_name(&self, server: &str, tool: &str) -> String {
        settings::sanitised(&format!("{server}_{tool}"), "-")
    }
}
