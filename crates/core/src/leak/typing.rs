//! Turns the raw text of leaked values into JSON arguments, and hands them to the engine.

use std::collections::HashSet;

use super::{Arguments, Call, Field, Leak};
use crate::change::Change;
use crate::json::{Json, Kind};
use crate::only::only;
use crate::outcome::{Cause, Outcome, Refusal, Repaired};
use crate::pipeline::{find_tool, repair};
use crate::rule::LEAKED_CALL;
use crate::schema::{Schema, Shape};
use crate::tool::{Options, Tool, Toolbox};
use crate::{names, syntax};

pub fn judge(calls: Vec<Call>, tools: &dyn Toolbox, options: Options<'_>) -> Leak {
    let judged = calls.into_iter().map(|call| judge_one(call, tools, options)).collect::<Result<_, _>>();
    judged.map_or_else(Leak::Refused, Leak::Calls)
}

fn judge_one(call: Call, tools: &dyn Toolbox, options: Options<'_>) -> Result<Repaired, Box<Refusal>> {
    let broken = || Box::new(Refusal::new(&call.name, Cause::Markup { cut_off: false }));
    let tool =
        Some(find_tool(tools, &call.name, "")?.tool).filter(|tool| tool.allows(LEAKED_CALL)).ok_or_else(broken)?;
    let arguments = match &call.arguments {
        Arguments::Json(text) => text.clone(),
        Arguments::Fields(fields) => {
            object(fields, tool.usable_schema().map(Schema::shape).as_ref()).ok_or_else(broken)?
        }
    };
    match repair(&tool, &arguments, &[Change::to_call(LEAKED_CALL)], options) {
        Outcome::Repaired(repaired) if !has_framed_path(&tool, &repaired.input) => Ok(repaired),
        Outcome::Invalid(refusal) => Err(Box::new(refusal)),
        _ => Err(broken()),
    }
}

/// A line break or tab in a path is the layout of the markup, or a backslash that was read as an escape.
fn has_framed_path(tool: &Tool, input: &Json) -> bool {
    let has_control = |value: &Json| value.as_str().is_some_and(|path| path.contains(char::is_control));
    input.as_object().into_iter().flatten().any(|(key, value)| tool.is_path_key(key) && has_control(value))
}

/// The fields as JSON text; `None` if one is given twice, when a value may have held its own closing tag.
pub fn object(fields: &[(String, Field)], shape: Option<&Shape<'_>>) -> Option<String> {
    members(fields, shape.map_or(Guide::Names, |shape| Guide::Schema(shape.clone())))
}

/// What decides the type of a value that the markup gives none.
#[derive(Clone)]
enum Guide<'s> {
    Schema(Shape<'s>),
    /// With no schema, the name of its field.
    Names,
    /// Nothing yet: its key is not the schema's. Once the engine has found its place, text can still be read as a
    /// number or a list, but quotes and white space could not be put back.
    Later,
}

impl<'s> Guide<'s> {
    /// Sees through a union that only adds null.
    fn below(&self, child: impl Fn(&Shape<'s>) -> Self) -> Self {
        let Self::Schema(shape) = self else { return self.clone() };
        let holds = |one: &Shape<'_>| one.allows(Kind::Object) || one.allows(Kind::Array);
        child(&only(shape.alternatives().into_iter().filter(holds)).unwrap_or_else(|| shape.clone()))
    }

    fn of_member(&self, key: &str) -> Self {
        self.below(|shape| {
            let declared = shape.declared();
            if shape.declares(key) || declared.is_empty() {
                return Self::Schema(shape.property(key));
            }
            let meant = only(declared.iter().filter(|real| names::is_misspelling(key, real)));
            meant.map_or(Self::Later, |real| Self::Schema(shape.property(real)))
        })
    }
}

fn members(fields: &[(String, Field)], guide: Guide<'_>) -> Option<String> {
    let mut seen = HashSet::new();
    let members = fields.iter().map(|(key, field)| {
        let value = typed(key, field, guide.of_member(key))?;
        seen.insert(key).then(|| format!("{}:{value}", Json::from(key.as_str())))
    });
    Some(format!("{{{}}}", members.collect::<Option<Vec<_>>>()?.join(",")))
}

fn typed(key: &str, field: &Field, guide: Guide<'_>) -> Option<String> {
    let shape = if let Guide::Schema(shape) = &guide { Some(shape) } else { None };
    let as_text = |text: &str| Json::from(text).to_string();
    let as_json = |text: &str| if syntax::strict(text).is_ok() { text.trim().to_owned() } else { as_text(text) };
    let wants = |kind: Kind| shape.is_some_and(|shape| shape.alternatives().iter().any(|one| one.wants(kind)));
    Some(match field {
        Field::Text(text) => as_text(text),
        Field::Json(text) => as_json(text),
        Field::Untyped(text) if wants(Kind::Null) && names::is_null_word(text) && !names::is_content(key) => {
            "null".to_owned()
        }
        Field::Untyped(text) if text.is_empty() && wants(Kind::Array) && !wants(Kind::String) => "[]".to_owned(),
        Field::Untyped(text)
            if !names::is_content(key)
                && syntax::strict(text).is_ok_and(|json| json.is_container() && wants(json.kind())) =>
        {
            text.trim().to_owned()
        }
        Field::Untyped(text) if wants(Kind::String) || matches!(guide, Guide::Later) => as_text(text),
        Field::Untyped(text) => {
            let is_unknown = shape.is_none_or(|shape| shape.allows(Kind::String));
            if is_unknown && (names::is_content(key) || names::is_path(key) || text.starts_with('"')) {
                as_text(text)
            } else {
                as_json(text)
            }
        }
        Field::Nested(children)
            if children.iter().all(|(tag, _)| tag == "item") && !shape.is_some_and(|shape| shape.declares("item")) =>
        {
            let items = children
                .iter()
                .enumerate()
                .map(|(index, (_, child))| typed(key, child, guide.below(|shape| Guide::Schema(shape.item(index)))));
            format!("[{}]", items.collect::<Option<Vec<_>>>()?.join(","))
        }
        Field::Nested(children) => members(children, guide)?,
    })
}
