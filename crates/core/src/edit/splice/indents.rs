//! The file's indentation for each of the model's. Only the old text says which is which: no depth is worked out.

use std::collections::{HashMap, HashSet};

use super::changes::LineChange;
use crate::edit::lines::{FileLines, Line};
use crate::edit::refused::Refused;

pub struct Indents<'t> {
    /// `None` if the old text has the file's indentation, so that new lines are written as sent.
    table: Option<HashMap<&'t str, &'t str>>,
    /// That of the first line, if both texts start after it.
    first: Option<&'t str>,
}

impl<'t> Indents<'t> {
    /// The flags say whether the old text and the new one start at a word.
    pub fn of(
        file: &FileLines<'_>,
        changes: &[LineChange<'t>],
        [old_at_word, new_at_word]: [bool; 2],
    ) -> Result<Self, Refused> {
        let (mut pairs, mut new) = (Vec::new(), Vec::new());
        for change in changes {
            if let LineChange::Paired { real, old, .. } | LineChange::Removed { real, old } = change {
                pairs.push((old.line.indent(), real.line.indent()));
            }
            if let LineChange::Paired { new: entry, .. } | LineChange::Added { new: entry } = change {
                new.push(entry.line.indent());
            }
        }
        let (margin, in_place) = (pairs[0].1, HashSet::<&str>::from_iter(pairs.iter().map(|(_, real)| *real)));
        let is_deletion = new.is_empty();
        let has_lost_first = old_at_word && !margin.is_empty();
        let is_shifted = pairs.len() > 1 && pairs.iter().all(|(old, real)| real.strip_prefix(margin) == Some(old));
        let first = if has_lost_first && new_at_word { Some(margin) } else { None };
        // A text may start at its first word, so the margin of that line alone shows nothing of the others'.
        if has_lost_first && !is_shifted {
            if (first.is_none() && !is_deletion) || (pairs.len() == 1 && new.len() > 1) {
                return Err(Refused::AT_MARGIN);
            }
            pairs.remove(0);
            new.drain(..new.len().min(1));
        }
        if pairs.iter().all(|(old, real)| old == real) {
            return Ok(Self { table: None, first });
        }
        let table = HashMap::<&str, &str>::from_iter(pairs.iter().copied());
        if !is_one_to_one(&pairs) {
            return Err(Refused::OTHER_NESTING);
        }
        // An edit that has been made already may find lines like its own in another block.
        let has_little_to_go_by = is_deletion || (pairs.len() == 1 && !has_lost_first);
        if has_little_to_go_by && !table.iter().all(|(old, real)| is_same_depth(file, old, real)) {
            return Err(Refused::OTHER_DEPTH);
        }
        let is_moved = |indent: &str| table.get(indent).is_some_and(|real| *real != indent);
        if is_moved("") && !is_margin_safe(changes, first.is_some()) {
            return Err(Refused::AT_MARGIN);
        }
        if new.iter().any(|indent| is_moved(indent)) {
            let is_kept = |change: &LineChange<'_>| matches!(change, LineChange::Paired { old, new, .. } if old.line.text == new.line.text && is_moved(old.line.indent()));
            // A line that is kept shows that the new text is indented as the old one is, unless it fits here as well.
            let fitting =
                if changes.iter().any(is_kept) { in_place } else { file.all.iter().map(Line::indent).collect() };
            if new.iter().all(|indent| fitting.contains(indent)) {
                return Err(Refused::FITS_UNSHIFTED);
            }
        }
        Ok(Self { table: Some(table), first })
    }

    pub fn of_line(&self, new: &Line<'t>, is_first: bool) -> Result<&'t str, Refused> {
        match (&self.table, self.first) {
            (_, Some(first)) if is_first => Ok(first),
            (None, _) => Ok(new.indent()),
            (Some(table), _) => table.get(new.indent()).copied().ok_or(Refused::UNPAIRED_INDENT),
        }
    }
}

/// Whether each of the model's indentations stands for one of the file's, and a deeper one for a deeper one.
fn is_one_to_one(pairs: &[(&str, &str)]) -> bool {
    let width = |indent: &str| indent.len() + 3 * indent.matches('\t').count();
    let mut pairs = pairs.to_vec();
    pairs.sort_unstable_by_key(|(old, _)| width(old));
    pairs.dedup();
    pairs.is_sorted_by(|outer, inner| width(outer.0) < width(inner.0) && width(outer.1) < width(inner.1))
}

/// Whether the two differ at most in that one has tabs for the other's spaces.
fn is_same_depth(file: &FileLines<'_>, old: &str, real: &str) -> bool {
    let is_all = |indent: &str, c: char| indent.chars().all(|other| other == c);
    if is_all(old, ' ') && is_all(real, '\t') {
        old.len() == 4 * real.len() || (real.len() == 1 && old.len() == 2)
    } else if is_all(old, '\t') && is_all(real, ' ') {
        let level = file.filled.iter().map(|at| file.all[*at].indent().len()).filter(|width| *width > 1).min();
        level.is_some_and(|level| real.len() == level * old.len())
    } else {
        old == real
    }
}

/// The inside of a literal and a new block at the top are written at the margin too. So where that stands for a deeper
/// level, one line may be added there, and at the text's end it must be no block of its own.
fn is_margin_safe(changes: &[LineChange<'_>], skips_first: bool) -> bool {
    let written = Vec::from_iter(changes.iter().filter(|change| !matches!(change, LineChange::Removed { .. })));
    let written = written.get(usize::from(skips_first)..).unwrap_or_default();
    let is_at_margin =
        |change: &&&LineChange<'_>| matches!(change, LineChange::Added { new } if new.line.indent().is_empty());
    let appended = &written
        [written.iter().rposition(|change| matches!(change, LineChange::Paired { .. })).map_or(0, |at| at + 1)..];
    let starts_block = |(at, change): (usize, &&LineChange<'_>)| {
        is_at_margin(&change)
            && (at + 1 < appended.len() || matches!(change, LineChange::Added { new } if !new.gap.is_empty()))
    };
    written.iter().filter(is_at_margin).count() <= 1 && !appended.iter().enumerate().any(starts_block)
}
