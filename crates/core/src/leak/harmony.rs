//! A Harmony message addressed to a function: gpt-oss.

use super::cursor::Cursor;
use super::{Call, Grammar};
use crate::tool::Toolbox;

pub const GRAMMAR: Grammar =
    Grammar { openers: &["<|start|>assistant", "<|channel|>", "to=functions."], wrappers: &["<|end|>"], read };

fn read(cursor: &mut Cursor<'_>, _: &dyn Toolbox) -> Option<Vec<Call>> {
    cursor.eat("<|start|>assistant");
    let mut is_analysis = false;
    while !cursor.eat("<|message|>") {
        if cursor.tool.is_none() && cursor.eat("to=functions.") {
            cursor.name()?;
        } else if cursor.eat("<|channel|>analysis") {
            is_analysis = true;
        } else if !cursor.eat_any(&["<|channel|>commentary", "<|constrain|>", "json", "code"]) {
            return None;
        }
    }
    let (name, arguments) = (cursor.tool?, cursor.tool.and_then(|_| cursor.json())?);
    // The end token is often removed as a stop token. On the reasoning channel, nothing else says "run this".
    let is_ended = cursor.eat_any(&["<|call|>", "<|return|>"]);
    (is_ended || !is_analysis).then(|| Call::json(name, arguments))?
}
