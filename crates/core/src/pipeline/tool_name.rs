//! Finds the offered tool behind a mangled name. Spelling is folded, but never matched by distance.

pub mod servers;

use std::borrow::Cow;

use crate::change::Change;
use crate::json::{Json, Object};
use crate::only::only;
use crate::role::known;
use crate::syntax::{self, Reader};
use crate::template::tokens::{CALL_END, CALL_START, KEY_END, KEY_START, VALUE_END, VALUE_START};
use crate::tool::{Tool, Toolbox};
use crate::{names, rule, template, wording};

const PREFIXES: [&str; 6] = ["to=functions", "functions", "function", "default_api", "tools", "call"];
const SEPARATORS: [char; 7] = ['.', ':', ' ', '_', '/', '=', '-'];
/// What may follow a template token in a name, and says nothing of the call.
const CHANNELS: [&str; 6] = ["commentary", "analysis", "final", "json", "code", "assistant"];

pub struct Found<'t> {
    pub tool: Cow<'t, Tool>,
    /// Arguments that were stuck to the name.
    pub arguments: Option<String>,
    pub change: Option<Change>,
}

impl<'t> Found<'t> {
    pub fn exact(tool: Cow<'t, Tool>) -> Self {
        Self { tool, arguments: None, change: None }
    }
}

/// The offered tool that has this name, in some spelling.
pub fn find_tool<'t>(tools: &'t dyn Toolbox, name: &str, arguments: &str) -> Option<Found<'t>> {
    if let Some(tool) = tools.get(name) {
        return Some(Found::exact(tool));
    }
    if let Some(tool) = tools.also_named(name).and_then(|real| tools.get(&real))
        && tool.allows(rule::TOOL_NAME)
    {
        return Some(Found { change: Some(Change::of_name(rule::TOOL_NAME, name, &tool.name)), tool, arguments: None });
    }
    let found = respelled(tools, name, arguments)?;
    if rival(tools, name, &found.tool).is_none() { Some(found) } else { None }
}

/// The two tools that `name` is a spelling of, if one is a server's: `bash` beside `Bash` and `mcp__ssh__bash`.
pub fn two_spellings(tools: &dyn Toolbox, name: &str, arguments: &str) -> Option<(String, String)> {
    let found = respelled(tools, name, arguments)?;
    Some((found.tool.name.clone(), rival(tools, name, &found.tool)?))
}

fn rival(tools: &dyn Toolbox, sent: &str, tool: &Tool) -> Option<String> {
    if sent.contains(&tool.name) { None } else { servers::namesake(tools, &tool.name) }
}

/// The offered tool that `name` is a slip of the pen for. A well-known name is meant as it stands.
pub fn slip_for(tools: &dyn Toolbox, name: &str) -> Option<String> {
    let typed = wording::shorten(name, 128).to_lowercase();
    let distance = |tool: &String| strsim::damerau_levenshtein(&typed, &tool.to_lowercase());
    let nearest = tools.names().into_iter().min_by_key(distance)?;
    let most = if typed.len() < 10 { 1 } else { 2 };
    if distance(&nearest) <= most && !known::is_tool(name) { Some(nearest) } else { None }
}

fn respelled<'t>(tools: &'t dyn Toolbox, name: &str, arguments: &str) -> Option<Found<'t>> {
    let offered = &tools.names();
    let (real, stuck) = resolve(name, offered)?;
    let tool = tools.get(real)?;
    // `mcp__shell__command` has the letters of `shell_command`, but only one of them is a server's.
    let is_of_server = |name: &str| name.starts_with("mcp__") && name.matches("__").count() > 1;
    if (is_of_server(name) && known::job_of(real).is_some()) || (is_of_server(real) && known::job_of(name).is_some()) {
        return None;
    }
    let rule = if stuck.is_some() { rule::ARGUMENTS_IN_NAME } else { rule::TOOL_NAME };
    // Arguments in both places are two calls, unless they agree.
    let agrees = |stuck: &String| match syntax::strict(arguments) {
        Ok(sent) => sent.is_empty() || syntax::strict(stuck) == Ok(sent),
        Err(_) => arguments.trim().is_empty(),
    };
    if !stuck.as_ref().is_none_or(agrees) || !tool.allows(rule) {
        return None;
    }
    Some(Found { change: Some(Change::of_name(rule, name, &tool.name)), tool, arguments: stuck })
}

/// The one tool among `offered` that `sent` stands for, and the arguments that were stuck to it.
fn resolve<'a>(sent: &str, offered: &'a [String]) -> Option<(&'a String, Option<String>)> {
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
    Some((only(fits.find(|tools| !tools.is_empty())?)?, arguments))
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
    // The first `<arg_key>` may have come as a second `<tool_call>`.
    if let Some(pairs) = tail.strip_prefix(KEY_START).or_else(|| tail.strip_prefix(CALL_START))
        && pairs.contains(KEY_END)
    {
        return tagged_arguments(pairs.trim_end_matches(CALL_END));
    }
    let inner = tail.strip_prefix('(').and_then(|tail| tail.strip_suffix(')')).unwrap_or(tail);
    if inner.trim_start().starts_with('{') {
        syntax::lenient(inner, "", &names::is_path).ok()?;
        return Some(inner.to_owned());
    }
    let mut reader = Reader::lenient(tail, &names::is_path);
    let arguments = reader.keyword_arguments().ok()?;
    if reader.rest().is_empty() { Some(arguments.to_string()) } else { None }
}

/// GLM's `<arg_key>a</arg_key><arg_value>1</arg_value>` after its first tag, with each value as text for the schema to type.
fn tagged_arguments(text: &str) -> Option<String> {
    let mut members = Object::default();
    for pair in text.split(KEY_START) {
        let (key, rest) = pair.split_once(KEY_END)?;
        let opened = rest.trim_start().strip_prefix(VALUE_START);
        let value = opened.unwrap_or(rest).trim_end().strip_suffix(VALUE_END)?;
        let is_one = template::is_one_value(value, opened.is_some()) && !value.contains("<arg_");
        if !is_one || value.contains(VALUE_END) || members.insert(key.to_owned(), value.into()).is_some() {
            return None;
        }
    }
    Some(Json::from(members).to_string())
}

/// `name`, then without a namespace before it or its own double, then without the number of a call id after it.
fn spellings(name: &str) -> Vec<&str> {
    let mut spellings = vec![name];
    let mut lost_punctuation = false;
    for prefix in PREFIXES {
        let Some((start, rest)) = name.split_at_checked(prefix.len()) else { continue };
        // Only `functions` is unmistakable enough to be recognised with its punctuation gone.
        if start.eq_ignore_ascii_case(prefix) && (rest.starts_with(['.', ':']) || prefix.ends_with("functions")) {
            lost_punctuation = !rest.starts_with(SEPARATORS);
            spellings.push(rest.trim_start_matches(SEPARATORS));
            break;
        }
    }
    // A server that streams the name in two pieces may send it whole in both.
    if let Some((first, second)) = name.split_at_checked(name.len() / 2)
        && first == second
    {
        spellings.push(first);
    }
    // `functions.read:5` becomes `functionsread5` when it loses its punctuation. `functions.read_2` is another tool.
    let numbered = spellings[spellings.len() - 1];
    let stem = numbered.trim_end_matches(|c: char| c.is_ascii_digit());
    if stem.len() < numbered.len() && (stem.ends_with(':') || (lost_punctuation && !stem.ends_with(SEPARATORS))) {
        spellings.push(stem.trim_end_matches(':'));
    }
    spellings
}

/// The letters and digits of a name, without the `mcp` that some harnesses put first.
fn skeleton(name: &str) -> String {
    let name = name.to_lowercase();
    let name = name.strip_prefix("mcp").filter(|rest| rest.starts_with(['_', '.', ':', '-'])).unwrap_or(&name);
    name.chars().filter(|c| !matches!(c, '_' | '-' | '.' | ':' | ' ' | '/')).collect()
}
