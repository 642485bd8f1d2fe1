//! The one reader of how a call has ended. Its words are looked up by harness, and by the tool's role.

use crate::contract::journal::State;
use crate::contract::outcome;
use crate::registry::glob;
use toolsplint_core::engine::{Job, Tool};

pub enum Ending {
    Succeeded,
    /// The tool ran and gave this result, in a harness that does not say whether that is an error.
    Unmarked(String),
    /// The tool ran, and gave this error.
    Failed(String),
    /// The harness would not run it, and gave this error.
    Rejected(String),
    /// It is over, with this result. If it ran, that has been reported already.
    Over(String),
}

/// What the words of a result show.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Meaning {
    /// The harness would not run the call.
    Rejected,
    /// The call was run, and did not succeed.
    Failed,
    /// The user stopped it.
    Interrupted,
    /// It was the tool's name that was refused.
    UnknownTool,
    /// It was the arguments that were refused.
    BadArguments,
    /// The tool has looked for the old text of an edit, and found it nowhere or in several places.
    TextNotFound,
    /// The harness wants the file read before it is changed, or read again.
    StaleFile,
    /// The tool could not read a patch, or could not apply it.
    BadPatch,
    /// A file or a folder is not there.
    MissingPath,
    /// The user, a permission rule or a hook has stopped the call.
    Denied,
    /// It is some error, even where it is not known which harness wrote it and no flag says so.
    Error,
    /// It may have timed out. Source code and settings have the word too, so it is not enough to count a failure.
    Timeout,
    /// It may be an error. That is enough only for a call that is known to be faulty.
    Complaint,
}

/// Phrases, of which a result must have one.
pub enum Phrases {
    AtStart(&'static [&'static str]),
    /// Written here in lower case.
    AtStartInAnyCase(&'static [&'static str]),
    /// Written here in lower case.
    AnywhereInAnyCase(&'static [&'static str]),
    /// The whole first line, where `*` stands for anything.
    FirstLine(&'static [&'static str]),
}

pub type ErrorWording = &'static [(Meaning, Phrases)];

/// What MCP servers, validators and SDKs write, in any harness.
const COMMON: ErrorWording = &[
    (
        Meaning::BadArguments,
        Phrases::AnywhereInAnyCase(&["-32602", "validation", "invalid arguments", "invalid input", "invalid params"]),
    ),
    (
        Meaning::TextNotFound,
        Phrases::AnywhereInAnyCase(&[
            // The MCP filesystem server.
            "could not find exact match",
            // Kimi Code, pi, and OpenHands and SWE-agent, which only the proxy serves.
            "old_string not found",
            "could not find the exact text",
            "no replacement was performed",
        ]),
    ),
    (
        Meaning::StaleFile,
        Phrases::FirstLine(&[
            "*File *has not been read *",
            "*File *has been modified since *",
            "*File content has changed since it was last read*",
        ]),
    ),
    (
        Meaning::MissingPath,
        Phrases::AnywhereInAnyCase(&[
            "enoent",
            "no such file",
            "file not found",
            "path not found",
            "file does not exist",
            "path does not exist",
            "directory does not exist",
        ]),
    ),
    (Meaning::Error, Phrases::AtStartInAnyCase(&["error:", "error executing", "mcp error"])),
    (Meaning::Error, Phrases::AtStartInAnyCase(&["request timed out", "command timed out", "tool call timed out"])),
    (Meaning::Timeout, Phrases::AnywhereInAnyCase(&["timeout", "timed out"])),
    (
        Meaning::Complaint,
        Phrases::AnywhereInAnyCase(&[
            "error",
            "exception",
            "fail",
            "invalid",
            "required",
            "missing",
            "expected",
            "must ",
            "cannot",
            "unknown",
            "unrecognized",
            "not allowed",
            "not valid",
            "bad request",
        ]),
    ),
];

/// What comes before a command's status, on a line of its own.
const STATUS_LABELS: [&str; 5] =
    ["Exit code", "Exit Code", "Process exited with code", "Command exited with code", "Command failed with exit code"];

/// Whether a result has a line such as `Exit code: 1`, which some harnesses give with no other sign of a failure.
pub fn has_failing_status(result: &str) -> bool {
    result.lines().any(|line| {
        // Copilot writes `<shellId: 0 completed with exit code 3>`.
        let in_tag = || Some(line.strip_prefix('<')?.strip_suffix('>')?.rsplit_once("with exit code")?.1);
        // DeepSeek Harness writes `[exit code: 3]`, and OpenClaw `(Command exited with code 3)`.
        let in_brackets = || line.strip_prefix("[exit code").or(line.strip_prefix("(Command exited with code"));
        let status =
            STATUS_LABELS.iter().find_map(|label| line.strip_prefix(label)).or_else(in_tag).or_else(in_brackets);
        let status = status.and_then(|status| status.trim_matches([':', ' ', '.', '\r', ']', ')']).parse::<i32>().ok());
        status.is_some_and(|status| status != 0)
    })
}

/// The line that says what an error is. Further down it may repeat the model's own text, and a file that was read may
/// speak of errors.
pub fn first_line(result: &str) -> &str {
    result.trim_start().lines().next().unwrap_or_default()
}

/// How one harness words the calls that went wrong.
#[derive(Clone, Copy)]
pub struct Errors {
    /// Its own phrases, and those that it has copied.
    pub wordings: &'static [ErrorWording],
    /// A tool's result without what the harness has put before it.
    pub without_header: fn(&str) -> &str,
}

impl Errors {
    pub const fn of(wordings: &'static [ErrorWording]) -> Self {
        Self { wordings, without_header: |result| result }
    }

    fn phrases(&self, meaning: Meaning) -> impl Iterator<Item = &'static Phrases> {
        let all = COMMON.iter().chain(self.wordings.iter().copied().flatten());
        all.filter(move |(known, _)| *known == meaning).map(|(_, phrases)| phrases)
    }

    /// Whether `text`, which is known to be an error, has this meaning.
    pub fn say(&self, meaning: Meaning, text: &str) -> bool {
        self.phrases(meaning).any(|phrases| phrases.are_in(text))
    }

    /// How a call to `tool` has ended. `is_error` is `None` where no flag says so. Then only the first words count, since
    /// a hit of `grep` or a line of a file may have any words further on.
    pub fn ending(&self, tool: &Tool, result: &str, is_error: Option<bool>) -> Ending {
        let text = (self.without_header)(result);
        let (start, job) = (start_of(first_line(text)), tool.role().map(|role| role.job));
        let starts_with = |meaning| self.phrases(meaning).any(|phrases| phrases.start(start));
        let of_role: &[Meaning] = match job {
            None | Some(Job::Edit | Job::Patch) => &[Meaning::TextNotFound, Meaning::BadPatch, Meaning::StaleFile],
            Some(Job::Write) => &[Meaning::StaleFile],
            Some(Job::Shell) => &[Meaning::BadPatch],
            Some(_) => &[],
        };
        let of_any = [Meaning::Error, Meaning::Failed, Meaning::UnknownTool, Meaning::MissingPath, Meaning::Denied];
        let says_so = || {
            of_any.iter().chain(of_role).any(|meaning| starts_with(*meaning))
                || outcome::of_error(start) == State::Failed
        };
        match is_error {
            None | Some(true) if starts_with(Meaning::Rejected) => Ending::Rejected(text.to_owned()),
            _ if job == Some(Job::Shell) && has_failing_status(result) => Ending::Failed(result.to_owned()),
            Some(true) => Ending::Failed(text.to_owned()),
            Some(false) => Ending::Succeeded,
            None if says_so() => Ending::Failed(text.to_owned()),
            None => Ending::Unmarked(text.to_owned()),
        }
    }

    /// What a result that no flag marks proves of a side effect.
    pub fn effect_of_unmarked(&self, text: &str) -> State {
        let start = start_of(text).trim_start().to_lowercase();
        let may_be_error = self.say(Meaning::Error, &start)
            || self.say(Meaning::Timeout, &start)
            || start.replace(' ', "").contains("\"iserror\":true");
        if may_be_error { outcome::of_error(text) } else { outcome::of_unmarked(text) }
    }
}

/// Further down, an error is mostly output, or the model's own text.
pub(super) fn start_of(text: &str) -> &str {
    &text[..text.floor_char_boundary(600)]
}

impl Ending {
    pub fn error(&self) -> Option<&str> {
        if let Self::Failed(error) | Self::Rejected(error) = self { Some(error) } else { None }
    }

    /// Whether a result that no flag marks starts like an error.
    pub fn is_complaint(result: &str) -> bool {
        Errors::of(&[]).say(Meaning::Complaint, start_of(first_line(result)))
    }
}

impl Phrases {
    fn start(&self, text: &str) -> bool {
        match self {
            Self::AnywhereInAnyCase(phrases) => Self::AtStartInAnyCase(phrases).are_in(text),
            Self::FirstLine(patterns) => {
                patterns.iter().any(|pattern| glob::matches(pattern.trim_start_matches('*'), first_line(text)))
            }
            Self::AtStart(_) | Self::AtStartInAnyCase(_) => self.are_in(text),
        }
    }

    fn are_in(&self, text: &str) -> bool {
        match self {
            Self::AtStart(phrases) => phrases.iter().any(|phrase| text.starts_with(phrase)),
            Self::AtStartInAnyCase(phrases) => phrases
                .iter()
                .any(|phrase| text.get(..phrase.len()).is_some_and(|start| start.eq_ignore_ascii_case(phrase))),
            Self::AnywhereInAnyCase(phrases) => {
                let text = text.to_lowercase();
                phrases.iter().any(|phrase| text.contains(phrase))
            }
            Self::FirstLine(patterns) => {
                let line = text.lines().next().unwrap_or_default();
                patterns.iter().any(|pattern| glob::matches(pattern, line))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_status_in_brackets_is_read() {
        let results = ["no\n[exit code: 3]", "(Command exited with code 3)", "[exit code: 0]", "see [exit code: 3]"];
        assert_eq!(results.map(super::has_failing_status), [true, true, false, false]);
    }
}
