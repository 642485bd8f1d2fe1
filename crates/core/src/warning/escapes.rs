//! A file that was escaped once too often, or once too seldom.

use super::Sign;
use crate::names;

/// Lines that are longer on average are more likely minified code, with the escapes of its own strings.
const LONGEST_AVERAGE: usize = 200;

pub fn sign(text: &str, path: &str) -> Option<Sign> {
    if is_escaped_file(text, path) {
        let fault = "is one line, with a backslash and an `n` for each line break";
        Some(Sign::new("escaped_line_breaks", fault, "real line breaks"))
    } else if !names::is_source_file(path) {
        None
    } else if has_only_escaped_quotes(text) {
        Some(Sign::new("escaped_quotes", "has a backslash before every double quote", "plain quotes"))
    } else {
        control_byte(text).map(of_control_byte)
    }
}

pub fn of_control_byte(byte: u8) -> Sign {
    let fault = format!("has the control character U+{byte:04X} in it");
    Sign::new("control_byte", &fault, "its escape with the backslash doubled")
}

/// What `\u0000` or `\b` in code turns into. A form feed and a terminal's escape have honest uses.
pub fn control_byte(text: &str) -> Option<u8> {
    let is_stray = |byte: u8| byte < b' ' && !matches!(byte, b'\t' | b'\n' | b'\r' | 0x0c | 0x1b);
    // A pass with no early exit is vectorised.
    if text.bytes().fold(false, |found, byte| found | is_stray(byte)) {
        text.bytes().find(|byte| is_stray(*byte))
    } else {
        None
    }
}

/// Those in a comment, a pattern or another kind of string do not count.
fn has_only_escaped_quotes(text: &str) -> bool {
    if text.matches('"').count() != text.matches("\\\"").count() {
        return false;
    }
    text.lines().any(|line| {
        let Some((before, after)) = line.split_once("\\\"") else { return false };
        !before.contains(['\'', '`', '/', '*']) && !before.contains("# ") && after.contains('"')
    })
}

fn is_escaped_file(text: &str, path: &str) -> bool {
    if text.trim_end().contains('\n') || names::has_extension_among(names::BACKSLASH_EXTENSIONS, path) {
        return false;
    }
    let breaks = escaped_breaks(text).unwrap_or(0);
    breaks >= 2 && text.len() <= breaks * LONGEST_AVERAGE
}

/// How many `\n` stand outside strings and patterns. `None` if a backslash there is no escape, as in `C:\new\docs`.
fn escaped_breaks(text: &str) -> Option<usize> {
    let (mut breaks, mut quote) = (0, None);
    let mut chars = text.char_indices();
    while let Some((at, c)) = chars.next() {
        let (before, rest) = (&text[..at], &text[at..]);
        match (quote, c) {
            (Some(_), '\\') => drop(chars.next()),
            (Some(open), _) if c == open => quote = None,
            (None, '"' | '`') => quote = Some(c),
            (None, '\'') if !is_apostrophe(before, &rest[1..]) => quote = Some(c),
            (None, '\\') if ends_with_drive(before) => return None,
            (None, '\\') => match chars.next()?.1 {
                'n' if is_break(before, &rest[2..]) => breaks += 1,
                'n' | 'r' | 't' | '"' | '\'' | '\\' => {}
                _ => return None,
            },
            _ => {}
        }
    }
    Some(breaks)
}

/// Not in `/\n\n/` or `[^\n]`, nor in "write \n for a break".
fn is_break(before: &str, after: &str) -> bool {
    let is_in_pattern = before.trim_end_matches("\\n").ends_with(['/', '^', '?']) || after.starts_with([']', '+', '{']);
    !is_in_pattern && !before.ends_with(' ')
}

fn is_apostrophe(before: &str, after: &str) -> bool {
    let endings = ["s ", "t ", "d ", "m ", "ll ", "re ", "ve "];
    before.ends_with(char::is_alphabetic) && endings.iter().any(|ending| after.starts_with(ending))
}

fn ends_with_drive(text: &str) -> bool {
    let letter = text.strip_suffix(':').and_then(|text| text.strip_suffix(|c: char| c.is_ascii_uppercase()));
    letter.is_some_and(|before| !before.ends_with(char::is_alphanumeric))
}
