//! What the harnesses' transcripts have in common. A hook reads them at a cost that does not grow with their length.

use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use memchr::memmem;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::wire;
use crate::gate::SentCall;
use crate::gate::errors::Ending;
use toolsplint_core::engine::Json;

const USAGE_MARK: &[u8] = b"usage\":";

/// How far from the end of a transcript a count of tokens is looked for: first nearby, where it nearly always is.
const USAGE_WINDOWS: [u64; 2] = [2 << 10, 32 << 10];

/// Gives what one line of a transcript says.
pub type LineReader = fn(&[u8]) -> Vec<Fact>;

/// One thing that a row says.
pub enum Fact {
    /// The name of the harness that has written it.
    Harness(&'static str),
    Model(String),
    Time(String),
    Folder(PathBuf),
    /// Tools that the model was shown, with the text of their schemas.
    Tools(Vec<(String, Option<String>)>),
    Call(RecordedCall),
    Result {
        id: String,
        ending: Ending,
    },
    Text(String),
    Reasoning,
    /// A response of the model's starts, or goes on if the one before has the same id.
    Reply(Option<String>),
    /// The response has ended by itself.
    Stopped,
    /// A response that has not stopped by now never did: it was interrupted, was cut, met an error, or led to a call.
    Unfinished,
    /// What the user, a hook or the harness says to the model.
    Prompt(String),
    /// The text of the result that comes next.
    Output(String),
    /// What a hook has told the model of the call with this id, apart from its result.
    Note {
        id: String,
        text: String,
    },
    /// It comes just before the call's result.
    File(FoundFile),
    /// Something other than a call may have changed files, such as a command that the user has typed.
    FilesChanged,
    /// The provider has answered a request with 400 or 422, in these words.
    Refused(String),
}

impl Fact {
    pub(super) fn refused(status: u64, words: &str) -> Option<Self> {
        matches!(status, 400 | 422).then(|| Self::Refused(words.to_owned()))
    }

    /// From an error that starts with its status, as in `400: …` or `API Error: 400 …`.
    pub(super) fn refused_in(error: &str) -> Option<Self> {
        let (lead, rest) = error.split_at(error.find(|c: char| c.is_ascii_digit())?);
        let (status, words) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit())?);
        let is_status = matches!(lead, "" | "API Error: " | "unexpected status ") || lead.ends_with(" API error (");
        Self::refused(status.parse().ok().filter(|_| is_status)?, words.trim_start_matches([')', ':', ' ']))
    }
}

/// The text of the file that a call has read, or has gone on to edit.
pub struct FoundFile {
    pub call_id: String,
    pub text: String,
    /// The result proves that this is all of it. Otherwise that is so only if the call has asked for no range of lines.
    pub is_whole: bool,
}

pub struct RecordedCall {
    pub id: String,
    /// With its namespace, as a hook would be shown it.
    pub name: String,
    pub arguments: String,
    pub is_free_text: bool,
    /// The harness has not kept the arguments, so they are blank here.
    pub has_lost_arguments: bool,
}

impl RecordedCall {
    pub fn sent(&self) -> SentCall<'_> {
        SentCall { is_free_text: self.is_free_text, ..SentCall::new(&self.name, &self.arguments) }
    }
}

/// One line of a transcript, with every member that some harness reads, so that it is parsed only once.
#[derive(Deserialize)]
pub struct TranscriptRow<'a> {
    pub r#type: String,
    pub timestamp: Option<String>,
    pub cwd: Option<PathBuf>,
    #[serde(rename = "customType")]
    pub custom_type: Option<String>,
    #[serde(rename = "requestedModel")]
    pub requested_model: Option<String>,
    #[serde(borrow)]
    pub shape: Option<&'a RawValue>,
    #[serde(borrow)]
    pub message: Option<RowPart<'a>>,
    #[serde(borrow)]
    pub payload: Option<RowPart<'a>>,
    #[serde(borrow, rename = "toolUseResult")]
    pub tool_use_result: Option<&'a RawValue>,
    #[serde(borrow)]
    pub attachment: Option<&'a RawValue>,
    #[serde(borrow, rename = "apiErrorParams")]
    pub api_error_details: Option<&'a RawValue>,
}

/// A message, a block of one, or an item.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct RowPart<'a> {
    pub r#type: Option<String>,
    pub role: Option<String>,
    pub model: Option<String>,
    pub cwd: Option<PathBuf>,
    pub id: Option<String>,
    #[serde(alias = "tool_use_id", alias = "toolCallId")]
    pub call_id: Option<String>,
    pub namespace: Option<String>,
    pub name: Option<String>,
    pub text: Option<String>,
    #[serde(alias = "isError")]
    pub is_error: Option<bool>,
    #[serde(rename = "toolName")]
    pub tool_name: Option<String>,
    #[serde(rename = "argumentsError")]
    pub arguments_error: Option<String>,
    #[serde(alias = "stopReason")]
    pub stop_reason: Option<String>,
    #[serde(borrow, alias = "errorMessage")]
    pub error: Option<&'a RawValue>,
    #[serde(borrow)]
    pub details: Option<&'a RawValue>,
    #[serde(borrow, rename = "toolsAdded")]
    pub tools_added: Option<&'a RawValue>,
    #[serde(borrow, alias = "input")]
    arguments: Option<&'a RawValue>,
    #[serde(borrow, alias = "output")]
    content: Option<&'a RawValue>,
}

impl<'a> RowPart<'a> {
    pub fn parts(&self) -> Vec<RowPart<'a>> {
        self.content.and_then(|content| serde_json::from_str(content.get()).ok()).unwrap_or_default()
    }

    pub fn texts(&self) -> Vec<String> {
        let whole = parsed(self.content);
        let parts = whole.as_array().unwrap_or_default().iter().filter_map(|part| part.text("text"));
        whole.as_str().or(whole.text("content")).into_iter().chain(parts).map(str::to_owned).collect()
    }

    /// What its reason for stopping says, if it has one.
    pub fn end(&self) -> Option<Fact> {
        let has_stopped = matches!(self.stop_reason.as_deref()?, "end_turn" | "stop_sequence" | "stop");
        Some(if has_stopped { Fact::Stopped } else { Fact::Unfinished })
    }

    pub fn call(&self, namespace: Option<&str>, is_free_text: bool) -> Option<RecordedCall> {
        Some(RecordedCall {
            id: self.call_id.as_ref().or(self.id.as_ref()).cloned().unwrap_or_default(),
            name: wire::qualified_name(namespace, self.name.as_ref()?),
            arguments: wire::unparsed_arguments(self.arguments?)?.into_owned(),
            is_free_text,
            has_lost_arguments: false,
        })
    }
}

pub(super) fn parsed(raw: Option<&RawValue>) -> Json {
    raw.and_then(|raw| serde_json::from_str(raw.get()).ok()).unwrap_or_default()
}

/// The lines that start `listing` and are numbered from 1, each without its number and the one of `marks` that follows
/// it. Then the rest of `listing`.
pub(super) fn numbered_lines<'t>(listing: &'t str, marks: &[&str]) -> (Vec<&'t str>, &'t str) {
    let (mut lines, mut rest) = (Vec::new(), listing);
    loop {
        let (line, after) = rest.split_once('\n').unwrap_or((rest, ""));
        let marked = line.trim_start_matches(' ').strip_prefix(&(lines.len() + 1).to_string());
        let Some(text) = marks.iter().find_map(|mark| marked?.strip_prefix(mark)) else { return (lines, rest) };
        lines.push(text);
        rest = after;
    }
}

pub fn slice(path: &Path, start: u64, end: u64) -> Option<Vec<u8>> {
    let mut file = File::open(path).ok()?;
    file.seek(SeekFrom::Start(start)).ok()?;
    let mut bytes = Vec::with_capacity((end - start) as usize);
    file.take(end - start).read_to_end(&mut bytes).ok().map(|_| bytes)
}

pub fn length(path: &Path) -> Option<u64> {
    fs::metadata(path).ok().filter(fs::Metadata::is_file).map(|about| about.len())
}

/// The size of the latest prompt, from the counts under one of `keys`.
pub fn prompt_tokens(path: &Path, keys: &[&str]) -> Option<u64> {
    let end = length(path)?;
    USAGE_WINDOWS.into_iter().find_map(|size| last_usage(&slice(path, end.saturating_sub(size), end)?, keys))
}

fn last_usage(bytes: &[u8], keys: &[&str]) -> Option<u64> {
    let quoted: Vec<String> = keys.iter().map(|key| format!("\"{key}\":")).collect();
    let is_key = |at: &usize| quoted.iter().any(|key| bytes[..at + USAGE_MARK.len()].ends_with(key.as_bytes()));
    memmem::rfind_iter(bytes, USAGE_MARK).filter(is_key).find_map(|at| {
        let after = &bytes[at + USAGE_MARK.len()..];
        serde_json::Deserializer::from_slice(after).into_iter::<Usage>().next()?.ok()?.prompt_tokens()
    })
}

/// The token counts of any of the three APIs.
#[derive(Deserialize)]
pub struct Usage {
    #[serde(alias = "prompt_tokens")]
    input_tokens: Option<u64>,
    cache_read_input_tokens: Option<u64>,
    cache_creation_input_tokens: Option<u64>,
}

impl Usage {
    /// Anthropic counts cached tokens apart from the rest.
    pub fn prompt_tokens(&self) -> Option<u64> {
        let cached = [self.cache_read_input_tokens, self.cache_creation_input_tokens];
        Some(cached.into_iter().flatten().fold(self.input_tokens?, u64::saturating_add))
    }
}
