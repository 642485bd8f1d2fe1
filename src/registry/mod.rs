//! Layers of configuration, merged into what is known of one tool: built in, learned, the user's, the project's.

mod builtin;
mod commands;
pub mod config;
mod entry;
mod file;
pub mod glob;
pub mod hints;
pub mod learned;
mod offered;
mod policy;
mod rule_name;
mod settings;
pub mod trust;

use std::collections::BTreeSet;
use std::env;
use std::path::{Path, PathBuf};

use indexmap::IndexSet;
use serde::Deserialize;
use serde::de::value::{Error as ValueError, StrDeserializer};

pub use builtin::Builtin;
use config::{Config, Mode, OnInvalid, ToolConfig};
pub use entry::{CheckProgram, Contract, Entry, Source};
pub use file::{ConfigFile, Mistake, PROJECT_FILE, parse_json};
use learned::SchemaStore;
pub use offered::{LiveTools, OfferedTools, OtherTools};
pub use settings::Settings;
use trust::Approvals;

use crate::store::{Home, shown};
use toolsplint_core::engine::Json;
use toolsplint_core::engine::{ToolSchema, wording};

#[derive(Clone, Debug)]
pub struct Registry {
    pub settings: Settings,
    /// What the user should be told: a file that is broken, or waiting for trust.
    pub notices: Vec<String>,
    /// The model that makes the calls, which the user's rules may ask for.
    pub model: Option<String>,
    /// Why a file that may hold contracts could not be read. No call may run then.
    pub unreadable: Option<String>,
    builtin: Option<Builtin>,
    /// The error says why it cannot be told which learned schemas apply.
    stores: Result<Vec<SchemaStore>, Mistake>,
    layers: Vec<(Source, ConfigFile)>,
}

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

    /// The files that were read, and how far each is trusted.
    pub fn layers(&self) -> &[(Source, ConfigFile)] {
        &self.layers
    }

    /// What is known of the tool, given its live schema if there is one.
    pub fn entry(&self, name: &str, live: Option<Json>) -> Entry {
        let mut entry = Entry::new(name);
        if let Some((builtin, mut config)) = self.builtin.and_then(|builtin| Some((builtin, builtin.get(name)?))) {
            let source = Source::Builtin(builtin.harness);
            if let Some(schema) = config.schema.take() {
                entry.set_schema(ToolSchema::new(schema), &source);
            }
            entry.add(&config, &source);
        }
        // A live schema comes without the server's word on whether the tool only reads.
        self.add_learned(&mut entry);
        if let Some(schema) = live {
            entry.set_schema(ToolSchema::new(schema), &Source::Live);
        }
        for (source, file) in &self.layers {
            if source.is_users() {
                self.add_approved(&mut entry, source, file);
            } else if entry.tool.schema.is_none() && !entry.contract.binds() {
                // Under a contract, its schema could deny a call, or rename the field that a rule is about.
                for (key, config) in matching(&file.config, name) {
                    add_schema(&mut entry, source, file.schema(key, config));
                }
            }
        }
        commands::drop_indirect_rules(&mut entry.tool);
        entry.excuse_idempotency_key();
        entry
    }

    fn stores(&self) -> impl Iterator<Item = &SchemaStore> {
        self.stores.iter().flatten()
    }

    fn add_learned(&self, entry: &mut Entry) {
        if let Err(mistake) = &self.stores {
            entry.mistakes.push(mistake.clone());
        }
        match self.stores().find_map(|store| store.get(&entry.tool.name).transpose()) {
            Some(Ok((learned, server))) => {
                entry.set_schema(ToolSchema::new(learned.schema), &Source::Learned(server));
                entry.tool.read_only = learned.read_only;
            }
            Some(Err(mistake)) => entry.mistakes.push(mistake),
            None => {}
        }
    }

    /// Why no call to this tool may run: a file by which it might be denied cannot be read.
    pub fn unreadable_for<'a>(&'a self, entry: &'a Entry) -> Option<&'a str> {
        if self.unreadable.is_some() {
            return self.unreadable.as_deref();
        }
        let is_strict = entry.contract.binds() || (self.settings.mode.acts() && entry.on_invalid() == OnInvalid::Deny);
        let is_enforced =
            |path: &Path| self.layers.iter().any(|(source, file)| file.path == path && self.settings.enforces(source));
        let mut unreadable = entry.mistakes.iter().filter(|mistake| mistake.is_unreadable());
        unreadable.find(|mistake| is_strict || is_enforced(&mistake.file)).map(|mistake| mistake.message.as_str())
    }

    fn add_approved(&self, entry: &mut Entry, source: &Source, file: &ConfigFile) {
        let (name, is_enforced) = (entry.tool.name.clone(), self.settings.enforces(source));
        entry.add(&ToolConfig { disable: file.config.disable.clone(), ..ToolConfig::default() }, source);
        for (key, config) in matching(&file.config, &name) {
            add_schema(entry, source, file.schema(key, config));
            entry.add(config, source);
            if config.role.is_some() && entry.tool.schema.is_some() && entry.tool.role().is_none() {
                let why = "the schema lacks a field that this role needs: name it under `fields`";
                entry.mistakes.push(file.mistake(&["tools", key, "role"], why.to_owned()));
            }
            if is_enforced {
                entry.add_contract(config, source, file.folder());
            }
        }
        let is_allowed =
            file.config.allow_tools.as_ref().is_none_or(|globs| globs.iter().any(|glob| glob::matches(glob, &name)));
        if is_enforced && !is_allowed {
            entry.contract.is_forbidden = true;
            entry.sources.push(("allowed", source.clone()));
        }
        let harness = self.builtin.map(|builtin| builtin.harness);
        for (index, rule) in file.config.rules.iter().enumerate() {
            if !rule.applies(self.model.as_deref(), &name, harness) {
                continue;
            }
            match rule.compiled() {
                Ok(rule) => entry.tool.hints.rules.push(rule),
                Err(why) => entry.mistakes.push(file.mistake(&["rules", &index.to_string()], why)),
            }
        }
    }

    /// Whether any tool is under a contract, or may be.
    pub fn has_contracts(&self) -> bool {
        self.unreadable.is_some()
            || self.layers.iter().any(|(source, file)| self.settings.enforces(source) && file.config.has_contracts())
    }

    /// Whether the configuration could keep any call from its client, or have the model asked for it again.
    #[cfg(feature = "proxy")]
    pub fn may_withhold(&self) -> bool {
        let retry = &self.settings.retry;
        self.settings.mode == Mode::Suggest
            || self.has_contracts()
            || retry.broken_stream.max(retry.invalid_arguments) > Some(0)
            || self.layers.iter().any(|(source, file)| source.is_users() && file.config.may_deny_invalid())
    }

    /// Whether the user has written a table for exactly this tool.
    pub fn is_configured(&self, name: &str) -> bool {
        self.configured().any(|key| key == name)
    }

    /// The tools to which the user has given `name` as a further one.
    fn also_named<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a String> {
        let tables =
            self.layers.iter().filter(|(source, _)| source.is_users()).flat_map(|(_, file)| &file.config.tools);
        tables.filter(move |(_, tool)| tool.names.iter().any(|further| further == name)).map(|(tool, _)| tool)
    }

    /// Whether some contract is about this name, which a call would escape under another.
    fn singles_out(&self, name: &str) -> bool {
        let contract = self.entry(name, None).contract;
        let is_general =
            |(_, file): &(Source, ConfigFile)| matching(&file.config, name).iter().all(|(key, _)| *key == "*");
        Contract { is_forbidden: false, ..contract }.binds() && !self.layers.iter().all(is_general)
    }

    /// Whether a tool of exactly this name is known to exist.
    pub fn knows(&self, name: &str) -> bool {
        self.builtin.is_some_and(|builtin| builtin.names().any(|known| known == name))
            || self.is_configured(name)
            || self.stores().any(|store| !matches!(store.get(name), Ok(None)))
    }

    /// The names of all tools that are known to exist.
    pub fn names(&self) -> Vec<String> {
        let builtin = self.builtin.iter().flat_map(Builtin::names).map(str::to_owned);
        let configured = self.configured().filter(|key| !glob::is_glob(key)).cloned();
        builtin
            .chain(configured)
            .chain(self.stores().flat_map(SchemaStore::names))
            .collect::<BTreeSet<_>>()
            .into_iter()
            .collect()
    }

    /// What cannot be used of the learned schemas.
    pub fn unusable_learned_parts(&self) -> IndexSet<String> {
        let mut lines = IndexSet::new();
        for store in self.stores() {
            for (tool, _) in store.names().filter_map(|name| store.get(&name).ok()?) {
                lines.extend(ToolSchema::new(tool.schema).unusable_parts(&tool.name));
            }
        }
        lines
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
    tables.sort_by_key(|(key, _)| glob::rank(key));
    tables
}

fn add_schema(entry: &mut Entry, source: &Source, schema: Result<Option<ToolSchema>, Mistake>) {
    match schema {
        Ok(Some(schema)) => entry.set_schema(schema, source),
        Ok(None) => {}
        Err(mistake) => entry.mistakes.push(mistake),
    }
}
