//! `[TOOL_CALLS]NAME[ARGS]{…}`, and the older list of call objects: Mistral.

use super::cursor::Cursor;
use super::{Call, Grammar, hermes};
use crate::tool::Toolbox;

pub const GRAMMAR: Grammar = Grammar { openers: &["[TOOL_CALLS]"], wrappers: &["[/TOOL_CALLS]", "</s>"], read };

fn read(cursor: &mut Cursor<'_>, _: &dyn Toolbox) -> Option<Vec<Call>> {
    cursor.expect("[TOOL_CALLS]")?;
    if cursor.sees("[") || cursor.sees("{") {
        return hermes::objects(cursor, false);
    }
    let name = cursor.word()?;
    if cursor.eat("[CALL_ID]") {
        cursor.word()?;
    }
    cursor.tool = (cursor.eat("[ARGS]") || cursor.sees("{")).then_some(name);
    Call::json(cursor.tool?, cursor.json()?)
}
