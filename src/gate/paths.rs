//! What the model is told of a path or a range of lines that has missed.

use super::errors::{Ending, Meaning};
use super::{Gate, SentCall};
use toolsplint_core::engine::{Job, Json, Role, Slot, Tool, WorkingFolder, nearest, needs_file, note, syntax, wording};

/// An error with none of these words may be a refusal, after which not even a file's length may be told.
const RANGE_WORDS: [&str; 5] = ["offset", "range", "beyond", "exceeds", "past the end"];
/// The most that a harness says of a read that has found no line, beside its path.
const LONGEST_WITHOUT_LINES: usize = 500;

impl Gate<'_> {
    /// For a read or an edit that has ended.
    pub(super) fn path_note(&self, tool: &Tool, sent: &SentCall<'_>, ending: &Ending, result: &str) -> Option<String> {
        let role = tool.role().filter(|role| role.job == Job::Read || ending.error().is_some())?;
        let input = syntax::strict(sent.arguments).ok()?;
        let path = role.text(Slot::Path, &input)?;
        let is_denied = ending.error().is_some_and(|error| self.can.errors.say(Meaning::Denied, error));
        if tool.is_of_server() || is_denied || !needs_file(&role, &input) {
            return None;
        }
        if ending.error().is_some() && self.folder.is_absent(path) {
            return self.missing_file_note(path);
        }
        self.past_the_end_note(&role, &input, ending, result)
    }

    fn missing_file_note(&self, path: &str) -> Option<String> {
        let folder = WorkingFolder::of(self.folder)?;
        let names = folder.names_in(path);
        let missing = match names.strip_prefix(folder.names().as_slice()) {
            Some(inner) => inner.join("/"),
            None => format!("/{}", names.join("/")),
        };
        let listing = self.folder.listing(&missing);
        let named = Vec::from_iter(nearest(&missing, &listing).into_iter().map(wording::path));
        if named.is_empty() {
            return None;
        }
        Some(note(&format!(
            "{} does not exist. The working folder, {}, has {}.",
            wording::path(path),
            wording::path(&folder.text),
            named.join(" and ")
        )))
    }

    fn past_the_end_note(&self, role: &Role, input: &Json, ending: &Ending, result: &str) -> Option<String> {
        let number = |slot| input.number(role.field(slot)?);
        let in_range = || input.list(role.field(Slot::LineRange)?).first()?.to_value().as_u64();
        let first = number(Slot::FirstLine).or_else(in_range).or_else(|| number(Slot::SkippedLines)?.checked_add(1))?;
        let path = role.text(Slot::Path, input)?;
        let (result, may_be_past) = match ending {
            // A hook is given the result among other members, so only its length shows that it has lines.
            Ending::Succeeded => (result, true),
            Ending::Unmarked(result) | Ending::Failed(result) => {
                let names_range = || RANGE_WORDS.iter().any(|word| result.to_lowercase().contains(word));
                (result.trim(), result.trim().is_empty() || names_range())
            }
            _ => return None,
        };
        if first <= 1 || !may_be_past || result.len() >= LONGEST_WITHOUT_LINES + path.len() {
            return None;
        }
        let lines = self.folder.read(path)?.lines().count() as u64;
        let length = format!("{lines} line{}", if lines == 1 { "" } else { "s" });
        if first <= lines || result.contains(&length) {
            return None;
        }
        Some(note(&format!("{} has {length}, and your read starts after its end.", wording::path(path))))
    }

    /// For a write that is about to make a misspelt twin of the working folder. It waits for the result, perhaps on disk,
    /// so it holds nothing of the call.
    pub(super) fn twin_note(&self, tool: &Tool, input: &Json) -> Option<String> {
        let role = tool.role().filter(|role| matches!(role.job, Job::Write | Job::Edit) && !needs_file(role, input))?;
        let folder = WorkingFolder::of(self.folder)?;
        let names = folder.names_in(role.text(Slot::Path, input)?);
        let front = names.get(..folder.names().len())?;
        if tool.is_of_server() || !folder.has_twin_in(front) || !self.folder.is_absent(&folder.absolute(front)) {
            return None;
        }
        Some(note(&format!(
            "your path is outside the working folder, {}, in a new folder that is spelled almost like it. If that was a \
             slip, write the file in the working folder, and remove the stray one.",
            wording::path(&folder.text)
        )))
    }
}
