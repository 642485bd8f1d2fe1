//! `<|tool_call>call:NAME{KEY:<|"|>TEXT<|"|>}<tool_call|>`: Gemma 4.

use super::cursor::Cursor;
use super::{Call, Grammar};
use crate::tool::Toolbox;

pub const GRAMMAR: Grammar = Grammar { openers: &["<|tool_call>"], wrappers: &["<|tool_response>"], read };

fn read(cursor: &mut Cursor<'_>, _: &dyn Toolbox) -> Option<Vec<Call>> {
    cursor.expect("<|tool_call>")?;
    cursor.expect("call:")?;
    let name = cursor.name()?;
    Call::json(name, &cursor.keyword_arguments().filter(|_| cursor.eat("<tool_call|>"))?.to_string())
}
