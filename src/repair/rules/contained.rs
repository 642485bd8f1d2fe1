//! A key that is a declared one with words added or left out.

use super::keys::{rename, with_wrong_keys};
use super::{Fix, Site};
use crate::repair::json::{Json, Kind};
use crate::repair::names;

pub fn key_contained(site: &Site<'_>, value: &Json) -> Option<Fix> {
    let members = with_wrong_keys(site.shape, value)?;
    let declared = site.shape.declared();
    rename(site.shape, members, site.place.at, |key, _, real| {
        let (sent, wanted) = (names::words(key), names::words(real));
        let overlaps = |other: &&str| *other != real && extra_words(&sent, &names::words(other)).is_some();
        names::is_identifier(key)
            && !members.contains_key(real)
            && (site.shape.is_closed() || site.shape.requires(real))
            && (is_plural(site, key, real)
                || (site.shape.requires(real) && is_short_for(site, &sent, &wanted))
                || adds_nothing(site, &sent, &wanted))
            && !declared.iter().any(overlaps)
    })
}

/// The words that the longer of two names has before or after the shorter.
fn extra_words<'a>(a: &'a [String], b: &'a [String]) -> Option<&'a [String]> {
    let (short, long) = if a.len() < b.len() { (a, b) } else { (b, a) };
    long.strip_suffix(short).or_else(|| long.strip_prefix(short)).filter(|extra| !short.is_empty() && !extra.is_empty())
}

/// Not for a number, where a `line` is a position and `lines` a count.
fn is_plural(site: &Site<'_>, key: &str, real: &str) -> bool {
    let is_plural_of = |one: &str, other: &str| names::singulars(one).contains(&names::fold(other));
    (is_plural_of(real, key) || is_plural_of(key, real)) && !site.shape.property(real).wants(Kind::Number)
}

/// `id` for `task_id` leaves out what the tool implies. In `delete_branch`, a `name` is not the `repo_name`.
fn is_short_for(site: &Site<'_>, sent: &[String], wanted: &[String]) -> bool {
    let Some(extra) = wanted.strip_suffix(sent) else { return false };
    let tool = names::words(site.session.tool.name.rsplit("__").next().unwrap_or_default());
    let is_implied =
        extra.iter().any(|word| tool.contains(word)) || !tool.iter().any(|word| names::is_known_by_name(word));
    is_implied && !extra.iter().any(|word| names::is_loaded_word(word))
}

fn adds_nothing(site: &Site<'_>, sent: &[String], wanted: &[String]) -> bool {
    let Some(extra) = extra_words(sent, wanted) else { return false };
    let (short, long) = if sent.len() < wanted.len() { (sent, wanted) } else { (wanted, sent) };
    let (stem, is_ending) = (short.join("_"), long.starts_with(short));
    let tool = names::words(&site.session.tool.name);
    extra.iter().all(|word| match word.as_str() {
        "name" if is_ending => short.last().is_some_and(|thing| names::is_known_by_name(thing)),
        // Where there is a destination, a `source` is a path and not a program's text.
        "path" if is_ending && ["source", "destination"].iter().any(|end| names::are_aliases(&stem, end)) => {
            site.shape.declared().iter().any(|real| names::are_aliases(real.trim_end_matches("_path"), "destination"))
        }
        // A `content_file` is a file and a `file_pattern` is about files, unlike `content` and `pattern`.
        "file" => {
            names::is_path(&stem) || (!is_ending && (names::is_file_content(&stem) || names::is_attribute(&stem)))
        }
        _ => names::is_filler_word(word) || (tool.contains(word) && !names::is_loaded_word(word)),
    })
}
