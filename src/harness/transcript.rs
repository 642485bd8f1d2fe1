//! What the harnesses' transcripts have in common. A hook reads them at a cost that does not grow with their length.

use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use memchr::memmem;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::{Ending, Harness, wire};
use toolsplint_core::engine::Json;

const USAGE_MARK: &[u8] = b"usage\":";

/// How far from the end of a transcript a count of tokens is looked for: first nearby, where it nearly always is.
const USAGE_WINDOWS: [u64; 2] = [2 << 10, 32 << 10];

/// One thing that a row says.
pub enum Fact {
    Harness(&'static dyn Harness),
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
}

pub struct RecordedCall {
    pub id: String,
    /// With its namespace, as a hook would be shown it.
    pub name: String,
    pub arguments: String,
    pub is_free_text: bool,
}

/// One line of a transcript, with every member that some harness reads, so that it is parsed only once.
#[derive(Deserialize)]
pub struct TranscriptRow<'a> {
    pub r#type: String,
    pub timestamp: Option<String>,
    pub cwd: Option<PathBuf>,
    #[serde(borrow)]
    pub shape: Option<&'a RawValue>,
    #[serde(borrow)]
    pub message: Option<RowPart<'a>>,
    #[serde(borrow)]
    pub payload: Option<RowPart<'a>>,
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
    #[serde(alias = "tool_use_id")]
    pub call_id: Option<String>,
    pub namespace: Option<String>,
    pub name: Option<String>,
    pub text: Option<String>,
    pub is_error: Option<bool>,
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
        let whole =
            self.content.and_then(|content| serde_json::from_str::<Json>(content.get()).ok()).unwrap_or_default();
        let parts = whole.as_array().unwrap_or_default().iter().filter_map(|part| part.text("text"));
        whole.as_str().or(whole.text("content")).into_iter().chain(parts).map(str::to_owned).collect()
    }

    pub fn call(&self, namespace: Option<&str>, is_free_text: bool) -> Option<Fact> {
        Some(Fact::Call(RecordedCall {
            id: self.call_id.as_ref().or(self.id.as_ref()).cloned().unwrap_or_default(),
            name: wire::qualified_name(namespace, self.name.as_ref()?),
            arguments: wire::unparsed_arguments(self.arguments?)?.into_owned(),
            is_free_text,
        }))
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

/// The size of the latest prompt.
pub fn prompt_tokens(harness: &dyn Harness, path: &Path) -> Option<u64> {
    let end = length(path)?;
    USAGE_WINDOWS
        .into_iter()
        .find_map(|size| last_usage(&slice(path, end.saturating_sub(size), end)?, harness.usage_keys()))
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
