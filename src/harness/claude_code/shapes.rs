//! The tools that Claude Code has shown the model, from the `api-request-shape` rows of a transcript.

use std::path::Path;

use memchr::memmem;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::harness::transcript::{length, slice};
use crate::registry::LiveTools;
use crate::store::format::{self, Stored};
use crate::store::{Home, files, fingerprint};

const SHAPE_MARK: &[u8] = b"\"api-request-shape\"";
/// How much of a transcript is held at a time, unless a row is longer.
const WINDOW: u64 = 1 << 20;
/// Up to this much is read again, rather than recorded as read.
const SLACK: u64 = 32 << 10;

#[derive(Deserialize)]
struct ShapeRow {
    r#type: String,
    shape: RequestShape,
}

#[derive(Deserialize)]
pub struct RequestShape {
    tools: Vec<ShapeTool>,
}

#[derive(Deserialize)]
struct ShapeTool {
    name: String,
    input_schema: Option<Box<RawValue>>,
}

impl RequestShape {
    /// Each tool's name, and the text of its schema.
    pub fn into_tools(self) -> impl Iterator<Item = (String, Option<String>)> {
        self.tools.into_iter().map(|tool| (tool.name, tool.input_schema.map(|schema| schema.get().to_owned())))
    }
}

/// What has been found so far in one transcript. On file, each tool follows as a line with its name and one with its
/// schema, so that a call need not parse the schemas of all the others.
#[derive(Default, Serialize, Deserialize)]
struct Cache {
    read_to: u64,
    #[serde(skip)]
    tools: LiveTools,
}

impl Stored for Cache {}

impl Cache {
    fn read(file: &Path) -> Option<Self> {
        let text = files::read(file).ok()??;
        let mut lines = text.lines();
        let mut cache: Self = format::parse(lines.next()?.as_bytes()).ok()?;
        while let Some(name) = lines.next() {
            cache.tools.insert(name.to_owned(), Some(lines.next()?.to_owned()));
        }
        Some(cache)
    }

    fn write(&self, file: &Path) -> anyhow::Result<()> {
        let mut text = format::encode(self)?;
        for (name, schema) in &self.tools {
            text.extend(["\n", name, "\n", schema.as_deref().unwrap_or_default()]);
        }
        files::write_scratch(file, &text)
    }
}

/// The tools that have a schema, the later over the earlier. Only what is new in the transcript is read.
pub fn live_tools(home: &Home, path: &Path) -> LiveTools {
    let Some(end) = length(path) else { return LiveTools::new() };
    let file = home.data("conversations").join(fingerprint(&[&path.to_string_lossy()]) + ".tools");
    // It needs no lock: what one hook writes over another's is found in the transcript again.
    let mut cache = Cache::read(&file).filter(|cache| cache.read_to <= end).unwrap_or_default();
    let (start, mut window) = (cache.read_to, WINDOW);
    while cache.read_to < end {
        let to = end.min(cache.read_to + window);
        let Some(bytes) = slice(path, cache.read_to, to) else { break };
        for (name, schema) in shapes(&bytes).flat_map(RequestShape::into_tools) {
            cache.tools.shift_remove(&name);
            if schema.is_some() && !name.contains(char::is_control) {
                cache.tools.insert(name, schema);
            }
        }
        // The last row may be cut by the window or half written, and is then read again.
        match memchr::memrchr(b'\n', &bytes) {
            Some(newline) => cache.read_to += newline as u64 + 1,
            None => window *= 2,
        }
        if to == end {
            break;
        }
    }
    if cache.read_to - start > SLACK {
        cache.write(&file).unwrap_or_else(|error| log::warn!("{error:#}"));
    }
    cache.tools
}

fn shapes(bytes: &[u8]) -> impl Iterator<Item = RequestShape> {
    memmem::find_iter(bytes, SHAPE_MARK).filter_map(|at| {
        let start = memchr::memrchr(b'\n', &bytes[..at]).map_or(0, |newline| newline + 1);
        let end = memchr::memchr(b'\n', &bytes[at..]).map_or(bytes.len(), |length| at + length);
        serde_json::from_slice::<ShapeRow>(&bytes[start..end])
            .ok()
            .filter(|row| row.r#type == "api-request-shape")
            .map(|row| row.shape)
    })
}
