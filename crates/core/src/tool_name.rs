//! Finds the offered tool behind a mangled name. Spelling is folded, but never matched by distance.

use super::rules::only;
use super::syntax::{self, Reader};
use super::{leak, names, template};

pub const RULE: &str = "tool_name";
pub const STUCK_ARGUMENTS: &str = "arguments_in_name";

const PREFIXES: [&str; 6] = ["to=functions", "functions", "function", "default_api", "tools", "call"];
/// What may follow a template token in a name, and says nothing of the call.
const CHANNELS: [&str; 6] = ["commentary", "analysis", "final", "json", "code", "assistant"];

pub struct Resolved<'a> {
    pub name: &'a str,
    /// Arguments that were stuck to the name.
    pub arguments: Option<String>,
}

/// The one tool among `offered` that `sent` stands for.
pub fn resolve<'a>(sent: &str, offered: &'a [String]) -> Option<Resolved<'a>> {
    let text = template::strip_start(sent.trim());
    let end = text.find(['(', '{']).into_iter().chain(template::find(text)).min().unwrap_or(text.len());
    let (name, tail) = text.split_at(end);
    let arguments = if is_noise(tail) { None } else { Some(stuck_arguments(tail)?) };
    let name = name.trim_matches(|c: char| c.is_whitespace() || "\"'`>".contains(c));
    let by = |spelling: &str, key: fn(&str) -> String| {
        let wanted = key(spelling);
        offered.iter().filter(|tool| !wanted.is_empty() && key(tool) == wanted).collect::<Vec<_>>()
    };
    // The reading that takes least away decides, and if two tools fit it, none does.
    let mut fits = spellings(name).into_iter().flat_map(|name| [by(name, str::to_owned), by(name, skeleton)]);
    only(fits.find(|tools| !tools.is_empty())?).map(|name| Resolved { name, arguments })
}

fn is_noise(mut tail: &str) -> bool {
    loop {
        tail = template::strip_start(tail).trim_start();
        match CHANNELS.iter().find_map(|channel| tail.strip_prefix(channel)) {
            Some(rest) => tail = rest,
            None => return tail.is_empty() || tail == "()",
        }
    }
}

fn stuck_arguments(tail: &str) -> Option<String> {
    let tail = tail.trim_end();
    if tail.starts_with("<arg_key>") {
        return leak::glm_arguments(tail);
    }
    let inner = tail.strip_prefix('(').and_then(|tail| tail.strip_suffix(')')).unwrap_or(tail);
    if inner.trim_start().starts_with('{') {
        return syntax::lenient(inner, "", &names::is_path).is_ok().then(|| inner.to_owned());
    }
    let mut reader = Reader::lenient(tail, &names::is_path);
    reader.keyword_arguments().ok().filter(|_| reader.rest().is_empty()).map(|arguments| arguments.to_string())
}

/// `name`, then without a namespace before it, then without the number of a call id after it.
fn spellings(name: &str) -> Vec<&str> {
    let is_separator = |c| matches!(c, '.' | ':' | ' ' | '_' | '/' | '=' | '-');
    let unprefixed = PREFIXES.iter().find_map(|prefix| {
        let (_, rest) = name.split_at_checked(prefix.len()).filter(|(start, _)| start.eq_ignore_ascii_case(prefix))?;
        // Only the longest prefix is unmistakable enough to be recognised with its punctuation gone.
        (rest.starts_with(['.', ':']) || prefix.ends_with("functions")).then(|| rest.trim_start_matches(is_separator))
    });
    let numbered = unprefixed.unwrap_or(name);
    let stem = numbered.trim_end_matches(|c: char| c.is_ascii_digit());
    // `functions.read:5` becomes `functionsread5` when it loses its punctuation. `functions.read_2` is another tool.
    let lost_punctuation = unprefixed.is_some() && !name.contains(['.', ':', ' ']) && !stem.ends_with(is_separator);
    let is_call_id = stem.len() < numbered.len()
        && (stem.ends_with(':')
            || (lost_punctuation
                && name.starts_with("functions")
                && !name["functions".len()..].starts_with(is_separator)));
    [Some(name), unprefixed, is_call_id.then(|| stem.trim_end_matches(is_separator))].into_iter().flatten().collect()
}

/// The letters and digits of a name, without the `mcp` that some harnesses put first.
fn skeleton(name: &str) -> String {
    let name = name.to_lowercase();
    let name = name.strip_prefix("mcp").filter(|rest| rest.starts_with(['_', '.', ':', '-'])).unwrap_or(&name);
    name.chars().filter(|c| !matches!(c, '_' | '-' | '.' | ':' | ' ' | '/')).collect()
}
