//! Which files of configuration apply in a folder, and what follows when one is broken or not trusted.

use std::env;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::value::{Error as ValueError, StrDeserializer};

use super::config::{LeakedCalls, Mode};
use super::flaw::Loss;
use super::learned::SchemaStore;
use super::trust::Approvals;
use super::{Builtin, ConfigFile, Registry, Source};
use crate::store::{Home, shown};
use toolsplint_core::engine::wording;

impl Registry {
    /// The registry for calls made in `folder`. It never fails: what is broken is left out, with a notice.
    pub fn load(home: &Home, builtin: Option<Builtin>, folder: &Path) -> Self {
        let mut registry = Self { builtin, ..Self::default() };
        match SchemaStore::for_harness(home, builtin.map(|builtin| builtin.harness), folder) {
            Ok(stores) => registry.stores = stores,
            Err(mistake) => registry.stores_mistake = Some(mistake),
        }
        let user = ConfigFile::load(&home.config_file());
        if let Ok(Some(file)) = &user {
            registry.add(Source::User(file.path.clone()), file.clone());
        }
        let project = registry.add_project(home, folder);
        registry.apply_mode_variable();
        if registry.withholds_repairs {
            registry.settings.leaked_calls = LeakedCalls::Off;
        }
        let mut enforced = registry.layers.iter().filter(|(source, _)| registry.settings.enforces(source));
        let mistake = user.err().or_else(|| enforced.find_map(|(_, file)| file.hiding_contracts()));
        let unreadable = mistake.map(|mistake| mistake.to_string()).or(project.err());
        let settings = &mut registry.settings;
        if let Some(why) = unreadable
            && (settings.mode.acts() || settings.users_mode.acts())
        {
            settings.mode = Mode::Observe;
            registry.notices.retain(|notice| !notice.starts_with(&why));
            registry.notices.push(format!("{why} (calls are stopped until it can be read)"));
            registry.unreadable = Some(why);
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
                (Ok(Some(file)), Err(error)) if file.has_contracts() || file.config.may_deny_invalid() => {
                    return Err(format!("{error:#}"));
                }
                // A typo ends the trust in a file, and must not end its contracts with that.
                (Ok(Some(file)), Ok(approvals))
                    if !file.is_sound() && file.has_contracts() && approvals.mention(&path) =>
                {
                    return Err(format!("{}; fix it, then run `toolsplint trust`", file.mistake_of(&file.flaws[0])));
                }
                (Err(mistake), Ok(approvals)) if approvals.mention(&path) => {
                    return Err(mistake.to_string());
                }
                (Err(mistake), Err(_)) => return Err(mistake.to_string()),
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
        for flaw in &file.flaws {
            let effect = match &flaw.loss {
                Loss::RepairLimit if source.is_users() => {
                    self.withholds_repairs = true;
                    "nothing is repaired"
                }
                Loss::ContractOf(_) if source.is_users() && file.config.mode.unwrap_or(self.settings.mode).acts() => {
                    "calls to that tool are denied"
                }
                _ => "that part is skipped",
            };
            self.notices.push(format!("{} ({effect} until this is fixed)", file.mistake_of(flaw)));
        }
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
        let file = ConfigFile { path: PathBuf::new(), config: toml::from_str(&text)?, text, flaws: Vec::new() };
        let mut registry = self.clone();
        registry.add(Source::User(file.path.clone()), file);
        Ok(registry)
    }

    fn apply_mode_variable(&mut self) {
        let Some(value) = env::var("TOOLSPLINT_MODE").ok().filter(|value| !value.is_empty()) else { return };
        let Ok(mode) = Mode::deserialize(StrDeserializer::<ValueError>::new(&value)) else {
            let value = wording::quote(&value);
            self.notices.push(format!(
                "TOOLSPLINT_MODE is {value}, not repair, suggest, observe or off, so nothing is repaired"
            ));
            self.withholds_repairs = true;
            return;
        };
        self.settings.mode = mode;
        self.settings.users_mode = mode;
    }
}
