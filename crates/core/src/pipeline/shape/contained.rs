//! A key that is a declared one with words added or left out.

use super::keys::rename;
use super::{Fix, RuleContext};
use crate::json::{Json, Kind};
use crate::names::{self, among};

pub(super) fn key_contained(context: &RuleContext<'_>, _: &Json) -> Option<Fix> {
    let members = context.with_wrong_keys?;
    let declared = context.shape.declared();
    rename(context, members, |key, _, real| {
        let (sent, wanted) = (names::words(key), names::words(real));
        let overlaps = |other: &&str| *other != real && extra_words(&sent, &names::words(other)).is_some();
        names::is_identifier(key)
            && !members.contains_key(real)
            && (context.shape.is_closed() || context.shape.requires(real))
            && (is_plural(context, key, real) || adds_nothing(context, &sent, &wanted))
            && !declared.iter().any(overlaps)
    })
}

/// The words that the longer of two names has beside the shorter.
enum Extra<'a> {
    Before(&'a [String]),
    After(&'a [String]),
}

/// The shorter of two names, and what the longer adds to it.
fn extra_words<'a>(a: &'a [String], b: &'a [String]) -> Option<(&'a [String], Extra<'a>)> {
    let (short, long) = if a.len() < b.len() { (a, b) } else { (b, a) };
    if short.is_empty() || short.len() == long.len() {
        return None;
    }
    let extra = long.strip_suffix(short).map(Extra::Before).or_else(|| long.strip_prefix(short).map(Extra::After))?;
    Some((short, extra))
}

/// Not for a number, where a `line` is a position and `lines` a count.
fn is_plural(context: &RuleContext<'_>, key: &str, real: &str) -> bool {
    let is_plural_of = |one: &str, other: &str| names::singulars(one).contains(&names::fold(other));
    (is_plural_of(real, key) || is_plural_of(key, real)) && !context.shape.property(real).wants(Kind::Number)
}

/// `search_query` is a `query`. A `sender_email` is not just any `email`, nor a `run_id` any `id`.
fn adds_nothing(context: &RuleContext<'_>, sent: &[String], wanted: &[String]) -> bool {
    let Some((short, extra)) = extra_words(sent, wanted) else { return false };
    let stem = short.join("_");
    match extra {
        Extra::Before(words) => match words.join("_").as_str() {
            "is" | "the" | "run_in" => true,
            "search" => among(names::SEARCH_TERMS, &stem),
            "shell" | "bash" => names::are_aliases(&stem, "command"),
            "full" => stem == "name" || stem == "path",
            "text" => names::is_file_content(&stem),
            // A `file_pattern` is about files, unlike a `pattern`.
            "file" => names::is_path(&stem) || names::is_file_content(&stem) || among(names::ATTRIBUTES, &stem),
            // In `update_task`, the `id` is the `task_id`. In `delete_comment`, it is not the `issue_id`.
            thing => context.slot.at.is_root() && names::is_subject_of(thing, &context.session.tool.name),
        },
        Extra::After(words) => match words.join("_").as_str() {
            "text" | "string" | "str" | "value" | "list" => true,
            "name" => short.last().is_some_and(|thing| among(names::NAMED_THINGS, thing)),
            // A `content_file` is a file, unlike `content`.
            "file" => names::is_path(&stem),
            // Where there is a destination, a `source` is a path and not a program's text.
            "path" => {
                let is_destination = |real: &&str| names::are_aliases(real.trim_end_matches("_path"), "destination");
                ["source", "destination"].iter().any(|end| names::are_aliases(&stem, end))
                    && context.shape.declared().iter().any(is_destination)
            }
            _ => false,
        },
    }
}
