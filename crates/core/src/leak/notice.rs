//! Whether markup starts here. This looks only a little way ahead, and needs no grammar.

use super::cursor::{Cursor, is_word_char};
use super::offered::Offered;
use super::prose::Position;
use super::tag::{Form, Tag};
use crate::patch;

/// No more tags than this stand before the name of a tool.
const MOST_TAGS: usize = 8;
/// What may come before a call, and is no sign of one.
const PREAMBLES: [&str; 5] =
    ["]<]minimax[>[", "<|start|>assistant", "<|channel|>commentary", "<|channel|>analysis", "<|open|>tools<|sep|>"];
const SURE_SIGNS: [&str; 3] = ["to=functions.", "<|open|>call ", "<|open|>toolscall"];

pub fn is_markup(cursor: &mut Cursor<'_>, position: Position, offered: &Offered<'_>) -> bool {
    if cursor.touches("*") {
        return position == Position::LineStart && cursor.touches(patch::START) && starts_patch(cursor);
    }
    if cursor.touches("\"") {
        return cursor.eat("\"tool_calls\"") && cursor.eat(":") && cursor.eat("[") && cursor.sees("{");
    }
    let mut speaks_of_calls = false;
    for _ in 0..MOST_TAGS {
        if cursor.sees_any(&SURE_SIGNS) {
            return true;
        }
        if cursor.eat_any(&PREAMBLES) {
            continue;
        }
        let Some(tag) = Tag::read(cursor) else { break };
        // `Vec<Function>` is a type.
        let is_type = position == Position::Attached && !tag.is_token && tag.name.starts_with(char::is_uppercase);
        if tag.speaks_of_calls() && !is_type {
            if !tag.is_bare() {
                return true;
            }
            speaks_of_calls = true;
        } else if !tag.is_token {
            return !tag.is_closing() && (speaks_of_calls || is_named_after_tool(&tag, cursor, position, offered));
        }
    }
    // In "the tag is <tool_call>", a sentence only mentions it.
    let stands_alone = !matches!(position, Position::InSentence | Position::AfterColon);
    speaks_of_calls && ((stands_alone && ends_line(cursor)) || starts_payload(cursor, offered))
}

fn starts_patch(cursor: &mut Cursor<'_>) -> bool {
    cursor.take_while(|c| c != '\n');
    cursor.sees("*** ")
}

/// `<read_file>` with something in it. In "pass a <glob> here", it is a placeholder.
fn is_named_after_tool(tag: &Tag<'_>, cursor: &mut Cursor<'_>, position: Position, offered: &Offered<'_>) -> bool {
    if !offered.has_or_knows(tag.name) {
        return false;
    }
    if !tag.is_bare() {
        return position != Position::Attached || tag.form == Form::SelfClosing;
    }
    let child = Tag::read_if(cursor, |child| child.form == Form::Opening);
    // In "run it as mytool <task> <file>", both are placeholders.
    if child.is_some() && position != Position::InSentence {
        return true;
    }
    let tag = child.as_ref().unwrap_or(tag);
    let content = cursor.take_while(|c| c != '<');
    let is_closed = !content.trim().is_empty()
        && Tag::read(cursor).is_some_and(|closer| closer.is_closing() && closer.name == tag.name);
    is_closed || (position == Position::LineStart && content.starts_with(['\n', '\r']) && !content.trim().is_empty())
}

fn ends_line(cursor: &mut Cursor<'_>) -> bool {
    cursor.take_while(|c| c == ' ');
    cursor.rest.is_empty() || cursor.rest.starts_with(['\n', '\r'])
}

/// Whether JSON, a list of calls, or a name with its arguments comes next.
fn starts_payload(cursor: &mut Cursor<'_>, offered: &Offered<'_>) -> bool {
    cursor.eat("[");
    if cursor.sees_any(&["{", "```"]) {
        return true;
    }
    let Some(word) = cursor.word().filter(|word| word.starts_with(char::is_alphanumeric)) else { return false };
    // In "between <tool_call> and </tool_call>", a space follows the word.
    let is_attached = !cursor.touches(" ") || offered.has(word);
    is_attached && cursor.sees_any(&["<", "{", "(", "["])
}

/// Whether a tool's name, and the start of its arguments, come next: `bash{"`, `bash(command=` or `bash()`.
pub fn is_bare_call(cursor: &mut Cursor<'_>, position: Position, offered: &Offered<'_>) -> bool {
    let word = cursor.take_while(is_word_char);
    if cursor.rest.is_empty() {
        cursor.ran_out = offered.may_grow(word) || "functools".starts_with(word);
        return false;
    }
    if word == "functools" {
        return cursor.touches("[");
    }
    if cursor.touches("(") {
        return position == Position::LineStart && offered.has(word) && starts_arguments(cursor);
    }
    let may_follow = cursor.rest.trim_start().is_empty() || cursor.rest.trim_start().starts_with('{');
    may_follow && offered.has_or_knows(word) && starts_arguments(cursor)
}

pub fn starts_arguments(cursor: &mut Cursor<'_>) -> bool {
    let is_attached = !cursor.rest.starts_with(char::is_whitespace);
    if !cursor.eat_any(&["{", "("]) {
        return false;
    }
    if cursor.sees_any(&["\"", "'", "{\"", "}", ")"]) {
        return true;
    }
    cursor.rest = cursor.rest.trim_start();
    let key = cursor.take_while(|c| c.is_alphanumeric() || c == '_');
    is_attached && !key.is_empty() && cursor.sees_any(&["=", ":"])
}
