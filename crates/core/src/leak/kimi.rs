//! The special tokens of Kimi K2 and K3.

use super::cursor::Cursor;
use super::{Call, Field, Grammar};
use crate::tool::Toolbox;

pub const K2: Grammar = Grammar {
    openers: &["<|tool_calls_section_begin|>", "<|tool_call_begin|>"],
    wrappers: &["<|tool_calls_section_begin|>", "<|tool_calls_section_end|>", "<|im_end|>"],
    read: read_k2,
};

pub const K3: Grammar = Grammar {
    openers: &["<|open|>tools", "<|open|>call "],
    wrappers: &["<|open|>tools<|sep|>", "<|close|>tools<|sep|>", "<|close|>message<|sep|>"],
    read: read_k3,
};

/// The name is inside the call's id, `functions.NAME:INDEX`, which the engine knows how to read.
fn read_k2(cursor: &mut Cursor<'_>, _: &dyn Toolbox) -> Option<Vec<Call>> {
    cursor.expect("<|tool_call_begin|>")?;
    let id = cursor.word()?;
    let name = id.strip_prefix("functions.").unwrap_or(id);
    let name = name.rsplit_once(':').filter(|(_, index)| index.parse::<u32>().is_ok()).map_or(name, |(name, _)| name);
    cursor.tool = Some(name);
    cursor.expect("<|tool_call_argument_begin|>")?;
    Call::json(name, cursor.json().filter(|_| cursor.eat("<|tool_call_end|>"))?)
}

fn read_k3(cursor: &mut Cursor<'_>, _: &dyn Toolbox) -> Option<Vec<Call>> {
    // With tokens dropped, the words run together. That is beyond repair, but a call all the same.
    let is_intact = cursor.eat("<|open|>call");
    if !is_intact {
        cursor.expect("<|open|>toolscall")?;
    }
    cursor.expect("tool=")?;
    let name = cursor.name().filter(|_| is_intact)?;
    attribute(cursor, "index");
    cursor.expect("<|sep|>")?;
    let mut fields = Vec::new();
    while cursor.eat("<|open|>argument") {
        let key = attribute(cursor, "key")?;
        let kind = attribute(cursor, "type");
        cursor.expect("<|sep|>")?;
        let text = cursor.before(&["<|close|>", "<|open|>", "<|sep|>"])?.to_owned();
        cursor.expect("<|close|>argument<|sep|>")?;
        let field = match kind.as_deref() {
            Some("string") => Field::Text(text),
            Some(_) => Field::Json(text),
            None => Field::Untyped(text),
        };
        fields.push((key, field));
    }
    cursor.expect("<|close|>call<|sep|>")?;
    Call::fields(name, fields)
}

/// Entities are decoded in attributes, and nowhere else.
fn attribute(cursor: &mut Cursor<'_>, name: &str) -> Option<String> {
    cursor.expect(&format!("{name}=\""))?;
    let text = cursor.value("\"", "<|")?;
    Some(text.replace("&quot;", "\"").replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&"))
}
