//! The hunks under `*** Update File:`, which Codex places by their text and never by number.

use super::header::{self, Numbered};
use super::near_miss::{self, Row};
use super::placement::{self, Anchor, Placer};
use super::{END_OF_FILE, Mended, Reach, Unmended, is_marker, without_end};
use crate::edit::{self, Miss, Reason, Refused};
use crate::field_path::FieldPath;
use crate::{rule, wording};

/// `is_changed` says that an earlier part of the patch changes the file at `path`.
pub fn mend(
    path: &str,
    is_changed: bool,
    sent: &[&str],
    reach: Reach<'_>,
    mended: &mut Mended,
) -> Result<(), Unmended> {
    let body = header::after_file_names(sent, path).unwrap_or(sent);
    if body.len() < sent.len() {
        mended.rules.insert(rule::PATCH_HUNK_HEADER);
    }
    let file = if is_changed { None } else { reach.files.read(path) };
    let mut hunks = Hunks { path, may_splice: reach.may_splice, placer: file.as_deref().map(Placer::new), count: 0 };
    if is_changed && body.iter().any(|line| Numbered::parse(line).is_some()) {
        return Err(hunks.doubt("has line numbers, after an earlier change to that file: start it with a bare `@@`"));
    }
    let length = mended.text.len();
    for hunk in body.chunk_by(|_, next| !next.starts_with("@@")) {
        hunks.mend(hunk, mended)?;
    }
    if mended.text.len() == length && !body.is_empty() {
        return Err(hunks.doubt("is empty"));
    }
    Ok(())
}

struct Hunks<'a> {
    path: &'a str,
    may_splice: bool,
    /// `None` if the file cannot be seen.
    placer: Option<Placer<'a>>,
    /// How many have been met.
    count: usize,
}

impl<'a> Hunks<'a> {
    fn doubt(&self, what: &str) -> Unmended {
        Unmended::Doubtful(format!("has a hunk for {} that {what}", wording::path(self.path)))
    }

    fn mend(&mut self, hunk: &[&'a str], mended: &mut Mended) -> Result<(), Unmended> {
        let (first, lines) = match hunk {
            [first, lines @ ..] if first.starts_with("@@") => (*first, lines),
            _ => ("", hunk),
        };
        let numbers = Numbered::parse(first);
        let hint = numbers.map_or(first.trim_start_matches('@').trim(), |numbers| numbers.hint);
        if lines.is_empty() {
            match numbers {
                Some(numbers) if numbers.old_count + numbers.new_count > 0 => {
                    return Err(self.doubt("is empty"));
                }
                // `@@ class A` before `@@ def f` narrows the place down.
                None if !hint.is_empty() => return Err(Unmended::Unknown),
                _ => mended.rules.insert(rule::PATCH_EMPTY_HUNK),
            };
            return Ok(());
        }
        if lines.iter().any(|line| header::is_no_newline(line)) {
            return Err(header::no_newline());
        }
        let (body, marker) = match lines.iter().position(|line| is_marker(line, END_OF_FILE)) {
            Some(at) => lines.split_at(at),
            None => (lines, &[][..]),
        };
        let rows = near_miss::rows(body);
        if rows.len() < body.len() || marker.iter().skip(1).any(|line| !line.trim().is_empty()) {
            return Err(Unmended::Unknown);
        }
        self.count += 1;
        if !mended.text.ends_with("\r\n") {
            self.check_line_ends(body)?;
        }
        let is_at_end = !marker.is_empty();
        let spliced = self.spliced(&rows, if numbers.is_some() { "" } else { hint }, is_at_end, mended)?;
        let rows = spliced.as_ref().map_or(rows, |text| near_miss::rows(&Vec::from_iter(text.lines())));
        let anchor = Anchor { old: near_miss::texts_without(&rows, '+'), is_at_end: is_at_end && spliced.is_none() };
        if let Some(numbers) = numbers {
            let hint = match &mut self.placer {
                Some(placer) => placer.place_numbered(&anchor, &near_miss::texts_without(&rows, '-'), numbers),
                None => placement::place_unseen(&anchor, numbers),
            };
            let hint = hint.map_err(|why| self.doubt(why))?;
            mended.replace(first, format!("@@ {hint}").trim_end(), rule::PATCH_HUNK_HEADER);
        } else {
            if let Some(placer) = &mut self.placer {
                placer.place(&anchor, hint);
            }
            mended.text.push_str(first);
        }
        if let Some(text) = &spliced {
            mended.text.push_str(text);
            mended.rules.insert(rule::NEAR_MISS_EDIT);
        } else {
            mended.text.extend(body.iter().copied());
            if let [marker, blank @ ..] = marker {
                mended.mark(marker, END_OF_FILE);
                mended.text.extend(blank.iter().copied());
            }
        }
        Ok(())
    }

    /// Codex gives each added line the file's first line end. A hunk with a CR in it says which ones it wants.
    fn check_line_ends(&self, lines: &[&str]) -> Result<(), Unmended> {
        let has_cr = |line: &str| line.ends_with("\r\n");
        let of_file = self.placer.as_ref().and_then(|placer| placer.file.split_inclusive('\n').next());
        let of_old = lines.iter().copied().find(|line| !line.starts_with('+'));
        let written = of_file.or(of_old).is_some_and(has_cr);
        let mut added = lines.iter().filter(|line| line.starts_with('+') && line.ends_with('\n'));
        if lines.iter().any(|line| has_cr(line)) && added.any(|line| has_cr(line) != written) {
            return Err(Unmended::line_ends(self.path));
        }
        Ok(())
    }

    /// The lines that are to stand for those of a hunk, unless it goes as it was sent.
    fn spliced(
        &self,
        rows: &[Row<'_>],
        hint: &str,
        is_at_end: bool,
        mended: &mut Mended,
    ) -> Result<Option<String>, Unmended> {
        let anchor = Anchor { old: near_miss::texts_without(rows, '+'), is_at_end };
        let Some(placer) = &self.placer else { return Ok(None) };
        let Some(from) = placer.after_hint(hint) else { return Ok(None) };
        let landing = placer.landing(&anchor, hint);
        if anchor.old.iter().all(|line| line.trim().is_empty())
            || landing.is_some_and(|at| near_miss::works_as_sent(rows, placer.lines_from(at)))
            || placer.is_spent()
        {
            return Ok(None);
        }
        let sent = near_miss::as_edit(rows);
        // A hunk that is in the file, and out of order or on the wrong side of its hint, is no matter of layout.
        if landing.is_none() && placer.has_anywhere(&anchor.old) {
            return Ok(None);
        }
        let missed = |reason| {
            let mut miss =
                Miss::new(FieldPath::default(), self.path, placer.file, &sent.old, reason).of_hunk(self.count);
            miss.is_guessed_at = landing.is_some() && self.may_splice;
            Unmended::Missed(Box::new(miss))
        };
        mended.splices += 1;
        if mended.splices > edit::MOST_EDITS {
            return Err(self.doubt("is one of too many that differ from the file: copy its lines exactly"));
        }
        let spliced = edit::near_miss(placer.file, &sent, from, self.may_splice).map_err(missed)?;
        let (start, real) = (spliced.lines.start, &placer.lines_from(spliced.lines.start)[..spliced.lines.len()]);
        let meant = near_miss::as_hunk(real, &spliced);
        if landing == Some(start) && added(&meant) == added(rows) {
            return Ok(None);
        }
        let is_last = placer.lines_from(spliced.lines.end).iter().all(|line| line.trim().is_empty());
        if placer.landing(&Anchor { old: real.to_vec(), is_at_end: false }, hint) != Some(start)
            || (is_at_end && !is_last)
        {
            return Err(missed(Reason::Layout(spliced.lines.clone(), Refused::SECOND_PLACE)));
        }
        Ok(Some(meant.iter().map(|(sign, text)| format!("{sign}{}\n", without_end(text))).collect()))
    }
}

fn added<'a>(rows: &[Row<'a>]) -> Vec<&'a str> {
    rows.iter().filter(|(sign, _)| *sign == '+').map(|(_, text)| *text).collect()
}
