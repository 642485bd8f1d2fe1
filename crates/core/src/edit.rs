//! Edits whose old text is not in the file: those that differ only in layout are matched to it, and the others explained.

mod ahead;
mod doubts;
mod indent;
mod lines;
mod miss;
mod readings;
mod rewrite;
mod steps;

use std::ops::Range;

pub use ahead::FilesAhead;
use lines::FileLines;
pub use miss::Miss;
use miss::Reason;

use crate::change::Change;
use crate::field_path::FieldPath;
use crate::files::Files;
use crate::json::Json;
use crate::role::{Job, Role, Slot};
use crate::tool::Tool;
use crate::{paths, rule};

/// Each edit of a list costs a pass over the file, so those beyond this many are not looked at.
const MOST_EDITS: usize = 64;

/// One text, and what is to stand in its place.
#[derive(Clone, Debug, PartialEq, Eq)]
struct Replacement {
    old: String,
    new: String,
}

/// What comes of the edits in a call.
#[derive(Default)]
pub struct Matched {
    pub changes: Vec<Change>,
    /// The file after all of them, if that is known.
    result: Option<String>,
}

/// Matches each edit in `arguments` to its file. With no file to see, nothing is changed and nothing misses.
pub fn match_to_file(tool: &Tool, role: &Role, arguments: &mut Json, files: &dyn Files) -> Result<Matched, Box<Miss>> {
    let mut matched = Matched::default();
    let Some(mut file) = path_of(tool, role, arguments).and_then(|path| files.read(path)) else { return Ok(matched) };
    let (Some(old_key), Some(new_key)) = (role.field(Slot::Old), role.field(Slot::New)) else { return Ok(matched) };
    let edits = edits_in(role, arguments);
    let is_whole = edits.len() <= MOST_EDITS;
    // Most tools make the edits of a list in turn, but pi looks for each one in the file as it was.
    let original = if edits.len() > 1 { file.clone() } else { String::new() };
    for (at, edit) in edits.into_iter().take(MOST_EDITS) {
        let (Some(old), Some(new)) = (edit.word(old_key), edit.text(new_key)) else { return Ok(matched) };
        let mut replacement = Replacement { old: old.to_owned(), new: new.to_owned() };
        if role.reads_crlf_as_lf() && !file.contains(old) {
            file = file.replace("\r\n", "\n");
        }
        let is_everywhere = role.field(Slot::All).is_some_and(|key| *edit.at(key) == Json::Bool(true))
            || edit.number("expected_replacements") > Some(1);
        let missed = |reason| Box::new(Miss::new(at.key(old_key), reason, &file));
        let places = lines::places_of(&file, old);
        if places.len() != 1 && !is_everywhere && !tool.is_of_server() && lines::places_of(&original, old).len() == 1 {
            return Ok(matched);
        }
        if places.is_empty() {
            let may_repair = !is_everywhere && tool.allows(rule::NEAR_MISS_EDIT);
            replacement = near_miss(&file, &replacement, may_repair).map_err(missed)?;
            if let places @ [_, _, ..] = FileLines::of(&original).find(&replacement.old).as_slice() {
                return Err(missed(Reason::among(places)));
            }
            edit.set(old_key, replacement.old.as_str());
            edit.set(new_key, replacement.new.as_str());
            matched.changes.push(Change::of_value(rule::NEAR_MISS_EDIT, at.key(old_key), None, None));
        } else if places.len() > 1 && !is_everywhere {
            return Err(missed(Reason::Several(places)));
        }
        // A short text that is replaced everywhere by a long one could fill the memory.
        if is_everywhere && file.matches(&replacement.old).count() * replacement.new.len() > file.len() + (1 << 20) {
            return Ok(matched);
        }
        file = file.replace(&replacement.old, &replacement.new);
    }
    Ok(Matched { result: if is_whole { Some(file) } else { None }, ..matched })
}

/// The file that an edit is of, if it is one that we would see under that path too.
fn path_of<'j>(tool: &Tool, role: &Role, arguments: &'j Json) -> Option<&'j str> {
    let path = role.text(Slot::Path, arguments)?;
    // A server has a working folder of its own.
    if role.job == Job::Edit && (paths::is_absolute(path) || !tool.is_of_server()) { Some(path) } else { None }
}

fn edits_in<'j>(role: &Role, arguments: &'j mut Json) -> Vec<(FieldPath, &'j mut Json)> {
    let root = FieldPath::default();
    let Some(key) = role.field(Slot::Edits) else { return vec![(root, arguments)] };
    let items = arguments.list_mut(key).into_iter().flatten();
    items.enumerate().map(|(index, item)| (root.key(key).index(index), item)).collect()
}

/// The edit that `sent` stands for, if its old text is that of one place in the file but for layout.
fn near_miss(file: &str, sent: &Replacement, may_repair: bool) -> Result<Replacement, Reason> {
    let lines = FileLines::of(file);
    let readings = readings::of(sent, file);
    for reading in &readings {
        let place = match lines.find(&reading.old).as_slice() {
            [] => continue,
            [place] => place.clone(),
            places => return Err(Reason::among(places)),
        };
        let new = reading.new.as_deref();
        if let Some(line) = new.and_then(|new| lines.find_around(new, &place)) {
            return Err(Reason::Applied(line + 1));
        }
        let is_placed = match reading.must_start_at {
            Some(line) => line == place.start + 1,
            None => !lines.has_several(&reading.old),
        };
        // The edit may have been made already, and this be only a place like it.
        let is_made =
            |run: &Range<usize>| run.len() >= place.len() && (run.end <= place.start || place.end <= run.start);
        let meant = match new {
            Some(new) if may_repair && is_placed && !lines.find(new).iter().any(is_made) => {
                rewrite::onto(&lines, place.clone(), &reading.old, new)
            }
            _ => None,
        };
        return meant.filter(|meant| lines::places_of(file, &meant.old).len() == 1).ok_or(Reason::Layout(place));
    }
    Err(miss::reason_for(&lines, sent, readings.last().map_or(&sent.old, |plainest| &plainest.old)))
}
