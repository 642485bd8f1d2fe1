//! Lists and objects that came as text, with a wrapper too many, or with one too few.

use super::{Fix, Site, only, paths, values};
use crate::json::{Json, Kind, Object};
use crate::shape::Shape;
use crate::{names, syntax, template, wording};

/// The container that `value` spells, where a string is not an option.
fn decoded(site: &Site<'_>, value: &Json) -> Option<Json> {
    let text = value.as_str().filter(|_| !site.shape.allows(Kind::String))?;
    site.session.decode(text, site.place.at)
}

pub fn json_array_parse(site: &Site<'_>, value: &Json) -> Option<Fix> {
    let list =
        site.shape.allows(Kind::Array).then(|| decoded(site, value))?.filter(|json| json.kind() == Kind::Array)?;
    site.fix(Some(list), "was a string of JSON and was read as a list")
}

pub fn json_object_parse(site: &Site<'_>, value: &Json) -> Option<Fix> {
    let has_use = site.shape.allows(Kind::Object) || site.shape.allows(Kind::Array);
    let object = has_use.then(|| decoded(site, value))?.filter(|json| json.kind() == Kind::Object)?;
    site.fix(Some(object), "was a string of JSON and was read as an object")
}

pub fn object_unwrap(site: &Site<'_>, value: &Json) -> Option<Fix> {
    let (key, inner) = only(value.as_object()?).filter(|(key, _)| is_neutral(site, key))?;
    let is_real_field = if site.shape.allows(Kind::Object) {
        // A free-form object may have any key, so only one that lacks what it needs can be a wrapper.
        site.place.at.is_root() || site.shape.declares(key) || site.shape.declared().is_empty() || !inner.is_container()
    } else {
        site.shape.wants(Kind::Array) && site.shape.item(0).alternatives().iter().any(|item| may_hold(item, key, inner))
    };
    (!is_real_field).then(|| site.fix(Some(inner.clone()), &format!("was taken out of {}", wording::name(key))))?
}

/// Whether `{key: inner}` could itself be an item of this shape.
fn may_hold(item: &Shape<'_>, key: &str, inner: &Json) -> bool {
    let declared = item.declared();
    let is_free_form = declared.is_empty()
        && ((item.wants(Kind::Object) && !inner.is_container())
            || (item.allows(Kind::Object) && matches!(key, "query" | "value") && inner.kind() != Kind::Array));
    is_free_form || declared.iter().any(|name| names::fold(name) == names::fold(key))
}

/// Whether `key` says nothing that the field's own name does not.
fn is_neutral(site: &Site<'_>, key: &str) -> bool {
    let own_names = names::singulars(site.field()).into_iter().chain([names::fold(site.field())]);
    let hinted = site.session.tool.hints.aliases.iter().filter(|(real, _)| site.place.at.is_named(real));
    // A text may itself be JSON: a request's body may well be `{"query": …}`.
    let field = site.field();
    let is_no_payload = !site.shape.allows(Kind::String)
        || site.is_path()
        || names::is_prose(field)
        || names::is_attribute(field)
        || names::is_argv(field);
    (names::is_wrapper(key) && (key.starts_with("item") || (is_no_payload && !names::is_data(field))))
        || own_names.into_iter().any(|name| name == names::fold(key) || names::are_aliases(&name, key))
        || hinted.flat_map(|(_, aliases)| aliases).any(|alias| alias == key)
}

pub fn indexed_object(site: &Site<'_>, value: &Json) -> Option<Fix> {
    let members = value.as_object().filter(|members| !members.is_empty() && site.wants_instead(Kind::Array, value))?;
    let items = (0..members.len()).map(|index| members.get(&index.to_string()).cloned()).collect::<Option<_>>()?;
    site.fix(Some(Json::Array(items)), "had the keys 0, 1, … and was read as a list")
}

pub fn delimited_list(site: &Site<'_>, value: &Json) -> Option<Fix> {
    let text = value.as_str().filter(|_| site.wants_instead(Kind::Array, value) && !names::is_argv(site.field()))?;
    let delimiter = only([',', ';', '|', '\n'].into_iter().filter(|delimiter| text.trim().contains(*delimiter)))?;
    let pieces: Vec<&str> = text.trim().split(delimiter).map(str::trim).collect();
    let is_group = |piece: &&str| piece.split('.').next().is_some_and(|digits| digits.len() == 3);
    let is_thousands =
        delimiter == ',' && !text.contains(' ') && !pieces[0].contains('.') && pieces[1..].iter().all(is_group);
    // `0,75` is one number in much of the world.
    let decimal = text.trim().replace(',', ".");
    if syntax::is_number(&decimal) && site.shape.accepts(&Json::Array(vec![Json::Number(decimal)])) {
        return None;
    }
    // Free text can hold the delimiter itself, so each piece must be a number or a member of an enum.
    let is_item = |(index, piece): (usize, &&str)| {
        let item = site.shape.item(index);
        let is_number = syntax::is_number(piece) && item.wants(Kind::Number) && !item.allows(Kind::String);
        let is_pattern = item.keyword("pattern").next().is_some()
            && !piece.contains(['[', ']', '(', ')', '"', '\''])
            && item.accepts(&Json::from(*piece));
        (is_number && !is_thousands) || is_pattern || values::member_spelled(&item, piece).is_some()
    };
    (!site.shape.item(0).accepts(value) && pieces.iter().enumerate().all(is_item))
        .then(|| site.fix(Some(Json::Array(pieces.into_iter().map(Json::from).collect())), "was split into a list"))?
}

pub fn bare_value_wrap(site: &Site<'_>, value: &Json) -> Option<Fix> {
    // For a list of lists, `[1, 2]` could be `[[1, 2]]` as well as `[[1], [2]]`.
    if !site.wants_instead(Kind::Array, value) || site.place.at.is_item() {
        return None;
    }
    let item = site.shape.item(0);
    let is_one_item = match value {
        Json::Null | Json::Array(_) => false,
        // `false` for a list of names means "none".
        Json::Bool(_) => item.wants(Kind::Boolean),
        Json::Number(_) => true,
        Json::String(text) => values::member_spelled(&item, text).is_some() || is_one_text(site, text),
        Json::Object(members) => !members.is_empty() && item.alternatives().iter().any(|item| resembles(item, members)),
    };
    is_one_item
        .then(|| site.fix(Some(Json::Array(vec![value.clone()])), "was one value and was read as a list of one"))?
}

/// Whether the object is one item, and not a map of items by name.
fn resembles(item: &Shape<'_>, members: &Object) -> bool {
    let declared: Vec<String> = item.declared().into_iter().map(names::fold).collect();
    item.allows(Kind::Object)
        && (declared.is_empty()
            || item.required().next().is_some()
            || members.keys().any(|key| declared.contains(&names::fold(key))))
}

/// Whether `text` can only be one item: not a broken list, several items, a command line or a word for "none".
fn is_one_text(site: &Site<'_>, text: &str) -> bool {
    let plain = if site.is_path() { paths::undecorated(text) } else { text.to_owned() };
    let text = plain.trim();
    let is_markup = text.starts_with(['[', '{', '<', '`'])
        || ["- ", "('", "(\""].iter().any(|opener| text.starts_with(opener))
        || text.ends_with(['"', '\'']) && text.starts_with(['"', '\'']);
    let is_lopsided =
        [('[', ']'), ('{', '}')].iter().any(|&(open, close)| text.contains(close) && !text.contains(open));
    let is_several = text.contains(char::is_whitespace) && !is_one_phrase(site, text);
    !(names::may_mean_nothing(text)
        || is_markup
        || is_lopsided
        || is_several
        || has_delimiter(text)
        || template::find(text).is_some())
}

/// `"good first issue"` is one of the `labels`. `"ls -l"` or `"Makefile README.md"` may be two of anything else.
fn is_one_phrase(site: &Site<'_>, text: &str) -> bool {
    if site.may_be_path() {
        return site.session.options.files.exists(text);
    }
    names::holds_phrases(site.field())
}

/// Whether `text` has a delimiter outside the braces of a glob.
fn has_delimiter(text: &str) -> bool {
    let mut in_braces = false;
    text.chars().any(|c| {
        in_braces = c == '{' || (in_braces && c != '}');
        c == '\n' || (matches!(c, ',' | ';' | '|' | '，' | '、' | '；' | '،') && !in_braces)
    })
}
