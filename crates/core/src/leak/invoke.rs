//! `<invoke name="…">` with `<parameter name="…">`: DeepSeek's DSML, MiniMax M2, and mixtures of the two.

use super::cursor::Cursor;
use super::{Call, Field, Grammar};
use crate::tool::Toolbox;

pub const GRAMMAR: Grammar = Grammar {
    openers: &[
        "<｜DSML",
        "<|DSML",
        "<｜｜DSML",
        "<||DSML",
        "<‖DSML",
        "<minimax:tool_call>",
        "<function_calls>",
        "<tool_calls>",
        "<invoke ",
        "<function>",
    ],
    wrappers: &[],
    read,
};

/// What may stand between `<` or `</` and the name of a tag.
const MARKS: [&str; 6] = ["｜DSML｜", "|DSML|", "｜｜DSML｜｜", "||DSML||", "‖DSML‖", ""];
const BLOCKS: [&str; 3] = ["tool_calls>", "function_calls>", "minimax:tool_call>"];

/// Eats the start of a tag: `bracket`, any mark, then `name`.
fn tag(cursor: &mut Cursor<'_>, bracket: &str, name: &str) -> bool {
    MARKS.iter().any(|mark| cursor.eat(&format!("{bracket}{mark}{name}")))
}

fn read(cursor: &mut Cursor<'_>, _: &dyn Toolbox) -> Option<Vec<Call>> {
    BLOCKS.iter().any(|block| tag(cursor, "<", block));
    let name = if cursor.eat("<function>") {
        cursor.expect("<name>")?;
        cursor.name().filter(|_| cursor.eat("</name>"))?
    } else {
        tag(cursor, "<", "invoke name=").then(|| cursor.name())?.filter(|_| cursor.eat(">"))?
    };
    let body = if cursor.sees("{") { Some(cursor.json()?) } else { None };
    let mut fields = Vec::new();
    while body.is_none() && tag(cursor, "<", "parameter name=") {
        fields.push(parameter(cursor)?);
    }
    (tag(cursor, "</", "invoke>") || cursor.eat("</function>")).then_some(())?;
    BLOCKS.iter().any(|block| tag(cursor, "</", block));
    match body {
        Some(body) => Call::json(name, body),
        None => Call::fields(name, fields),
    }
}

fn parameter(cursor: &mut Cursor<'_>) -> Option<(String, Field)> {
    let key = cursor.word()?;
    let is_string = if cursor.eat("string=") { Some(cursor.word()? == "true") } else { None };
    cursor.expect(">")?;
    let closers = MARKS.map(|mark| format!("</{mark}parameter>"));
    let text = cursor.before(&closers.each_ref().map(String::as_str))?.to_owned();
    if text.contains("parameter name=") || !tag(cursor, "</", "parameter>") {
        return None;
    }
    let field = match is_string {
        Some(true) => Field::Text(text),
        Some(false) => Field::Json(text),
        None => Field::Untyped(text),
    };
    Some((key.to_owned(), field))
}
