//! What a hook takes from a conversation's transcript, at a cost that does not grow with it.

use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use memchr::memmem;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::registry::LiveTools;
use crate::store::format::{self, Stored};
use crate::store::{Home, files, fingerprint};

const SHAPE_MARK: &[u8] = b"\"api-request-shape\"";
const USAGE_MARK: &[u8] = b"usage\":";
/// The most that is read from either end of what is new in a transcript.
const WINDOW: u64 = 2 << 20;
/// Up to this much is read again, rather than recorded as read.
const SLACK: u64 = 32 << 10;

/// What has been found so far in one transcript.
#[derive(Default, Serialize, Deserialize)]
struct Cache {
    read_to: u64,
    tools: Vec<(String, Box<RawValue>)>,
}

impl Stored for Cache {
    const VERSION: u32 = 1;
}

#[derive(Deserialize)]
struct ShapeRow {
    r#type: String,
    shape: Shape,
}

#[derive(Deserialize)]
pub struct Shape {
    tools: Vec<ShapeTool>,
}

#[derive(Deserialize)]
struct ShapeTool {
    name: String,
    input_schema: Option<Box<RawValue>>,
}

impl Shape {
    /// Each tool's name, and the text of its schema.
    pub fn into_tools(self) -> impl Iterator<Item = (String, Option<String>)> {
        self.tools.into_iter().map(|tool| (tool.name, tool.input_schema.map(|schema| schema.get().to_owned())))
    }
}

fn slice(path: &Path, start: u64, end: u64) -> Option<Vec<u8>> {
    let mut file = File::open(path).ok()?;
    file.seek(SeekFrom::Start(start)).ok()?;
    let mut bytes = Vec::with_capacity((end - start) as usize);
    file.take(end - start).read_to_end(&mut bytes).ok().map(|_| bytes)
}

fn length(path: &Path) -> Option<u64> {
    fs::metadata(path).ok().filter(fs::Metadata::is_file).map(|about| about.len())
}

/// The tools in Claude Code's `api-request-shape` rows, the later over the earlier.
pub fn live_tools(home: &Home, path: &Path) -> LiveTools {
    let Some(end) = length(path) else { return LiveTools::new() };
    let file = home.data("conversations").join(fingerprint(&[&path.to_string_lossy()]) + ".tools.json");
    // It needs no lock: what one hook writes over another's is found in the transcript again.
    let saved = format::read::<Cache>(&file).unwrap_or_default();
    let mut cache = saved.filter(|cache| cache.read_to <= end).unwrap_or_default();
    let start = cache.read_to;
    let spans =
        if end - start > 2 * WINDOW { vec![(start, start + WINDOW), (end - WINDOW, end)] } else { vec![(start, end)] };
    for (from, to) in spans.into_iter().filter(|(from, to)| from < to) {
        let bytes = slice(path, from, to).unwrap_or_default();
        for tool in shapes(&bytes).flat_map(|shape| shape.tools) {
            cache.tools.retain(|(name, _)| *name != tool.name);
            cache.tools.extend(tool.input_schema.map(|schema| (tool.name, schema)));
        }
        // The last row may be half written.
        cache.read_to = memchr::memrchr(b'\n', &bytes)
            .map_or(if from == start { start } else { to }, |newline| from + newline as u64 + 1);
    }
    if cache.read_to - start > SLACK {
        let written = format::encode(&cache).map_err(Into::into).and_then(|text| files::write_scratch(&file, &text));
        written.unwrap_or_else(|error| log::warn!("{error:#}"));
    }
    cache.tools.into_iter().map(|(name, schema)| (name, Some(Box::<str>::from(schema).into()))).collect()
}

fn shapes(bytes: &[u8]) -> impl Iterator<Item = Shape> {
    memmem::find_iter(bytes, SHAPE_MARK).filter_map(|at| {
        let start = memchr::memrchr(b'\n', &bytes[..at]).map_or(0, |newline| newline + 1);
        let end = memchr::memchr(b'\n', &bytes[at..]).map_or(bytes.len(), |length| at + length);
        serde_json::from_slice::<ShapeRow>(&bytes[start..end])
            .ok()
            .filter(|row| row.r#type == "api-request-shape")
            .map(|row| row.shape)
    })
}

/// The size of the latest prompt, in Claude Code's rows or Codex's.
pub fn prompt_tokens(path: &Path) -> Option<u64> {
    let end = length(path)?;
    // It is nearly always in the last row or two.
    [2 << 10, SLACK].into_iter().find_map(|size| last_usage(&slice(path, end.saturating_sub(size), end)?))
}

fn last_usage(bytes: &[u8]) -> Option<u64> {
    let keys = memmem::rfind_iter(bytes, USAGE_MARK);
    keys.filter(|at| bytes[..*at].ends_with(b"\"") || bytes[..*at].ends_with(b"\"last_token_")).find_map(|at| {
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

/// The result of an MCP tool without the header that Codex gives it.
pub fn after_timing(text: &str) -> &str {
    text.strip_prefix("Wall time:")
        .and_then(|rest| rest.split_once("Output:"))
        .map_or(text, |(_, output)| output.trim_start())
}
