//! Faults in a text that must never be edited. The call goes on as it is, and the model is told.

mod escapes;
mod markup;
mod shell;

use crate::field_path::FieldPath;
use crate::json::Json;
use crate::outcome::{note, your_call};
use crate::tool::Tool;
use crate::{names, patch, template, wording};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Warning {
    pub at: FieldPath,
    tool: String,
    sign: Sign,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Sign {
    /// This piece of a call's markup is in a value.
    Markup(String),
    /// This HTML entity is in a command.
    Entity(&'static str),
    /// A file is one line, with `\n` for its line breaks.
    OneLine,
}

impl Warning {
    /// The first such fault in the arguments that `tool` is to run with.
    pub fn find(tool: &Tool, arguments: &Json) -> Option<Self> {
        if !arguments.any(&|value| value.as_str().is_some_and(may_have_sign)) {
            return None;
        }
        in_value(tool, arguments, &Json::Null, &FieldPath::default())
    }

    /// A stable word for the kind of fault, which holds nothing of the call.
    pub fn name(&self) -> &'static str {
        match self.sign {
            Sign::Markup(_) => "markup_in_value",
            Sign::Entity(_) => "html_entity",
            Sign::OneLine => "escaped_line_breaks",
        }
    }

    /// The note for a call that has this warning, after the one that it has for its repair, if any.
    pub fn note(&self, of_repair: Option<&str>) -> String {
        let (what, instead) = match &self.sign {
            Sign::Markup(tag) => (
                format!("has {} in it, which looks like the markup of a tool call", wording::name(tag)),
                "each value in its own field, with no markup",
            ),
            Sign::Entity(entity) => (format!("has the HTML entity `{entity}` outside quotes"), "the plain characters"),
            Sign::OneLine => {
                ("is one line, with a backslash and an `n` for each line break".to_owned(), "real line breaks")
            }
        };
        let field = self.at.label();
        let text = format!(
            "{field} {what}. It was left as it is. If you did not mean that, check the result and send {instead}."
        );
        match of_repair {
            Some(earlier) => format!("{earlier} Also, {text}"),
            None => note(&format!("in {}, {text}", your_call(&self.tool))),
        }
    }
}

fn in_value(tool: &Tool, value: &Json, parent: &Json, at: &FieldPath) -> Option<Warning> {
    let sign = match value {
        Json::Object(members) => {
            return members.iter().find_map(|(key, member)| in_value(tool, member, value, &at.key(key)));
        }
        Json::Array(words) if names::is_argv(at.field()) => shell::sign(shell::script_in(words)?),
        Json::Array(items) => {
            return items.iter().enumerate().find_map(|(index, item)| in_value(tool, item, parent, &at.index(index)));
        }
        Json::String(text) if may_have_sign(text) => in_text(tool, text, parent, at),
        _ => None,
    };
    Some(Warning { at: at.clone(), tool: tool.name.clone(), sign: sign? })
}

/// A quick look that spares nearly every text the question of what its field holds.
fn may_have_sign(text: &str) -> bool {
    let bytes = text.as_bytes();
    memchr::memchr3_iter(b'<', b'&', b'\\', bytes).map(|at| &text[at..]).any(|rest| match rest.as_bytes() {
        [b'<', b'/', ..] | [b'\\', b'n', ..] => true,
        [b'<', ..] => template::closer_at(rest).or_else(|| template::opener_at(rest)).is_some(),
        _ => shell::ENTITIES.iter().any(|entity| rest.starts_with(entity)),
    })
}

fn in_text(tool: &Tool, text: &str, parent: &Json, at: &FieldPath) -> Option<Sign> {
    let field = at.field();
    let mut siblings = parent.as_object().into_iter().flatten().filter_map(|(key, value)| Some((key, value.as_str()?)));
    let tag = if patch::is_any_dialect(text) || names::may_hold_markup(field) || names::are_aliases(field, "old_string")
    {
        None
    } else if names::is_command(field) {
        return shell::sign(text);
    } else if tool.is_path(at, false) {
        markup::inside(text, field)
    } else if names::is_file_content(field) {
        if siblings.any(|(key, path)| tool.is_path_key(key) && escapes::is_escaped_file(text, path)) {
            return Some(Sign::OneLine);
        }
        markup::at_end(text, field)
    } else if names::is_text(field) && !names::is_prose(field) {
        // A piece of a file may close what the rest of it has opened.
        let mut is_in_old_text = |tag: &str| siblings.any(|(key, old)| key != field && old.contains(tag));
        markup::at_end(text, field).filter(|tag| !markup::may_be_xml(tag) && !is_in_old_text(tag))
    } else if names::is_content(field) && !names::is_prose(field) {
        markup::at_end(text, field)
    } else {
        markup::inside(text, field)
    };
    tag.map(|tag| Sign::Markup(tag.to_owned()))
}
