//! What toolsplint has saved, as far as the log shows it.

use serde::Serialize;

use super::{Event, EventOutcome};

#[derive(Clone, Copy, Default, Serialize)]
pub struct Savings {
    pub calls: u64,
    /// Those that were wrong as they were sent.
    pub faulty: u64,
    pub failed: u64,
    /// The repairs that were made, by what then became of the call.
    pub repaired_worked: u64,
    pub repaired_failed: u64,
    pub repaired_unknown: u64,
    /// Calls that had a clear repair which was not made.
    pub repairable: u64,
    pub resumed: u64,
    pub mended: u64,
}

impl Savings {
    pub fn add(&mut self, event: &Event) {
        self.calls += u64::from(event.is_call());
        self.faulty += u64::from(matches!(event.outcome, EventOutcome::Repaired | EventOutcome::Invalid));
        self.failed += u64::from(event.failure.is_some());
        match event.outcome {
            EventOutcome::Repaired if !event.is_rewritten() => self.repairable += 1,
            EventOutcome::Repaired if event.failure.is_some() => self.repaired_failed += 1,
            EventOutcome::Repaired if event.worked => self.repaired_worked += 1,
            EventOutcome::Repaired => self.repaired_unknown += 1,
            EventOutcome::Resumed => self.resumed += 1,
            EventOutcome::Mended => self.mended += 1,
            _ => {}
        }
    }

    pub fn repairs(&self) -> u64 {
        self.repaired_worked + self.repaired_failed + self.repaired_unknown
    }
}
