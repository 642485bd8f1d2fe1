//! What an old text that is nowhere in the file is most like. This is for notes alone: nothing is repaired by it.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::Replacement;
use super::lines::{self, FileLines, Line, are_alike, shared_ends};
use super::miss::Reason;

/// A line that the file has more often than this says nothing of where the model meant.
const COMMON: usize = 32;
/// The model may have forgotten this many lines.
const SLACK: usize = 20;
/// Of a longer text, only the start is compared line by line.
const MOST_COMPARED: usize = 500;

/// Why `sent` fits nowhere, even loosely. `plainest` is its old text without any escapes or line numbers.
pub fn reason_for(text: &str, file: &FileLines<'_>, sent: &Replacement, plainest: &str) -> Reason {
    let keys = |text| Vec::from_iter(lines::split(text).iter().filter(|line| !line.is_blank()).map(Line::key));
    let (real, old, new) = (Vec::from_iter(file.keys()), keys(&sent.old), keys(&sent.new));
    if let [place] = file.find(&sent.new).as_slice()
        && lines::places_of(text, &sent.new).len() == 1
        && is_made(&real, &old, &new)
    {
        return Reason::Applied(place.start + 1);
    }
    let plainest = keys(plainest);
    let found = [&old, &plainest].into_iter().find_map(|old| Some((old, by_lines(&real, old)?)));
    match found.or_else(|| Some((&plainest, by_words(&real, &plainest)?))) {
        Some((old, first)) => differences(file, &real, &old[..old.len().min(MOST_COMPARED)], first),
        None => Reason::Nowhere,
    }
}

/// Whether the one place that has the lines `new` can only be what the edit of `old` has left.
fn is_made(real: &[&str], old: &[String], new: &[String]) -> bool {
    let known: HashSet<&str> = old.iter().map(String::as_str).collect();
    let (kept, added): (Vec<_>, Vec<_>) = new.iter().partition(|key| known.contains(key.as_str()));
    let stays = |(old, new): (&String, &String)| are_alike(old, new) && (old == new || !known.contains(new.as_str()));
    // Nothing shows whether a line that is to go from either end has gone.
    let keeps_ends = old.first().zip(new.first()).is_some_and(stays) && old.last().zip(new.last()).is_some_and(stays);
    if !keeps_ends || !added.iter().any(|key| has_word(key)) {
        return false;
    }
    let mut counts = HashMap::<&str, usize>::new();
    for key in real.iter().filter(|key| known.contains(*key)) {
        *counts.entry(key).or_default() += 1;
    }
    kept.iter().any(|key| has_word(key) && counts.get(key.as_str()) == Some(&1))
        || real.iter().filter(|key| are_alike(&old[0], key)).count() == 1
}

fn has_word(key: &str) -> bool {
    key.contains(char::is_alphanumeric)
}

/// The place at which most of the lines are the same.
fn by_lines(real: &[&str], old: &[String]) -> Option<usize> {
    let with_words = old.iter().filter(|key| has_word(key));
    let mut positions: HashMap<&str, Vec<usize>> = with_words.map(|key| (key.as_str(), Vec::new())).collect();
    for (position, key) in real.iter().enumerate() {
        if let Some(positions) = positions.get_mut(key).filter(|positions| positions.len() <= COMMON) {
            positions.push(position);
        }
    }
    let mut votes = HashMap::<usize, usize>::new();
    for (offset, key) in old.iter().enumerate() {
        let telling = positions.get(key.as_str()).filter(|positions| positions.len() <= COMMON);
        for position in telling.into_iter().flatten() {
            *votes.entry(position.saturating_sub(offset)).or_default() += key.len();
        }
    }
    let mut likeliest = Vec::from_iter(votes);
    likeliest.sort_unstable_by_key(|(first, weight)| (Reverse(*weight), *first));
    let likeness =
        |first: &usize| real[*first..].iter().zip(old).map(|(real, sent)| shared_ends(real, sent)).sum::<usize>();
    likeliest.into_iter().take(COMMON).map(|(first, _)| first).rev().max_by_key(likeness)
}

/// The place whose first line has most words in common with that of `old`, if that is half of them.
fn by_words(real: &[&str], old: &[String]) -> Option<usize> {
    fn words(line: &str) -> impl Iterator<Item = &str> {
        line.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
    }
    let wanted: HashSet<_> = words(old.first()?).collect();
    let shared = |key: &&str| words(key).filter(|word| wanted.contains(word)).collect::<HashSet<_>>().len();
    let (first, count) = real.iter().map(shared).enumerate().max_by_key(|(at, count)| (*count, Reverse(*at)))?;
    if count > 0 && 2 * count >= wanted.len() { Some(first) } else { None }
}

/// The lines from about the key `first` on that `old` stands for, and those of them that it lacks or has otherwise.
fn differences(file: &FileLines<'_>, real: &[&str], old: &[String], first: usize) -> Reason {
    let old = Vec::from_iter(old.iter().map(String::as_str));
    let matches_with = |slack: usize| {
        let start = first.saturating_sub(slack);
        let window = &real[start..real.len().min(first + old.len() + slack)];
        let parts = capture_diff_slices(Algorithm::Myers, window, &old).into_iter();
        let same = parts.filter(|part| part.tag() == DiffTag::Equal);
        Vec::from_iter(same.flat_map(|part| part.old_range().map(move |at| start + at).zip(part.new_range())))
    };
    // A wider window is taken only if more of the lines are found in it.
    let same = [SLACK, SLACK / 4, 0].map(matches_with).into_iter().max_by_key(Vec::len).unwrap_or_default();
    let (start, end) = match (same.first(), same.last()) {
        (Some((start, skipped)), Some((last, sent))) => (start.saturating_sub(*skipped), last + old.len() - sent),
        _ => (first, first + old.len()),
    };
    let end = end.min(real.len());
    let found: HashSet<usize> = same.iter().map(|(at, _)| *at).collect();
    let mut differing = Vec::from_iter((start..end).filter(|at| !found.contains(at)));
    // Where the model has a line that the file lacks, the next one is not what it remembers.
    differing
        .extend(same.windows(2).filter(|pair| pair[1].1 - pair[0].1 > pair[1].0 - pair[0].0).map(|pair| pair[1].0));
    if differing.is_empty() {
        differing.push(if same.first().is_some_and(|(_, skipped)| *skipped > 0) { start } else { end - 1 });
    }
    differing.sort_unstable();
    let differing = differing.into_iter().map(|at| file.filled[at]).collect();
    Reason::Nearest { lines: file.filled[start]..file.filled[end - 1] + 1, differing }
}
