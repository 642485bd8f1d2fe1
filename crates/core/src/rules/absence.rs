//! Values that stand for "not set", and fields that are not set.

use super::keys::strays;
use super::{Fix, Site, values};
use crate::json::{Json, Kind};
use crate::{names, wording};

pub fn null_strip(site: &Site<'_>, value: &Json) -> Option<Fix> {
    if *value != Json::Null || !site.place.optional {
        return None;
    }
    site.fix(None, "was null and was left out")
}

pub fn null_word(site: &Site<'_>, value: &Json) -> Option<Fix> {
    let word = value.as_str().filter(|text| names::is_null_word(text))?;
    // "None" beside an enum's "none" is a matter of case.
    if site.shape.alternatives().iter().any(|shape| values::member_spelled(shape, word).is_some()) {
        return None;
    }
    // `"ids": "None"` may mean no ids, where null means all of them.
    let may_mean_none = site.shape.forbids_empty() || site.shape.allows(Kind::Array);
    if site.place.is_branch || (may_mean_none && !site.session.tool.only_reads()) {
        return None;
    }
    if site.shape.accepts(&Json::Null) {
        return site.fix(Some(Json::Null), &format!("was the text {} and was read as null", wording::quote(word)));
    }
    if !site.place.optional {
        return None;
    }
    site.fix(None, &format!("was the text {} and was left out", wording::quote(word)))
}

pub fn empty_filler(site: &Site<'_>, value: &Json) -> Option<Fix> {
    if !value.is_empty() || *value == Json::Null {
        return None;
    }
    // `"ids": []` may mean no message, where a call without `ids` deletes them all.
    if site.shape.forbids_empty() && !site.session.tool.only_reads() {
        return None;
    }
    if site.place.optional {
        return site.fix(None, &format!("was {value} and was left out"));
    }
    let list = Json::Array(Vec::new());
    if value.kind() != Kind::Object || site.shape.allows(Kind::Object) || !site.shape.accepts(&list) {
        return None;
    }
    site.fix(Some(list), "was {} and was read as []")
}

pub fn schema_default(site: &Site<'_>, value: &Json) -> Option<Fix> {
    let members = value.as_object()?;
    // In `{"q": "a", "max": 5}`, the model may have given the `limit` under another name.
    if strays(site.shape, members).next().is_some() {
        return None;
    }
    let (mut filled, mut said) = (members.clone(), Vec::new());
    for key in site.shape.required() {
        let field = site.shape.property(key);
        let is_unset = members.get(key).is_none_or(|sent| *sent == Json::Null && !field.accepts(sent));
        if is_unset && let Some(default) = field.keyword("default").find(|default| field.accepts(default)) {
            filled.insert(key.to_owned(), default.clone());
            said.push(format!(
                "{} was set to its default, {}",
                site.place.at.key(key).label(),
                wording::value(default)
            ));
        }
    }
    if said.is_empty() {
        return None;
    }
    Some(Fix { value: Some(filled.into()), said: said.join("; ") })
}
