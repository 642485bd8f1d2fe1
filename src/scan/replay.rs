//! Reads transcripts, and shows each call with its result and with what was known at that point.

use std::collections::HashSet;
use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::gate::SentCall;
use crate::harness::transcript::{Fact, RecordedCall};
use crate::harness::{self, Ending, Harness};
use crate::registry::{LiveTools, OfferedTools, Registry};
use crate::store::{Home, files, fingerprint, shown};
use toolsplint_core::engine::MAX_BYTES;

/// Where a call or a text stood.
#[derive(Clone, Copy)]
pub struct Scene<'a> {
    pub harness: Option<&'static dyn Harness>,
    pub model: Option<&'a str>,
    pub tools: OfferedTools<'a>,
}

/// Is shown each conversation in order.
pub trait Visitor {
    fn start_conversation(&mut self) {}

    /// A call with no `ending` was interrupted, and says nothing of what its tool accepts.
    fn call(&mut self, scene: Scene<'_>, call: &SentCall<'_>, ending: Option<&Ending>) -> Result<()>;

    fn text(&mut self, _scene: Scene<'_>, _text: &str) -> Result<()> {
        Ok(())
    }
}

pub struct Replayer<'a> {
    home: &'a Home,
    /// A conversation that is resumed or forked is copied into another transcript.
    seen: HashSet<String>,
    pub transcripts: u64,
    pub unreadable_lines: u64,
}

/// What is known at one point of a transcript.
#[derive(Default)]
struct Known {
    harness: Option<&'static dyn Harness>,
    free_form: Vec<String>,
    model: Option<String>,
    time: Option<String>,
    folder: PathBuf,
    tools: LiveTools,
    registry: Option<Registry>,
    waiting: Vec<RecordedCall>,
}

impl<'a> Replayer<'a> {
    pub fn new(home: &'a Home) -> Self {
        Self { home, seen: HashSet::new(), transcripts: 0, unreadable_lines: 0 }
    }

    pub fn replay(&mut self, path: &Path, visitor: &mut dyn Visitor) -> Result<()> {
        let cannot = || format!("cannot read {}", shown(path));
        let (mut reader, mut line) = (BufReader::new(File::open(path).with_context(cannot)?), Vec::new());
        let mut known = Known::default();
        visitor.start_conversation();
        while reader.by_ref().take(2 * MAX_BYTES as u64).read_until(b'\n', &mut line).with_context(cannot)? > 0 {
            let row = line.strip_prefix(files::BOM.as_bytes()).unwrap_or(&line).trim_ascii();
            match harness::read_transcript_line(row) {
                Some(facts) => facts.into_iter().try_for_each(|fact| self.take(&mut known, fact, visitor))?,
                None => self.unreadable_lines += u64::from(!row.is_empty()),
            }
            line.clear();
        }
        self.transcripts += u64::from(known.harness.is_some());
        for call in std::mem::take(&mut known.waiting) {
            visitor.call(known.scene(self.home), &sent(&call), None)?;
        }
        Ok(())
    }

    fn take(&mut self, known: &mut Known, fact: Fact, visitor: &mut dyn Visitor) -> Result<()> {
        match fact {
            Fact::Harness(harness) => {
                known.harness = Some(harness);
                known.free_form = harness.free_form_tools();
            }
            Fact::Model(model) => known.model = Some(model),
            Fact::Folder(folder) if folder != known.folder => {
                known.folder = folder;
                known.registry = None;
            }
            Fact::Folder(_) => {}
            Fact::Tools(tools) => known.tools.extend(tools),
            Fact::Time(time) => known.time = Some(time),
            Fact::Call(call) => {
                let is_new = known
                    .time
                    .as_ref()
                    .is_none_or(|time| self.seen.insert(fingerprint(&[time, &call.id, &call.name, &call.arguments])));
                if is_new {
                    known.waiting.push(call);
                }
            }
            Fact::Result { id, ending } => {
                if let Some(position) = known.waiting.iter().rposition(|call| call.id == id) {
                    let call = known.waiting.remove(position);
                    visitor.call(known.scene(self.home), &sent(&call), Some(&ending))?;
                }
            }
            Fact::Text(text) => visitor.text(known.scene(self.home), &text)?,
        }
        Ok(())
    }
}

impl Known {
    fn scene(&mut self, home: &Home) -> Scene<'_> {
        let builtin = self.harness.map(Harness::builtin);
        let registry = self.registry.get_or_insert_with(|| Registry::load(home, builtin, &self.folder));
        registry.model.clone_from(&self.model);
        let tools = OfferedTools { live: Some(&self.tools), free_form: &self.free_form, ..OfferedTools::of(registry) };
        Scene { harness: self.harness, model: self.model.as_deref(), tools }
    }
}

fn sent(call: &RecordedCall) -> SentCall<'_> {
    SentCall { is_free_text: call.is_free_text, ..SentCall::new(&call.name, &call.arguments) }
}
