//! A file as lines, and the search for lines that are the same but for layout. All of it takes linear time.

use std::ops::Range;

use memchr::memmem::Finder;

/// No more places than this are looked for.
pub const MOST_PLACES: usize = 6;

#[derive(Clone, Copy)]
pub struct Line<'t> {
    pub text: &'t str,
    /// `\n`, `\r\n`, or nothing at the end of a text.
    pub end: &'t str,
}

impl<'t> Line<'t> {
    pub fn is_blank(&self) -> bool {
        self.text.trim().is_empty()
    }

    pub fn indent(&self) -> &'t str {
        &self.text[..self.text.len() - self.content().len()]
    }

    pub fn content(&self) -> &'t str {
        self.text.trim_start_matches([' ', '\t'])
    }

    /// The line without the white space around it.
    pub fn words(&self) -> &'t str {
        self.content().trim_end()
    }

    pub fn trailing_space(&self) -> &'t str {
        &self.content()[self.words().len()..]
    }

    /// What the line is compared by.
    pub fn key(&self) -> String {
        self.words().chars().map(plain).collect()
    }
}

/// The character that a keyboard has for a typographic one.
pub fn plain(c: char) -> char {
    match c {
        '‘' | '’' | '‚' | '‛' => '\'',
        '“' | '”' | '„' | '‟' => '"',
        '‐'..='―' | '−' => '-',
        '\u{a0}' | '\u{202f}' => ' ',
        c => c,
    }
}

/// How much two lines have in common at their starts and at their ends.
pub fn shared_ends(one: &str, other: &str) -> usize {
    let start = one.bytes().zip(other.bytes()).take_while(|(one, other)| one == other).count();
    let end = one.bytes().rev().zip(other.bytes().rev()).take_while(|(one, other)| one == other).count();
    (start + end).min(one.len()).min(other.len())
}

/// Whether `new` keeps half of `old`.
pub fn are_alike(old: &str, new: &str) -> bool {
    2 * shared_ends(old, new) >= old.len()
}

pub fn split(text: &str) -> Vec<Line<'_>> {
    let line = |whole| Line { text: without_end(whole), end: &whole[without_end(whole).len()..] };
    text.split_inclusive('\n').map(line).collect()
}

pub fn without_end(text: &str) -> &str {
    text.strip_suffix('\n').map_or(text, |text| text.strip_suffix('\r').unwrap_or(text))
}

/// The keys of the lines that are not blank, each between two line breaks.
fn joined_keys(lines: &[Line<'_>]) -> String {
    let keys = lines.iter().filter(|line| !line.is_blank()).map(|line| line.key() + "\n");
    ["\n".to_owned()].into_iter().chain(keys).collect()
}

/// How many line breaks stand before each of the first few places of `part`, overlapping ones too.
fn breaks_before(text: &str, part: &str) -> Vec<usize> {
    let (text, finder) = (text.as_bytes(), Finder::new(part));
    let (mut places, mut from) = (Vec::new(), 0);
    while places.len() < MOST_PLACES
        && let Some(at) = text.get(from..).and_then(|rest| finder.find(rest))
    {
        places.push(memchr::memchr_iter(b'\n', &text[..from + at]).count());
        from += at + 1;
    }
    places
}

/// The numbers of the first few lines at which exactly this text starts.
pub fn places_of(file: &str, text: &str) -> Vec<usize> {
    breaks_before(file, text).into_iter().map(|breaks| breaks + 1).collect()
}

pub struct FileLines<'t> {
    pub all: Vec<Line<'t>>,
    /// Which of them are not blank.
    pub filled: Vec<usize>,
    keys: String,
}

impl<'t> FileLines<'t> {
    pub fn of(file: &'t str) -> Self {
        let all = split(file.strip_prefix('\u{feff}').unwrap_or(file));
        let filled = (0..all.len()).filter(|index| !all[*index].is_blank()).collect();
        Self { keys: joined_keys(&all), all, filled }
    }

    /// The keys of the lines that are not blank.
    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.keys[1..].split_terminator('\n')
    }

    /// The first few runs of lines that are those of `text` but for layout.
    pub fn find(&self, text: &str) -> Vec<Range<usize>> {
        let keys = joined_keys(&split(text));
        let count = keys.matches('\n').count() - 1;
        if count == 0 {
            return Vec::new();
        }
        let run = |first: usize| self.filled[first]..self.filled[first + count - 1] + 1;
        breaks_before(&self.keys, &keys).into_iter().map(run).collect()
    }

    /// Whether `text` fits several places, given that it may start or end in the middle of a line: `a,` in `f(a,`.
    pub fn has_several(&self, text: &str) -> bool {
        let keys = joined_keys(&split(text));
        let keys = if text.starts_with(char::is_whitespace) { &keys } else { keys.trim_start_matches('\n') };
        let keys = if text.ends_with('\n') { keys } else { keys.trim_end_matches('\n') };
        breaks_before(&self.keys, keys).len() > 1
    }

    /// Where `text` is, if it stands around `place` and is more than that.
    pub fn find_around(&self, text: &str, place: &Range<usize>) -> Option<Range<usize>> {
        let is_around = |run: &Range<usize>| run.start <= place.start && place.end <= run.end && run != place;
        self.find(text).into_iter().find(is_around)
    }
}
