//! The repairs that were made at the time. A transcript mostly has such a call only as it ran, so the log is asked.

use std::collections::{BTreeSet, HashMap};
use std::ops::RangeInclusive;

use anyhow::Result;
use jiff::Timestamp;

use crate::gate::{Call, SentCall};
use crate::harness::Harness;
use crate::harness::transcript::RecordedCall;
use crate::history::events::{Door, Logs};
use crate::store::{Home, fingerprint};
use toolsplint_core::engine::{note, wording};

/// A call's key in the log ends in this much of its mark.
const MARK_LENGTH: usize = 6;

#[derive(Default)]
pub struct LoggedRepairs {
    /// When each was made, by the end of its call's key.
    times: HashMap<String, Vec<Timestamp>>,
    /// The harnesses whose latest call came through the proxy.
    pub proxied: BTreeSet<String>,
}

impl LoggedRepairs {
    pub fn read(home: &Home) -> Result<Self> {
        let mut all = Self::default();
        Logs::own(home).read(|_, event| {
            if event.is_rewritten()
                && let Some(mark) = event.call.as_ref().and_then(|key| key.get(key.len().checked_sub(MARK_LENGTH)?..))
            {
                all.times.entry(mark.to_owned()).or_default().push(event.time);
            }
            if event.door == Door::Proxy {
                all.proxied.insert(event.harness);
            } else {
                all.proxied.remove(&event.harness);
            }
        })?;
        Ok(all)
    }

    /// Whether the log has a repair of this call. Some servers use an id again, so the repair must have been made
    /// `during` the conversation up to the call's result, and it stands for one call only.
    pub(super) fn take(
        &mut self,
        harness: Option<&Harness>,
        call: &RecordedCall,
        during: RangeInclusive<Timestamp>,
    ) -> bool {
        if self.times.is_empty() {
            return false;
        }
        let shell = harness.and_then(|harness| harness.about.renamed_shell.as_ref());
        let name =
            shell.filter(|shell| shell.for_model == call.name).map_or(call.name.as_str(), |shell| shell.for_hooks);
        // The proxy marks a call by its id alone.
        for mark in [Call::new(&call.id, SentCall::new(name, "")).mark, fingerprint(&[&call.id])] {
            if let Some(times) = self.times.get_mut(&mark[..MARK_LENGTH])
                && let Some(index) = times.iter().rposition(|time| during.contains(time))
            {
                times.remove(index);
                return true;
            }
        }
        false
    }
}

/// Whether `text` ends in our note on a repair of a call to `tool`. A file that was read may quote one further up, and a
/// warning starts in the same way.
pub(super) fn tells_of_repair(text: &str, tool: &str) -> bool {
    const ENDINGS: [&str; 2] = ["Send it that way next time.", "it will go through unchanged."];
    let start = note(&format!("in your call to {}, ", wording::name(tool)));
    let last_line = text.trim_end().lines().next_back().unwrap_or_default();
    last_line.contains(&start) && ENDINGS.iter().any(|ending| last_line.ends_with(ending))
}

/// Transcripts have RFC 3339, and databases have milliseconds.
pub(super) fn parse_time(time: &str) -> Option<Timestamp> {
    time.parse().ok().or_else(|| Timestamp::from_millisecond(time.parse().ok()?).ok())
}
