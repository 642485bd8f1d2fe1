//! The hunks under `*** Update File:`, which Codex places by their text and never by number.

use super::header::{self, Numbered};
use super::near_miss::{self, Row};
use super::placement::{Anchor, Placer};
use super::{END_OF_FILE, Mended, Reach, Unmended, is_marker, without_end};
use crate::edit::{self, Miss, Reason, Refused};
use crate::field_path::FieldPath;
use crate::{rule, wording};

/// The file that the hunks are for.
pub struct Target<'a> {
    pub path: &'a str,
    pub reach: Reach<'a>,
    /// An earlier part of the patch changes it.
    pub is_changed: bool,
}

impl Target<'_> {
    fn doubt(&self, what: &str) -> Unmended {
        Unmended::Doubtful(format!("has a hunk for {} that {what}", wording::path(self.path)))
    }
}

pub fn mend(target: &Target<'_>, sent: &[&str], mended: &mut Mended) -> Result<(), Unmended> {
    let body = header::after_file_names(sent, target.path).unwrap_or(sent);
    if body.len() < sent.len() {
        mended.rules.insert(rule::PATCH_HUNK_HEADER);
    }
    if target.is_changed && body.iter().any(|line| Numbered::parse(line).is_some()) {
        return Err(target.doubt("has line numbers, after an earlier change to that file: start it with a bare `@@`"));
    }
    let file = if target.is_changed { None } else { target.reach.files.read(target.path) };
    let mut hunks = Hunks { target, file: file.as_deref(), placer: Placer::new(file.as_deref()), count: 0 };
    let length = mended.text.len();
    for hunk in body.chunk_by(|_, next| !next.starts_with("@@")) {
        hunks.mend(hunk, mended)?;
    }
    if mended.text.len() == length && !body.is_empty() {
        return Err(target.doubt("is empty"));
    }
    Ok(())
}

struct Hunks<'a> {
    target: &'a Target<'a>,
    file: Option<&'a str>,
    placer: Placer<'a>,
    /// How many have been met.
    count: usize,
}

/// What becomes of a hunk's lines.
enum Fit {
    AsSent,
    Spliced(String),
}

impl<'a> Hunks<'a> {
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
                    return Err(self.target.doubt("is empty"));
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
        let fit = self.fit(&rows, if numbers.is_some() { "" } else { hint }, is_at_end, mended)?;
        let spliced_lines;
        let rows = match &fit {
            Fit::AsSent => rows,
            Fit::Spliced(text) => {
                spliced_lines = Vec::from_iter(text.lines());
                near_miss::rows(&spliced_lines)
            }
        };
        let is_spliced = matches!(fit, Fit::Spliced(_));
        let anchor = Anchor { old: near_miss::texts_without(&rows, '+'), is_at_end: is_at_end && !is_spliced };
        if let Some(numbers) = numbers {
            let hint = self.placer.place_numbered(&anchor, numbers).map_err(|why| self.target.doubt(why))?;
            if self.placer.has_around_last(&near_miss::texts_without(&rows, '-'), anchor.old.len()) {
                return Err(self.target.doubt("may have been applied already: read the file"));
            }
            mended.replace(first, format!("@@ {hint}").trim_end(), rule::PATCH_HUNK_HEADER);
        } else {
            self.placer.place(&anchor, hint);
            mended.text.push_str(first);
        }
        if let Fit::Spliced(text) = &fit {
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
        let of_file = self.file.and_then(|file| file.split_inclusive('\n').next());
        let of_old = lines.iter().copied().find(|line| !line.starts_with('+'));
        let written = of_file.or(of_old).is_some_and(has_cr);
        let mut added = lines.iter().filter(|line| line.starts_with('+') && line.ends_with('\n'));
        if lines.iter().any(|line| has_cr(line)) && added.any(|line| has_cr(line) != written) {
            return Err(Unmended::line_ends(self.target.path));
        }
        Ok(())
    }

    fn fit(&self, rows: &[Row<'_>], hint: &str, is_at_end: bool, mended: &mut Mended) -> Result<Fit, Unmended> {
        let anchor = Anchor { old: near_miss::texts_without(rows, '+'), is_at_end };
        let (Some(file), Some(from)) = (self.file, self.placer.after_hint(hint)) else { return Ok(Fit::AsSent) };
        let landing = self.placer.landing(&anchor, hint);
        if anchor.old.iter().all(|line| line.trim().is_empty())
            || landing.is_some_and(|at| near_miss::works_as_sent(rows, self.placer.lines_from(at)))
            || self.placer.is_spent()
        {
            return Ok(Fit::AsSent);
        }
        let sent = near_miss::as_edit(rows);
        // A hunk that is in the file, and out of order or on the wrong side of its hint, is no matter of layout.
        if landing.is_none() && self.placer.has_anywhere(&anchor.old) {
            return Ok(Fit::AsSent);
        }
        let may_repair = self.target.reach.may_splice;
        let missed = |reason| {
            let mut miss =
                Miss::new(FieldPath::default(), self.target.path, file, &sent.old, reason).of_hunk(self.count);
            miss.is_guessed_at = landing.is_some() && may_repair;
            Unmended::Missed(Box::new(miss))
        };
        mended.splices += 1;
        if mended.splices > edit::MOST_EDITS {
            return Err(self.target.doubt("is one of too many that differ from the file: copy its lines exactly"));
        }
        let spliced = edit::near_miss(file, &sent, from, may_repair).map_err(missed)?;
        let (start, real) = (spliced.lines.start, &self.placer.lines_from(spliced.lines.start)[..spliced.lines.len()]);
        let meant = near_miss::as_hunk(real, &spliced);
        if landing == Some(start) && added(&meant) == added(rows) {
            return Ok(Fit::AsSent);
        }
        let is_last = self.placer.lines_from(spliced.lines.end).iter().all(|line| line.trim().is_empty());
        if self.placer.landing(&Anchor { old: real.to_vec(), is_at_end: false }, hint) != Some(start)
            || (is_at_end && !is_last)
        {
            return Err(missed(Reason::Layout(spliced.lines.clone(), Refused::SECOND_PLACE)));
        }
        Ok(Fit::Spliced(meant.iter().map(|(sign, text)| format!("{sign}{}\n", without_end(text))).collect()))
    }
}

fn added<'a>(rows: &[Row<'a>]) -> Vec<&'a str> {
    rows.iter().filter(|(sign, _)| *sign == '+').map(|(_, text)| *text).collect()
}
