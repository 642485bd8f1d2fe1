//! The refused requests in past conversations that the proxy has a mend for.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use jiff::Timestamp;

use crate::harness::settings::Places;
use crate::harness::transcript::{self, Fact};
use crate::harness::{self, Transcripts};

/// `recent` reads the end of this many transcripts.
const MOST_TRANSCRIPTS: usize = 20;
const MOST_BYTES: u64 = 256 << 10;

/// Their number, by the name of the mend.
#[derive(Default)]
pub struct Refusals(pub BTreeMap<&'static str, u64>);

impl Refusals {
    /// Counts the refusal under the first mend that its words ask for. False if there is none.
    pub(super) fn add(&mut self, words: &str) -> bool {
        let Some(mend) = mend_for(words) else { return false };
        *self.0.entry(mend).or_default() += 1;
        true
    }

    pub fn total(&self) -> u64 {
        self.0.values().sum()
    }

    /// Those since then, near the end of a harness's latest transcripts. What cannot be read is passed over.
    pub fn recent(transcripts: &dyn Transcripts, places: &Places, since: Timestamp) -> Self {
        let paths = super::transcripts_of(transcripts, places).into_iter();
        let latest = BTreeSet::from_iter(paths.filter_map(|path| Some((path.metadata().ok()?.modified().ok()?, path))));
        // A conversation that is forked has its rows copied.
        let mut found = BTreeSet::new();
        for (_, path) in latest.iter().rev().take(MOST_TRANSCRIPTS) {
            let mut time = String::new();
            for fact in last_facts(path, since).unwrap_or_default() {
                match fact {
                    Fact::Time(now) => time = now,
                    Fact::Refused(words) => drop(found.insert((time.clone(), words))),
                    _ => {}
                }
            }
        }
        let mut refusals = Self::default();
        for (_, words) in &found {
            refusals.add(words);
        }
        refusals
    }
}

fn last_facts(path: &Path, since: Timestamp) -> Option<Vec<Fact>> {
    #[cfg(feature = "sqlite")]
    if harness::of_database(path).is_some() {
        const MOST_MESSAGES: u32 = 1000;
        return harness::Database::at(path).refusals(since, MOST_MESSAGES).ok();
    }
    let end = transcript::length(path)?;
    let bytes = transcript::slice(path, end.saturating_sub(MOST_BYTES), end)?;
    let is_recent =
        |fact: &Fact| matches!(fact, Fact::Time(time) if time.parse::<Timestamp>().is_ok_and(|time| since <= time));
    let rows = bytes.split(|byte| *byte == b'\n').filter_map(|line| harness::read_transcript_line(line, None));
    Some(rows.filter(|facts| facts.iter().any(is_recent)).flatten().collect())
}

#[cfg(feature = "proxy")]
fn mend_for(words: &str) -> Option<&'static str> {
    use crate::doors::proxy::mend::{ALL, Refusal};

    let refusal = Refusal::of(words.as_bytes());
    if refusal.is_final() {
        return None;
    }
    ALL.iter().find(|mend| refusal.asks_for(mend)).map(|mend| mend.rule.name)
}

/// Only the proxy mends.
#[cfg(not(feature = "proxy"))]
fn mend_for(_: &str) -> Option<&'static str> {
    None
}
