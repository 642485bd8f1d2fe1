//! What is remembered of a conversation: one record for each call that has not ended, and one for the turn.
//!
//! Calls are remembered by fingerprint, never by value.

mod conversation;

use serde::{Deserialize, Serialize};

pub use conversation::Conversation;

use crate::store::fingerprint;
use crate::store::format::Stored;

const MOST_REMEMBERED: usize = 64;
/// One call, or two in turn, are a loop once they have had the same results this often.
pub const LOOP_ROUNDS: usize = 5;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Ledger {
    /// The topics of which the user has been told.
    told: Vec<String>,
    /// Messages from the end of a sub-agent, where the user would not have seen them.
    pub untold: Vec<String>,
    /// Events that one of two registrations has answered, each with that registration.
    pub claims: Vec<(String, String)>,
    pub has_plugin: bool,
    /// How many bytes of the transcript have been searched for failures.
    pub transcript_read: u64,
    /// The latest call, if it was repaired without a schema.
    pub(super) tentative: Option<String>,
    /// The calls that have been stopped once, and go through from now on.
    pub(super) stopped_once: Vec<String>,
    /// How often the model has been told of each faulty call.
    bad_calls: Vec<(String, u32)>,
    /// The files that the model has read or written, and so may be shown.
    pub(super) shown_files: Vec<String>,
    pub(super) calls: Vec<CallRecord>,
    pub(super) this_turn: Turn,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct CallRecord {
    pub mark: String,
    /// The mark on its line of the log, where the harness has since given it another id.
    pub logged_as: Option<String>,
    pub progress: Progress,
    pub said: Said,
    /// The harness is going to ask about it once more, under another id.
    pub asked: Option<Asked>,
    /// It can write, and has been let through.
    pub write: Option<Write>,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Progress {
    /// A plugin has seen it, and the hook is about to.
    Seen,
    /// The plugin has also repaired, counted and explained it.
    Repaired,
    #[default]
    Decided,
    /// Its failure has been logged, and may be reported once more with the rest of its response.
    Failed,
}

/// What the model is told of a call that goes on.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Said {
    #[default]
    Nothing,
    /// It has been told what is wrong.
    Explained,
    /// It is to be told what is wrong, if the call fails.
    IfFailed,
    /// This note waits for the result. On file, it holds no value.
    WithResult(String),
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Write {
    /// The only file that it writes, if that is known.
    pub file: Option<String>,
    /// The text that it leaves there, if that is known.
    pub leaves: Option<String>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Asked {
    /// The fingerprint of the name and arguments with which it will come again.
    pub call: String,
    /// It was repaired without a schema.
    pub is_tentative: bool,
    pub answer: FirstAnswer,
}

/// As much of an answer as it takes to give it again.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FirstAnswer {
    /// It was only repaired, and is still to be decided on.
    RepairedAhead,
    Passed,
    /// With the idempotency key that it was given, if any.
    Rewritten(Option<String>),
    /// For its form or by a contract. The note may hold values, so it is not kept.
    Denied,
    /// On its way through the journal, whose notes hold no value.
    Stopped(String),
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Turn {
    pub id: String,
    pub tries: Tries,
    pub required_called: Vec<String>,
    pub streaks: Streaks,
    /// The latest call that has ended was to a tool that reads, edits or runs.
    pub has_worked: bool,
    /// The turn has stalled with no try left, and no call has come since.
    pub has_given_up: bool,
}

/// How often the model has been asked again, by cause: in one turn of a hook's, or one request to the proxy.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Tries {
    pub broken_stream: u8,
    pub refusal: u8,
    pub invalid_arguments: u8,
    pub announcement: u8,
    pub empty_reply: u8,
    pub flood: u8,
    pub leak: u8,
    pub required_tool: u8,
    pub fallback: u8,
    /// A contract has stopped a call, and the model must not be pressed for another.
    pub met_policy: bool,
}

/// What the calls that have ended repeat.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Streaks {
    /// The calls that have failed since anything else may have written.
    failures: Vec<Streak>,
    /// The latest calls, each with its result.
    latest: Vec<String>,
}

/// How a call that has ended repeats those before it.
#[derive(Clone, Copy, Default)]
pub struct Repeats {
    /// How often it has failed in the same way, with no other call between that can write.
    pub failures: u32,
    pub is_loop: bool,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Streak {
    call: String,
    error: String,
    times: u32,
}

/// A call that has ended, by its fingerprints.
pub struct Outline {
    pub call: String,
    pub error: Option<String>,
    /// The call with its result. `None` if that is not known, or if the call waits for something.
    pub round: Option<String>,
    pub may_have_written: bool,
}

impl Stored for Ledger {}

impl Ledger {
    /// The turn with this id. The one before may have been interrupted, and so never ended.
    pub(super) fn turn(&mut self, id: &str) -> &mut Turn {
        if self.this_turn.id != id && !id.is_empty() {
            self.this_turn = Turn { id: id.to_owned(), ..Turn::default() };
        }
        &mut self.this_turn
    }

    /// The record of a call that is yet to be decided on. Without ids, several calls have one mark.
    pub(super) fn undecided(&mut self, mark: &str) -> &mut CallRecord {
        let is_it =
            |call: &CallRecord| call.mark == mark && matches!(call.progress, Progress::Seen | Progress::Repaired);
        let at = self.calls.iter().rposition(is_it).unwrap_or_else(|| {
            remember(
                &mut self.calls,
                CallRecord { mark: mark.to_owned(), progress: Progress::Seen, ..CallRecord::default() },
            );
            self.calls.len() - 1
        });
        &mut self.calls[at]
    }

    /// Forgets a turn or a call of which there is nothing to remember, so that a valid call writes no file.
    fn tidy(&mut self) {
        if self.this_turn == (Turn { id: self.this_turn.id.clone(), ..Turn::default() }) {
            self.this_turn.id.clear();
        }
        self.calls.retain(|call| {
            let has_news = call.said != Said::Nothing || matches!(call.progress, Progress::Repaired | Progress::Failed);
            has_news || call.logged_as.is_some() || call.asked.is_some() || call.write.is_some()
        });
    }

    /// True only the first time that it is asked of a topic.
    pub(super) fn is_news(&mut self, topic: &str) -> bool {
        remember_if_new(&mut self.told, &fingerprint(&[topic]))
    }

    pub(super) fn times_bad(&self, call: &str) -> u32 {
        self.bad_calls.iter().find(|(known, _)| known == call).map_or(0, |(_, times)| *times)
    }

    pub(super) fn count_bad(&mut self, call: &str) -> u32 {
        let times = 1 + self.times_bad(call);
        self.bad_calls.retain(|(known, _)| known != call);
        remember(&mut self.bad_calls, (call.to_owned(), times));
        times
    }
}

impl Said {
    /// The note that waits for the result, if there is one.
    pub fn note(&self) -> Option<&str> {
        if let Self::WithResult(note) = self { Some(note) } else { None }
    }
}

impl Streaks {
    pub fn add(&mut self, ended: &Outline) -> Repeats {
        Repeats { failures: self.count_failure(ended), is_loop: self.closes_loop(ended) }
    }

    fn count_failure(&mut self, ended: &Outline) -> u32 {
        let is_same = |streak: &&Streak| streak.call == ended.call && Some(&streak.error) == ended.error.as_ref();
        let times = 1 + self.failures.iter().find(is_same).map_or(0, |streak| streak.times);
        self.failures.retain(|streak| !ended.may_have_written && streak.call != ended.call);
        let Some(error) = &ended.error else { return 0 };
        remember(&mut self.failures, Streak { call: ended.call.clone(), error: error.clone(), times });
        times
    }

    fn closes_loop(&mut self, ended: &Outline) -> bool {
        let latest = &mut self.latest;
        match &ended.round {
            Some(round) => latest.push(round.clone()),
            None => latest.clear(),
        }
        latest.drain(..latest.len().saturating_sub(2 * LOOP_ROUNDS));
        [1, 2].into_iter().any(|period| {
            let Some(start) = latest.len().checked_sub(period * LOOP_ROUNDS) else { return false };
            latest[start..].iter().zip(&latest[start + period..]).all(|(one, next)| one == next)
        })
    }
}

impl Tries {
    pub fn has_asked_after_stall(&self) -> bool {
        self.announcement > 0 || self.empty_reply > 0
    }
}

/// Counts one more try, if there is one left.
pub fn spend(tries: &mut u8, most: u8) -> bool {
    if *tries >= most {
        return false;
    }
    *tries += 1;
    true
}

/// Adds to a list of bounded length.
pub fn remember<T>(list: &mut Vec<T>, item: T) {
    list.drain(..list.len().saturating_sub(MOST_REMEMBERED - 1));
    list.push(item);
}

/// The same for a list in which nothing stands twice.
pub(super) fn remember_once(list: &mut Vec<String>, item: &str) {
    list.retain(|known| known != item);
    remember(list, item.to_owned());
}

/// The same, but an item that is known keeps its place. False if it was known.
pub(super) fn remember_if_new(list: &mut Vec<String>, item: &str) -> bool {
    let is_new = !list.iter().any(|known| known == item);
    if is_new {
        remember(list, item.to_owned());
    }
    is_new
}
