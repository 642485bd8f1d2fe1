//! `<function=NAME>` with `<parameter=KEY>`: Qwen3-Coder and later, and Nemotron.

use super::cursor::Cursor;
use super::{Call, Field, Grammar};
use crate::tool::Toolbox;

pub const GRAMMAR: Grammar =
    Grammar { openers: &["<tool_call>", "<function="], wrappers: &["<tool_call>", "</tool_call>", "<|im_end|>"], read };

fn read(cursor: &mut Cursor<'_>, _: &dyn Toolbox) -> Option<Vec<Call>> {
    cursor.expect("<function=")?;
    let name = cursor.name().filter(|_| cursor.eat(">"))?;
    // Llama 3.1 uses the same tag around a JSON object.
    if cursor.sees("{") {
        return Call::json(name, cursor.json().filter(|_| cursor.eat("</function>"))?);
    }
    let mut fields = Vec::new();
    while cursor.eat("<parameter=") {
        let key = cursor.word()?;
        // After `=`, quotes could be the attribute's or the value's.
        (cursor.eat(">") || (cursor.eat("=") && !cursor.sees("\"") && !cursor.sees("'"))).then_some(())?;
        let text = value(cursor).filter(|text| !text.contains("<parameter=") && !text.contains("<parameter name="))?;
        // A value that was not closed by its own tag may have been closed by a wrong one.
        (cursor.eat("</parameter>") || !text.trim_end().ends_with('>')).then_some(())?;
        fields.push((key.to_owned(), Field::Untyped(without_framing(text).to_owned())));
    }
    cursor.expect("</function>")?;
    Call::fields(name, fields)
}

/// `</function>` may end the last value, unless it closes a tag that the value itself has opened.
fn value<'a>(cursor: &mut Cursor<'a>) -> Option<&'a str> {
    let start = cursor.rest;
    let text = cursor.before(&["</parameter>", "</function>"])?;
    if !text.contains("<function") {
        return Some(text);
    }
    cursor.rest = start;
    cursor.before(&["</parameter>"])
}

/// One line break on each side of a value is syntax, and any other white space is data.
fn without_framing(text: &str) -> &str {
    match text.strip_prefix("\r\n") {
        Some(text) => text.strip_suffix("\r\n").unwrap_or(text),
        None => {
            let text = text.strip_prefix('\n').unwrap_or(text);
            text.strip_suffix('\n').unwrap_or(text)
        }
    }
}
