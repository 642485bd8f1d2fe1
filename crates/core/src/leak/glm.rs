//! `<tool_call>NAME<arg_key>KEY</arg_key><arg_value>VALUE</arg_value></tool_call>`: GLM.

use super::cursor::Cursor;
use super::{Call, Field, Grammar};
use crate::only::only;
use crate::tool::Toolbox;

pub const GRAMMAR: Grammar = Grammar { openers: &["<tool_call>"], wrappers: &[], read };

fn read(cursor: &mut Cursor<'_>, tools: &dyn Toolbox) -> Option<Vec<Call>> {
    cursor.expect("<tool_call>")?;
    let word = cursor.word()?;
    cursor.eat("</arg_value>");
    // Until a tag or a bracket follows, the word may be the next one of a sentence about `<tool_call>`.
    if cursor.sees("(") || cursor.sees("{") {
        cursor.tool = Some(word);
        return Call::json(word, &bracketed(cursor).filter(|_| cursor.eat("</tool_call>"))?);
    }
    let (name, first_key) = if cursor.sees("</arg_key>") {
        cursor.tool = Some(word);
        split(word, tools).map(|(name, key)| (name, Some(key)))?
    } else if cursor.eat("<tool_call>") {
        (word, Some(cursor.word()?))
    } else if cursor.sees("<arg_key>") || cursor.sees("</tool_call>") {
        (word, None)
    } else {
        (word, Some(cursor.word().filter(|_| cursor.sees("</arg_key>"))?))
    };
    cursor.tool = Some(name);
    let fields = pairs(cursor, first_key)?;
    cursor.expect("</tool_call>")?;
    Call::fields(name, fields)
}

/// `{…}`, `({…})` or `(key=value)`.
fn bracketed(cursor: &mut Cursor<'_>) -> Option<String> {
    if cursor.sees("({") && cursor.eat("(") {
        return cursor.json().filter(|_| cursor.eat(")")).map(str::to_owned);
    }
    if cursor.sees("{") { cursor.json().map(str::to_owned) } else { Some(cursor.keyword_arguments()?.to_string()) }
}

/// The one way to cut `word` into a tool on offer and a key of that tool.
fn split<'a>(word: &'a str, tools: &dyn Toolbox) -> Option<(&'a str, &'a str)> {
    let splits = tools.names().into_iter().filter_map(|name| {
        let key = word.strip_prefix(&name)?;
        tools.get(&name)?.property(key).map(|_| word.split_at(name.len()))
    });
    only(splits)
}

fn pairs<'a>(cursor: &mut Cursor<'a>, mut opened: Option<&'a str>) -> Option<Vec<(String, Field)>> {
    let mut fields = Vec::new();
    while opened.is_some() || cursor.eat("<arg_key>") {
        while opened.is_none() && cursor.eat("<arg_key>") {}
        let key = opened.take().or_else(|| cursor.word()).filter(|_| cursor.eat("</arg_key>"))?;
        while cursor.eat("</arg_key>") {}
        cursor.expect("<arg_value>")?;
        let text = cursor.value("</arg_value>", "<arg_value>").filter(|text| !text.contains("<arg_key>"))?;
        fields.push((key.to_owned(), Field::Untyped(text.to_owned())));
    }
    Some(fields)
}
