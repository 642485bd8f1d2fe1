//! Finds the one place in a file that an old text is but for layout, and has the edit spliced in there.

use std::ops::Range;

use super::lines::{self, FileLines, MOST_PLACES};
use super::miss::Reason;
use super::readings::{self, Reading};
use super::refused::Refused;
use super::splice::{Spliced, splice};
use super::{Replacement, nearest};

/// The edit that `sent` stands for. No place counts that starts before the line `from`.
pub fn near_miss(file: &str, sent: &Replacement, from: usize, may_repair: bool) -> Result<Spliced, Reason> {
    let lines = FileLines::of(file);
    let readings = readings::of(sent, file);
    for reading in &readings {
        let mut places = lines.find(&reading.old);
        if places.len() < MOST_PLACES && places.iter().any(|place| place.start >= from) {
            places.retain(|place| place.start >= from);
        }
        let place = match places.as_slice() {
            [] => continue,
            [place] => place.clone(),
            places => return Err(Reason::among(places)),
        };
        if let Some(run) = reading.new.as_deref().ok().and_then(|new| lines.find_around(new, &place)) {
            let is_exact = lines::places_of(file, &sent.new).len() == 1;
            return Err(if is_exact {
                Reason::Applied(run.start + 1)
            } else {
                Reason::Layout(run, Refused::MAY_BE_APPLIED)
            });
        }
        let spliced = if may_repair { at_place(&lines, &place, reading, from) } else { Err(Refused::NOT_ALLOWED) };
        return spliced.map_err(|why| Reason::Layout(place, why));
    }
    Err(nearest::reason_for(file, &lines, sent, readings.last().map_or(&sent.old, |plainest| &plainest.old)))
}

fn at_place(lines: &FileLines<'_>, place: &Range<usize>, reading: &Reading, from: usize) -> Result<Spliced, Refused> {
    let new = reading.new.as_deref().map_err(|why| *why)?;
    match reading.must_start_at {
        Some(line) if line != place.start + 1 => return Err(Refused::UNCLEAR_NUMBERS),
        None if from == 0 && lines.has_several(&reading.old) => return Err(Refused::SECOND_PLACE),
        _ => {}
    }
    // The edit may have been made already, and this be only a place like it.
    if lines.find(new).iter().any(|run| run.end <= place.start || place.end <= run.start) {
        return Err(Refused::MAY_BE_APPLIED);
    }
    splice(lines, place.clone(), &reading.old, new)
}
