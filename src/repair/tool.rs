//! What the engine is told: of the tool, and of how far it may go.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::custom::UserRule;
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
}

/// How much validation a call needs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Check {
    #[default]
    Schema,
    /// The schema is our copy of a harness's, and leaves room for keys that are newer than it. One that only
    /// misspells a known key is a fault all the same.
    Copy,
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
    /// Whether a file of this name exists, in which case the decoration is part of its name.
    pub exists: &'a dyn Fn(&str) -> bool,
}

impl Default for Options<'_> {
    fn default() -> Self {
        Self {
            schema_free: SchemaFree::default(),
            meant_as_sent: false,
            judged_before: false,
            is_free_text: false,
            exists: &|_| false,
        }
    }
}

impl Tool {
    pub fn named(name: &str) -> Self {
        Self { name: name.to_owned(), ..Self::default() }
    }

    pub fn allows_rule(&self, rule: &str) -> bool {
        !self.hints.disable.iter().any(|disabled| disabled == rule)
    }

    /// Whether the field at `at` is a path, given whether its schema says so.
    pub(super) fn is_path(&self, at: &Location, by_schema: bool) -> bool {
        let listed = by_schema || self.hints.paths.iter().any(|name| at.is_named(name));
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
