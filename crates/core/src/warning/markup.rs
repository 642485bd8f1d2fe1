//! The end of a value, as a template marks it, that a server's parser has left in the value.
//!
//! A text about such markup, and XML, open what they close, or go on in words after the tag.

use super::Sign;
use crate::template::tokens::QUOTE;
use crate::{names, template, wording};

/// Markup at the end of a long text starts within this many bytes of it.
const TAIL: usize = 300;
/// Each costs a search of the text before it.
const MOST_CLOSERS: usize = 16;

pub fn sign(tag: &str) -> Sign {
    let fault = format!("has {} in it, which looks like the markup of a tool call", wording::name(tag));
    Sign::new("markup_in_value", &fault, "each value in its own field, with no markup")
}

/// The tag at which the value of `field` should have ended.
pub fn inside<'a>(text: &'a str, field: &str) -> Option<&'a str> {
    stray_closer(text, field, 0).or_else(|| swallowed_opener(text))
}

/// The same, for a text that may have any markup of its own before its end.
pub fn at_end<'a>(text: &'a str, field: &str) -> Option<&'a str> {
    stray_closer(text, field, text.len().saturating_sub(TAIL))
}

/// The tag that ends `field` before another that `is_absent`, however long that one is: `a</body><parameter=topic>b`.
pub fn before_field<'a>(text: &'a str, field: &str, is_absent: impl Fn(&str) -> bool) -> Option<&'a str> {
    let mut starts = memchr::memchr_iter(b'<', text.as_bytes());
    let (at, opener) = starts.find_map(|at| Some((at, template::opener_at(&text[at..])?)))?;
    let name = opener.trim_end_matches(['>', '"', '\'']).rsplit(['=', '"', '\'']).next()?;
    let ended = text[..at].trim_end();
    let (before, tag) = ended.split_at(ended.rfind('<')?);
    let is_closer = template::closer_at(tag) == Some(tag) || tag == format!("</{field}>");
    let line = before.rsplit('\n').next()?;
    let is_quoted =
        before.ends_with([' ', '`']) || ['"', '`'].into_iter().any(|quote| line.matches(quote).count() % 2 == 1);
    if is_closer && is_absent(name) && !is_quoted && !is_opened(before, tag) { Some(tag) } else { None }
}

fn stray_closer<'a>(text: &'a str, field: &str, from: usize) -> Option<&'a str> {
    if text.starts_with(QUOTE) && text.trim_end()[QUOTE.len()..].ends_with(QUOTE) {
        return Some(QUOTE);
    }
    let starts = memchr::memchr_iter(b'<', &text.as_bytes()[from..]).map(|at| from + at);
    let closers = starts.filter_map(|at| Some((at, closer_at(&text[at..], field)?)));
    for (at, tag) in closers.take(MOST_CLOSERS) {
        let (before, mut after) = (&text[..at], text[at + tag.len()..].trim_start());
        let is_mentioned = before.is_empty() || before.ends_with([' ', '\t', '`']);
        let line = before.rsplit('\n').next().unwrap_or(before);
        let is_in_string =
            ['"', '\''].into_iter().any(|quote| line.matches(quote).count() % 2 == 1 && after.contains(quote));
        while let Some(next) = closer_at(after, field) {
            after = after[next.len()..].trim_start();
        }
        let ends_value = after.trim_matches('>').is_empty() || (template::opener_at(after).is_some() && !is_in_string);
        if ends_value && !is_mentioned && !is_opened(before, tag) {
            return Some(tag);
        }
    }
    None
}

/// A closer of the template's, or one that a model has named after the field: `</content>`.
fn closer_at<'a>(text: &'a str, field: &str) -> Option<&'a str> {
    let own = || text.strip_prefix("</")?.strip_prefix(field)?.strip_prefix('>');
    let is_html = names::among(names::HTML_TAGS, field);
    template::closer_at(text).or_else(|| if is_html { None } else { Some(&text[..text.len() - own()?.len()]) })
}

fn is_opened(before: &str, closer: &str) -> bool {
    match closer.strip_prefix("</") {
        Some(name) => before.contains(&format!("<{}", name.trim_end_matches('>'))),
        None => template::find(before).is_some(),
    }
}

/// The next parameter, where not even a closer stands before it: `a.md\n<parameter=limit>5`.
fn swallowed_opener(text: &str) -> Option<&str> {
    let (before, rest) = text.split_at(text.find('<')?);
    let is_value = !before.trim().is_empty() && !before.trim_end().contains('\n') && !before.trim_end().ends_with(':');
    if is_value && !before.ends_with([' ', '`', '"', '\'']) { template::opener_at(rest) } else { None }
}
