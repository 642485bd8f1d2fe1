//! MiniMax M3, where a token precedes every tag and values nest as elements.

use super::cursor::Cursor;
use super::{Call, Field, Grammar};
use crate::syntax::MAX_DEPTH;
use crate::tool::Toolbox;

const TOKEN: &str = "]<]minimax[>[";

pub const GRAMMAR: Grammar =
    Grammar { openers: &[TOKEN], wrappers: &["]<]minimax[>[<tool_call>", "]<]minimax[>[</tool_call>"], read };

fn read(cursor: &mut Cursor<'_>, _: &dyn Toolbox) -> Option<Vec<Call>> {
    cursor.expect("]<]minimax[>[<invoke name=")?;
    let name = cursor.name().filter(|_| cursor.eat(">"))?;
    Call::fields(name, children(cursor, "invoke", 1)?)
}

/// The elements up to the tag that closes `parent`.
fn children(cursor: &mut Cursor<'_>, parent: &str, depth: usize) -> Option<Vec<(String, Field)>> {
    let mut fields = Vec::new();
    while !cursor.eat(&format!("{TOKEN}</{parent}>")) {
        cursor.expect("]<]minimax[>[<").filter(|()| depth < MAX_DEPTH)?;
        let key = cursor.word().filter(|_| cursor.eat(">"))?;
        let text = cursor.before(&[TOKEN])?;
        let field = match cursor.eat(&format!("{TOKEN}</{key}>")) {
            true => Field::Untyped(text.to_owned()),
            false => Field::Nested(text.trim().is_empty().then(|| children(cursor, key, depth + 1))??),
        };
        fields.push((key.to_owned(), field));
    }
    Some(fields)
}
