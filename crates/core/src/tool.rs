//! What the engine is told: of the tool, and of how far it may go.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::custom::{UserEdit, UserRule};
use super::files::{Files, NoFiles};
use super::json::{Json, Object};
use super::location::Location;
use super::names;

#[derive(Clone, Debug, Default)]
pub struct Tool {
    pub name: String,
    pub schema: Option<Json>,
    pub check: Check,
    pub hints: Hints,
    /// It takes one text, and no JSON.
    pub is_free_form: bool,
    /// What its definition says of whether it only reads: MCP's `readOnlyHint`.
    pub read_only: Option<bool>,
}

/// How much validation a call needs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Check {
    #[default]
    Schema,
    /// The schema came with a project that the user has not approved, so it may only change the type of a value.
    Untrusted,
    /// The harness has validated the call against its own schema, so only hints and paths are left to look at.
    Done,
}

/// What a schema cannot say. Fields are named as for [`Location::is_named`].
#[derive(Clone, Debug, Default)]
pub struct Hints {
    pub paths: Vec<String>,
    pub aliases: BTreeMap<String, Vec<String>>,
    pub integers: Vec<String>,
    pub ignore: Vec<String>,
    pub together: Vec<Object>,
    pub disable: Vec<String>,
    pub rules: Vec<UserRule>,
}

impl Hints {
    /// The keys that the hints know the tool to read, whether or not its schema declares them.
    pub fn keys(&self) -> Vec<&str> {
        let mut fields: Vec<&String> = self.paths.iter().chain(&self.integers).chain(self.aliases.keys()).collect();
        fields.extend(self.together.iter().flat_map(Object::keys));
        for rule in &self.rules {
            match &rule.edit {
                UserEdit::Rename(name) => fields.push(name),
                UserEdit::Default(_) | UserEdit::Replace { .. } => fields.push(&rule.field),
                UserEdit::Drop | UserEdit::Disable(_) => {}
            }
        }
        fields.into_iter().flat_map(|field| field.split('.')).map(|key| key.trim_end_matches("[]")).collect()
    }

    /// Whether some path or integer is at or below `at`.
    pub fn lead_to(&self, at: &Location) -> bool {
        self.paths.iter().chain(&self.integers).any(|field| {
            let mut keys = field.split('.').map(|key| key.trim_end_matches("[]"));
            at.keys().all(|key| keys.next() == Some(key))
        })
    }
}

/// How far to go when a tool has no schema.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum SchemaFree {
    /// Syntax, links in paths, and nulls and lists under names that leave little doubt.
    #[default]
    Careful,
    /// Also every null, every string of JSON outside content, and envelopes.
    Eager,
    /// Nothing.
    Off,
}

#[derive(Clone, Copy)]
pub struct Options<'a> {
    pub schema_free: SchemaFree,
    /// The model has sent the call again after a schema-free repair, so its nulls and strings are meant.
    pub meant_as_sent: bool,
    /// Another door has repaired the call, so the user's rules must not be applied a second time.
    pub judged_before: bool,
    /// The arguments were sent as one text, and not as those of a function.
    pub is_free_text: bool,
    pub files: &'a dyn Files,
}

impl Default for Options<'_> {
    fn default() -> Self {
        Self {
            schema_free: SchemaFree::default(),
            meant_as_sent: false,
            judged_before: false,
            is_free_text: false,
            files: &NoFiles,
        }
    }
}

impl Tool {
    pub fn named(name: &str) -> Self {
        Self { name: name.to_owned(), ..Self::default() }
    }

    pub fn allows_rule(&self, rule: &str) -> bool {
        let is_within_reach = self.check != Check::Untrusted || !super::rules::NEED_TRUST.contains(&rule);
        is_within_reach && !self.hints.disable.iter().any(|disabled| disabled == rule)
    }

    /// Whether it is known to change nothing, so that to run it with less than the model said can do no harm.
    pub fn only_reads(&self) -> bool {
        self.read_only.unwrap_or_else(|| names::is_reading_tool(&self.name))
    }

    /// Whether the field at `at` may hold a path. This is reason to refuse a repair, never to make one.
    pub(super) fn may_be_path(&self, at: &Location) -> bool {
        self.is_path(at, false) || names::may_be_path(at.field())
    }

    /// Whether the field at `at` is a path, given whether its schema says so.
    pub(super) fn is_path(&self, at: &Location, by_schema: bool) -> bool {
        let listed =
            (by_schema && self.check != Check::Untrusted) || self.hints.paths.iter().any(|name| at.is_named(name));
        if listed {
            return !names::is_always_content(at.field());
        }
        !at.keys().any(names::is_file_content) && names::is_path(at.field())
    }

    /// The same for the reader, which knows a key but not where it will end up.
    pub(super) fn is_path_key(&self, key: &str) -> bool {
        let declared = self.schema.as_ref().and_then(|schema| schema.get("properties")?.get(key));
        self.is_path(&Location::default().key(key), declared.is_some_and(|field| field.text("format") == Some("path")))
    }
}
