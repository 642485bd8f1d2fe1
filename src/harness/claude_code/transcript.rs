//! Claude Code's transcripts.

use std::path::Path;

use memchr::memmem;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::{ClaudeCode, ERRORS};
use crate::harness::ending::{self, Ending, Meaning};
use crate::harness::transcript::{Fact, RowPart, TranscriptRow, length, slice};
use crate::registry::LiveTools;
use crate::store::format::{self, Stored};
use crate::store::{Home, files, fingerprint};

const SHAPE_MARK: &[u8] = b"\"api-request-shape\"";
/// How much of a transcript is held at a time, unless a row is longer.
const WINDOW: u64 = 1 << 20;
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
    shape: RequestShape,
}

#[derive(Deserialize)]
struct RequestShape {
    tools: Vec<ShapeTool>,
}

#[derive(Deserialize)]
struct ShapeTool {
    name: String,
    input_schema: Option<Box<RawValue>>,
}

impl RequestShape {
    /// Each tool's name, and the text of its schema.
    fn into_tools(self) -> impl Iterator<Item = (String, Option<String>)> {
        self.tools.into_iter().map(|tool| (tool.name, tool.input_schema.map(|schema| schema.get().to_owned())))
    }
}

/// The tools in the `api-request-shape` rows, the later over the earlier. Only what is new is read.
pub fn live_tools(home: &Home, path: &Path) -> LiveTools {
    let Some(end) = length(path) else { return LiveTools::new() };
    let file = home.data("conversations").join(fingerprint(&[&path.to_string_lossy()]) + ".tools.json");
    // It needs no lock: what one hook writes over another's is found in the transcript again.
    let saved = format::read::<Cache>(&file).unwrap_or_default();
    let mut cache = saved.filter(|cache| cache.read_to <= end).unwrap_or_default();
    let start = cache.read_to;
    let mut window = WINDOW;
    loop {
        let to = end.min(cache.read_to + window);
        let Some(bytes) = slice(path, cache.read_to, to) else { break };
        for tool in shapes(&bytes).flat_map(|shape| shape.tools) {
            cache.tools.retain(|(name, _)| *name != tool.name);
            cache.tools.extend(tool.input_schema.map(|schema| (tool.name, schema)));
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
        let written = format::encode(&cache).map_err(Into::into).and_then(|text| files::write_scratch(&file, &text));
        written.unwrap_or_else(|error| log::warn!("{error:#}"));
    }
    cache.tools.into_iter().map(|(name, schema)| (name, Some(Box::<str>::from(schema).into()))).collect()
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

pub fn read_row(row: &TranscriptRow<'_>) -> Option<Vec<Fact>> {
    let mut facts = Vec::new();
    match (row.r#type.as_str(), &row.message) {
        ("api-request-shape", _) => {
            let shape: RequestShape = serde_json::from_str(row.shape?.get()).ok()?;
            facts.push(Fact::Tools(shape.into_tools().collect()));
        }
        (speaker @ ("assistant" | "user"), Some(message)) => {
            facts.push(Fact::Harness(&ClaudeCode));
            facts.extend(row.cwd.clone().map(Fact::Folder));
            // A provider may answer under another name, but the doors know the model by the one that was asked for.
            facts.extend(row.requested_model.clone().or_else(|| message.model.clone()).map(Fact::Model));
            facts.extend(message.parts().into_iter().filter_map(|block| read_block(block, speaker)));
        }
        _ => {}
    }
    Some(facts)
}

fn read_block(block: RowPart<'_>, speaker: &str) -> Option<Fact> {
    match block.r#type.as_deref()? {
        "tool_use" => block.call(None, false),
        "text" if speaker == "assistant" => block.text.map(Fact::Text),
        "tool_result" => Some(Fact::Result { ending: ending_of(&block), id: block.call_id? }),
        _ => None,
    }
}

fn ending_of(result: &RowPart<'_>) -> Ending {
    if result.is_error != Some(true) {
        return Ending::Succeeded;
    }
    let texts = result.texts();
    if texts.iter().any(|text| ending::says(ERRORS, Meaning::Rejected, text)) {
        Ending::Rejected(texts.concat())
    } else {
        Ending::Failed(texts.concat())
    }
}
