//! Applies the model's own difference, from its old text to its new one, to the file's bytes. It knows no language.

mod changes;
mod indents;

use std::ops::Range;

use super::lines::{self, FileLines, Line, plain, without_end};
use super::refused::Refused;
use changes::{LineChange, entries};
use indents::Indents;

/// To tell which lines have changed takes up to the square of their number.
const MOST_LINES: usize = 2000;

/// Lines of the file, and what is to stand in their place.
pub struct Spliced {
    pub lines: Range<usize>,
    pub old: String,
    pub new: String,
}

/// The edit of `old` into `new`, as one of the lines at `place`, which are those of `old` but for layout.
pub fn splice(file: &FileLines<'_>, place: Range<usize>, old: &str, new: &str) -> Result<Spliced, Refused> {
    let squeezed = |text: &str| text.split_whitespace().collect::<String>();
    if squeezed(old) == squeezed(new) || open_indent(old) != open_indent(new) {
        return Err(Refused::ONLY_SPACE);
    }
    let (old_lines, new_lines) = (lines::split(old), lines::split(new));
    let (real, sent, meant) = (entries(&file.all[place.clone()]), entries(&old_lines), entries(&new_lines));
    if sent.len().max(meant.len()) > MOST_LINES {
        return Err(Refused::TOO_LONG);
    }
    let changes = changes::between(&real, &sent, &meant);
    let indents = Indents::of(file, &changes, [old, new].map(|text| !text.starts_with(char::is_whitespace)))?;
    let (old_edges, new_edges) = (Edges::of(old), Edges::of(new));
    if meant.is_empty() {
        let breaks = (old_edges.before + old_edges.after).checked_sub(new_edges.before).ok_or(Refused::ONLY_SPACE)?;
        let lines = widened(file, place, 0, breaks.saturating_sub(1));
        return Ok(Spliced { old: joined(&file.all[lines.clone()], breaks > 0), new: String::new(), lines });
    }
    if (new_edges.before == 0 && old_edges.before > 0) || (new_edges.after == 0 && old_edges.after > 0) {
        return Err(Refused::JOINS_LINES);
    }
    let mut ends = file.all[place.clone()].iter().chain(&file.all).map(|line| line.end);
    let line_end = ends.find(|end| !end.is_empty()).unwrap_or("\n");
    let mut writer = Writer { line_end, ..Writer::default() };
    writer.write(&changes, &indents)?;

    let (added, removed) = (new_edges.beyond(old_edges), old_edges.beyond(new_edges));
    let lines = widened(file, place, removed.before, removed.after);
    let new = [&line_end.repeat(added.before), without_end(&writer.text), &line_end.repeat(added.after)].concat();
    Ok(Spliced { old: joined(&file.all[lines.clone()], false), new, lines })
}

/// The line breaks before a text's first word, and after its last.
#[derive(Clone, Copy)]
struct Edges {
    before: usize,
    after: usize,
}

impl Edges {
    fn of(text: &str) -> Self {
        let (lead, trail) = (&text[..text.len() - text.trim_start().len()], &text[text.trim_end().len()..]);
        Self { before: lead.matches('\n').count(), after: trail.matches('\n').count() }
    }

    fn beyond(self, other: Self) -> Self {
        Self { before: self.before.saturating_sub(other.before), after: self.after.saturating_sub(other.after) }
    }
}

/// The indentation that a text gives the line after it.
fn open_indent(text: &str) -> &str {
    text.rsplit_once('\n').map(|(_, last)| last).filter(|last| last.trim().is_empty()).unwrap_or_default()
}

/// `place` with up to so many of the blank lines around it.
fn widened(file: &FileLines<'_>, place: Range<usize>, before: usize, after: usize) -> Range<usize> {
    let above = file.all[..place.start].iter().rev().take(before).take_while(|line| line.is_blank()).count();
    let below = file.all[place.end..].iter().take(after).take_while(|line| line.is_blank()).count();
    place.start - above..place.end + below
}

fn joined(lines: &[Line<'_>], with_last_end: bool) -> String {
    let mut text: String = lines.iter().flat_map(|line| [line.text, line.end]).collect();
    if !with_last_end && let Some(last) = lines.last() {
        text.truncate(text.len() - last.end.len());
    }
    text
}

#[derive(Default)]
struct Writer<'t> {
    text: String,
    line_end: &'t str,
    /// All that comes from the model, and not from the file.
    typed: String,
    /// The plain characters that the model has for typographic ones of the file's, where those are written anew.
    flattened: Vec<char>,
}

impl Writer<'_> {
    fn write(&mut self, changes: &[LineChange<'_>], indents: &Indents<'_>) -> Result<(), Refused> {
        let (mut follows_addition, mut is_first, mut curls) = (false, true, false);
        for change in changes {
            if let LineChange::Paired { real, old, .. } | LineChange::Removed { real, old } = change {
                let mut pairs = real.line.words().chars().zip(old.line.words().chars());
                curls |= pairs.any(|(real, old)| real != old && plain(old) != old);
            }
            match change {
                LineChange::Paired { real, old, new } => {
                    // After an added line, a blank one is wanted even if the old text was wrong to have it.
                    let remembered = if follows_addition { old.gap.len().min(real.gap.len()) } else { old.gap.len() };
                    self.gap(real.gap, remembered, new.gap.len());
                    self.text += indents.of_line(&new.line, is_first)?;
                    self.line(&real.line, &old.line, &new.line);
                }
                LineChange::Removed { real, old } => {
                    self.gap(real.gap, old.gap.len(), 0);
                    self.lose(real.line.words().chars().zip(old.line.words().chars()));
                    continue;
                }
                LineChange::Added { new } => {
                    self.gap(&[], 0, new.gap.len());
                    self.text.extend([indents.of_line(&new.line, is_first)?, new.line.content(), self.line_end]);
                    self.typed += new.line.content();
                }
            }
            (follows_addition, is_first) = (matches!(change, LineChange::Added { .. }), false);
        }
        // A model that types “ for the file's " would put it into code. One that types " for “ would end a string.
        if self.typed.contains(|c| (curls && plain(c) != c) || self.flattened.contains(&c)) {
            return Err(Refused::TYPOGRAPHY);
        }
        Ok(())
    }

    /// The file's blank lines stay, but for those that the model has taken away or added.
    fn gap(&mut self, real: &[Line<'_>], old: usize, new: usize) {
        let count = if new > old { real.len().max(new) } else { real.len().saturating_sub(old - new) };
        self.text += &joined(&real[..count.min(real.len())], true);
        self.text += &self.line_end.repeat(count.saturating_sub(real.len()));
    }

    /// Writes the file's line, but for the part between the model's first change and its last.
    fn line(&mut self, real: &Line<'_>, old: &Line<'_>, new: &Line<'_>) {
        let [its, before, after] = [real, old, new].map(|line| Vec::from_iter(line.words().chars()));
        let start = before.iter().zip(&after).take_while(|(before, after)| before == after).count();
        let ends = before[start..].iter().rev().zip(after[start..].iter().rev());
        let end = ends.take_while(|(before, after)| before == after).count();
        let (replaced, typed) = (start..its.len() - end, &after[start..after.len() - end]);
        self.lose(its[replaced.clone()].iter().copied().zip(before[start..].iter().copied()));
        self.typed.extend(typed);
        self.text.extend(its[..start].iter().chain(typed).chain(&its[replaced.end..]));
        self.text += if new.trailing_space() == old.trailing_space() { real } else { new }.trailing_space();
        self.text += if real.end.is_empty() { self.line_end } else { real.end };
    }

    /// Takes note of characters of the file's that go, each with what the model has for it.
    fn lose(&mut self, pairs: impl Iterator<Item = (char, char)>) {
        for (real, old) in pairs {
            if real != old && !self.flattened.contains(&old) {
                self.flattened.push(old);
            }
        }
    }
}
