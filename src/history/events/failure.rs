//! Why a call has failed, in terms that a person can act on.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FailureCause {
    Arguments,
    UnknownTool,
    SentAsText,
    EditNotFound,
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
            Self::Patch => "patch",
            Self::MissingPath => "missing path",
            Self::Command => "the command's own failure",
            Self::Denied => "denied",
        }
    }

    /// What a person can do about many of them.
    pub fn remedy(self) -> &'static str {
        match self {
            Self::Arguments => "`toolsplint learn`, then `scan --suggest`",
            Self::UnknownTool => "`toolsplint run`, or `scan --suggest`",
            Self::SentAsText => "the server's settings for tool calls",
            Self::EditNotFound => "have the model read before it edits",
            Self::Patch => "`toolsplint run`, or smaller patches",
            Self::MissingPath => "tell the model where the files are",
            Self::Command => "nothing: the call was in order",
            Self::Denied => "your permissions, hooks and contracts",
        }
    }
}
