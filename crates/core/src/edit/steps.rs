//! What the model does to each line, with the file's own line beside each one that it remembers.

use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::lines::Line;

/// A line that is not blank, with the blank ones before it.
#[derive(Clone, Copy)]
pub struct Entry<'t> {
    pub gap: &'t [Line<'t>],
    pub line: Line<'t>,
}

pub enum Step<'t> {
    Kept { real: Entry<'t>, old: Entry<'t>, new: Entry<'t> },
    Changed { real: Entry<'t>, old: Entry<'t>, new: Entry<'t> },
    Removed { real: Entry<'t>, old: Entry<'t> },
    Added { new: Entry<'t> },
}

/// The blank lines before the first entry and after the last are left out.
pub fn entries<'t>(lines: &'t [Line<'t>]) -> Vec<Entry<'t>> {
    let first = lines.iter().position(|line| !line.is_blank()).unwrap_or(lines.len());
    let runs = lines[first..].split_inclusive(|line| !line.is_blank()).filter_map(<[_]>::split_last);
    runs.filter(|(line, _)| !line.is_blank()).map(|(line, gap)| Entry { gap, line: *line }).collect()
}

/// `real` has as many entries as `old`.
pub fn between<'t>(real: &[Entry<'t>], old: &[Entry<'t>], new: &[Entry<'t>]) -> Vec<Step<'t>> {
    let texts = |entries: &[Entry<'t>]| Vec::from_iter(entries.iter().map(|entry| entry.line.text.trim_end()));
    let mut steps = Vec::new();
    for part in capture_diff_slices(Algorithm::Myers, &texts(old), &texts(new)) {
        let (tag, mut olds, mut news) = part.as_tag_tuple();
        loop {
            let from = olds.next().map(|index| (real[index], old[index]));
            steps.push(match (from, news.next().map(|index| new[index])) {
                (Some((real, old)), Some(new)) if tag == DiffTag::Equal => Step::Kept { real, old, new },
                (Some((real, old)), Some(new)) => Step::Changed { real, old, new },
                (Some((real, old)), None) => Step::Removed { real, old },
                (None, Some(new)) => Step::Added { new },
                (None, None) => break,
            });
        }
    }
    steps
}
