//! Turns the raw text of leaked values into JSON arguments.

use std::collections::HashSet;

use super::call::Field;
use crate::json::{Json, Kind};
use crate::only::only;
use crate::schema::Shape;
use crate::tool::{FREE_FORM_FIELD, Tool};
use crate::{names, syntax};

/// A patch as the arguments of `tool`.
pub fn patch(text: &str, tool: &Tool) -> String {
    if tool.is_free_form {
        return text.to_owned();
    }
    let shape = tool.usable_schema().map(|schema| schema.shape());
    let field = shape.as_ref().and_then(|shape| only(shape.declared())).unwrap_or(FREE_FORM_FIELD);
    Json::object([(field, text.into())]).to_string()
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
        if seen.insert(key) { Some(format!("{}:{value}", Json::from(key.as_str()))) } else { None }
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
        // The markup's, or the text's own.
        Field::Untyped(text) if text.trim_start().starts_with("<![CDATA[") => return None,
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
