//! Which files of configuration apply in a folder, and what follows when one is broken or not trusted.

use std::env;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::value::{Error as ValueError, StrDeserializer};

use super::config::Mode;
use super::learned::SchemaStore;
use super::trust::Approvals;
use super::{Builtin, ConfigFile, Registry, Settings, Source};
use crate::store::{Home, shown};
use toolsplint_core::engine::wording;

impl Registry {
    /// The registry for calls made in `folder`. It never fails: what is broken is left out, with a notice.
    pub fn load(home: &Home, builtin: Option<Builtin>, folder: &Path) -> Self {
        let stores = SchemaStore::for_harness(home, builtin.map(|builtin| builtin.harness), folder);
        let mut registry = Self {
            settings: Settings::default(),
            notices: Vec::new(),
            model: None,
            unreadable: None,
            builtin,
            stores,
            layers: Vec::new(),
        };
        let user = ConfigFile::load(&home.config_file());
        if let Ok(Some(file)) = &user {
            registry.add(Source::User(file.path.clone()), file.clone());
        }
        let project = registry.add_project(home, folder);
        registry.apply_mode_variable();
        let unreadable = match &user {
            Err(mistake) if mistake.is_unreadable() => Some(mistake.to_string()),
            _ => project.err(),
        };
        let settings = &mut registry.settings;
        if let Some(why) = unreadable
            && (settings.mode.acts() || settings.users_mode.acts())
        {
            settings.mode = Mode::Observe;
            registry.notices.push(format!("{why} (calls are stopped until it can be read)"));
            registry.unreadable = Some(why);
        } else if let Err(mistake) = user
            && settings.mode != Mode::Off
        {
            // The broken file may have turned off the very repair that we would make.
            settings.mode = Mode::Observe;
            settings.users_mode = Mode::Observe;
            registry.notices.push(format!("{mistake} (calls are only observed until this is fixed)"));
        }
        registry
    }

    /// A file that nobody has approved, such as one in a vendored folder, does not hide a trusted one above it, nor
    /// stop any call by being unreadable. The error says why it cannot be told which contracts hold.
    fn add_project(&mut self, home: &Home, folder: &Path) -> Result<(), String> {
        let mut untrusted = None;
        for (distance, path) in ConfigFile::find_projects(folder).enumerate() {
            match (ConfigFile::load(&path), Approvals::load(home)) {
                (Ok(Some(file)), Ok(approvals)) if approvals.cover(&file) => {
                    self.add(Source::Project(path), file);
                    break;
                }
                (Ok(Some(file)), Err(error)) if file.config.has_contracts() || file.config.may_deny_invalid() => {
                    return Err(format!("{error:#}"));
                }
                (Err(mistake), Ok(approvals)) if mistake.is_unreadable() && approvals.mention(&path) => {
                    return Err(mistake.to_string());
                }
                (Err(mistake), Err(_)) if mistake.is_unreadable() => return Err(mistake.to_string()),
                _ if distance > 0 => {}
                (Ok(file), _) => untrusted = file,
                (Err(mistake), _) => self.notices.push(format!("{mistake} (the file is skipped until this is fixed)")),
            }
        }
        if let Some(file) = untrusted {
            self.add(Source::Untrusted(file.path.clone()), file);
        }
        Ok(())
    }

    fn add(&mut self, source: Source, file: ConfigFile) {
        if source.is_users() {
            self.settings.add(&file.config, &source);
        } else {
            let path = shown(&file.path);
            self.notices.push(format!(
                "{path} is not trusted, so only its schemas apply, as advice. Read it, then run `toolsplint trust`."
            ));
        }
        self.layers.push((source, file));
    }

    /// The registry as it would be if the user's configuration also held `text`.
    pub fn with_config(&self, text: String) -> Result<Self, toml::de::Error> {
        let file = ConfigFile { path: PathBuf::new(), config: toml::from_str(&text)?, text };
        let mut registry = self.clone();
        registry.add(Source::User(file.path.clone()), file);
        Ok(registry)
    }

    fn apply_mode_variable(&mut self) {
        let Some(value) = env::var("TOOLSPLINT_MODE").ok().filter(|value| !value.is_empty()) else { return };
        self.settings.mode = Mode::deserialize(StrDeserializer::<ValueError>::new(&value)).unwrap_or_else(|_| {
            let value = wording::quote(&value);
            self.notices.push(format!(
                "TOOLSPLINT_MODE is {value}, not repair, suggest, observe or off, so calls are only observed"
            ));
            Mode::Observe
        });
        self.settings.users_mode = self.settings.mode;
    }
}
