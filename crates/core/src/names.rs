//! What the name of a field or a tool says about it.
//!
//! A list permits a repair, and a word that is on no list permits nothing. The few lists that hold a repair back do so
//! only where another list, or the schema, has permitted it.

mod lists;

use std::borrow::Cow;

pub(crate) use lists::*;

/// Lower case and without separators, so that `filePath` and `file_path` compare equal.
pub fn fold(name: &str) -> String {
    let mut folded =
        if name.is_ascii() { name.to_ascii_lowercase() } else { name.chars().flat_map(char::to_lowercase).collect() };
    folded.retain(|c| !matches!(c, '_' | '-' | ' '));
    folded
}

/// The words of a name in snake, kebab or camel case.
pub fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut after_lower = false;
    for c in name.chars() {
        if c.is_uppercase() && after_lower {
            spaced.push(' ');
        }
        after_lower = c.is_lowercase() || c.is_ascii_digit();
        spaced.extend(c.to_lowercase());
    }
    spaced.split(['_', '-', ' ', '.']).filter(|word| !word.is_empty()).map(str::to_owned).collect()
}

pub(crate) fn among(list: &str, name: &str) -> bool {
    let is_folded = name.bytes().all(|byte| byte.is_ascii_lowercase());
    let (list, name) = (list.as_bytes(), if is_folded { Cow::Borrowed(name) } else { fold(name).into() });
    let Some(first) = name.bytes().next() else { return false };
    let is_edge = |at: usize| list.get(at).is_none_or(u8::is_ascii_whitespace);
    let is_word = |at: usize| (at == 0 || is_edge(at - 1)) && is_edge(at + name.len());
    memchr::memchr_iter(first, list).any(|at| is_word(at) && list[at..].starts_with(name.as_bytes()))
}

pub(crate) fn ends_among(list: &str, name: &str) -> bool {
    words(name).last().is_some_and(|word| among(list, word))
}

/// Whether the field is known to hold the path of a file, as `notebook_path` is and `jq_path` is not.
pub fn is_path(name: &str) -> bool {
    match words(name).as_slice() {
        _ if among(PATHS, name) => true,
        [.., last] if among(PATH_ENDINGS, last) => true,
        [.., kind, last] => among("path paths", last) && among(KINDS_OF_PATH, kind),
        _ => false,
    }
}

pub fn may_be_path(name: &str) -> bool {
    is_path(name) || ends_among("path paths file files folder folders", name)
}

pub fn is_content(name: &str) -> bool {
    is_file_content(name) || among(CONTENT, name) || ends_among(CONTENT_ENDINGS, name)
}

/// Content that no hint can turn into a path: a tool may well call its path `source` or `input`.
pub fn is_always_content(name: &str) -> bool {
    is_content(name) && !among("source input old new pattern", name)
}

pub fn is_file_content(name: &str) -> bool {
    among(FILE_CONTENT, name)
}

/// Words for people, in which a backslash is never a part of the text.
pub fn is_prose(name: &str) -> bool {
    among(PROSE, name)
}

/// Prose or the text of a file, where a `\n` is a line break and never the start of a folder's name.
pub fn is_text(name: &str) -> bool {
    is_file_content(name) || is_prose(name) || among(EDITED_TEXT, name)
}

pub fn is_data(name: &str) -> bool {
    among(DATA, name) || name.starts_with('$')
}

pub fn is_argv(name: &str) -> bool {
    among(ARGV, name) || ends_among("args argv command", name)
}

pub fn is_url(name: &str) -> bool {
    ends_among(URL_ENDINGS, name)
}

pub fn may_hold_markup(name: &str) -> bool {
    ends_among(MARKUP_ENDINGS, name)
}

pub fn is_source_file(path: &str) -> bool {
    has_extension_among(SOURCE_EXTENSIONS, path)
}

pub(crate) fn has_extension_among(list: &str, path: &str) -> bool {
    path.rsplit_once('.').is_some_and(|(_, extension)| among(list, extension))
}

pub fn is_list(name: &str) -> bool {
    among(LISTS, name) || ends_among("ids paths", name)
}

pub fn is_wrapper(name: &str) -> bool {
    among(WRAPPERS, name)
}

pub fn is_envelope(name: &str) -> bool {
    among(ENVELOPES, name)
}

/// Whether the fields under this name are arguments of the tool, and not a record of the user's.
pub fn holds_arguments(name: &str) -> bool {
    among(ARGUMENT_GROUPS, name)
}

/// The words of a tool's name, without its server's.
fn words_of_tool(tool: &str) -> Vec<String> {
    words(tool.rsplit("__").next().unwrap_or(tool))
}

fn is_verb(word: &str) -> bool {
    among(READING_VERBS, word) || among(OTHER_VERBS, word)
}

/// Whether the tool's name is a verb and `thing`, as `update_task` and `TaskUpdate` are for `task`.
pub fn is_subject_of(thing: &str, tool: &str) -> bool {
    let subject = match words_of_tool(tool).as_slice() {
        [verb, subject @ ..] if is_verb(verb) => subject.concat(),
        [subject @ .., verb] if is_verb(verb) => subject.concat(),
        _ => return false,
    };
    subject == fold(thing) && (among(NAMED_THINGS, thing) || among(OTHER_THINGS, thing))
}

/// Whether the name is a verb that only reads, and what it reads: `list_pods`, but not `find_replace`.
pub fn is_reading_tool(tool: &str) -> bool {
    let words = words_of_tool(tool);
    let words = words.strip_prefix(&["web".to_owned()]).unwrap_or(&words);
    let Some((verb, rest)) = words.split_first() else { return false };
    let is_plain = |word: &String| word.is_ascii() && !among(OTHER_VERBS, word) && !among("and or then n rid", word);
    // After `find` or `search`, an unknown word may be a second verb.
    let is_noun = |word: &String| word.ends_with('s') || among(NAMED_THINGS, word) || among(OTHER_THINGS, word);
    among(READING_VERBS, verb) && rest.iter().all(is_plain) && (among(GETTERS, verb) || rest.last().is_none_or(is_noun))
}

/// Whether the name says that the tool changes something, as `set_quota` and `view_update` do.
pub fn is_changing_tool(tool: &str) -> bool {
    words_of_tool(tool).iter().any(|word| among(OTHER_VERBS, word) || among("patch change configure", word))
}

pub fn is_null_word(text: &str) -> bool {
    matches!(text.trim(), "null" | "None")
}

/// Whether `text` may be someone's way to write "nothing", and so must not become a list's only item.
pub fn may_mean_nothing(text: &str) -> bool {
    fold(text.trim()).is_empty() || among(WORDS_FOR_NOTHING, text.trim())
}

/// Whether the tool takes a patch as its only text.
pub fn is_patch_tool(name: &str) -> bool {
    fold(name).ends_with("applypatch")
}

/// Whether this is a harness's own `apply_patch`, and the field in which one of them takes its patch.
pub fn is_built_in_patch(tool: &str, field: &str) -> bool {
    fold(tool) == "applypatch" && among("command input patchtext", field)
}

pub fn are_aliases(a: &str, b: &str) -> bool {
    ALIASES.iter().any(|group| among(group, a) && among(group, b))
}

/// What `name` may be the plural of.
pub fn singulars(name: &str) -> Vec<String> {
    let name = fold(name);
    let endings = [("s", ""), ("es", ""), ("ies", "y")];
    endings.iter().filter_map(|(plural, one)| Some(format!("{}{one}", name.strip_suffix(plural)?))).collect()
}

/// Whether `name` looks like the name of a field, and not like a value that strayed into its place.
pub fn is_identifier(name: &str) -> bool {
    name.len() <= 64 && name.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '_' | '-' | '$'))
}

/// Whether a remark with this word in it may take back or amend the call before it.
pub fn is_second_thought(word: &str) -> bool {
    among(SECOND_THOUGHTS, word) || word.ends_with("n't")
}

/// Whether `key` is `real` but for case and separators.
pub fn is_misspelling(key: &str, real: &str) -> bool {
    // `-c` and `-C` are different options.
    if real.starts_with('-') && real.len() == 2 {
        return key.trim_start_matches('-') == &real[1..];
    }
    // A record's `_id` is not its `id`, and `-status` may mean any other status.
    let is_negated = key.starts_with('-') && !key.starts_with("--") && !real.starts_with('-');
    !is_negated && key.starts_with('_') == real.starts_with('_') && fold(key) == fold(real)
}

/// Whether a tag of this name is about a call, as `seed:tool_call` is and `tooltip` is not.
pub fn speaks_of_calls(tag: &str) -> bool {
    words(&tag.replace([':', '▁'], "_")).iter().any(|word| among(CALL_WORDS, word))
}

pub fn has_verb(name: &str) -> bool {
    words(name).iter().any(|word| is_verb(word))
}
