//! All that the layers say of one tool, merged.

use std::fmt::{self, Display, Formatter};
use std::path::PathBuf;

use super::config::{OnInvalid, ToolConfig};
use super::file::Mistake;
use crate::repair::json::Json;
use crate::repair::{Check, Tool};
use crate::store::shown;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Source {
    Builtin(&'static str),
    /// From the request, or the conversation's transcript.
    Live,
    User(PathBuf),
    Project(PathBuf),
    Untrusted(PathBuf),
}

impl Source {
    /// Whether the user wrote or approved it.
    pub fn is_users(&self) -> bool {
        matches!(self, Self::User(_) | Self::Project(_))
    }
}

impl Display for Source {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Builtin(harness) => write!(out, "built in ({harness})"),
            Self::Live => out.write_str("live"),
            Self::User(path) | Self::Project(path) => out.write_str(&shown(path)),
            Self::Untrusted(path) => write!(out, "{} (not trusted)", shown(path)),
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Entry {
    pub tool: Tool,
    on_invalid: Option<OnInvalid>,
    /// Each configuration key that a layer set, in the order of the layers.
    pub sources: Vec<(&'static str, Source)>,
    /// What was skipped because it is broken.
    pub mistakes: Vec<Mistake>,
}

impl Entry {
    pub(super) fn new(name: &str) -> Self {
        Self { tool: Tool::named(name), ..Self::default() }
    }

    pub fn schema_source(&self) -> Option<&Source> {
        self.sources.iter().find(|(key, _)| *key == "schema").map(|(_, source)| source)
    }

    /// Whose schema it is decides what a refusal does, unless the user has said.
    pub fn on_invalid(&self) -> OnInvalid {
        let is_enforced = self.schema_source().is_some_and(Source::is_users);
        self.on_invalid.unwrap_or(if is_enforced { OnInvalid::Deny } else { OnInvalid::Note })
    }

    pub fn rests_on_untrusted(&self) -> bool {
        self.sources.iter().any(|(_, source)| matches!(source, Source::Untrusted(_)))
    }

    /// For a call that the harness has validated: only a schema of the user's own has anything to add.
    pub fn already_validated(&mut self) {
        if !self.schema_source().is_some_and(Source::is_users) {
            self.tool.check = Check::Done;
        }
    }

    pub(super) fn set_schema(&mut self, schema: Json, source: &Source) {
        self.tool.schema = Some(schema);
        self.tool.check = if matches!(source, Source::Builtin(_)) { Check::Copy } else { Check::Schema };
        self.sources.retain(|(key, _)| *key != "schema");
        self.sources.insert(0, ("schema", source.clone()));
    }

    /// Adds all but the schema. Lists grow, and a single value is replaced.
    pub(super) fn add(&mut self, config: &ToolConfig, source: &Source) {
        let Self { tool: Tool { hints, .. }, sources, .. } = self;
        let mut note = |key, is_set: bool| sources.extend(is_set.then(|| (key, source.clone())));
        let lists = [
            ("paths", &mut hints.paths, &config.paths),
            ("integers", &mut hints.integers, &config.integers),
            ("ignore", &mut hints.ignore, &config.ignore),
        ];
        for (key, merged, added) in lists {
            note(key, !added.is_empty());
            extend(merged, added.iter().cloned());
        }
        note("aliases", !config.aliases.is_empty());
        for (real, aliases) in &config.aliases {
            extend(hints.aliases.entry(real.clone()).or_default(), aliases.iter().cloned());
        }
        note("together", !config.together.is_empty());
        for group in &config.together {
            hints.together.retain(|earlier| !group.keys().any(|key| earlier.contains_key(key)));
            hints.together.push(group.clone().into_iter().collect());
        }
        note("disable", !config.disable.is_empty());
        extend(&mut hints.disable, config.disable.iter().map(|rule| rule.0.clone()));
        note("on_invalid", config.on_invalid.is_some());
        self.on_invalid = config.on_invalid.or(self.on_invalid);
    }
}

fn extend(merged: &mut Vec<String>, added: impl Iterator<Item = String>) {
    for item in added {
        if !merged.contains(&item) {
            merged.push(item);
        }
    }
}
