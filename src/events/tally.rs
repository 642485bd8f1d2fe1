//! Counts of calls by model and tool, in bounded memory.

use std::collections::BTreeMap;
use std::fmt::Write;

use serde::Serialize;

use super::{Event, Verdict};

/// A model can make up any number of tool names, so those past this many share a row.
const MOST_ROWS: usize = 5000;
const OTHERS: &str = "(others)";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Counts {
    pub calls: u64,
    pub repaired: u64,
    pub invalid: u64,
}

impl Counts {
    /// The counts of one event: none, if it is about no call.
    pub fn of(event: &Event) -> Self {
        let is = |verdict| u64::from(event.outcome == verdict);
        Self {
            calls: u64::from(event.outcome.is_call()),
            repaired: is(Verdict::Repaired),
            invalid: is(Verdict::Invalid),
        }
    }

    /// The calls that were wrong as they were sent.
    pub fn faulty(self) -> u64 {
        self.repaired + self.invalid
    }
}

impl std::ops::AddAssign for Counts {
    fn add_assign(&mut self, other: Self) {
        *self = [*self, other].into_iter().sum();
    }
}

impl std::iter::Sum for Counts {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        all.fold(Self::default(), |a, b| Self {
            calls: a.calls + b.calls,
            repaired: a.repaired + b.repaired,
            invalid: a.invalid + b.invalid,
        })
    }
}

/// Something for each model and each of a second thing, such as a tool.
pub struct Rows<T>(BTreeMap<(String, String), T>);

impl<T> Default for Rows<T> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<T: Default> Rows<T> {
    pub fn at(&mut self, model: Option<&str>, name: &str) -> &mut T {
        let key = (model.unwrap_or("unknown").to_owned(), name.to_owned());
        let has_room = self.0.len() < MOST_ROWS || self.0.contains_key(&key);
        self.0.entry(if has_room { key } else { (OTHERS.to_owned(), OTHERS.to_owned()) }).or_default()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str, &T)> {
        self.0.iter().map(|((model, name), row)| (model.as_str(), name.as_str(), row))
    }
}

#[derive(Default)]
pub struct Tally {
    pub by_tool: Rows<Counts>,
    pub by_repair: Rows<u64>,
    /// Requests that gave no call, by the upstream's class of error or as `missing_call`.
    pub by_failure: Rows<u64>,
}

impl Tally {
    pub fn add(&mut self, event: &Event) {
        let model = event.model.as_deref();
        match event.outcome {
            Verdict::Missing => *self.by_failure.at(model, "missing_call") += 1,
            Verdict::Error => *self.by_failure.at(model, event.cause.as_deref().unwrap_or_default()) += 1,
            _ => *self.by_tool.at(model, &event.tool) += Counts::of(event),
        }
        event.repairs.iter().for_each(|repair| *self.by_repair.at(model, repair) += 1);
    }

    pub fn total(&self) -> Counts {
        self.by_tool.iter().map(|(.., counts)| *counts).sum()
    }

    /// The counters in Prometheus's text format.
    pub fn prometheus(&self) -> String {
        let by_tool = |count: fn(&Counts) -> u64| {
            self.by_tool.iter().map(|(model, tool, counts)| (model, tool, count(counts))).collect()
        };
        let counted = |rows: &'_ Rows<u64>| {
            rows.iter().map(|(model, name, count)| (model.to_owned(), name.to_owned(), *count)).collect::<Vec<_>>()
        };
        let owned = |rows: Vec<(&str, &str, u64)>| {
            rows.into_iter().map(|(model, name, count)| (model.to_owned(), name.to_owned(), count)).collect()
        };
        let families = [
            ("calls", "Tool calls.", "tool", owned(by_tool(|counts| counts.calls))),
            ("repaired", "Calls that had one clear repair.", "tool", owned(by_tool(|counts| counts.repaired))),
            ("invalid", "Calls that could not be repaired.", "tool", owned(by_tool(|counts| counts.invalid))),
            ("repairs", "Uses of each repair.", "repair", counted(&self.by_repair)),
            ("failures", "Upstream errors and missing calls.", "class", counted(&self.by_failure)),
        ];
        let quoted = |text: &str| text.replace('\\', r"\\").replace('"', "\\\"").replace(char::is_control, " ");
        let mut text = String::new();
        for (name, help, label, rows) in families {
            let name = format!("toolsplint_{name}_total");
            let _ = writeln!(text, "# HELP {name} {help}\n# TYPE {name} counter");
            for (model, value, count) in rows {
                let _ = writeln!(text, "{name}{{model=\"{}\",{label}=\"{}\"}} {count}", quoted(&model), quoted(&value));
            }
        }
        text
    }
}
