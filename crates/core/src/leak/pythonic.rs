//! `<|tool_call_start|>[NAME(KEY='TEXT')]<|tool_call_end|>`: LFM.

use super::cursor::Cursor;
use super::{Call, Grammar};
use crate::tool::Toolbox;

pub const GRAMMAR: Grammar = Grammar { openers: &["<|tool_call_start|>"], wrappers: &["<|im_end|>"], read };

fn read(cursor: &mut Cursor<'_>, _: &dyn Toolbox) -> Option<Vec<Call>> {
    cursor.expect("<|tool_call_start|>")?;
    cursor.expect("[")?;
    let mut calls = Vec::new();
    while calls.is_empty() || cursor.eat(",") {
        let name = cursor.name()?;
        calls.extend(Call::json(name, &cursor.keyword_arguments()?.to_string())?);
    }
    cursor.expect("]")?;
    cursor.expect("<|tool_call_end|>").map(|()| calls)
}
