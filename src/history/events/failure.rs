//! Why a call has failed, in terms that a person can act on.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FailureCause {
    Arguments,
    UnknownTool,
    SentAsText,
    EditNotFound,
    /// The harness wanted the file read first, or read again since it had changed.
    StaleEdit,
    Patch,
    MissingPath,
    /// The call was in order, and the command or the tool failed by itself.
    Command,
    /// The user, a permission rule, a hook, a contract or the harness would not let it run.
    Denied,
}

impl FailureCause {
    pub fn label(self) -> &'static str {
        match self {
            Self::Arguments => "arguments",
            Self::UnknownTool => "unknown tool",
            Self::SentAsText => "sent as text",
            Self::EditNotFound => "edit not found",
            Self::StaleEdit => "stale edit",
            Self::Patch => "patch",
            Self::MissingPath => "missing path",
            Self::Command => "the command's own failure",
            Self::Denied => "denied",
        }
    }
}
