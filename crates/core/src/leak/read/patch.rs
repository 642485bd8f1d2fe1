//! A patch with nothing around it, which is a call to the tool that takes one.

use super::Surroundings;
use crate::leak::call::{Arguments, LeakedCall};
use crate::leak::cursor::Cursor;
use crate::names;
use crate::only::only;
use crate::patch::{END, START};

const USUAL_NAME: &str = "apply_patch";

pub fn read(cursor: &mut Cursor<'_>, around: &Surroundings<'_>) -> Option<Vec<LeakedCall>> {
    if !cursor.touches(START) {
        return None;
    }
    cursor.tool = Some(USUAL_NAME);
    let start = cursor.rest;
    // A line that the patch adds may have the same words in it.
    while !cursor.before(&[END])?.ends_with('\n') {
        cursor.expect(END)?;
    }
    cursor.expect(END)?;
    let patch = &start[..start.len() - cursor.rest.len()];
    let name = only(around.offered.tools.names().into_iter().filter(|name| names::is_patch_tool(name)));
    LeakedCall::alone(name.as_deref().unwrap_or(USUAL_NAME), Arguments::Patch(patch.to_owned()))
}
