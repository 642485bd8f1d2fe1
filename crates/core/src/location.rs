//! Where a value sits in a call's arguments.

use std::fmt::{self, Display, Formatter};

use super::wording;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Step {
    Key(String),
    Index(usize),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Location(Vec<Step>);

impl Location {
    pub fn key(&self, key: &str) -> Self {
        self.then(Step::Key(key.to_owned()))
    }

    pub fn index(&self, index: usize) -> Self {
        self.then(Step::Index(index))
    }

    fn then(&self, step: Step) -> Self {
        Self(self.0.iter().cloned().chain([step]).collect())
    }

    pub fn steps(&self) -> &[Step] {
        &self.0
    }

    pub fn is_root(&self) -> bool {
        self.0.is_empty()
    }

    pub fn is_item(&self) -> bool {
        matches!(self.0.last(), Some(Step::Index(_)))
    }

    /// The keys on the way here, without the list positions.
    pub fn keys(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.0.iter().filter_map(|step| if let Step::Key(key) = step { Some(key.as_str()) } else { None })
    }

    /// The name of the nearest field: an item goes by the name of its list.
    pub fn field(&self) -> &str {
        self.keys().next_back().unwrap_or_default()
    }

    /// Whether configuration means this place by `name`: `path`, `options.cwd`, `edits.path` or `edits[].path`.
    pub fn is_named(&self, name: &str) -> bool {
        self.keys().eq([name]) || self.keys().eq(name.split('.').map(|key| key.trim_end_matches("[]")))
    }

    /// How a note refers to this place.
    pub fn label(&self) -> String {
        if self.is_root() { "the input".to_owned() } else { wording::name(&self.to_string()) }
    }
}

impl Display for Location {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        self.0.iter().enumerate().try_for_each(|(depth, step)| match step {
            Step::Key(key) => write!(out, "{}{key}", if depth == 0 { "" } else { "." }),
            Step::Index(index) => write!(out, "[{index}]"),
        })
    }
}
