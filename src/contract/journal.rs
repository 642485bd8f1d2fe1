//! The journal of calls with side effects. It is only ever appended to or replaced whole, so a crash can cost no more
//! than the line being written.

use std::fs::{self, File};
use std::io::{ErrorKind, Write};

use anyhow::{Context, Result, ensure};
use indexmap::IndexMap;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::repair::{Json, note, wording};
use crate::store::{Home, files, fingerprint, random_id, shown};

const FILE: &str = "journal.jsonl";
const VERSION: u32 = 1;
const IN_FLIGHT_FOR: SignedDuration = SignedDuration::from_mins(2);
const SUCCESS_COUNTS_FOR: SignedDuration = SignedDuration::from_mins(10);
const COMPACT_AT: usize = 4 << 20;
const KEPT_OPERATIONS: usize = 5000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Started,
    Succeeded,
    Failed,
    /// It may or may not have been done.
    Unknown,
}

impl State {
    /// A failure to answer is not an answer that it failed.
    pub fn of_error(text: &str) -> Self {
        let text = text.to_lowercase().replace([' ', '-', '_'], "");
        let signs = [
            "timeout",
            "timedout",
            "deadline",
            "interrupt",
            "abort",
            "cancel",
            "connection",
            "disconnect",
            "reset",
            "closed",
            "hangup",
            "epipe",
            "brokenpipe",
            "gateway",
            "502",
            "504",
            "noresponse",
            "unexpectedeof",
        ];
        if signs.iter().any(|sign| text.contains(sign)) { Self::Unknown } else { Self::Failed }
    }
}

/// One line. A later line with the same `id` replaces an earlier one.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Operation {
    version: u32,
    pub id: String,
    /// When it came into its state.
    pub time: Timestamp,
    pub tool: String,
    pub state: State,
    /// A fingerprint of the conversation, the tool and the arguments.
    call: String,
    /// The idempotency key that it is given if it needs one.
    pub key: String,
    /// A twin has been stopped, so the next may go through.
    pub warned: bool,
}

impl Operation {
    /// The state, given that a call with no result does not stay in flight for ever.
    pub fn state_at(&self, now: Timestamp) -> State {
        let is_lost = self.state == State::Started && now.duration_since(self.time) > IN_FLIGHT_FOR;
        if is_lost { State::Unknown } else { self.state }
    }
}

/// What makes two calls twins: the same conversation, tool and arguments, in any order.
#[derive(PartialEq)]
pub struct Identity {
    tool: String,
    call: String,
}

impl Identity {
    pub fn new(conversation: &str, tool: &str, input: &Json) -> Self {
        Self { tool: tool.to_owned(), call: fingerprint(&[conversation, tool, &sorted(input).to_string()]) }
    }
}

fn sorted(value: &Json) -> Json {
    match value {
        Json::Array(items) => Json::Array(items.iter().map(sorted).collect()),
        Json::Object(members) => {
            let members = members.iter().map(|(key, value)| (key, sorted(value)));
            Json::object(members.collect::<std::collections::BTreeMap<_, _>>())
        }
        scalar => scalar.clone(),
    }
}

pub enum Admission {
    /// It is recorded as started, with this idempotency key.
    Go(String),
    /// It must not run; the note says why.
    Stop(String),
}

/// The journal, locked for as long as this is held.
pub struct Journal<'a> {
    home: &'a Home,
    _lock: File,
    size: usize,
    is_torn: bool,
    pub operations: IndexMap<String, Operation>,
}

impl<'a> Journal<'a> {
    pub fn open(home: &'a Home) -> Result<Self> {
        let path = home.data(FILE);
        let cannot = || format!("cannot open {}", shown(&path));
        let lock = files::open_private(&home.data("journal.lock"), File::options().write(true)).with_context(cannot)?;
        lock.lock().with_context(cannot)?;
        let bytes = match fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
            read => read.with_context(cannot)?,
        };
        let lines =
            bytes.split(|byte| *byte == b'\n').filter_map(|line| serde_json::from_slice::<Operation>(line).ok());
        let operations: IndexMap<_, _> = lines.map(|operation| (operation.id.clone(), operation)).collect();
        ensure!(
            operations.values().all(|operation| operation.version == VERSION),
            "{} was written by a newer toolsplint",
            shown(&path)
        );
        Ok(Self {
            home,
            _lock: lock,
            size: bytes.len(),
            is_torn: bytes.last().is_some_and(|byte| *byte != b'\n'),
            operations,
        })
    }

    fn twins(&self, identity: &Identity) -> impl Iterator<Item = &Operation> {
        self.operations.values().rev().filter(|operation| operation.call == identity.call)
    }

    /// Decides on a call that is about to run.
    pub fn admit(&mut self, identity: &Identity, now: Timestamp) -> Result<Admission> {
        let stop = |why: &str| {
            Admission::Stop(note(&format!("your call to {} was not run. {why}", wording::name(&identity.tool))))
        };
        // One that failed has changed nothing of what is known of those before it.
        let last = self.twins(identity).find(|operation| operation.state != State::Failed).cloned();
        if let Some(last) = last {
            let earlier = match last.state_at(now) {
                State::Started => return Ok(stop("An identical call is still running. Wait for its result.")),
                State::Unknown => Some("An identical call gave no clear result, and may already have taken effect."),
                State::Succeeded if now.duration_since(last.time) < SUCCESS_COUNTS_FOR => {
                    Some("An identical call has just succeeded.")
                }
                State::Succeeded | State::Failed => None,
            };
            if let Some(earlier) = earlier.filter(|_| !last.warned) {
                self.write(Operation { warned: true, ..last })?;
                return Ok(stop(&format!(
                    "{earlier} Check its outcome first. If it must be done again, send the same call once more."
                )));
            }
        }
        let key = self
            .twins(identity)
            .take_while(|operation| operation.state != State::Succeeded)
            .find(|operation| operation.state_at(now) == State::Unknown)
            .map_or_else(|| random_id(24), |operation| operation.key.clone());
        let (tool, call) = (identity.tool.clone(), identity.call.clone());
        self.write(Operation {
            version: VERSION,
            id: random_id(12),
            time: now,
            tool,
            state: State::Started,
            call,
            key: key.clone(),
            warned: false,
        })?;
        Ok(Admission::Go(key))
    }

    /// Records the result of the twin that is waiting for one, if any is.
    pub fn finish(&mut self, identity: &Identity, state: State, now: Timestamp) -> Result<()> {
        let waiting = self.twins(identity).next().filter(|operation| operation.state == State::Started).cloned();
        waiting.map_or(Ok(()), |operation| self.write(Operation { state, time: now, ..operation }))
    }

    /// Makes the next twin be stopped again.
    pub fn unwarn(&mut self, identity: &Identity) -> Result<()> {
        let warned = self.twins(identity).find(|operation| operation.warned).cloned();
        warned.map_or(Ok(()), |operation| self.write(Operation { warned: false, ..operation }))
    }

    fn write(&mut self, operation: Operation) -> Result<()> {
        let path = self.home.data(FILE);
        let line = format!("{}{}\n", if self.is_torn { "\n" } else { "" }, serde_json::to_string(&operation)?);
        self.operations.insert(operation.id.clone(), operation);
        self.is_torn = false;
        if self.size > COMPACT_AT {
            let kept = self.operations.values().skip(self.operations.len().saturating_sub(KEPT_OPERATIONS));
            let lines =
                kept.map(|operation| Ok(serde_json::to_string(operation)? + "\n")).collect::<Result<String>>()?;
            self.size = lines.len();
            return files::write(&path, &lines);
        }
        let file = files::open_private(&path, File::options().append(true));
        let written = file.and_then(|mut file| file.write_all(line.as_bytes()).and_then(|()| file.sync_data()));
        written.with_context(|| format!("cannot write {}", shown(&path)))
    }
}
