//! JSON that holds the name: `{"name": "f", "arguments": {…}}`, a list of those, or a message with `tool_calls`.

use super::Surroundings;
use crate::leak::call::{Arguments, LeakedCall};
use crate::leak::cursor::Cursor;
use crate::syntax;

pub const NAME_KEYS: [&str; 7] = ["name", "tool", "tool_name", "function", "function_name", "recipient_name", "action"];
pub const ARGUMENT_KEYS: [&str; 8] =
    ["arguments", "parameters", "params", "args", "input", "tool_input", "action_input", "tool_args"];
/// Keys that hold the call, or a list of calls.
pub const HOLDERS: [&str; 8] =
    ["function", "function_call", "functionCall", "tool_call", "toolCall", "tool_use", "tool_calls", "tool_uses"];
/// Keys that say nothing of what the call does.
pub const LABELS: [&str; 6] = ["type", "id", "call_id", "tool_call_id", "index", "role"];
const DEEPEST: usize = 3;

pub fn read(cursor: &mut Cursor<'_>, around: &Surroundings<'_>) -> Option<Vec<LeakedCall>> {
    objects(cursor, around, 0)
}

/// One object, or a list of them.
fn objects(cursor: &mut Cursor<'_>, around: &Surroundings<'_>, depth: usize) -> Option<Vec<LeakedCall>> {
    Some(cursor.one_or_list(|cursor| object(cursor, around, depth))?.into_iter().flatten().collect())
}

fn object(cursor: &mut Cursor<'_>, around: &Surroundings<'_>, depth: usize) -> Option<Vec<LeakedCall>> {
    cursor.expect("{")?;
    let (mut name, mut arguments, mut held) = (None, None, None);
    loop {
        let key = key(cursor)?;
        if HOLDERS.contains(&key) && depth < DEEPEST && held.is_none() && cursor.sees_any(&["{", "["]) {
            let around = Surroundings { has_markup: around.has_markup || key == "tool_calls", ..*around };
            held = Some(objects(cursor, &around, depth + 1)?);
        } else if NAME_KEYS.contains(&key) && name.is_none() {
            name = Some(cursor.word().filter(|name| around.may_be_tool(name))?);
            // With no markup, anything may have a `name`.
            if around.has_markup || key.starts_with("tool") {
                cursor.tool = name;
            }
        } else if ARGUMENT_KEYS.contains(&key) && arguments.is_none() {
            let known = cursor.tool;
            cursor.tool = name.or(known);
            arguments = Some(cursor.json()?);
            if !around.has_markup && arguments.is_some_and(is_schema) {
                cursor.tool = known;
                return None;
            }
        } else if LABELS.contains(&key) || (key == "content" && name.is_none() && cursor.sees_any(&["null", "\"\""])) {
            cursor.json()?;
        } else if around.is_open && name.is_none() && arguments.is_none() && around.offered.has(key) {
            // `{"f": {…}}`
            name = Some(key);
            cursor.tool = name;
            arguments = Some(cursor.json()?);
        } else {
            return None;
        }
        if !cursor.eat(",") || cursor.sees("}") {
            break;
        }
    }
    cursor.expect("}")?;
    match (name, arguments, held) {
        (None, None, held) => held,
        (Some(name), Some(arguments), None) => LeakedCall::alone(name, Arguments::Json(arguments.to_owned())),
        (Some(name), None, None) if around.has_markup => LeakedCall::alone(name, Arguments::Json("{}".to_owned())),
        _ => None,
    }
}

fn key<'a>(cursor: &mut Cursor<'a>) -> Option<&'a str> {
    if !cursor.sees_any(&["\"", "'"]) {
        cursor.rest = cursor.rest.trim_start();
        let key = cursor.take_while(|c| c.is_ascii_alphabetic() || c == '_');
        return cursor.expect(":").map(|()| key);
    }
    let key = cursor.word()?;
    cursor.expect(":").map(|()| key)
}

/// A tool's definition has a name and `parameters` too.
pub fn is_schema(text: &str) -> bool {
    syntax::strict(text).is_ok_and(|json| json.text("type") == Some("object") && json.get("properties").is_some())
}
