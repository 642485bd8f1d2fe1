//! Values that stand for "not set", and fields that are not set.

use super::{Fix, RuleContext, values};
use crate::change::Change;
use crate::json::{Json, Kind};
use crate::names;

pub(super) fn null_strip(context: &RuleContext<'_>, value: &Json) -> Option<Fix> {
    if *value != Json::Null || !context.slot.is_optional {
        return None;
    }
    Some(Fix::Omit)
}

pub(super) fn null_word(context: &RuleContext<'_>, value: &Json) -> Option<Fix> {
    let word = value.as_str().filter(|text| names::is_null_word(text))?;
    // "None" beside an enum's "none" is a matter of case.
    if context.shape.alternatives().iter().any(|shape| values::member_spelled(shape, word).is_some()) {
        return None;
    }
    // `"ids": "None"` may mean no ids, where null means all of them.
    let may_mean_none = context.shape.forbids_empty() || context.shape.allows(Kind::Array);
    if context.slot.is_branch || (may_mean_none && !context.session.tool.only_reads()) {
        return None;
    }
    if context.shape.accepts(&Json::Null) {
        return Some(Fix::Replace(Json::Null));
    }
    if !context.slot.is_optional {
        return None;
    }
    Some(Fix::Omit)
}

pub(super) fn empty_filler(context: &RuleContext<'_>, value: &Json) -> Option<Fix> {
    if !value.is_empty() || *value == Json::Null {
        return None;
    }
    // `"ids": []` may mean no message, where a call without `ids` deletes them all.
    if context.shape.forbids_empty() && !context.session.tool.only_reads() {
        return None;
    }
    if context.slot.is_optional {
        return Some(Fix::Omit);
    }
    let list = Json::Array(Vec::new());
    if value.kind() != Kind::Object || context.shape.allows(Kind::Object) || !context.shape.accepts(&list) {
        return None;
    }
    Some(Fix::Replace(list))
}

pub(super) fn schema_default(context: &RuleContext<'_>, value: &Json) -> Option<Fix> {
    let members = value.as_object()?;
    if context.shape.required().all(|key| *value.at(key) != Json::Null) {
        return None;
    }
    // In `{"q": "a", "max": 5}`, the model may have given the `limit` under another name.
    if context.shape.undeclared(members).next().is_some() {
        return None;
    }
    let (mut filled, mut changes) = (members.clone(), Vec::new());
    for key in context.shape.required() {
        let field = context.shape.property(key);
        let is_unset = members.get(key).is_none_or(|sent| *sent == Json::Null && !field.accepts(sent));
        if is_unset && let Some(default) = field.keyword("default").find(|default| field.accepts(default)) {
            let before = filled.insert(key.to_owned(), default.clone());
            changes.push(Change::of_value(context.rule, context.slot.at.key(key), before, Some(default.clone())));
        }
    }
    if changes.is_empty() { None } else { Some(Fix::Rearrange(filled.into(), changes)) }
}
