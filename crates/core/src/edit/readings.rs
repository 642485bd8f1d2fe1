//! The ways to read an edit: as it is, without one level of escaping, and without the line numbers of a read.

use super::Replacement;
use super::lines::{self, Line};

/// Each escape's letter, and the character that it stands for.
const ESCAPES: [(char, char); 6] = [('n', '\n'), ('t', '\t'), ('r', '\r'), ('"', '"'), ('\'', '\''), ('\\', '\\')];
/// What harnesses put between a line's number and its text.
const SEPARATORS: [&str; 7] = ["\t", "→", " | ", "| ", "|", ": ", ":"];

#[derive(Clone)]
pub struct Reading {
    pub old: String,
    /// `None` if what came off the old text is in the new one only in part.
    pub new: Option<String>,
    /// A single number may be the line's own text, unless it is the number of that line.
    pub must_start_at: Option<usize>,
}

/// From the one that takes least away.
pub fn of(sent: &Replacement) -> Vec<Reading> {
    let mut readings = vec![Reading { old: sent.old.clone(), new: Some(sent.new.clone()), must_start_at: None }];
    readings.extend(unescaped(sent));
    let without_numbers: Vec<_> = readings.iter().filter_map(unnumbered).collect();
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

fn unescaped(sent: &Replacement) -> Option<Reading> {
    let old = unescape(&sent.old).filter(|old| !old.escaped.is_empty())?;
    let new = if sent.new.contains('\\') { unescaped_like(&old, &sent.new) } else { Some(sent.new.clone()) };
    Some(Reading { old: old.text, new, must_start_at: None })
}

fn unescaped_like(old: &Unescaped, new: &str) -> Option<String> {
    let new = unescape(new)?;
    let is_ever_bare = |c: &char| old.bare.contains(c) || new.bare.contains(c);
    // An escape that the old text lacks may be the code's own. With no bare quote, though, no `\"` is inside a string.
    let is_throughout = |c: &char| !is_ever_bare(c) && (old.escaped.contains(c) || *c == '"');
    if !new.escaped.iter().all(is_throughout) || old.escaped.iter().any(|c| new.bare.contains(c)) {
        return None;
    }
    // In `print("a\nb")` and `split(/\n/)`, the `\n` is the code's own.
    let old_lines = lines::split(&old.text);
    let ends_in_string = |line: &Line<'_>| {
        let is_open = ['"', '\'', '`'].iter().any(|quote| line.text.matches(*quote).count() % 2 == 1)
            || (line.text.matches('(').count() > line.text.matches(')').count()
                && !line.text.ends_with(['(', '[', '{', ',']));
        is_open
            && !line.end.is_empty()
            && !old_lines.iter().any(|old| !old.is_blank() && line.text.starts_with(old.text))
    };
    if new.escaped.contains(&'\n') && lines::split(&new.text).iter().any(ends_in_string) {
        None
    } else {
        Some(new.text)
    }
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

fn unnumbered(reading: &Reading) -> Option<Reading> {
    let old_lines = lines::split(&reading.old);
    let fitting = SEPARATORS.iter().filter_map(|separator| Some((*separator, without_numbers(&old_lines, separator)?)));
    // A space after the mark is the separator's or the line's. Lines are seldom indented by an odd number.
    let odd_indents =
        |text: &str| text.lines().filter(|line| (line.len() - line.trim_start_matches(' ').len()) % 2 == 1).count();
    let (separator, (numbers, old)) = fitting.min_by_key(|(_, (_, text))| odd_indents(text))?;
    let has_number = |text: &str| text.lines().any(|line| numbered(line, separator).is_some());
    let new = match &reading.new {
        // The file's own lines start with numbers, so there is no telling whose those of the new text are.
        _ if has_number(&old) => None,
        Some(new) if has_number(new) => without_numbers(&lines::split(new), separator).map(|(_, new)| new),
        new => new.clone(),
    };
    let is_run = numbers.len() > 1 && numbers.windows(2).all(|pair| pair[0].checked_add(1) == Some(pair[1]));
    // `1: red` and `2: green` may be a list that the model wrongly remembers.
    let is_plainly_a_read = is_run && !separator.starts_with(':');
    Some(Reading { old, new, must_start_at: if is_plainly_a_read { None } else { numbers.first().copied() } })
}
