//! Carries an edit over to the file's own lines. Those that the model left alone keep their bytes.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::lines::{self, FileLines, Line, plain};
use super::{Replacement, indent};

/// To tell which lines have changed takes up to the square of their number.
const MOST_LINES: usize = 2000;

/// A line that is not blank, with the blank ones before it.
struct Entry<'l, 't> {
    gap: &'l [Line<'t>],
    line: Line<'t>,
}

fn entries<'l, 't>(lines: &'l [Line<'t>]) -> Vec<Entry<'l, 't>> {
    let runs = lines.split_inclusive(|line| !line.is_blank()).filter_map(<[_]>::split_last);
    runs.filter(|(line, _)| !line.is_blank()).map(|(line, gap)| Entry { gap, line: *line }).collect()
}

/// The line breaks before a text's first word, and after its last.
fn edges(text: &str) -> (usize, usize) {
    let breaks = |space: &str| space.matches('\n').count();
    (breaks(&text[..text.len() - text.trim_start().len()]), breaks(&text[text.trim_end().len()..]))
}

/// The edit of `old` into `new`, as one of the lines at `place`. `None` if any part of that would be a guess.
pub fn onto(file: &FileLines<'_>, place: Range<usize>, old: &str, new: &str) -> Option<Replacement> {
    let squeezed = |text: &str| text.split_whitespace().collect::<String>();
    if squeezed(old) == squeezed(new) {
        return None;
    }
    if new.trim().is_empty() {
        return deletion(file, place, old, new);
    }
    // With fewer line breaks around it than the old text has, the new one would be joined to its neighbours.
    let (before, after) = (edges(new).0.checked_sub(edges(old).0)?, edges(new).1.checked_sub(edges(old).1)?);
    let (old_lines, new_lines) = (lines::split(old), lines::split(new));
    let real = &file.all[place];
    let (mut old, mut new, real_entries) = (entries(&old_lines), entries(&new_lines), entries(real));
    (old.first_mut()?.gap, new.first_mut()?.gap) = (&[], &[]);
    let line_end = real.iter().chain(&file.all).map(|line| line.end).find(|end| !end.is_empty()).unwrap_or("\n");
    let indents = indents(file, &real_entries, &old, &new)?;
    let mut writer = Writer { text: line_end.repeat(before), line_end, indents };
    writer.write(&real_entries, &old, &new)?;
    Some(Replacement { old: joined(real, false), new: without_end(&writer.text).to_owned() + &line_end.repeat(after) })
}

fn without_end(text: &str) -> &str {
    text.strip_suffix('\n').map_or(text, |text| text.strip_suffix('\r').unwrap_or(text))
}

fn joined(lines: &[Line<'_>], with_end: bool) -> String {
    let text: String = lines.iter().flat_map(|line| [line.text, line.end]).collect();
    if with_end { text } else { without_end(&text).to_owned() }
}

/// The lines go with as many of the line breaks around them as the model has taken away.
fn deletion(file: &FileLines<'_>, place: Range<usize>, old: &str, new: &str) -> Option<Replacement> {
    let (old_lines, real) = (lines::split(old), &file.all[place.clone()]);
    indents(file, &entries(real), &entries(&old_lines), &[])?;
    let (before, after) = edges(old);
    let Some(more) = (before + after).checked_sub(new.matches('\n').count())?.checked_sub(1) else {
        return Some(Replacement { old: joined(real, false), new: String::new() });
    };
    let blank = file.all[place.end..].iter().take(more).take_while(|line| line.is_blank()).count();
    Some(Replacement { old: joined(&file.all[place.start..place.end + blank], true), new: String::new() })
}

struct Indents<'t> {
    table: BTreeMap<&'t str, String>,
    /// The indentation of the first line, if the model has started its texts after that.
    first: Option<String>,
}

fn indents<'t>(
    file: &FileLines<'_>,
    real: &[Entry<'_, '_>],
    old: &[Entry<'_, 't>],
    new: &[Entry<'_, 't>],
) -> Option<Indents<'t>> {
    let pairs: Vec<_> = old.iter().zip(real).map(|(old, real)| (old.line.indent(), real.line.indent())).collect();
    let wanted = |new: &[Entry<'_, 't>]| new.iter().map(|entry| entry.line.indent()).collect::<BTreeSet<_>>();
    let (&(first, its_own), others) = pairs.split_first()?;
    let starts_at_word = first.is_empty() && new.first().is_none_or(|entry| entry.line.indent().is_empty());
    // From one line that starts at its first word, there is no telling where the lines after it are measured from.
    let is_in_doubt = starts_at_word && others.is_empty() && !its_own.is_empty() && new.len() > 1;
    let is_measured_from_margin = || new.iter().skip(1).all(|entry| !entry.line.indent().is_empty());
    if is_in_doubt && is_measured_from_margin() {
        return None;
    }
    if let Some(table) = indent::table(&file.all, &pairs, &wanted(new), false) {
        return Some(Indents { table, first: None });
    }
    if !starts_at_word {
        return None;
    }
    let table = indent::table(&file.all, others, &wanted(new.get(1..).unwrap_or_default()), true)?;
    Some(Indents { table, first: Some(its_own.to_owned()) })
}

struct Writer<'t> {
    text: String,
    line_end: &'t str,
    indents: Indents<'t>,
}

impl Writer<'_> {
    fn write(&mut self, real: &[Entry<'_, '_>], old: &[Entry<'_, '_>], new: &[Entry<'_, '_>]) -> Option<()> {
        let texts = |entries: &[Entry<'_, '_>]| {
            Vec::from_iter(entries.iter().map(|entry| entry.line.text.trim_end().to_owned()))
        };
        if old.len().min(new.len()) > MOST_LINES {
            return None;
        }
        // A curly quote that the model has typed for the file's straight one would break the code that it adds.
        let real_text: String = real.iter().map(|entry| entry.line.text).collect();
        let typographic = old.iter().flat_map(|entry| entry.line.text.chars()).filter(|c| plain(*c) != *c);
        let habits: BTreeSet<char> =
            BTreeSet::from_iter(typographic).into_iter().filter(|c| !real_text.contains(*c)).collect();
        for step in capture_diff_slices(Algorithm::Myers, &texts(old), &texts(new)) {
            let (tag, mut olds, mut news) = step.as_tag_tuple();
            loop {
                match (olds.next(), news.next()) {
                    (Some(from), Some(to)) => {
                        self.gap(real[from].gap, old[from].gap.len(), new[to].gap.len());
                        if tag == DiffTag::Equal {
                            self.kept(&real[from].line, &new[to].line)?;
                        } else {
                            let content = with_typography_of(&real[from].line, &old[from].line, &new[to].line)?;
                            self.changed(&new[to].line, &content, &habits)?;
                        }
                    }
                    (Some(from), None) => self.gap(real[from].gap, old[from].gap.len(), 0),
                    (None, Some(to)) => {
                        self.gap(&[], 0, new[to].gap.len());
                        self.changed(&new[to].line, new[to].line.content(), &habits)?;
                    }
                    (None, None) => break,
                }
            }
        }
        Some(())
    }

    /// The file's blank lines stay, but for those that the model has taken away or added.
    fn gap(&mut self, real: &[Line<'_>], old: usize, new: usize) {
        let count = if new > old { real.len().max(new) } else { real.len().saturating_sub(old - new) };
        self.text += &joined(&real[..count.min(real.len())], true);
        self.text += &self.line_end.repeat(count.saturating_sub(real.len()));
    }

    fn indent_for(&mut self, line: &Line<'_>) -> Option<String> {
        self.indents.first.take().or_else(|| self.indents.table.get(line.indent()).cloned())
    }

    fn kept(&mut self, real: &Line<'_>, new: &Line<'_>) -> Option<()> {
        if self.indent_for(new)? != real.indent() {
            return None;
        }
        self.text.extend([real.text, if real.end.is_empty() { self.line_end } else { real.end }]);
        Some(())
    }

    fn changed(&mut self, new: &Line<'_>, content: &str, habits: &BTreeSet<char>) -> Option<()> {
        let indent = self.indent_for(new)?;
        self.text.extend([indent.as_str(), content, self.line_end]);
        if content.chars().any(|c| habits.contains(&c)) { None } else { Some(()) }
    }
}

/// `new`, with the file's quotes and dashes before and after the part that has changed. `None` if they differ inside it.
fn with_typography_of(real: &Line<'_>, old: &Line<'_>, new: &Line<'_>) -> Option<String> {
    let chars = |line: &Line<'_>| Vec::from_iter(line.content().trim_end().chars());
    let (real, old, changed) = (chars(real), chars(old), chars(new));
    if real == old {
        return Some(new.content().to_owned());
    }
    let start = old.iter().zip(&changed).take_while(|(old, new)| old == new).count();
    let end = old[start..].iter().rev().zip(changed[start..].iter().rev()).take_while(|(old, new)| old == new).count();
    let middle = start..old.len() - end;
    if real.get(middle.clone())? != &old[middle.clone()] {
        return None;
    }
    Some(real[..start].iter().chain(&changed[start..changed.len() - end]).chain(&real[middle.end..]).collect())
}
