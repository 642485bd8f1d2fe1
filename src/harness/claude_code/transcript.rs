//! Claude Code's transcripts.

use std::path::Path;

use memchr::memmem;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::{ClaudeCode, ERRORS};
use crate::harness::Harness;
use crate::harness::ending::{self, Ending, Meaning};
use crate::harness::transcript::{Fact, FoundFile, RowPart, TranscriptRow, length, numbered_lines, slice};
use crate::registry::LiveTools;
use crate::store::format::{self, Stored};
use crate::store::{Home, files, fingerprint};
use toolsplint_core::engine::Json;

const SHAPE_MARK: &[u8] = b"\"api-request-shape\"";
/// How much of a transcript is held at a time, unless a row is longer.
const WINDOW: u64 = 1 << 20;
/// Up to this much is read again, rather than recorded as read.
const SLACK: u64 = 32 << 10;
/// `Read` stops at this many lines, and cuts a line at this many characters, with no sure sign of either.
const READ_LIMIT: usize = 2000;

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
            facts.push(Fact::Harness(ClaudeCode.name()));
            facts.extend(row.cwd.clone().map(Fact::Folder));
            // A provider may answer under another name, but the doors know the model by the one that was asked for.
            facts.extend(row.requested_model.clone().or_else(|| message.model.clone()).map(Fact::Model));
            if speaker == "assistant" {
                facts.extend(message.parts().into_iter().filter_map(read_answer));
            } else {
                read_results(message, &parsed(row.tool_use_result), &mut facts);
            }
        }
        ("attachment", _) if parsed(row.attachment).tag() == "edited_text_file" => facts.push(Fact::FilesChanged),
        _ => {}
    }
    Some(facts)
}

fn parsed(raw: Option<&RawValue>) -> Json {
    raw.and_then(|raw| serde_json::from_str(raw.get()).ok()).unwrap_or_default()
}

fn read_answer(block: RowPart<'_>) -> Option<Fact> {
    match block.r#type.as_deref()? {
        "tool_use" => block.call(None, false).map(Fact::Call),
        "text" => block.text.map(Fact::Text),
        _ => None,
    }
}

/// `details` are those of the row's result, and so say nothing if it has several.
fn read_results(message: &RowPart<'_>, details: &Json, facts: &mut Vec<Fact>) {
    let mut results = message.parts();
    results.retain(|block| block.r#type.as_deref() == Some("tool_result"));
    if results.is_empty() && message.texts().iter().any(|text| text.starts_with("<bash-input>")) {
        facts.push(Fact::FilesChanged);
    }
    for result in &results {
        let Some(id) = result.call_id.clone() else { continue };
        let file = if results.len() == 1 && details.as_object().is_some() {
            file_in(details).map(|text| FoundFile { call_id: id.clone(), text: text.to_owned(), is_whole: true })
        } else {
            listed_file(&result.texts().concat()).map(|text| FoundFile { call_id: id.clone(), text, is_whole: false })
        };
        facts.extend(file.map(Fact::File));
        facts.push(Fact::Result { id, ending: ending_of(result) });
    }
    if *details.at("userModified") == Json::Bool(true) {
        facts.push(Fact::FilesChanged);
    }
}

/// The whole file that a read has shown, or that an edit has started from.
fn file_in(details: &Json) -> Option<&str> {
    let Some(file) = details.get("file") else { return details.word("originalFile") };
    let text = file.text("content")?;
    let is_cut = *file.at("truncatedByTokenCap") == Json::Bool(true);
    let is_whole = file.number("startLine")? <= 1 && file.number("numLines")? == file.number("totalLines")?;
    if is_whole && !is_cut { Some(text) } else { None }
}

/// The same from the model's own view of a read, for a row that has no details.
fn listed_file(listing: &str) -> Option<String> {
    let (lines, rest) = numbered_lines(listing, &["\t", "→"]);
    let rest = rest.trim().to_lowercase();
    let speaks_of_more = ["truncat", "partial", "offset"].iter().any(|word| rest.contains(word));
    let is_end = rest.is_empty() || (rest.starts_with("<system-reminder>") && !speaks_of_more);
    let is_short = lines.len() < READ_LIMIT && lines.iter().all(|line| line.len() < READ_LIMIT);
    if is_end && is_short && !lines.is_empty() { Some(lines.join("\n")) } else { None }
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
