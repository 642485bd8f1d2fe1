//! A call that has ended: its result for the log and the journal, and what the model is told of it.

use std::collections::HashSet;
use std::path::PathBuf;

use super::decide::INSISTENT;
use super::errors::{Ending, Meaning, first_line};
use super::ledger::{CallRecord, LOOP_ROUNDS, Ledger, Outline, Progress, Repeats, Said, remember, remember_once};
use super::{Call, CallOrder, Gate, Notes, Occasion, SentCall, failure_cause, file_mark, is_our_denial};
use crate::contract::journal::State;
use crate::contract::{denied_value, outcome};
use crate::history::events::{ActionTaken, Event, EventOutcome, FailureCause};
use crate::registry::{Entry, LiveTools, OfferedTools, OtherTools};
use crate::store::fingerprint;
use toolsplint_core::engine::{
    Cause, Job, NOTE_PREFIX, Outcome, Refusal, Slot, Tool, Warning, note, syntax, waits, wording,
};

/// How harnesses start the lines around a command's output that differ from one run to the next.
const VARYING_LABELS: [&str; 4] = ["Chunk ID:", "Wall time:", "Process Group PGID:", "<shellId:"];

impl Gate<'_> {
    /// For a door that hears of each end once, or once more `in_batch` with the rest of the response. Gives the note.
    pub fn after(&self, call: &Call<'_>, ending: &Ending, result: Option<&str>, in_batch: bool) -> Option<String> {
        let (sent, entry) = (&call.sent, self.registry.entry(call.sent.name, None));
        let outline = outline(&entry.tool, sent, ending, result);
        let shown = self.file_shown(&entry, sent, ending).map(|file| file_mark(&file));
        let known = self.conversation.update(|ledger| {
            if let Some(file) = &shown {
                remember_once(&mut ledger.shown_files, file);
            }
            let mut repeats = Repeats::default();
            if let Some(outline) = &outline {
                let turn = ledger.turn(self.turn);
                turn.has_worked = entry.tool.role().is_some();
                repeats = turn.streaks.add(outline);
            }
            (self.take_record(ledger, &call.mark, ending, in_batch), repeats)
        });
        let (record, repeats) = known.unwrap_or_default();
        // If `send` came twice and we denied the second, the end of that one must not settle the first, which still runs.
        if record.said != Said::Explained
            && self.registry.has_contracts()
            && let Ok(input) = syntax::strict(sent.arguments)
        {
            self.conclude([(&entry, &input, effect(ending))]);
        }
        let is_logged = (in_batch && record.progress == Progress::Failed)
            || matches!(ending, Ending::Failed(text) | Ending::Rejected(text) | Ending::Over(text) if is_our_denial(text));
        let note = self.note_on_result(&entry.tool, sent, ending, result.unwrap_or_default(), &record.said, repeats);
        match ending {
            _ if is_logged => {}
            // A harness may reject a call before any hook has seen it.
            Ending::Rejected(error) if record.said == Said::Nothing && record.progress != Progress::Repaired => {
                self.record_rejected(sent, error, note.is_some());
            }
            _ => self.record_ending(record.logged_as.as_ref().unwrap_or(&call.mark), sent, ending, &record.said),
        }
        if self.can.notes == Notes::Never { None } else { note }
    }

    /// Takes a call out of the ledger, and leaves there what a later report of it needs.
    fn take_record(&self, ledger: &mut Ledger, mark: &str, ending: &Ending, in_batch: bool) -> CallRecord {
        let is_response_over = matches!(ending, Ending::Over(_)) || self.can.call_order == CallOrder::AllFirst;
        for call in ledger.calls.iter_mut().filter(|call| is_response_over || call.mark == mark) {
            call.write = None;
        }
        let is_it = |call: &CallRecord| call.mark == mark && (in_batch || call.progress != Progress::Failed);
        let record = ledger.calls.iter().position(is_it).map(|at| ledger.calls.remove(at));
        ledger.calls.retain(|call| call.mark != mark || call.progress != Progress::Failed);
        if !in_batch && matches!(ending, Ending::Failed(_)) {
            remember(
                &mut ledger.calls,
                CallRecord { mark: mark.to_owned(), progress: Progress::Failed, ..CallRecord::default() },
            );
        }
        record.unwrap_or_default()
    }

    /// Records the end of a call that has its own line already. One that is faulty has failed if anything says so.
    pub fn record_ending(&self, mark: &str, sent: &SentCall<'_>, ending: &Ending, said: &Said) {
        let cause = |ending: &Ending| failure_cause(&self.can.errors, self.view.tools(), sent, ending);
        let failure = match ending {
            // Only a call that the user or a rule has stopped is heard of in no other way.
            Ending::Over(result) if self.can.errors.say(Meaning::Denied, result) => Some(FailureCause::Denied),
            Ending::Over(_) => return,
            Ending::Succeeded => None,
            Ending::Unmarked(result) if *said == Said::IfFailed && Ending::is_complaint(result) => {
                cause(&Ending::Failed(result.clone()))
            }
            Ending::Unmarked(result) => {
                cause(&self.can.errors.ending(&self.registry.entry(sent.name, None).tool, result, None))
            }
            ending => cause(ending),
        };
        self.record_result(sent.name, mark, failure);
    }

    fn record_rejected(&self, sent: &SentCall<'_>, error: &str, is_noted: bool) {
        self.among_real_tools(sent, error, |tools| {
            let cause = failure_cause(&self.can.errors, tools, sent, &Ending::Rejected(error.to_owned()));
            let event = self.event_of(sent, &self.judge(tools).call(sent, Occasion::First));
            let action = if is_noted { ActionTaken::Noted } else { ActionTaken::Passed };
            self.record(Event { action, ..event.failed(cause.unwrap_or(FailureCause::Denied)) });
        });
    }

    /// All that the model is told with a result, given what it was `said` before, and how it `repeats` others.
    pub fn note_on_result(
        &self,
        tool: &Tool,
        sent: &SentCall<'_>,
        ending: &Ending,
        result: &str,
        said: &Said,
        repeats: Repeats,
    ) -> Option<String> {
        if repeats.is_loop {
            let is_noted = self.registry.settings.mode.acts() && self.can.notes != Notes::Never;
            let action = if is_noted { ActionTaken::Noted } else { ActionTaken::Passed };
            self.record(Event { action, ..self.new_event(sent.name, EventOutcome::Looped) });
        }
        let waiting = said.note().map(str::to_owned);
        if !self.registry.settings.mode.acts() || matches!(ending, Ending::Over(_)) {
            return waiting;
        }
        let mut note = match (ending, said) {
            (Ending::Rejected(error), _) if *said == Said::Explained || error.contains(NOTE_PREFIX) => return None,
            (Ending::Unmarked(result), Said::IfFailed) if Ending::is_complaint(result) => self.advice(sent),
            (Ending::Failed(error) | Ending::Rejected(error), _) => self
                .missed_edit_note(sent, error, said)
                .or(waiting)
                .or_else(|| self.note_on_error(sent, ending, error, said)),
            _ => waiting,
        };
        if self.can.notes == Notes::WithResult
            && let Ok(input) = syntax::strict(sent.arguments)
            && let Some(warning) = Warning::find(tool, &input)
        {
            note = Some(warning.note(note.as_deref()));
        }
        [note, self.path_note(tool, sent, ending, result), self.streak_note(sent, repeats)]
            .into_iter()
            .flatten()
            .reduce(|first, second| format!("{first}\n{second}"))
    }

    fn note_on_error(&self, sent: &SentCall<'_>, ending: &Ending, error: &str, said: &Said) -> Option<String> {
        match (ending, said) {
            (Ending::Rejected(_), _) => self.among_real_tools(sent, error, |tools| {
                self.retry_note(sent, &self.judge(tools).call(sent, Occasion::First))
            }),
            (_, Said::Nothing | Said::IfFailed) if self.can.errors.say(Meaning::BadArguments, error) => {
                let tool = self.view.tools().entry(sent.name).tool;
                let sent = SentCall { tool: Some(&tool), ..sent.clone() };
                self.retry_note(&sent, &self.judge(self.view.tools()).call(&sent, Occasion::RefusedByTool))
            }
            (_, Said::IfFailed) => self.advice(sent),
            _ => None,
        }
    }

    /// Runs `work` with the tools that there are, once the harness has said whether it has the one that was called.
    fn among_real_tools<T>(&self, sent: &SentCall<'_>, error: &str, work: impl FnOnce(OfferedTools<'_>) -> T) -> T {
        let tools = self.view.tools();
        if !self.can.errors.say(Meaning::UnknownTool, error) {
            return work(tools);
        }
        let others: LiveTools = tools.all_but(sent.name);
        work(OfferedTools { live: Some(&others), others: OtherTools::None, ..tools })
    }

    /// The note that was kept back in case the call should work. It quotes values, so it is worded only now.
    fn advice(&self, sent: &SentCall<'_>) -> Option<String> {
        let outcome = self.judge(self.view.tools()).call(sent, Occasion::First);
        if matches!(outcome, Outcome::Invalid(_)) { self.retry_note(sent, &outcome) } else { None }
    }

    /// Only if the harness itself has looked for the text has the call passed its rules, so that the file may be quoted.
    fn missed_edit_note(&self, sent: &SentCall<'_>, error: &str, said: &Said) -> Option<String> {
        if !self.can.errors.say(Meaning::TextNotFound, first_line(error)) {
            return None;
        }
        let Outcome::Invalid(refusal) = self.judge(self.view.tools()).call(sent, Occasion::Missed) else { return None };
        let note = self.fullest_note(&refusal);
        let is_news = *said != Said::Explained || note != refusal.note();
        if matches!(refusal.cause, Cause::MissedEdit(_)) && is_news { Some(note) } else { None }
    }

    /// The note on a refusal, with the lines of the file if the model has been shown that.
    pub(super) fn fullest_note(&self, refusal: &Refusal) -> String {
        if let Cause::MissedEdit(miss) = &refusal.cause
            && let Some(file) = self.folder.real_path(&miss.path)
            && let Ok(shown) = self.conversation.update(|ledger| ledger.shown_files.contains(&file_mark(&file)))
            && (shown || self.view.has_shown(&file))
        {
            return refusal.note_with_lines();
        }
        refusal.note()
    }

    /// Says that a call keeps coming to the same end, unless another note has said that it keeps coming.
    fn streak_note(&self, sent: &SentCall<'_>, Repeats { failures: times, is_loop }: Repeats) -> Option<String> {
        if is_loop && times < INSISTENT {
            return Some(note(&format!(
                "this same call to {} has now had the same result {LOOP_ROUNDS} times or more, with no other work \
                 between. Use the result that you have, try something else, or tell the user what is in the way.",
                wording::name(sent.name)
            )));
        }
        if times < INSISTENT
            || self.conversation.update(|ledger| ledger.times_bad(&sent.fingerprint())).ok()? >= INSISTENT
        {
            return None;
        }
        Some(note(&format!(
            "this same call to {} has now failed {times} times in the same way. Change the call, or try something else.",
            wording::name(sent.name)
        )))
    }

    /// The file that a call has read or written whole. A result that no flag marks may be a refusal, so it has to show.
    pub fn file_shown(&self, entry: &Entry, sent: &SentCall<'_>, ending: &Ending) -> Option<PathBuf> {
        let role = entry.tool.role().filter(|role| matches!(role.job, Job::Read | Job::Write))?;
        let input = syntax::strict(sent.arguments).ok()?;
        let path = role.text(Slot::Path, &input)?;
        // A server has a working folder of its own, and a call that a rule denies has never run.
        if (entry.tool.is_of_server() && PathBuf::from(path).is_relative())
            || denied_value(&entry.contract, &input).is_some()
        {
            return None;
        }
        let is_shown = match ending {
            Ending::Unmarked(result) => {
                self.can.errors.effect_of_unmarked(result) == State::Succeeded
                    || self.folder.read(path).is_some_and(|file| quotes(result, &file))
            }
            ending => matches!(ending, Ending::Succeeded),
        };
        if is_shown { self.folder.real_path(path) } else { None }
    }
}

/// What a streak is counted by. `None` for a report that only repeats an earlier one.
pub fn outline(tool: &Tool, sent: &SentCall<'_>, ending: &Ending, result: Option<&str>) -> Option<Outline> {
    let steady = |text: &str| {
        let lines = text.lines().filter(|line| !VARYING_LABELS.iter().any(|label| line.starts_with(label)));
        fingerprint(&Vec::from_iter(lines))
    };
    let may_have_written = match ending {
        Ending::Over(_) => return None,
        Ending::Rejected(_) => false,
        _ => !tool.only_reads(),
    };
    let (call, error) = (sent.fingerprint(), ending.error().map(steady));
    let round = match error.clone().or_else(|| result.map(steady)) {
        Some(result) if !waits(tool, sent.arguments) => Some(fingerprint(&[&call, &result])),
        _ => None,
    };
    Some(Outline { call, error, round, may_have_written })
}

/// What an ending proves of a side effect.
fn effect(ending: &Ending) -> State {
    match ending {
        Ending::Succeeded => State::Succeeded,
        Ending::Unmarked(text) => outcome::of_unmarked(text),
        // If the journal still waits for a call that is over, it was refused, or else its report has been lost.
        Ending::Failed(text) | Ending::Over(text) => outcome::of_error(text),
        Ending::Rejected(_) => State::Failed,
    }
}

/// Whether a result has a line of this file in it, with or without its number.
fn quotes(result: &str, file: &str) -> bool {
    // `00012|     return x` becomes `return x`.
    fn from_first_letter(line: &str) -> &str {
        line.trim_start_matches(|c: char| !c.is_alphabetic()).trim_end()
    }
    let lines: HashSet<&str> = result.lines().map(from_first_letter).filter(|line| !line.is_empty()).collect();
    file.lines().any(|line| lines.contains(from_first_letter(line)))
}
