//! What the log comes to, by harness, by person, by tool, by day, by cause, by stage and by the size of the prompt.

use std::collections::BTreeMap;

use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{Timestamp, ToSpan};

use super::trend::{Regression, Trend};
use super::{CallStage, Counts, Event, FailureCause, Rows, Savings, Tally, word};

pub const DAYS: usize = 7;
/// Where each class of prompt size starts, in tokens.
pub const CONTEXTS: [u64; 7] = [0, 8_000, 32_000, 64_000, 128_000, 160_000, 256_000];

#[derive(Default)]
pub struct Course {
    /// The last days, today last.
    pub days: [Counts; DAYS],
    trend: Trend,
}

#[derive(Default)]
pub struct Stats {
    pub saved: Savings,
    pub by_harness: BTreeMap<String, Savings>,
    pub by_person: BTreeMap<String, Savings>,
    pub tally: Tally,
    pub courses: Rows<Course>,
    /// The failed calls of each model and tool.
    pub by_cause: Rows<BTreeMap<FailureCause, u64>>,
    /// The calls that failed each stage as they were sent.
    pub by_stage: Rows<Counts>,
    /// For each model, by where the class of prompt size starts and by whether the response was streamed.
    pub by_context: Rows<BTreeMap<(u64, Option<bool>), Counts>>,
    since: Timestamp,
    day_starts: Vec<Timestamp>,
}

impl Stats {
    /// Events before `since` count only as the past that a regression is measured against.
    pub fn new(since: Timestamp, today: Date, zone: &TimeZone) -> Self {
        let days =
            today.series(-1.day()).take(DAYS).filter_map(|day| Some(day.to_zoned(zone.clone()).ok()?.timestamp()));
        Self { since, day_starts: days.collect(), ..Self::default() }
    }

    pub fn add(&mut self, person: &str, event: &Event) {
        let (model, counts) = (event.model.as_deref(), Counts::of(event));
        let is_shown = event.time >= self.since;
        if event.is_call() {
            let course = self.courses.at(model, &event.tool);
            course.trend.add(event.time, counts.faulty() > 0);
            if let Some(age) = self.day_starts.iter().position(|start| is_shown && event.time >= *start) {
                course.days[DAYS - 1 - age] += counts;
            }
        }
        if !is_shown {
            return;
        }
        let harness = if event.harness.is_empty() { "unknown" } else { &event.harness };
        self.saved.add(event);
        self.by_harness.entry(harness.to_owned()).or_default().add(event);
        self.by_person.entry(person.to_owned()).or_default().add(event);
        self.tally.add(event);
        self.add_result(event);
        if let Some(cause) = event.failure {
            *self.by_cause.at(model, &event.tool).entry(cause).or_default() += 1;
        }
        if let Some(tokens) = event.prompt_tokens
            && event.is_call()
        {
            let start = CONTEXTS.into_iter().rfind(|start| tokens >= *start).unwrap_or(0);
            let streaming = event.request.as_ref().map(|request| request.streaming);
            *self.by_context.at(model, "").entry((start, streaming)).or_default() += counts;
        }
    }

    /// Takes in only the stage at which a call failed, since the call itself is counted from the other log.
    pub fn add_result(&mut self, event: &Event) {
        let stage = match event.fault {
            None if event.outcome == super::EventOutcome::Missing => Some(CallStage::Raw),
            fault => fault,
        };
        if let Some(stage) = stage
            && event.time >= self.since
        {
            *self.by_stage.at(event.model.as_deref(), &word(stage)) += Counts { calls: 1, ..Counts::of(event) };
        }
    }

    pub fn regression(&self, model: &str, tool: &str) -> Option<Regression> {
        self.courses.get(model, tool)?.trend.regression(self.courses.iter().len())
    }
}
