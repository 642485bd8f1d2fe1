//! Arguments by what they hold, so that one tool's can be written as another's.

pub mod remarks;
pub mod search;

use std::collections::BTreeMap;

use super::{Job, Role, Slot, blocks, known};
use crate::json::{Json, Object};
use crate::names::{self, among};

const LINE_SLOTS: [Slot; 5] = [Slot::FirstLine, Slot::SkippedLines, Slot::LastLine, Slot::LineCount, Slot::LineRange];
const SHELLS: [&str; 6] = ["bash", "/bin/bash", "/usr/bin/bash", "sh", "/bin/sh", "/usr/bin/sh"];

pub type Slots = BTreeMap<Slot, Json>;

/// What `key` holds, with the value in its usual form. `None` if that is not known.
pub fn slot_and_value(job: Job, key: &str, value: &Json) -> Option<(Slot, Json)> {
    if job == Job::Search && among(known::SEARCH_TERMS, key) {
        let is_plain = value.as_str()?.chars().all(|c| c.is_alphanumeric() || " _-:/=,".contains(c));
        return if is_plain { Some((Slot::Pattern, value.clone())) } else { None };
    }
    if job == Job::Edit && key == "diff" {
        let edit = |(old, new): (String, String)| Json::object([("old_str", old.into()), ("new_str", new.into())]);
        return Some((Slot::Edits, Json::Array(blocks::read(value.as_str()?)?.into_iter().map(edit).collect())));
    }
    let slot = known::slot_of(job, key)?;
    match (slot, value) {
        (Slot::Command, Json::Array(words)) => Some((slot, command_line(words)?.clone())),
        // An argv in a string is no command line.
        (Slot::Command, Json::String(text)) if text.starts_with("[\"") || text.starts_with("['") => None,
        _ => Some((slot, value.clone())),
    }
}

/// The line in `["bash", "-lc", line]`.
fn command_line(words: &[Json]) -> Option<&Json> {
    let [shell, flag, line @ Json::String(_)] = words else { return None };
    if SHELLS.contains(&shell.as_str()?) && matches!(flag.as_str()?, "-c" | "-lc") { Some(line) } else { None }
}

fn is_off(value: &Json) -> bool {
    *value == Json::Bool(false) || value.as_str().is_some_and(|text| text.eq_ignore_ascii_case("false"))
}

pub fn asks_for_nothing(key: &str, sent: &Object) -> bool {
    let value = &sent[key];
    let sent_in = |job, slots: &[Slot]| {
        sent.iter().find(|(key, _)| known::slot_of(job, key).is_some_and(|slot| slots.contains(&slot)))
    };
    match names::fold(key).as_str() {
        _ if *value == Json::Null || (among(known::SWITCHES, key) && is_off(value)) => true,
        "expectedreplacements" => whole(value) == Some(1),
        // Any higher risk has OpenHands ask the user first.
        "securityrisk" => value.as_str() == Some("LOW"),
        "shouldreadentirefile" => sent_in(Job::Read, &LINE_SLOTS).is_none(),
        // Roo takes content with fewer lines than this for cut off.
        "linecount" => {
            let lines =
                sent_in(Job::Write, &[Slot::Content]).and_then(|(_, content)| Some(content.as_str()?.lines().count()));
            lines.is_some() && lines == whole(value).and_then(|count| usize::try_from(count).ok())
        }
        _ => false,
    }
}

/// `slots` under the keys of `role`. `None` if one of them has no place there.
pub fn write(role: &Role, mut slots: Slots) -> Option<Object> {
    let mut written = Object::default();
    let mut converted = lines(role, &mut slots)?;
    converted.extend(timeout(role, &mut slots)?);
    if role.job == Job::Edit && (slots.contains_key(&Slot::Edits) || slots.contains_key(&Slot::Old)) {
        converted.extend(edits(role, &mut slots)?);
    }
    for (slot, value) in slots.into_iter().chain(converted) {
        match (role.field(slot), slot) {
            (Some(key), _) => drop(written.insert(key.to_owned(), value)),
            (None, Slot::All | Slot::Background) if is_off(&value) => {}
            (None, Slot::Folder) if value.as_str() == Some(".") => {}
            (None, _) => return None,
        }
    }
    Some(written)
}

fn whole(value: &Json) -> Option<i64> {
    let (Json::Number(digits) | Json::String(digits)) = value else { return None };
    digits.parse::<i32>().ok().map(i64::from)
}

/// Whether a timeout with no unit in its key looks like one in `unit`. 1800 is half an hour, and 5000 five seconds.
pub fn looks_like(unit: Slot, timeout: &Json) -> bool {
    let Some(number) = whole(timeout) else { return unit == Slot::TimeoutSeconds };
    let is_thousands = number >= 1000 && number % 1000 == 0;
    if unit == Slot::TimeoutMs { is_thousands } else { !is_thousands && number < 10_000 }
}

fn number(whole: i64) -> Json {
    Json::Number(whole.to_string())
}

/// Takes the lines to read out of `slots`, and gives them as `role` counts them.
fn lines(role: &Role, slots: &mut Slots) -> Option<Slots> {
    let (mut firsts, mut lasts, mut count) = (Vec::new(), Vec::new(), None);
    for (slot, value) in slots.extract_if(.., |slot, _| LINE_SLOTS.contains(slot)) {
        match (slot, value.as_array()) {
            (Slot::FirstLine, _) => firsts.push(whole(&value)?),
            (Slot::SkippedLines, _) => firsts.push(whole(&value)? + 1),
            (Slot::LastLine, _) => lasts.push(whole(&value)?),
            (Slot::LineCount, _) => count = Some(whole(&value)?),
            (_, Some([first, last])) => {
                firsts.push(whole(first)?);
                lasts.extend(Some(whole(last)?).filter(|last| *last != -1));
            }
            _ => return None,
        }
    }
    let first = firsts.first().copied().unwrap_or(1);
    lasts.extend(count.map(|count| first + count - 1));
    let last = lasts.first().copied();
    if firsts.len() > 1 || lasts.len() > 1 || first < 1 || last.is_some_and(|last| last < first) {
        return None;
    }
    let has = |slot| role.fields.contains_key(&slot);
    let mut converted = Slots::new();
    if has(Slot::LineRange) && (last.is_some() || !firsts.is_empty()) {
        return Some(Slots::from([(Slot::LineRange, Json::Array(vec![number(first), number(last.unwrap_or(-1))]))]));
    }
    if !firsts.is_empty() {
        let (slot, line) =
            if has(Slot::SkippedLines) { (Slot::SkippedLines, first - 1) } else { (Slot::FirstLine, first) };
        converted.insert(slot, number(line));
    }
    if let Some(last) = last {
        let (slot, line) =
            if has(Slot::LastLine) { (Slot::LastLine, last) } else { (Slot::LineCount, last - first + 1) };
        converted.insert(slot, number(line));
    }
    Some(converted)
}

fn timeout(role: &Role, slots: &mut Slots) -> Option<Slots> {
    let milliseconds = match (slots.remove(&Slot::TimeoutMs), slots.remove(&Slot::TimeoutSeconds)) {
        (None, None) => return Some(Slots::new()),
        (Some(milliseconds), None) => whole(&milliseconds)?,
        (None, Some(seconds)) => whole(&seconds)? * 1000,
        (Some(_), Some(_)) => return None,
    };
    // To some tools, 0 and -1 mean "no limit".
    if milliseconds <= 0 {
        return None;
    }
    if role.fields.contains_key(&Slot::TimeoutSeconds) && milliseconds % 1000 == 0 {
        return Some(Slots::from([(Slot::TimeoutSeconds, number(milliseconds / 1000))]));
    }
    Some(Slots::from([(Slot::TimeoutMs, number(milliseconds))]))
}

/// Takes the edits out of `slots`, and gives them as a list or as a single one, whichever `role` takes.
fn edits(role: &Role, slots: &mut Slots) -> Option<Slots> {
    let single: Slots = slots.extract_if(.., |slot, _| matches!(slot, Slot::Old | Slot::New | Slot::All)).collect();
    let mut edits = match slots.remove(&Slot::Edits) {
        None => vec![single],
        Some(list) if single.is_empty() => list.as_array()?.iter().map(one_edit).collect::<Option<_>>()?,
        Some(_) => return None,
    };
    // With an empty old text, one tool creates a file, and another writes over it.
    let is_whole =
        |edit: &Slots| edit.get(&Slot::Old).is_some_and(|old| !old.is_empty()) && edit.contains_key(&Slot::New);
    if edits.is_empty() || !edits.iter().all(is_whole) {
        return None;
    }
    if !role.fields.contains_key(&Slot::Edits) {
        return if edits.len() == 1 { edits.pop() } else { None };
    }
    let mut flat = role.clone();
    flat.fields.remove(&Slot::Edits);
    let items = edits.into_iter().map(|edit| Some(write(&flat, edit)?.into())).collect::<Option<_>>()?;
    Some(Slots::from([(Slot::Edits, Json::Array(items))]))
}

fn one_edit(item: &Json) -> Option<Slots> {
    let mut slots = Slots::new();
    for (key, value) in item.as_object()? {
        let slot = known::slot_of(Job::Edit, key).filter(|slot| matches!(slot, Slot::Old | Slot::New | Slot::All))?;
        if slots.insert(slot, value.clone()).is_some() {
            return None;
        }
    }
    Some(slots)
}
