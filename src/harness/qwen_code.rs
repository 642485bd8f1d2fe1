//! Qwen Code.

use std::path::PathBuf;

use anyhow::Result;

use super::ending::{ErrorWording, Meaning, Phrases};
use super::launch::{self, Launch, text_at, variable};
use super::settings::{self, Places, Server};
use super::{About, Harness, Payload, Rewrites};
use crate::setup::{InstallFile, Installation};
use crate::store::files;
use toolsplint_core::engine::Json;

const BASE_URL: &str = "OPENAI_BASE_URL";
const BASE_URL_FLAG: &str = "--openai-base-url";
/// Names the settings that beat the user's and the project's.
const SYSTEM_SETTINGS: &str = "QWEN_CODE_SYSTEM_SETTINGS_PATH";

const ERRORS: ErrorWording = &[
    (Meaning::UnknownTool, Phrases::AnywhereInAnyCase(&["not found in registry"])),
    (Meaning::BadArguments, Phrases::AnywhereInAnyCase(&["params must"])),
    (Meaning::TextNotFound, Phrases::AnywhereInAnyCase(&["0 occurrences found", "occurrences for old_string"])),
    (Meaning::Error, Phrases::AtStartInAnyCase(&["mcp tool"])),
];

pub struct QwenCode;

/// The settings files' contents, the one with the last word first.
struct Layers(Vec<Json>);

impl Layers {
    fn read(places: &Places) -> Result<Self> {
        let usual = if cfg!(target_os = "macos") { "/Library/Application Support/QwenCode" } else { "/etc/qwen-code" };
        let system =
            variable(SYSTEM_SETTINGS).map_or_else(|| PathBuf::from(usual).join("settings.json"), PathBuf::from);
        let files = [system, places.project.join(".qwen/settings.json"), QwenCode.folder(places).join("settings.json")];
        files.iter().map(|path| settings::read(path)).collect::<Result<_>>().map(Self)
    }

    fn text(&self, keys: &[&str]) -> Option<String> {
        self.0.iter().find_map(|layer| text_at(layer, keys)).map(|text| settings::expanded(&text))
    }

    fn providers(&self) -> Option<&Json> {
        self.0.iter().find_map(|layer| layer.get("modelProviders"))
    }

    /// A variable as Qwen Code would find it: in the environment, in a `.env` file, or in the settings.
    fn variable(&self, places: &Places, name: &str) -> Option<String> {
        let folders = places.project.ancestors().chain([places.home.as_path()]);
        let mut texts = folders
            .flat_map(|folder| [".qwen/.env", ".env"].map(|file| folder.join(file)))
            .filter_map(|path| files::read(&path).ok()?);

        variable(name)
            .or_else(|| texts.find_map(|text| value_in_env_file(&text, name)))
            .or_else(|| self.text(&["env", name]))
    }

    /// The base URL in the entry of `modelProviders` that a run starts with, which beats every other.
    fn provider_url(&self, launch: &Launch) -> Option<String> {
        let model = launch
            .option(&["-m", "--model"])
            .or_else(|| self.text(&["model", "name"]))
            .or_else(|| self.variable(&launch.places, "OPENAI_MODEL"))?;
        let mut entries = self.providers()?.as_object()?.values().filter_map(Json::as_array).flatten();
        text_at(entries.find(|entry| entry.text("id") == Some(&model))?, &["baseUrl"])
    }
}

/// The last value that a `.env` file gives `name`. Each line is read alone, so a broken one hides no other.
fn value_in_env_file(text: &str, name: &str) -> Option<String> {
    // Qwen Code leaves `$TOKEN` as it is. `dotenvy` would fill it in from our environment, so it is not shown the `$`.
    const DOLLAR: &str = "\0";
    for line in text.replace('$', DOLLAR).lines().rev() {
        if let Some(Ok((key, value))) = dotenvy::from_read_iter(line.as_bytes()).next()
            && key == name
            && !value.is_empty()
        {
            return Some(value.replace(DOLLAR, "$"));
        }
    }
    None
}

/// Replaces the base URL of each entry that has the `old` one.
fn repoint(providers: &mut Json, old: &str, new: &str) {
    match providers {
        Json::Array(entries) => {
            for entry in entries.iter_mut().filter(|entry| entry.text("baseUrl") == Some(old)) {
                launch::put(entry, &["baseUrl"], new.into());
            }
        }
        Json::Object(lists) => {
            for list in lists.values_mut() {
                repoint(list, old, new);
            }
        }
        _ => {}
    }
}

impl Harness for QwenCode {
    fn about(&self) -> &About {
        &About {
            name: "qwen-code",
            title: "Qwen Code",
            program: "qwen",
            tools: include_str!("../../hooks/qwen-code/tools.toml"),
            folder: (".qwen", None),
            // It documents `updatedInput`, and ignores it.
            rewrites: Rewrites::Never,
            advice: &[
                "A hook cannot rewrite a call there, only tell the model what to send. For repairs, use `toolsplint run qwen`.",
            ],
        }
    }

    fn recognises(&self, payload: &Payload<'_>) -> bool {
        payload.timestamp.is_some() && payload.turn_id.is_none()
    }

    fn validates_first(&self, _: &str) -> bool {
        true
    }

    fn error_wording(&self) -> ErrorWording {
        ERRORS
    }

    fn rejection<'r>(&self, response: &'r Json) -> Option<&'r str> {
        if response.text("execution_status") == Some("not_started") { response.text("error") } else { None }
    }

    fn install_files(&self, places: &Places, for_project: bool) -> Installation {
        Installation::of(InstallFile::hooks(
            self.folder_for(places, for_project).join("settings.json"),
            include_str!("../../hooks/qwen-code/settings.json"),
        ))
    }

    fn base_url(&self, launch: &Launch) -> Result<Option<String>> {
        let layers = Layers::read(&launch.places)?;
        Ok((layers.provider_url(launch).map(|url| settings::expanded(&url)))
            .or_else(|| launch.option(&[BASE_URL_FLAG]))
            .or_else(|| layers.variable(&launch.places, BASE_URL))
            .or_else(|| layers.text(&["security", "auth", "baseUrl"])))
    }

    fn point_at(&self, launch: &mut Launch, url: &str) -> Result<()> {
        let layers = Layers::read(&launch.places)?;
        if let Some((old, mut providers)) = layers.provider_url(launch).zip(layers.providers().cloned()) {
            let mut system = layers.0[0].clone();
            repoint(&mut providers, &old, url);
            launch::put(&mut system, &["modelProviders"], providers);
            let file = launch.scratch_file(&system)?;
            launch.set_variable(SYSTEM_SETTINGS, file);
        }
        if launch.option(&[BASE_URL_FLAG]).is_some() {
            launch.set_option(BASE_URL_FLAG, url);
        }
        launch.set_variable(BASE_URL, url);
        Ok(())
    }

    fn servers(&self, places: &Places) -> Vec<Result<Server>> {
        settings::plain_servers(self, places)
    }
}

#[cfg(test)]
mod tests {
    use super::value_in_env_file;

    #[test]
    fn an_env_file_is_read_as_qwen_code_reads_it() {
        for (text, value) in [
            ("URL=a\nexport URL = \"b\" # the last\nURL_2=c", Some("b")),
            ("NOTE=it's broken\r\nURL='a'\r\n", Some("a")),
            ("URL=http://a/v1?key=$PATH&b=${PATH}", Some("http://a/v1?key=$PATH&b=${PATH}")),
            ("# URL=a\nURL=", None),
        ] {
            assert_eq!(value_in_env_file(text, "URL").as_deref(), value, "{text}");
        }
    }
}
