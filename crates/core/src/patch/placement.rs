//! Whether a hunk that loses its line numbers still lands where they say.
//!
//! Codex looks for the hint, and then takes the first place where the old lines fit. It starts after the hunk before.
//! A hunk with no old lines goes to the end of the file.

use std::collections::HashSet;

use super::header::Numbered;

const NO_CONTEXT: &str = "is placed only by line numbers, which this tool does not read: add unchanged lines around it";
const SEVERAL_PLACES: &str =
    "fits several places, and this tool does not read line numbers: add unchanged lines until it fits only one";
const OUT_OF_ORDER: &str = "comes before the one above it in the file: send the hunks in the file's order";
const NO_PLACE: &str = "does not fit the file: read the file again, and copy its lines exactly";

/// In a file that cannot be seen, fewer old lines with a word in them may well fit several places.
const FEWEST_UNSEEN: usize = 3;

/// The ways in which Codex compares lines, in the order in which it tries them.
const COMPARISONS: [fn(&str) -> &str; 3] = [|line| line, str::trim_end, str::trim];

/// What a hunk is placed by.
pub struct Anchor<'a> {
    pub old: Vec<&'a str>,
    pub is_at_end: bool,
}

/// Follows the hunks of one file.
pub struct Placer<'a> {
    file: Option<[Lines; 3]>,
    /// The index of the line after the last hunk.
    next: usize,
    /// The hints and old lines that lie before it, if the file cannot be seen.
    passed: HashSet<&'a str>,
}

impl<'a> Placer<'a> {
    pub fn new(file: Option<&str>) -> Self {
        let file = file.map(|text| COMPARISONS.map(|compared| Lines::new(text.lines(), compared)));
        Self { file, next: 0, passed: HashSet::new() }
    }

    /// Moves past a hunk that has no numbers.
    pub fn place(&mut self, anchor: &Anchor<'a>, hint: &str) {
        if let Some(at) = self.landing(anchor, hint)
            && !anchor.old.is_empty()
        {
            self.next = at + anchor.old.len();
        }
    }

    /// Moves past a hunk, and gives the hint to keep in the place of its numbers; or says why they cannot go.
    pub fn place_numbered(&mut self, anchor: &Anchor<'a>, numbers: Numbered<'a>) -> Result<&'a str, &'static str> {
        let Some([_, indented, loosest]) = &self.file else { return self.place_unseen(anchor, numbers) };
        if anchor.old.is_empty() {
            let is_at_end = numbers.old_count == 0 && numbers.start == loosest.count();
            return if is_at_end { Ok("") } else { Err(NO_CONTEXT) };
        }
        let numbered = numbers.start.saturating_sub(1);
        let mut landings = [numbers.hint, ""].into_iter().filter_map(|hint| Some((hint, self.landing(anchor, hint)?)));
        // Models count badly. Where the lines fit only once, the numbers tell nothing apart.
        let is_only_fit =
            |at: usize| loosest.find(&anchor.old, 0) == Some(at) && loosest.find(&anchor.old, at + 1).is_none();
        if let Some((hint, at)) = landings.find(|&(_, at)| at == numbered || is_only_fit(at)) {
            // Codex would pass over a wrong indentation, and then write it.
            if indented.find(anchor.old.strip_suffix(&[""]).unwrap_or(&anchor.old), at) != Some(at) {
                return Err(NO_PLACE);
            }
            self.next = at + anchor.old.len();
            return Ok(hint);
        }
        Err(match loosest.find(&anchor.old, 0) {
            None => NO_PLACE,
            Some(at) if is_only_fit(at) => OUT_OF_ORDER,
            Some(_) => SEVERAL_PLACES,
        })
    }

    fn place_unseen(&mut self, anchor: &Anchor<'a>, numbers: Numbered<'a>) -> Result<&'a str, &'static str> {
        // At the file's first line, the first place is the numbered one.
        let fewest = if numbers.start > 1 { FEWEST_UNSEEN } else { 1 };
        if anchor.old.iter().filter(|line| line.contains(char::is_alphanumeric)).count() < fewest {
            return Err(NO_CONTEXT);
        }
        if numbers.start < self.next {
            return Err(OUT_OF_ORDER);
        }
        self.next = numbers.start;
        self.passed.extend(anchor.old.iter().map(|line| line.trim()));
        // Git names the same function again, and models name a line of the hunk. Codex would look for another one.
        let is_ahead = self.passed.insert(numbers.hint.trim());
        Ok(if is_ahead && numbers.start > 1 { numbers.hint } else { "" })
    }

    fn landing(&self, anchor: &Anchor<'_>, hint: &str) -> Option<usize> {
        let file = self.file.as_ref()?;
        let seek = |wanted: &[&str], from: usize| file.iter().find_map(|lines| lines.find(wanted, from));
        let after_hint = if hint.is_empty() { self.next } else { seek(&[hint], self.next)? + 1 };
        let from = if anchor.is_at_end { file[0].count().checked_sub(anchor.old.len())? } else { after_hint };
        match &anchor.old[..] {
            // A blank line at the end may only set the next hunk apart.
            [rest @ .., ""] if !rest.is_empty() => seek(&anchor.old, from).or_else(|| seek(rest, from)),
            old => seek(old, from),
        }
    }
}

/// Lines as one text, with a break before and after each, so that a search takes linear time.
struct Lines {
    text: String,
    starts: Vec<usize>,
    compared: fn(&str) -> &str,
}

impl Lines {
    fn new<'a>(lines: impl Iterator<Item = &'a str>, compared: fn(&str) -> &str) -> Self {
        let (mut text, mut starts) = (String::new(), Vec::new());
        for line in lines {
            starts.push(text.len());
            text.extend(["\n", compared(line)]);
        }
        text.push('\n');
        Self { text, starts, compared }
    }

    fn count(&self) -> usize {
        self.starts.len()
    }

    /// The first index from `from` on at which `wanted` stands.
    fn find(&self, wanted: &[&str], from: usize) -> Option<usize> {
        let (start, wanted) = (*self.starts.get(from)?, Self::new(wanted.iter().copied(), self.compared));
        let offset = memchr::memmem::find(&self.text.as_bytes()[start..], wanted.text.as_bytes())?;
        self.starts.binary_search(&(start + offset)).ok()
    }
}
