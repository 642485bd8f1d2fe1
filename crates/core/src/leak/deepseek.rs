//! The special tokens of DeepSeek V3, R1 and V3.1.

use super::cursor::Cursor;
use super::{Call, Grammar};
use crate::tool::Toolbox;

pub const GRAMMAR: Grammar = Grammar {
    openers: &["<｜tool▁calls▁begin｜>", "<｜tool▁call▁begin｜>", "<|tool▁calls▁begin|>", "<|tool▁call▁begin|>"],
    wrappers: &[
        "<｜tool▁calls▁begin｜>",
        "<｜tool▁calls▁end｜>",
        "<|tool▁calls▁begin|>",
        "<|tool▁calls▁end|>",
        "<｜end▁of▁sentence｜>",
    ],
    read,
};

fn token(cursor: &mut Cursor<'_>, name: &str) -> Option<()> {
    cursor.eat_any(&[&format!("<｜tool▁{name}｜>"), &format!("<|tool▁{name}|>")]).then_some(())
}

fn read(cursor: &mut Cursor<'_>, _: &dyn Toolbox) -> Option<Vec<Call>> {
    token(cursor, "call▁begin")?;
    let mut name = cursor.name()?;
    token(cursor, "sep")?;
    // Before V3.1, the separator follows the word "function", and the name follows it.
    if name == "function" && !cursor.sees("{") {
        name = cursor.name()?;
    }
    let fenced = cursor.eat_any(&["```json", "```"]);
    let arguments = cursor.json()?;
    if fenced {
        cursor.expect("```")?;
    }
    token(cursor, "call▁end")?;
    Call::json(name, arguments)
}
