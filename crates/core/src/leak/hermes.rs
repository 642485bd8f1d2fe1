//! `{"name": …, "arguments": …}`, in `<tool_call>` tags or as the whole message: Qwen2.5, Qwen3 and Llama.

use super::cursor::Cursor;
use super::{Arguments, Call, Grammar};
use crate::syntax;
use crate::tool::Toolbox;

pub const GRAMMAR: Grammar = Grammar {
    openers: &["<tool_call>", "<|python_tag|>"],
    wrappers: &["<tool_call>", "</tool_call>", "<|python_tag|>", "<|im_end|>", "<|eom_id|>"],
    read: |cursor, _| fenced(cursor, false),
};

/// Only for the start of a message: after any prose, JSON is an example.
pub const BARE: Grammar =
    Grammar { openers: &["{", "[{", "[ ", "[\n", "```"], wrappers: &["</tool_call>"], read: bare };

fn bare(cursor: &mut Cursor<'_>, _: &dyn Toolbox) -> Option<Vec<Call>> {
    fenced(cursor, true)
}

fn fenced(cursor: &mut Cursor<'_>, needs_arguments: bool) -> Option<Vec<Call>> {
    let is_fenced = cursor.eat_any(&["```json", "```"]);
    let calls = objects(cursor, needs_arguments)?;
    (!is_fenced || cursor.eat("```")).then_some(calls)
}

/// One call object, or a list of them.
pub fn objects(cursor: &mut Cursor<'_>, needs_arguments: bool) -> Option<Vec<Call>> {
    let is_list = cursor.eat("[");
    let mut calls = vec![object(cursor, needs_arguments, true)?];
    while is_list && cursor.eat(",") {
        calls.push(object(cursor, needs_arguments, true)?);
    }
    (!is_list || cursor.eat("]")).then_some(calls)
}

fn object(cursor: &mut Cursor<'_>, needs_arguments: bool, may_nest: bool) -> Option<Call> {
    cursor.expect("{")?;
    let (mut name, mut arguments, mut nested) = (None, None, None);
    loop {
        match cursor.word().filter(|_| cursor.eat(":"))? {
            "function" if may_nest && nested.is_none() && cursor.sees("{") => {
                nested = Some(object(cursor, needs_arguments, false)?);
            }
            "name" if name.is_none() => name = Some(cursor.word()?),
            "arguments" | "parameters" if arguments.is_none() => {
                cursor.tool = name;
                arguments = Some(cursor.json().filter(|text| !(needs_arguments && is_schema(text)))?);
            }
            "type" | "id" => drop(cursor.word()?),
            _ => return None,
        }
        if !cursor.eat(",") || cursor.sees("}") {
            break;
        }
    }
    cursor.expect("}")?;
    if name.is_none() && arguments.is_none() {
        return nested;
    }
    let arguments = arguments.or((!needs_arguments).then_some("{}")).filter(|_| nested.is_none())?;
    Some(Call { name: name?.to_owned(), arguments: Arguments::Json(arguments.to_owned()) })
}

/// A tool's definition has a name and `parameters` too.
fn is_schema(text: &str) -> bool {
    syntax::strict(text).is_ok_and(|json| json.text("type") == Some("object") && json.get("properties").is_some())
}
