//! Layers of configuration, merged into what is known of one tool: built in, then the user's, then the project's.

mod builtin;
pub mod config;
mod entry;
mod file;
pub mod glob;
mod offer;
pub mod trust;

use std::collections::BTreeSet;
use std::env;
use std::path::Path;

use serde::Deserialize;
use serde::de::value::{Error as ValueError, StrDeserializer};

pub use builtin::Builtin;
use config::{Config, Mode, ToolConfig};
pub use entry::{Entry, Source};
pub use file::{ConfigFile, Mistake, PROJECT_FILE, parse_json};
pub use offer::{LiveTools, Offer};

use crate::repair::json::Json;
use crate::repair::{Options, SchemaFree, wording};
use crate::store::{Home, shown};

#[derive(Debug)]
pub struct Registry {
    pub settings: Settings,
    /// What the user should be told: a file that is broken, or waiting for trust.
    pub notices: Vec<String>,
    builtin: Option<Builtin>,
    layers: Vec<(Source, ConfigFile)>,
}

#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub mode: Mode,
    pub schema_free: SchemaFree,
    pub quiet: bool,
}

impl Settings {
    pub fn options<'a>(&self, exists: &'a dyn Fn(&str) -> bool) -> Options<'a> {
        Options { schema_free: self.schema_free, meant_as_sent: false, exists }
    }

    fn add(&mut self, config: &Config) {
        self.mode = config.mode.unwrap_or(self.mode);
        self.schema_free = config.schema_free.unwrap_or(self.schema_free);
        self.quiet = config.quiet.unwrap_or(self.quiet);
    }
}

impl Registry {
    /// The registry for calls made in `folder`. It never fails: what is broken is left out, with a notice.
    pub fn load(home: &Home, builtin: Option<Builtin>, folder: &Path) -> Self {
        let mut registry = Self { settings: Settings::default(), notices: Vec::new(), builtin, layers: Vec::new() };
        let user = ConfigFile::load(&home.config_file());
        if let Ok(Some(file)) = &user {
            registry.add(Source::User(file.path.clone()), file.clone());
        }
        match ConfigFile::find_project(folder).map_or(Ok(None), |path| ConfigFile::load(&path)) {
            Ok(Some(file)) if trust::is_trusted(home, &file) => registry.add(Source::Project(file.path.clone()), file),
            Ok(Some(file)) => registry.add(Source::Untrusted(file.path.clone()), file),
            Ok(None) => {}
            Err(mistake) => registry.notices.push(format!("{mistake} (the file is skipped until this is fixed)")),
        }
        registry.apply_mode_variable();
        // The broken file may have turned off the very repair that we would make.
        if let (Err(mistake), false) = (user, registry.settings.mode == Mode::Off) {
            registry.settings.mode = Mode::Observe;
            registry.notices.push(format!("{mistake} (calls are only observed until this is fixed)"));
        }
        registry
    }

    fn add(&mut self, source: Source, file: ConfigFile) {
        if source.is_users() {
            self.settings.add(&file.config);
        } else {
            let path = shown(&file.path);
            self.notices.push(format!(
                "{path} is not trusted, so only its schemas and paths apply, as advice. Read it, then run `toolsplint trust`."
            ));
        }
        self.layers.push((source, file));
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
    }

    /// The files that were read, and how far each is trusted.
    pub fn layers(&self) -> &[(Source, ConfigFile)] {
        &self.layers
    }

    /// What is known of the tool, given its live schema if there is one.
    pub fn entry(&self, name: &str, live: Option<&Json>) -> Entry {
        let mut entry = Entry::new(name);
        if let Some((builtin, mut config)) = self.builtin.and_then(|builtin| Some((builtin, builtin.get(name)?))) {
            let source = Source::Builtin(builtin.harness);
            config.schema.take().into_iter().for_each(|schema| entry.set_schema(schema, &source));
            entry.add(&config, &source);
        }
        if let Some(schema) = live {
            entry.set_schema(schema.clone(), &Source::Live);
        }
        for (source, file) in &self.layers {
            let is_trusted = source.is_users();
            if !is_trusted && entry.tool.schema.is_some() {
                continue;
            }
            if is_trusted {
                entry.add(&ToolConfig { disable: file.config.disable.clone(), ..ToolConfig::default() }, source);
            }
            for (key, config) in matching(&file.config, name) {
                match file.schema(key, config) {
                    Ok(schema) => schema.into_iter().for_each(|schema| entry.set_schema(schema, source)),
                    Err(mistake) => entry.mistakes.push(mistake),
                }
                let only_paths = ToolConfig { paths: config.paths.clone(), ..ToolConfig::default() };
                entry.add(if is_trusted { config } else { &only_paths }, source);
            }
        }
        entry
    }

    /// Whether a tool of exactly this name is known to exist.
    pub fn knows(&self, name: &str) -> bool {
        self.builtin.is_some_and(|builtin| builtin.names().any(|known| known == name))
            || self.configured().any(|key| key == name)
    }

    /// The names of all tools that are known to exist.
    pub fn names(&self) -> Vec<String> {
        let builtin = self.builtin.iter().flat_map(Builtin::names).map(str::to_owned);
        let configured = self.configured().filter(|key| !glob::is_glob(key)).cloned();
        builtin.chain(configured).collect::<BTreeSet<_>>().into_iter().collect()
    }

    /// The keys under `[tools]`. Those of an untrusted file are left out, or it could turn one tool's name into another's.
    fn configured(&self) -> impl Iterator<Item = &String> {
        self.layers.iter().filter(|(source, _)| source.is_users()).flat_map(|(_, file)| file.config.tools.keys())
    }
}

/// The tables for `name`, from the broadest glob to the exact name.
fn matching<'c>(config: &'c Config, name: &str) -> Vec<(&'c String, &'c ToolConfig)> {
    let fits = |key: &str| key == name || (glob::is_glob(key) && glob::matches(key, name));
    let mut tables: Vec<_> = config.tools.iter().filter(|(key, _)| fits(key)).collect();
    tables.sort_by_key(|(key, _)| (!glob::is_glob(key), key.len()));
    tables
}
