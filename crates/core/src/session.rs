//! The state of one call's repair: what has been changed, and how much effort is left.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;

use super::json::Json;
use super::location::Location;
use super::syntax::{self, Reading, Slip, Unreadable};
use super::tool::{Options, Tool};

/// Repair may cost this many passes over the call. Only unions nested in unions come near it.
const PASSES: usize = 400;
const SPARE_EFFORT: usize = 200_000;

/// One thing that was repaired.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    pub rule: &'static str,
    pub at: Location,
    /// A clause for the note: what was read as what.
    pub said: String,
}

impl Change {
    /// A change to the call as a whole.
    pub fn to_call(rule: &'static str, said: String) -> Self {
        Self { rule, at: Location::default(), said }
    }
}

impl From<Slip> for Change {
    fn from(slip: Slip) -> Self {
        Self::to_call(slip.rule, slip.said.to_owned())
    }
}

pub struct Session<'a> {
    pub tool: &'a Tool,
    pub options: Options<'a>,
    pub changes: Vec<Change>,
    spellings: RefCell<HashMap<String, String>>,
    effort: Cell<usize>,
}

impl<'a> Session<'a> {
    pub fn new(tool: &'a Tool, options: Options<'a>, size: usize) -> Self {
        let effort = Cell::new(SPARE_EFFORT + size / 8 * PASSES);
        Self { tool, options, changes: Vec::new(), spellings: RefCell::default(), effort }
    }

    pub fn record(&mut self, rule: &'static str, at: &Location, said: String) {
        self.changes.push(Change { rule, at: at.clone(), said });
    }

    /// Accounts for one pass over `value`; false once the effort is used up.
    pub fn spend(&self, value: &Json) -> bool {
        self.effort.set(self.effort.get().saturating_sub(value.weight()));
        !self.is_spent()
    }

    pub fn is_spent(&self) -> bool {
        self.effort.get() == 0
    }

    /// Reads `text`, which came in `field`, with no slip that the user has disabled.
    pub fn read(&self, text: &str, field: &str) -> Result<(Json, Vec<Slip>), Unreadable> {
        let Reading { value, slips, spellings } = syntax::lenient(text, field, &|key| self.tool.is_path_key(key))?;
        // Words after the arguments may take the call back: "Forget it, wrong file."
        let is_allowed =
            |slip: &Slip| self.tool.allows_rule(slip.rule) && (*slip != Slip::REMARK || self.tool.only_reads());
        if !slips.iter().all(is_allowed) {
            syntax::strict(text)?;
        }
        self.spellings.borrow_mut().extend(spellings);
        Ok((value, slips))
    }

    /// The container that `text` spells, through as many layers of encoding as it has.
    pub fn decode(&self, text: &str, at: &Location) -> Option<Json> {
        if !text.trim_start().starts_with(['[', '{', '(', '"', '`']) {
            return None;
        }
        let (value, slips) = self.read(text, at.field()).ok()?;
        // Inside a field, what follows a bracket is more likely the rest of a sentence than junk.
        if slips.contains(&Slip::REMARK) || depth(&value) + at.steps().len() > syntax::MAX_DEPTH {
            return None;
        }
        match value {
            Json::String(inner) => self.decode(&inner, at),
            value => value.is_container().then_some(value),
        }
    }

    /// The text of `value` as the model spelled it; `None` if that was not JSON.
    pub fn spelling(&self, value: &Json) -> Option<String> {
        let compact = value.to_string();
        match self.spellings.borrow().get(&compact) {
            Some(spelled) => syntax::strict(spelled).is_ok().then(|| spelled.clone()),
            None => Some(compact),
        }
    }
}

fn depth(value: &Json) -> usize {
    match value {
        Json::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Json::Object(members) => 1 + members.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}
