//! `<|open|>call tool="f"<|sep|><|open|>argument key="a"<|sep|>…`, where three tokens stand for the brackets of tags.

use crate::leak::call::{Arguments, Field, LeakedCall};
use crate::leak::cursor::Cursor;
use crate::leak::read::Surroundings;

pub fn read(cursor: &mut Cursor<'_>, _: &Surroundings<'_>) -> Option<Vec<LeakedCall>> {
    // With tokens dropped, the words run together. That is beyond repair, but a call all the same.
    let is_intact = cursor.eat("<|open|>call");
    if !is_intact {
        cursor.expect("<|open|>toolscall")?;
    }
    cursor.expect("tool=")?;
    let name = cursor.word()?;
    cursor.tool = Some(name);
    if !is_intact {
        return None;
    }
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
    LeakedCall::alone(name, Arguments::Fields(fields))
}

/// Entities are decoded in attributes, and nowhere else.
fn attribute(cursor: &mut Cursor<'_>, name: &str) -> Option<String> {
    cursor.expect(&format!("{name}=\""))?;
    let text = cursor.value("\"", "<|")?;
    Some(text.replace("&quot;", "\"").replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&"))
}
