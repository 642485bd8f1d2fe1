//! The journal of calls with side effects. It is only ever appended to or replaced whole, so a crash can cost no more
//! than the line being written.

use std::collections::HashMap;
use std::fs::File;
use std::io::Write;
use std::time::Duration;

use anyhow::{Context, Result};
use indexmap::IndexMap;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::store::format::{self, ParseError, Stored};
use crate::store::{Home, files, fingerprint, lock, random_id, shown};
use toolsplint_core::engine::{Json, note, wording};

const FILE: &str = "journal.jsonl";
const LOCK_WAIT: Duration = Duration::from_secs(5);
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

/// One line. A later line with the same `id` replaces an earlier one.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Operation {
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

impl Stored for Operation {}

impl Operation {
    /// The state, given that a call with no result does not stay in flight for ever. The age of one that is dated in
    /// the future cannot be told.
    pub fn state_at(&self, now: Timestamp) -> State {
        let is_recent = (SignedDuration::ZERO..=IN_FLIGHT_FOR).contains(&now.duration_since(self.time));
        let is_lost = self.state == State::Started && !is_recent;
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
            let mut keys = Vec::from_iter(members.keys().map(String::as_str));
            keys.sort_unstable();
            Json::object(keys.into_iter().map(|key| (key, sorted(value.at(key)))))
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
    operations: IndexMap<String, Operation>,
}

/// The operations so far, for one who only looks and so needs no lock.
pub fn operations(home: &Home) -> Result<IndexMap<String, Operation>> {
    parse(home, &read(home)?)
}

fn read(home: &Home) -> Result<Vec<u8>> {
    Ok(files::read_bytes(&home.data(FILE))?.unwrap_or_default())
}

fn parse(home: &Home, bytes: &[u8]) -> Result<IndexMap<String, Operation>> {
    let mut operations = IndexMap::new();
    for line in bytes.split(|byte| *byte == b'\n') {
        let operation: Operation = match format::parse(line) {
            // A crash has torn it.
            Err(ParseError::Damaged(_)) => continue,
            parsed => parsed.with_context(|| format!("cannot read {}", shown(&home.data(FILE))))?,
        };
        operations.insert(operation.id.clone(), operation);
    }
    Ok(operations)
}

impl<'a> Journal<'a> {
    pub fn open(home: &'a Home) -> Result<Self> {
        let lock = lock::take(&home.data(FILE), LOCK_WAIT)?;
        let bytes = read(home)?;
        let operations = parse(home, &bytes)?;
        let is_torn = bytes.last().is_some_and(|byte| *byte != b'\n');
        Ok(Self { home, _lock: lock, size: bytes.len(), is_torn, operations })
    }

    fn twins(&self, identity: &Identity) -> impl Iterator<Item = &Operation> {
        self.operations.values().rev().filter(|operation| operation.call == identity.call)
    }

    /// Decides on a call that is about to run. `sent_key` is the idempotency key that it has already, if any.
    pub fn admit(&mut self, identity: &Identity, sent_key: Option<&str>, now: Timestamp) -> Result<Admission> {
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
            if let Some(earlier) = earlier
                && !last.warned
            {
                self.write(Operation { warned: true, ..last })?;
                return Ok(stop(&format!(
                    "{earlier} Check its outcome first. If it must be done again, send the same call once more."
                )));
            }
        }
        // A key that we have suggested stays the call's. One of the model's own is a value, and is not stored.
        let suggested = self.twins(identity).find(|operation| Some(operation.key.as_str()) == sent_key);
        let unsettled = self
            .twins(identity)
            .take_while(|operation| operation.state != State::Succeeded)
            .find(|operation| operation.state_at(now) == State::Unknown);
        let key = suggested.or(unsettled).map_or_else(|| random_id(24), |operation| operation.key.clone());
        let (tool, call) = (identity.tool.clone(), identity.call.clone());
        self.write(Operation {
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

    /// Records how the calls ended that the journal still waits for, in one pass. Of twins, the last result counts.
    pub fn finish(&mut self, results: &[(Identity, State)], now: Timestamp) -> Result<()> {
        let mut states: HashMap<_, _> = results.iter().map(|(identity, state)| (&identity.call, *state)).collect();
        let mut finished = Vec::new();
        for operation in self.operations.values().rev() {
            if let Some(state) = states.remove(&operation.call)
                && operation.state == State::Started
            {
                finished.push(Operation { state, time: now, ..operation.clone() });
            }
        }
        finished.into_iter().try_for_each(|operation| self.write(operation))
    }

    /// Makes the next twin be stopped again.
    pub fn unwarn(&mut self, identity: &Identity) -> Result<()> {
        let warned = self.twins(identity).find(|operation| operation.warned).cloned();
        warned.map_or(Ok(()), |operation| self.write(Operation { warned: false, ..operation }))
    }

    fn write(&mut self, operation: Operation) -> Result<()> {
        let path = self.home.data(FILE);
        let line = format!("{}{}\n", if self.is_torn { "\n" } else { "" }, format::encode(&operation)?);
        self.operations.insert(operation.id.clone(), operation);
        self.is_torn = false;
        if self.size > COMPACT_AT {
            let kept = self.operations.values().skip(self.operations.len().saturating_sub(KEPT_OPERATIONS));
            let lines = kept.map(|operation| Ok(format::encode(operation)? + "\n")).collect::<Result<String>>()?;
            self.size = lines.len();
            return files::write(&path, &lines);
        }
        let file = files::open_private(&path, File::options().append(true));
        let written = file.and_then(|mut file| file.write_all(line.as_bytes()).and_then(|()| file.sync_data()));
        written.with_context(|| format!("cannot write {}", shown(&path)))
    }
}
