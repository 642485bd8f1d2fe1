//! The record of calls, and what reads it.

mod file;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

pub use file::{Skipped, append, read};

const VERSION: u32 = 1;

/// One line of the log. It holds no argument values.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Event {
    pub version: u32,
    pub time: Timestamp,
    pub harness: String,
    pub model: Option<String>,
    pub tool: String,
    pub outcome: Verdict,
    /// What was done about it.
    pub action: Done,
    #[serde(default)]
    pub repairs: Vec<String>,
    /// Why the call could not be judged.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
}

/// What the call was found to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Valid,
    Repaired,
    Invalid,
    /// It was past a limit, or could not be read.
    Unjudged,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Done {
    Passed,
    Rewritten,
    Noted,
    Denied,
}

impl Event {
    pub fn new(harness: &str, model: Option<&str>, tool: &str, outcome: Verdict) -> Self {
        Self {
            version: VERSION,
            time: Timestamp::from_millisecond(Timestamp::now().as_millisecond()).unwrap_or_default(),
            harness: harness.to_owned(),
            model: model.map(|model| model.chars().take(128).collect()),
            tool: bare_name(tool),
            outcome,
            action: Done::Passed,
            repairs: Vec::new(),
            cause: None,
        }
    }
}

/// The name of a tool without what may be stuck to it, such as its arguments.
fn bare_name(name: &str) -> String {
    name.trim_start().chars().take_while(|c| c.is_alphanumeric() || "_-.:/@".contains(*c)).take(128).collect()
}

/// The word that stands for a unit variant in the log and in the configuration.
pub fn word(variant: impl Serialize) -> String {
    serde_json::to_value(variant).ok().and_then(|value| value.as_str().map(str::to_owned)).unwrap_or_default()
}
