//! Whether a hunk that loses its line numbers still lands where they say.
//!
//! Codex looks for the hint, and then takes the first place where the old lines fit. It starts after the hunk before.
//! A hunk with no old lines goes to the end of the file.

use std::borrow::Cow;
use std::cell::Cell;
use std::collections::HashMap;

use super::header::Numbered;
use crate::edit::plain;

const NO_CONTEXT: &str = "is placed only by line numbers, which this tool does not read: add unchanged lines around it";
const SEVERAL_PLACES: &str =
    "fits several places, and this tool does not read line numbers: add unchanged lines until it fits only one";
const OUT_OF_ORDER: &str = "comes before the one above it in the file: send the hunks in the file's order";
const NO_PLACE: &str = "does not fit the file: read the file again, and copy its lines exactly";
const UNSEEN: &str = "has line numbers, which this tool does not read: start it with a bare `@@`, and give it unchanged lines that fit only one place";
const OTHER_HINT: &str = "names a line after `@@` that comes below its place: name one above it, or none";
const TOO_ALIKE: &str = "has line numbers that cannot be checked among so many like lines: start it with a bare `@@`";
const APPLIED: &str = "may have been applied already: read the file";

/// All the searches in a file may compare this many bytes for each of its own, and a few more.
const PASSES: usize = 64;
const SPARE_EFFORT: usize = 1 << 22;

/// What a line is compared by.
type Comparison = fn(&str) -> Cow<'_, str>;

/// The ways in which Codex compares lines, in the order in which it tries them.
const COMPARISONS: [Comparison; 4] =
    [|line| line.into(), |line| line.trim_end().into(), |line| line.trim().into(), loosest];

fn loosest(line: &str) -> Cow<'_, str> {
    if line.is_ascii() { line.trim().into() } else { line.trim().chars().map(plain).collect() }
}

/// In a file that cannot be seen, the first place that fits is known to be the numbered one only at line 1.
pub fn place_unseen(anchor: &Anchor<'_>, numbers: Numbered<'_>) -> Result<&'static str, &'static str> {
    if !anchor.old.iter().any(|line| line.contains(char::is_alphanumeric)) {
        return Err(NO_CONTEXT);
    }
    if numbers.start > 1 { Err(UNSEEN) } else { Ok("") }
}

/// What a hunk is placed by.
pub struct Anchor<'a> {
    pub old: Vec<&'a str>,
    pub is_at_end: bool,
}

/// Follows the hunks of one file. Its lines have an index, so that no hunk costs a pass over all of them.
pub struct Placer<'a> {
    pub file: &'a str,
    lines: Vec<&'a str>,
    /// The indexes at which each trimmed line stands.
    places: HashMap<Cow<'a, str>, Vec<usize>>,
    /// How many more bytes may be compared. Only a file of a few lines, much repeated, uses them up.
    effort: Cell<usize>,
    /// The index of the line after the last hunk.
    next: usize,
}

impl<'a> Placer<'a> {
    pub fn new(file: &'a str) -> Self {
        let (lines, mut places) = (Vec::from_iter(file.lines()), HashMap::<_, Vec<_>>::new());
        for (at, line) in lines.iter().enumerate() {
            places.entry(loosest(line)).or_default().push(at);
        }
        Self { file, lines, places, effort: Cell::new(SPARE_EFFORT + PASSES * file.len()), next: 0 }
    }

    /// Moves past a hunk that has no numbers.
    pub fn place(&mut self, anchor: &Anchor<'_>, hint: &str) {
        if let Some(at) = self.landing(anchor, hint)
            && !anchor.old.is_empty()
        {
            self.next = at + anchor.old.len();
        }
    }

    /// Moves past a hunk, and gives the hint to keep in the place of its numbers; or says why they cannot go.
    pub fn place_numbered(
        &mut self,
        anchor: &Anchor<'_>,
        new: &[&str],
        numbers: Numbered<'a>,
    ) -> Result<&'a str, &'static str> {
        let placed = self.landing_by(anchor, numbers);
        if self.is_spent() {
            return Err(TOO_ALIKE);
        }
        let (hint, next) = placed?;
        self.next = next;
        // The new lines may stand around the old ones.
        let (length, from) = (anchor.old.len(), next.saturating_sub(new.len()));
        let is_around = || self.find(new, from, COMPARISONS[0]).is_some_and(|at| at + length <= next);
        if length > 0 && new.len() > length && is_around() { Err(APPLIED) } else { Ok(hint) }
    }

    /// The hint to keep, and the index of the line after the hunk.
    fn landing_by(&self, anchor: &Anchor<'_>, numbers: Numbered<'a>) -> Result<(&'a str, usize), &'static str> {
        if anchor.old.is_empty() {
            let is_at_end = numbers.old_count == 0 && numbers.start == self.lines.len();
            return if is_at_end { Ok(("", self.next)) } else { Err(NO_CONTEXT) };
        }
        let numbered = numbers.start.saturating_sub(1);
        let mut landings = [numbers.hint, ""].into_iter().filter_map(|hint| Some((hint, self.landing(anchor, hint)?)));
        // Models count badly. Where the lines fit only once, the numbers tell nothing apart.
        let loosely = |from: usize| self.find(&anchor.old, from, loosest);
        let is_only_fit = |at: usize| loosely(0) == Some(at) && loosely(at + 1).is_none();
        if let Some((hint, at)) = landings.find(|&(_, at)| at == numbered || is_only_fit(at)) {
            if hint.is_empty()
                && self.first_starting_with(numbers.hint).is_some_and(|first| first >= at + anchor.old.len())
            {
                return Err(OTHER_HINT);
            }
            return Ok((hint, at + anchor.old.len()));
        }
        Err(match loosely(0) {
            None => NO_PLACE,
            Some(at) if is_only_fit(at) => OUT_OF_ORDER,
            Some(_) => SEVERAL_PLACES,
        })
    }

    /// The line from which Codex looks for a hunk, if it finds the hint.
    pub fn after_hint(&self, hint: &str) -> Option<usize> {
        if hint.is_empty() { Some(self.next) } else { Some(self.seek(&[hint], self.next)? + 1) }
    }

    /// The file's lines from this one on.
    pub fn lines_from(&self, at: usize) -> &[&'a str] {
        self.lines.get(at..).unwrap_or_default()
    }

    pub fn has_anywhere(&self, old: &[&str]) -> bool {
        self.find(old, 0, loosest).is_some()
    }

    /// A search that was broken off proves nothing.
    pub fn is_spent(&self) -> bool {
        self.effort.get() == 0
    }

    /// The line at which Codex would put a hunk.
    pub fn landing(&self, anchor: &Anchor<'_>, hint: &str) -> Option<usize> {
        let after_hint = self.after_hint(hint)?;
        let from = if anchor.is_at_end { self.lines.len().checked_sub(anchor.old.len())? } else { after_hint };
        match &anchor.old[..] {
            // A blank line at the end may only set the next hunk apart.
            [rest @ .., ""] if !rest.is_empty() => self.seek(&anchor.old, from).or_else(|| self.seek(rest, from)),
            old => self.seek(old, from),
        }
    }

    fn seek(&self, wanted: &[&str], from: usize) -> Option<usize> {
        COMPARISONS.into_iter().find_map(|compared| self.find(wanted, from, compared))
    }

    /// Git cuts a long hint short, and models leave out a function's parameters.
    fn first_starting_with(&self, hint: &str) -> Option<usize> {
        let whole = if hint.is_empty() { Some(0) } else { self.find(&[hint], 0, loosest) };
        whole.or_else(|| {
            self.effort.set(self.effort.get().saturating_sub(self.lines.len()));
            self.lines.iter().position(|line| line.trim_start().starts_with(hint.trim_start()))
        })
    }

    /// The first index from `from` on at which `wanted` stands. Only the places of its rarest line are tried.
    fn find(&self, wanted: &[&str], from: usize, compared: Comparison) -> Option<usize> {
        let places_of = |line: &&str| self.places.get(&*loosest(line)).map_or(&[][..], Vec::as_slice);
        let (offset, places) = wanted.iter().map(places_of).enumerate().min_by_key(|(_, places)| places.len())?;
        for place in &places[places.partition_point(|place| *place < from + offset)..] {
            if self.is_spent() {
                break;
            }
            if self.has_at(wanted, place - offset, compared) {
                return Some(place - offset);
            }
        }
        None
    }

    fn has_at(&self, wanted: &[&str], at: usize, compared: Comparison) -> bool {
        let is_same = |(real, sent): (&&str, &&str)| {
            self.effort.set(self.effort.get().saturating_sub(1 + real.len().max(sent.len())));
            compared(real) == compared(sent)
        };
        let real = self.lines.get(at..at + wanted.len());
        self.effort.set(self.effort.get().saturating_sub(1));
        real.is_some_and(|real| real.iter().zip(wanted).all(is_same))
    }
}
