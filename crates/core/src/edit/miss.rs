//! Why an edit misses, said so that the model need not read the file again.

use std::collections::HashSet;
use std::ops::Range;

use super::refused::Refused;
use crate::field_path::FieldPath;
use crate::wording;

/// A place of up to this many lines is quoted whole. Of a longer one, the lines that differ are, with their neighbours.
const SHORT_PLACE: usize = 12;
const MOST_QUOTED_LINES: usize = 60;
/// A line that differs is cut much later than one that is only there to show the place.
const LONGEST_CONTEXT: usize = 200;
const LONGEST_DIFFERING: usize = 2000;
const MOST_PLACES_NAMED: usize = 5;

/// A number that is said is counted from 1. Ranges and `differing` are counted from 0.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reason {
    Several(Vec<usize>),
    /// The new text stands at this line already.
    Applied(usize),
    /// These are the lines but for layout, and the edit cannot be carried over to them.
    Layout(Range<usize>, Refused),
    Nearest {
        lines: Range<usize>,
        differing: Vec<usize>,
    },
    Nowhere,
}

impl Reason {
    pub fn among(places: &[Range<usize>]) -> Self {
        Self::Several(places.iter().map(|place| place.start + 1).collect())
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Miss {
    /// The field that holds the old text, or the patch.
    pub at: FieldPath,
    /// The file, as the call names it.
    pub path: String,
    /// The tool would not refuse the call, but write its own guess.
    pub is_guessed_at: bool,
    /// What the note calls the old text.
    subject: String,
    reason: Reason,
    /// The file's own lines, with their numbers.
    quote: String,
}

impl Miss {
    /// The miss of the text `old`, in the field `at`, in the `file` at `path`.
    pub fn new(at: FieldPath, path: &str, file: &str, old: &str, reason: Reason) -> Self {
        let quote = quote(file, old, &reason);
        Self { subject: at.label(), at, path: path.to_owned(), is_guessed_at: false, reason, quote }
    }

    /// The same for the hunk of this number, counted from 1, among those of its file.
    pub fn of_hunk(self, number: usize) -> Self {
        Self { subject: format!("hunk {number} for {}", wording::path(&self.path)), ..self }
    }

    /// A stable word for the reason, which holds nothing of the call.
    pub fn name(&self) -> &'static str {
        match &self.reason {
            Reason::Several(_) => "several_places",
            Reason::Applied(_) => "applied",
            Reason::Layout(_, refused) => refused.0,
            Reason::Nearest { .. } | Reason::Nowhere => "not_found",
        }
    }

    /// What is wrong, with nothing of the file but line numbers.
    pub fn summary(&self) -> String {
        let old = &self.subject;
        let range = |lines: &Range<usize>| match lines.len() {
            1 => format!("line {}", lines.end),
            _ => format!("lines {} to {}", lines.start + 1, lines.end),
        };
        match &self.reason {
            Reason::Several(places) => format!("{old} fits several places in the file, at lines {}", numbers(places)),
            Reason::Applied(line) => format!("the change to {old} is already applied: the new text is at line {line}"),
            Reason::Layout(lines, _) => {
                format!("{old} differs from {} of the file in white space or layout", range(lines))
            }
            Reason::Nearest { lines, differing } => {
                let which = match Vec::from_iter(differing.iter().map(|at| at + 1)).as_slice() {
                    _ if lines.len() == 1 => String::new(),
                    [one] => format!(", and line {one} differs"),
                    several => format!(", and lines {} differ", numbers(several)),
                };
                format!("{old} is not in the file: it is nearest to {}{which}", range(lines))
            }
            Reason::Nowhere => format!("{old} is not in the file, and no part of the file is like it"),
        }
    }

    pub fn advice(&self) -> &'static str {
        match self.reason {
            Reason::Several(_) => "Add lines around it until it fits only one.",
            Reason::Applied(_) => "If that is the change that you meant, go on without it.",
            // Told only to read a file that it has just read, a small model recites it and makes no call.
            _ => {
                "Make the call again, with text that is copied exactly from the file. If you have not read it, do so first."
            }
        }
    }

    /// Advice that shows the file's own lines, if there are any to show.
    pub fn advice_with_lines(&self) -> Option<String> {
        if self.quote.is_empty() {
            return None;
        }
        Some(format!("Copy the text exactly from the file, which has this after each `|`:{}", self.quote))
    }
}

fn numbers(all: &[usize]) -> String {
    let named = Vec::from_iter(all.iter().take(MOST_PLACES_NAMED).map(usize::to_string)).join(", ");
    if all.len() > MOST_PLACES_NAMED { named + " and more" } else { named }
}

fn quote(file: &str, old: &str, reason: &Reason) -> String {
    let (Reason::Layout(place, _) | Reason::Nearest { lines: place, .. }) = reason else { return String::new() };
    let (lines, sent) = (Vec::from_iter(file.lines().take(place.end)), HashSet::<&str>::from_iter(old.lines()));
    let place = place.start..lines.len();
    let mut differing = if let Reason::Nearest { differing, .. } = reason { differing.clone() } else { Vec::new() };
    differing.extend(place.clone().filter(|at| !sent.contains(lines[*at])));

    let mut shown = Vec::new();
    let neighbours = differing.iter().flat_map(|at| [at.saturating_sub(1), at + 1]);
    let whole = place.clone().take(if place.len() <= SHORT_PLACE || differing.is_empty() { SHORT_PLACE } else { 0 });
    for at in differing.iter().copied().chain(whole).chain(neighbours).filter(|at| place.contains(at)) {
        if shown.len() < MOST_QUOTED_LINES && !shown.contains(&at) {
            shown.push(at);
        }
    }
    shown.sort_unstable();
    let mut quote = String::new();
    for at in shown {
        let (line, longest) = (lines[at], if sent.contains(lines[at]) { LONGEST_CONTEXT } else { LONGEST_DIFFERING });
        let end = line.char_indices().nth(longest).map_or(line.len(), |(end, _)| end);
        let parts = Vec::from_iter(line[..end].split('\t').map(wording::printable));
        quote += &format!("\n{}|{}{}", at + 1, parts.join("\t"), if end < line.len() { "…" } else { "" });
    }
    quote
}
