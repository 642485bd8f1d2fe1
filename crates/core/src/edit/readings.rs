//! The ways to read an edit: as it is, without one level of escaping, and without the line numbers of a read.

use std::collections::HashSet;

use super::Replacement;
use super::lines::{self, Line};
use super::refused::Refused;

/// Each escape's letter, and the character that it stands for.
const ESCAPES: [(char, char); 6] = [('n', '\n'), ('t', '\t'), ('r', '\r'), ('"', '"'), ('\'', '\''), ('\\', '\\')];
/// What harnesses put between a line's number and its text.
const SEPARATORS: [&str; 7] = ["\t", "→", " | ", "| ", "|", ": ", ":"];

#[derive(Clone)]
pub struct Reading {
    pub old: String,
    /// It is refused if what came off the old text is in the new one only in part.
    pub new: Result<String, Refused>,
    /// A single number may be the line's own text, unless it is the number of that line.
    pub must_start_at: Option<usize>,
}

/// From the one that takes least away.
pub fn of(sent: &Replacement, file: &str) -> Vec<Reading> {
    let mut readings = vec![Reading { old: sent.old.clone(), new: Ok(sent.new.clone()), must_start_at: None }];
    readings.extend(unescaped(sent, file));
    let without_numbers: Vec<_> = readings.iter().filter_map(|reading| unnumbered(reading, file)).collect();
    readings.extend(without_numbers);
    readings
}

struct Unescaped {
    text: String,
    /// The characters that were escaped, and those that could have been and were not.
    escaped: Vec<char>,
    bare: Vec<char>,
}

fn unescape(text: &str) -> Option<Unescaped> {
    let mut plain = Unescaped { text: String::new(), escaped: Vec::new(), bare: Vec::new() };
    let mut chars = text.chars();
    while let Some(mut c) = chars.next() {
        let mut seen = &mut plain.bare;
        if c == '\\' {
            let letter = chars.next()?;
            c = ESCAPES.iter().find(|(known, _)| *known == letter)?.1;
            seen = &mut plain.escaped;
        }
        if ESCAPES.iter().any(|(_, meant)| *meant == c) && !seen.contains(&c) {
            seen.push(c);
        }
        plain.text.push(c);
    }
    Some(plain)
}

fn unescaped(sent: &Replacement, file: &str) -> Option<Reading> {
    let old = unescape(&sent.old).filter(|old| !old.escaped.is_empty())?;
    let new = if sent.new.contains('\\') { unescaped_like(&old, &sent.new, file) } else { Some(sent.new.clone()) };
    Some(Reading { old: old.text, new: new.ok_or(Refused::UNCLEAR_ESCAPES), must_start_at: None })
}

fn unescaped_like(old: &Unescaped, sent: &str, file: &str) -> Option<String> {
    let new = unescape(sent)?;
    let is_ever_bare = |c: &char| old.bare.contains(c) || new.bare.contains(c);
    // An escape that the old text lacks may be the code's own. With no bare quote, though, no `\"` is inside a string.
    let is_throughout = |c: &char| !is_ever_bare(c) && (old.escaped.contains(c) || *c == '"');
    if !new.escaped.iter().all(is_throughout) || old.escaped.iter().any(|c| new.bare.contains(c)) {
        return None;
    }
    let mut old_lines = Vec::from_iter(lines::split(&old.text).iter().map(Line::content));
    old_lines.sort_unstable();
    // In `print("a\nb")`, `s/,/\n/` and `split('\t')`, the escape is the code's own.
    let has_own_escape = |line: &Line<'_>| {
        let added = after_longest(&old_lines, line.content());
        let is_open = ['"', '\'', '`'].iter().any(|quote| added.matches(*quote).count() % 2 == 1)
            || (added.matches('(').count() > added.matches(')').count() && !added.ends_with(['(', '[', '{', ',']))
            || (added.ends_with('/') && !added.ends_with("*/"));
        (is_open && !line.end.is_empty() && new.escaped.contains(&'\n'))
            || (added.contains('\t') && new.escaped.contains(&'\t'))
    };
    // In `# ends in \n here`, it would leave a space at one line's end, and a stray one at the next one's start.
    let indents: HashSet<&str> = lines::split(file).iter().chain(&lines::split(&old.text)).map(Line::indent).collect();
    let is_torn = |line: &Line<'_>| {
        let has_new_space = !line.trailing_space().is_empty() && old_lines.binary_search(&line.content()).is_err();
        !line.is_blank()
            && (has_new_space
                || (line.indent().len() % 2 == 1 && line.indent().contains(' ') && !indents.contains(line.indent())))
    };
    let is_unclear = lines::split(&new.text).iter().any(|line| has_own_escape(line) || is_torn(line));
    if is_unclear || may_split_word(sent, file) { None } else { Some(new.text) }
}

/// What follows the longest of the sorted `starts` that `line` starts with.
fn after_longest<'t>(starts: &[&str], line: &'t str) -> &'t str {
    let mut head = line;
    while let Some(nearest) = starts[..starts.partition_point(|start| *start <= head)].last() {
        if let Some(rest) = line.strip_prefix(nearest) {
            return rest;
        }
        // Any start that fits sorts before this one, and so is a part of what the two have in common.
        let shared = head.bytes().zip(nearest.bytes()).take_while(|(ours, its)| ours == its).count();
        head = &head[..head.floor_char_boundary(shared)];
    }
    line
}

/// In `\newpage` and `C:\temp`, the letter is a word's first. What follows a real escape is likely a word of the file's.
fn may_split_word(text: &str, file: &str) -> bool {
    let is_gap = |c: char| !c.is_alphanumeric();
    let words: HashSet<&str> = file.split(is_gap).collect();
    let is_unknown = |word: &str| word.starts_with(char::is_lowercase) && !words.contains(word);
    let escapes = text.split(r"\\").flat_map(|part| part.split('\\').skip(1));
    escapes.filter_map(|escape| escape.strip_prefix(['n', 't', 'r'])?.split(is_gap).next()).any(is_unknown)
}

/// A line's number, and its text. A blank line may have lost the white space of its separator.
fn numbered<'t>(line: &'t str, separator: &str) -> Option<(usize, &'t str)> {
    let line = line.trim_start_matches(' ');
    let rest = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let number = line[..line.len() - rest.len()].parse().ok()?;
    let is_blank = !rest.is_empty() && rest == separator.trim_end();
    Some((number, if is_blank { "" } else { rest.strip_prefix(separator)? }))
}

fn without_numbers(lines: &[Line<'_>], separator: &str) -> Option<(Vec<usize>, String)> {
    let (mut numbers, mut text) = (Vec::new(), String::new());
    for line in lines {
        if !line.is_blank() {
            let (number, rest) = numbered(line.text, separator)?;
            numbers.push(number);
            text += rest;
        }
        text += line.end;
    }
    Some((numbers, text))
}

fn unnumbered(reading: &Reading, file: &str) -> Option<Reading> {
    let old_lines = lines::split(&reading.old);
    let fitting = SEPARATORS.iter().filter_map(|separator| Some((*separator, without_numbers(&old_lines, separator)?)));
    // A space after the mark is the separator's or the line's. Lines are seldom indented by an odd number.
    let odd_indents =
        |text: &str| text.lines().filter(|line| (line.len() - line.trim_start_matches(' ').len()) % 2 == 1).count();
    let (separator, (numbers, old)) =
        fitting.min_by_key(|(_, (_, text))| (!has_whole_lines(file, text), odd_indents(text)))?;
    let new = reading
        .new
        .clone()
        .and_then(|new| unnumbered_like(&old, &numbers, separator, &new).ok_or(Refused::UNCLEAR_NUMBERS));
    let is_run = numbers.len() > 1 && numbers.windows(2).all(|pair| pair[0].checked_add(1) == Some(pair[1]));
    // `1: red` and `2: green` may be a list that the model wrongly remembers.
    let is_plainly_a_read = is_run && !separator.starts_with(':');
    Some(Reading { old, new, must_start_at: if is_plainly_a_read { None } else { numbers.first().copied() } })
}

fn has_whole_lines(file: &str, text: &str) -> bool {
    let text = text.trim_start_matches('\n');
    file.starts_with(text) || file.contains(&format!("\n{text}"))
}

/// The new text without its line numbers, where `old` was sent with `numbers` and `separator` before its lines.
fn unnumbered_like(old: &str, numbers: &[usize], separator: &str, sent: &str) -> Option<String> {
    let has_number = |text: &str, separator: &str| text.lines().any(|line| numbered(line, separator).is_some());
    // The file's own lines start with numbers, so there is no telling whose those of the new text are.
    if has_number(old, separator) {
        return None;
    }
    if has_number(sent, separator) {
        let (its_numbers, new) = without_numbers(&lines::split(sent), separator)?;
        // Numbers that start elsewhere may be data: a table's first column.
        return if numbers.contains(its_numbers.first()?) { Some(new) } else { None };
    }
    let has_other_numbers = SEPARATORS.iter().any(|other| has_number(sent, other) && !has_number(old, other));
    // The model may have taken the numbers off, and left the tab, the bar or the space that follows them.
    let mark = separator.trim_matches(' ');
    let marks = |text: &str| text.len() - text.trim_start_matches(mark).len();
    let indents = |text| Vec::from_iter(lines::split(text).iter().filter(|line| !line.is_blank()).map(Line::indent));
    let has_left_space = indents(sent).first().is_some_and(|first| !indents(old).contains(first));
    if has_other_numbers || has_left_space || marks(sent) > marks(old) { None } else { Some(sent.to_owned()) }
}
