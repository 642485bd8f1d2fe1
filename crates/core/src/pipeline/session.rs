//! The state of one call's repair: what has been changed, and how much effort is left.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;

use crate::change::Change;
use crate::field_path::FieldPath;
use crate::json::Json;
use crate::outcome::{Cause, Fault};
use crate::rule::{self, Rule};
use crate::syntax::{self, Reading, Unreadable};
use crate::tool::{Options, SchemaFree, Tool, Validation};

/// Repair may cost this many passes over the call. Only unions nested in unions come near it.
const PASSES: usize = 400;
const SPARE_EFFORT: usize = 200_000;

pub struct Session<'a> {
    pub tool: &'a Tool,
    pub options: Options<'a>,
    pub changes: Vec<Change>,
    /// Some change was made without a schema, on a field's name alone.
    pub is_tentative: bool,
    spellings: RefCell<HashMap<String, String>>,
    effort: Cell<usize>,
}

impl<'a> Session<'a> {
    /// `size` is that of the arguments, in bytes.
    pub fn new(tool: &'a Tool, options: Options<'a>, earlier: &[Change], size: usize) -> Self {
        let effort = Cell::new(SPARE_EFFORT + size / 8 * PASSES);
        Self { tool, options, changes: earlier.to_vec(), is_tentative: false, spellings: RefCell::default(), effort }
    }

    /// Whether nothing says what a call should look like, neither a schema nor the harness.
    pub fn is_schema_free(&self) -> bool {
        self.tool.validation != Validation::Skip && self.tool.usable_schema().is_none()
    }

    pub fn is_hands_off(&self) -> bool {
        self.options.schema_free == SchemaFree::Off && self.is_schema_free()
    }

    /// The cause for a call with these faults, which are no proof if the repair was broken off.
    pub fn refusal(&self, faults: Vec<Fault>) -> Cause {
        if self.is_spent() { Cause::TooMuchEffort } else { Cause::Schema(faults) }
    }

    /// Accounts for one pass over `value`; false once the effort is used up.
    pub fn spend(&self, value: &Json) -> bool {
        self.effort.set(self.effort.get().saturating_sub(value.weight()));
        !self.is_spent()
    }

    pub fn is_spent(&self) -> bool {
        self.effort.get() == 0
    }

    /// Reads `text`, which came in `field`, by no rule that the user has disabled.
    pub fn read(&self, text: &str, field: &str) -> Result<(Json, Vec<&'static Rule>), Unreadable> {
        let Reading { value, fixes, spellings } = syntax::lenient(text, field, &|key| self.tool.is_path_key(key))?;
        // Words after the arguments may take the call back: "Forget it, wrong file."
        let is_allowed =
            |fix: &&Rule| self.tool.allows(fix) && (*fix != rule::TRAILING_REMARK || self.tool.only_reads());
        if !fixes.iter().all(is_allowed) {
            syntax::strict(text)?;
        }
        self.spellings.borrow_mut().extend(spellings);
        Ok((value, fixes))
    }

    /// The container that `text` spells, through as many layers of encoding as it has.
    pub fn decode(&self, text: &str, at: &FieldPath) -> Option<Json> {
        if !text.trim_start().starts_with(['[', '{', '(', '"', '`']) {
            return None;
        }
        let (value, fixes) = self.read(text, at.field()).ok()?;
        // Inside a field, what follows a bracket is more likely the rest of a sentence than junk.
        if fixes.contains(&rule::TRAILING_REMARK) || depth(&value) + at.segments().len() > syntax::MAX_DEPTH {
            return None;
        }
        match value {
            Json::String(inner) => self.decode(&inner, at),
            value if value.is_container() => Some(value),
            _ => None,
        }
    }

    /// The text of `value` as the model spelled it, if that was JSON.
    pub fn spelling(&self, value: &Json) -> String {
        let compact = value.to_string();
        let spellings = self.spellings.borrow();
        spellings.get(&compact).filter(|spelled| syntax::strict(spelled).is_ok()).cloned().unwrap_or(compact)
    }
}

fn depth(value: &Json) -> usize {
    if value.is_container() { 1 + value.children().map(depth).max().unwrap_or(0) } else { 0 }
}
