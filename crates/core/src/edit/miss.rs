//! Why an edit misses, said so that the model need not read the file again.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::Range;

use super::Replacement;
use super::lines::{self, FileLines, Line};
use crate::field_path::FieldPath;
use crate::wording;

const MOST_QUOTED_LINES: usize = 12;
const LONGEST_QUOTED_LINE: usize = 200;
const MOST_PLACES_NAMED: usize = 5;
/// A line that the file has more often than this says nothing of where the model meant.
const COMMON: usize = 32;

/// Single lines are counted from 1, and ranges of them from 0.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reason {
    Several(Vec<usize>),
    /// The new text stands at this line already.
    Applied(usize),
    /// These are the lines but for layout, and the edit cannot be carried over to them.
    Layout(Range<usize>),
    Nearest {
        lines: Range<usize>,
        differs_at: usize,
    },
    Nowhere,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Miss {
    /// The field that holds the old text.
    pub at: FieldPath,
    reason: Reason,
    /// The file's own lines, with their numbers.
    quote: String,
}

impl Miss {
    pub(super) fn new(at: FieldPath, reason: Reason, file: &str) -> Self {
        let (lines, first) = match &reason {
            Reason::Layout(lines) => (lines.clone(), lines.start),
            Reason::Nearest { lines, differs_at } => (lines.clone(), differs_at.saturating_sub(MOST_QUOTED_LINES / 2)),
            _ => (0..0, 0),
        };
        let shown = file.lines().enumerate().take(lines.end).skip(lines.start.max(first)).take(MOST_QUOTED_LINES);
        let printable = |line: &str| {
            let end = line.char_indices().nth(LONGEST_QUOTED_LINE).map_or(line.len(), |(at, _)| at);
            let parts = Vec::from_iter(line[..end].split('\t').map(wording::printable));
            parts.join("\t") + if end < line.len() { "…" } else { "" }
        };
        Self { at, reason, quote: shown.map(|(index, line)| format!("\n{}|{}", index + 1, printable(line))).collect() }
    }

    /// What is wrong, with nothing of the file but line numbers.
    pub fn summary(&self) -> String {
        let old = self.at.label();
        let range = |lines: &Range<usize>| match lines.len() {
            1 => format!("line {}", lines.end),
            _ => format!("lines {} to {}", lines.start + 1, lines.end),
        };
        match &self.reason {
            Reason::Several(places) => {
                let named = Vec::from_iter(places.iter().take(MOST_PLACES_NAMED).map(usize::to_string)).join(", ");
                let more = if places.len() > MOST_PLACES_NAMED { " and more" } else { "" };
                format!("{old} fits several places in the file, at lines {named}{more}")
            }
            Reason::Applied(line) => format!("the edit seems to be already applied: the new text is at line {line}"),
            Reason::Layout(lines) => {
                format!("{old} differs from {} of the file in white space or layout", range(lines))
            }
            Reason::Nearest { lines, differs_at } if lines.len() > 1 => {
                format!("{old} is not in the file: it is nearest to {}, and line {differs_at} differs", range(lines))
            }
            Reason::Nearest { differs_at, .. } => {
                format!("{old} is not in the file: it is nearest to line {differs_at}")
            }
            Reason::Nowhere => format!("{old} is not in the file, and no part of the file is like it"),
        }
    }

    pub fn advice(&self) -> &'static str {
        match self.reason {
            Reason::Several(_) => "Add lines around it until it fits only one.",
            Reason::Applied(_) => "If that is the change that you meant, go on without it.",
            _ => {
                "Read the file, and copy the text exactly. If the edit went through all the same, check what it wrote."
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

/// Why `sent` fits nowhere, even loosely. `plainest` is its old text without any escapes or line numbers.
pub fn reason_for(file: &FileLines<'_>, sent: &Replacement, plainest: &str) -> Reason {
    let keys = |text| Vec::from_iter(lines::split(text).iter().filter(|line| !line.is_blank()).map(Line::key));
    let (old, new) = (keys(&sent.old), keys(&sent.new));
    let known: HashSet<_> = old.iter().collect();
    let adds_words = new.iter().any(|key| !known.contains(key) && key.contains(char::is_alphanumeric));
    // A new text that has nothing of the old one, such as `pass`, may stand anywhere.
    let is_like_old = new.iter().any(|key| known.contains(key) && key.contains(char::is_alphanumeric))
        || old.first().zip(new.first()).is_some_and(|(old, new)| 2 * shared_ends(new, old) >= old.len());
    if adds_words
        && is_like_old
        && let [place] = file.find(&sent.new).as_slice()
    {
        return Reason::Applied(place.start + 1);
    }
    let by_lines = nearest_lines(file, &old).or_else(|| nearest_lines(file, &keys(plainest)));
    by_lines.or_else(|| nearest_by_words(file, &old)).unwrap_or(Reason::Nowhere)
}

/// The place at which most of the lines are the same.
fn nearest_lines(file: &FileLines<'_>, old: &[String]) -> Option<Reason> {
    let with_words = old.iter().filter(|key| key.contains(char::is_alphanumeric));
    let mut positions: HashMap<&str, Vec<usize>> = with_words.map(|key| (key.as_str(), Vec::new())).collect();
    for (position, key) in file.keys().enumerate() {
        if let Some(positions) = positions.get_mut(key).filter(|positions| positions.len() <= COMMON) {
            positions.push(position);
        }
    }
    let mut votes = BTreeMap::<usize, usize>::new();
    for (offset, key) in old.iter().enumerate() {
        let telling = positions.get(key.as_str()).filter(|positions| positions.len() <= COMMON);
        for position in telling.into_iter().flatten() {
            *votes.entry(position.saturating_sub(offset)).or_default() += key.len();
        }
    }
    let mut likeliest = Vec::from_iter(votes);
    likeliest.sort_by_key(|(_, weight)| Reverse(*weight));
    let keys = Vec::from_iter(file.keys());
    let likeness =
        |first: &usize| keys[*first..].iter().zip(old).map(|(real, sent)| shared_ends(real, sent)).sum::<usize>();
    let first = likeliest.into_iter().take(COMMON).map(|(first, _)| first).rev().max_by_key(likeness)?;
    Some(nearest_from(file, old, first))
}

/// How much two lines have in common at their starts and at their ends.
fn shared_ends(real: &str, sent: &str) -> usize {
    let start = real.bytes().zip(sent.bytes()).take_while(|(real, sent)| real == sent).count();
    let end = real.bytes().rev().zip(sent.bytes().rev()).take_while(|(real, sent)| real == sent).count();
    (start + end).min(sent.len())
}

/// The place whose first line has most words in common with that of `old`, if that is half of them.
fn nearest_by_words(file: &FileLines<'_>, old: &[String]) -> Option<Reason> {
    fn words(line: &str) -> impl Iterator<Item = &str> {
        line.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
    }
    let wanted: HashSet<_> = words(old.first()?).collect();
    let shared = |key| words(key).filter(|word| wanted.contains(word)).collect::<HashSet<_>>().len();
    let (first, count) = file.keys().map(shared).enumerate().max_by_key(|(at, count)| (*count, usize::MAX - at))?;
    if count > 0 && 2 * count >= wanted.len() { Some(nearest_from(file, old, first)) } else { None }
}

fn nearest_from(file: &FileLines<'_>, old: &[String], first: usize) -> Reason {
    let last = (first + old.len()).min(file.filled.len()) - 1;
    let same = file.keys().skip(first).zip(old).take_while(|(real, sent)| real == sent).count();
    let differs_at = file.filled[(first + same).min(last)] + 1;
    Reason::Nearest { lines: file.filled[first]..file.filled[last] + 1, differs_at }
}
