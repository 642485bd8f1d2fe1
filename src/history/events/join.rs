//! The calls of one log, each once, and joined to its result.

use std::collections::{HashMap, VecDeque};

use anyhow::Result;
use jiff::Timestamp;

use super::file::Reader;
use super::{ActionTaken, CallStage, Door, Event, EventOutcome};

/// How many later calls may be logged while a call runs, for its result still to find it.
const MOST_RUNNING: usize = 4096;

pub(super) struct Calls {
    pub reader: Reader,
    /// Those that are still to be joined, the oldest first.
    results: VecDeque<CallResult>,
    running: VecDeque<Line>,
    /// For each session, the keys of the calls that the proxy has passed on, and that a hook may yet be asked about.
    passed_on: HashMap<String, VecDeque<String>>,
}

/// All results are held at once, so a success keeps little.
struct CallResult {
    time: Timestamp,
    call: Option<String>,
    failure: Option<Box<Event>>,
}

struct Line {
    event: Event,
    /// Another door's line stands for the same call.
    is_twin: bool,
}

impl Calls {
    pub fn new(mut reader: Reader, mut result_lines: Reader) -> Result<Self> {
        let mut results = Vec::new();
        while let Some(line) = result_lines.next_event()? {
            let (time, call) = (line.time, line.call.clone());
            if line.failure.is_some() {
                results.push(CallResult { time, call, failure: Some(Box::new(line)) });
            } else if call.is_some() {
                results.push(CallResult { time, call, failure: None });
            }
        }
        results.sort_by_key(|result| result.time);
        reader.skipped = result_lines.skipped;
        Ok(Self { reader, results: results.into(), running: VecDeque::new(), passed_on: HashMap::new() })
    }

    pub fn next_event(&mut self) -> Result<Option<Event>> {
        loop {
            self.fill()?;
            match self.running.pop_front() {
                Some(line) if line.is_twin => {}
                line => return Ok(line.map(|line| line.event)),
            }
        }
    }

    fn fill(&mut self) -> Result<()> {
        while self.running.len() <= MOST_RUNNING {
            let event = self.reader.next_event()?;
            let is_due = |result: &mut CallResult| event.as_ref().is_none_or(|event| result.time < event.time);
            while let Some(result) = self.results.pop_front_if(is_due) {
                self.join(result);
            }
            let Some(event) = event else { break };
            // A file of results under another name holds no calls.
            if event.stage < CallStage::Ran {
                let is_twin = self.is_twin(&event);
                self.running.push_back(Line { event, is_twin });
            }
        }
        Ok(())
    }

    fn line_of(&mut self, call: Option<&str>) -> Option<&mut Line> {
        let call = call?;
        self.running.iter_mut().rev().find(|line| line.event.call.as_deref() == Some(call))
    }

    /// A hook behind a proxy that was started by hand logs each call again. The line of the door that has acted counts.
    fn is_twin(&mut self, event: &Event) -> bool {
        let Some(session) = event.session.as_ref().filter(|_| event.is_call()) else { return false };
        if event.door == Door::Proxy {
            // In an export, a call that has ended says so itself.
            if event.action != ActionTaken::Denied && !event.worked && event.failure.is_none() {
                self.passed_on.entry(session.clone()).or_default().extend(event.call.clone());
            }
            return false;
        }
        let call = self.passed_on.get_mut(session).and_then(VecDeque::pop_front);
        let Some(first) = self.line_of(call.as_deref()) else { return false };
        let has_acted = event.is_rewritten() || event.action == ActionTaken::Denied;
        first.is_twin = has_acted && !first.event.is_rewritten();
        !first.is_twin
    }

    fn join(&mut self, result: CallResult) {
        let call = self.line_of(result.call.as_deref()).map(|line| &mut line.event);
        let Some(call) = call.filter(|call| call.failure.is_none()) else {
            if let Some(failure) = result.failure {
                self.add_unseen(*failure);
            }
            return;
        };
        // Codex reports a command that has failed as a success, and only its transcript tells otherwise.
        call.worked = result.failure.is_none();
        call.failure = result.failure.and_then(|line| line.failure);
        if let Some(session) = call.session.clone()
            && let Some(calls) = self.passed_on.get_mut(&session)
        {
            calls.retain(|call| Some(call) != result.call.as_ref());
        }
    }

    /// Some calls fail before any hook has seen them, and then the result stands for the call.
    fn add_unseen(&mut self, result: Event) {
        let is_from_proxy = |Line { event, .. }: &Line| {
            event.door == Door::Proxy && event.session == result.session && event.failure == result.failure
        };
        if result.door != Door::Proxy && result.session.is_some() && self.running.iter().any(is_from_proxy) {
            return;
        }
        // Its stage has been counted with the results.
        let event = Event { outcome: EventOutcome::Unjudged, stage: CallStage::Raw, fault: None, ..result };
        self.running.push_back(Line { event, is_twin: false });
    }
}
