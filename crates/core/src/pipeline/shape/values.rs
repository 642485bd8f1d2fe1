//! Scalars of the wrong type or spelling.

use super::{Fix, RuleContext};
use crate::json::{Json, Kind};
use crate::only::only;
use crate::schema::{Shape, Spelling};
use crate::{names, paths, rule, short_values, syntax, template};

/// The text without the white space, quotes or template tokens around it.
fn bare(value: &Json) -> Option<&str> {
    let text = template::strip_ends(value.as_str()?)?.trim();
    Some(template::unquote(text).unwrap_or(text))
}

pub(super) fn number_from_text(context: &RuleContext<'_>, value: &Json) -> Option<Fix> {
    let digits = bare(value).filter(|text| syntax::is_number(text))?;
    let number = Json::Number(digits.to_owned());
    let fits =
        context.wants_instead(Kind::Number, value) || context.shape.members().is_some_and(|all| all.contains(&number));
    // The validator sees a float, in which the fraction of a long number is lost.
    if !fits || (syntax::has_fraction(digits) && context.shape.wants_integer()) {
        return None;
    }
    Some(Fix::Replace(number))
}

pub(super) fn boolean_from_text(context: &RuleContext<'_>, value: &Json) -> Option<Fix> {
    let text = bare(value)?;
    if !context.wants_instead(Kind::Boolean, value) {
        return None;
    }
    Some(Fix::Replace(Json::Bool(text.to_ascii_lowercase().parse().ok()?)))
}

pub(super) fn text_from_scalar(context: &RuleContext<'_>, value: &Json) -> Option<Fix> {
    let has_one_reading = match value {
        // `0` for a boolean or a string may be `false`.
        Json::Number(_) => !context.shape.allows(Kind::Boolean),
        Json::Bool(_) => {
            // `false` for a path or a name means "none", and a `true` may have been sent as Python's `True`.
            let field = context.field();
            let takes_the_word = names::is_content(field) || names::is_data(field) || context.shape.members().is_some();
            let was_python = context.session.changes.iter().any(|change| change.rule == rule::PYTHON_LITERAL);
            takes_the_word && !was_python && !context.may_be_path() && !context.shape.allows(Kind::Number)
        }
        _ => false,
    };
    if !has_one_reading || !context.wants_instead(Kind::String, value) {
        return None;
    }
    Some(Fix::Replace(value.to_string().into()))
}

pub(super) fn content_as_json(context: &RuleContext<'_>, value: &Json) -> Option<Fix> {
    // In any other file, a list may be its lines, and an object a wrapper around its text.
    let is_json_file = names::has_extension_among(names::JSON_EXTENSIONS, context.slot.file?);
    let is_its_text = is_json_file && names::is_file_content(context.field());
    if !is_its_text || !value.is_container() || !context.wants_instead(Kind::String, value) {
        return None;
    }
    // `{"text": "{}"}` may be the file, or hold it.
    let sole_value = value.as_object().and_then(|members| only(members.values()));
    if sole_value.and_then(Json::as_str).is_some_and(|text| text.trim_start().starts_with(['{', '['])) {
        return None;
    }
    Some(Fix::Replace(context.session.spelling(value).into()))
}

/// For a path that the schema refuses until it is cleaned.
pub(super) fn clean_path(context: &RuleContext<'_>, value: &Json) -> Option<Fix> {
    let path = value.as_str()?;
    if !context.is_path() {
        return None;
    }
    let (cleaned, rules) = paths::clean(path, context.session.options.files, |rule| rule == context.rule);
    if rules.is_empty() { None } else { Some(Fix::Replace(cleaned.into())) }
}

pub(super) fn value_tokens(context: &RuleContext<'_>, value: &Json) -> Option<Fix> {
    let bare = short_values::without_tokens(value.as_str()?, context.slot.at)?;
    if context.is_path() { None } else { Some(Fix::Replace(bare.into())) }
}

pub(super) fn url_link(context: &RuleContext<'_>, value: &Json) -> Option<Fix> {
    let text = value.as_str()?;
    if !names::is_url(context.field()) && !context.shape.is_url() {
        return None;
    }
    Some(Fix::Replace(short_values::linked_url(text)?.into()))
}

pub(super) fn enum_spelling(context: &RuleContext<'_>, value: &Json) -> Option<Fix> {
    let member = member_spelled(context.shape, bare(value)?).filter(|member| *member != value)?;
    // "None" where both null and "none" are allowed could be either.
    if value.as_str().is_some_and(names::is_null_word) && context.shape.accepts(&Json::Null) {
        return None;
    }
    Some(Fix::Replace(member.clone()))
}

/// The one member of the enum that is `text` but for case and separators.
pub fn member_spelled<'s>(shape: &Shape<'s>, text: &str) -> Option<&'s Json> {
    // The case of a lone letter in a unit or an option is its meaning: `1M` and `1m`, `MB` and `Mb`, `-D` and `-d`.
    let is_symbol = text.len() > 1
        && text.chars().filter(|c| c.is_alphabetic()).count() == 1
        && !text.starts_with(char::is_alphabetic);
    let is_unit = |member: &Json| {
        member.as_str().is_some_and(|unit| {
            let is_mixed = unit.contains(char::is_uppercase) && unit.contains(char::is_lowercase);
            unit.len() <= 2 && unit.starts_with(['m', 'M', 'k', 'K', 'g', 'G']) && (is_mixed || unit == "m")
        })
    };
    let loosely = || shape.member(text, Spelling::Loose).filter(|member| !is_symbol && !is_unit(member));
    shape.member(text, Spelling::Exact).or_else(loosely)
}
