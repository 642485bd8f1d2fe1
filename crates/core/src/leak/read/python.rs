//! Python's syntax: `f(a='x', b=1)`, or a list of such calls.

use super::Surroundings;
use crate::leak::call::{Arguments, LeakedCall};
use crate::leak::cursor::Cursor;
use crate::leak::notice::starts_arguments;
use crate::leak::offered::bare_name;

pub fn read(cursor: &mut Cursor<'_>, around: &Surroundings<'_>) -> Option<Vec<LeakedCall>> {
    // Gemini prints what it calls.
    if cursor.eat("print(") {
        let call = call(cursor, around)?;
        cursor.expect(")")?;
        return Some(vec![call]);
    }
    cursor.one_or_list(|cursor| call(cursor, around))
}

fn call(cursor: &mut Cursor<'_>, around: &Surroundings<'_>) -> Option<LeakedCall> {
    let is_sibling = cursor.tool.is_some();
    let word = cursor.word().filter(|word| is_sibling || around.is_open || around.offered.has(word))?;
    let start = cursor.rest;
    if !cursor.touches("(") || !starts_arguments(cursor) {
        return None;
    }
    cursor.rest = start;
    let name = bare_name(word);
    cursor.tool = Some(name);
    Some(LeakedCall { name: name.to_owned(), arguments: Arguments::Python(cursor.keyword_arguments()?) })
}
