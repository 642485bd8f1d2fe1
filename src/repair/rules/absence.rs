//! Values that stand for "not set".

use super::{Fix, Site, values};
use crate::repair::json::Json;
use crate::repair::{names, wording};

pub fn null_strip(site: &Site<'_>, value: &Json) -> Option<Fix> {
    (*value == Json::Null && site.place.optional).then(|| site.fix(None, "was null and was left out"))?
}

pub fn null_word(site: &Site<'_>, value: &Json) -> Option<Fix> {
    let word = value.as_str().filter(|text| names::is_null_word(text))?;
    // "None" beside an enum's "none" is a matter of case.
    if site.shape.alternatives().iter().any(|shape| values::member_spelled(shape, word).is_some()) {
        return None;
    }
    if site.shape.accepts(&Json::Null) {
        return site.fix(Some(Json::Null), &format!("was the text {} and was read as null", wording::quote(word)));
    }
    site.place.optional.then(|| site.fix(None, &format!("was the text {} and was left out", wording::quote(word))))?
}

pub fn empty_filler(site: &Site<'_>, value: &Json) -> Option<Fix> {
    if !value.is_empty() || *value == Json::Null {
        return None;
    }
    // Left out, empty content could turn "make it empty" into "leave it as it is".
    let is_meant = value.as_str().is_some() && names::is_file_content(site.field()) && site.shape.allows(value.kind());
    if site.place.optional && !is_meant {
        return site.fix(None, &format!("was {value} and was left out"));
    }
    let list = Json::Array(Vec::new());
    (value.as_object().is_some() && !site.shape.allows(value.kind()) && site.shape.accepts(&list))
        .then(|| site.fix(Some(list), "was {} and was read as []"))?
}
