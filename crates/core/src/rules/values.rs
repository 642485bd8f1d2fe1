//! Scalars of the wrong type or spelling.

use super::{Fix, Site, only};
use crate::json::{Json, Kind};
use crate::shape::Shape;
use crate::syntax::{self, Slip};
use crate::{names, polish, template, wording};

/// The text without the white space, quotes or template tokens around it.
fn bare(value: &Json) -> Option<&str> {
    let text = template::strip_ends(value.as_str()?)?.trim();
    Some(template::unquote(text).unwrap_or(text))
}

pub fn number_from_text(site: &Site<'_>, value: &Json) -> Option<Fix> {
    let digits = bare(value).filter(|text| syntax::is_number(text))?;
    let number = Json::Number(digits.to_owned());
    let fits = site.wants_instead(Kind::Number, value) || site.shape.members().is_some_and(|all| all.contains(&number));
    // The validator sees a float, in which the fraction of a long number is lost.
    (fits && !(polish::has_fraction(digits) && site.shape.wants_integer()))
        .then(|| site.fix(Some(number), "was text and was read as a number"))?
}

pub fn boolean_from_text(site: &Site<'_>, value: &Json) -> Option<Fix> {
    let text = bare(value).filter(|_| site.wants_instead(Kind::Boolean, value))?;
    let flag = [true, false].into_iter().find(|flag| text.eq_ignore_ascii_case(&flag.to_string()))?;
    site.fix(Some(Json::Bool(flag)), &format!("was text and was read as the boolean {flag}"))
}

pub fn text_from_scalar(site: &Site<'_>, value: &Json) -> Option<Fix> {
    let takes_any_text = names::is_content(site.field()) || names::is_data(site.field());
    let is_switch = site.may_be_path() || (!takes_any_text && site.shape.members().is_none());
    let has_spelling = match value {
        // `0` for a boolean or a string may be `false`.
        Json::Number(_) => !site.shape.allows(Kind::Boolean),
        // `false` for a path or a name means "none", and whether Python's `True` was read as `true` is no
        // longer known.
        Json::Bool(_) => {
            !is_switch
                && !site.shape.allows(Kind::Number)
                && !site.session.changes.iter().any(|change| change.rule == Slip::PYTHON.rule)
        }
        _ => false,
    };
    (has_spelling && site.wants_instead(Kind::String, value)).then(|| {
        site.fix(
            Some(value.to_string().into()),
            &format!("was read as the text {}", wording::quote(&value.to_string())),
        )
    })?
}

pub fn content_as_json(site: &Site<'_>, value: &Json) -> Option<Fix> {
    // In any other file, a list may be its lines, and an object a wrapper around its text.
    let is_json_file = site.place.file.is_some_and(names::is_json_file) && names::is_file_content(site.field());
    if !is_json_file || !value.is_container() || !site.wants_instead(Kind::String, value) {
        return None;
    }
    // `{"text": "{}"}` may be the file, or hold it.
    let sole_value = value.as_object().and_then(|members| only(members.values()));
    if sole_value.and_then(Json::as_str).is_some_and(|text| text.trim_start().starts_with(['{', '['])) {
        return None;
    }
    let text = site.session.spelling(value).unwrap_or_else(|| value.to_string());
    site.fix(Some(text.into()), "was JSON and was read as the file's text")
}

pub fn enum_spelling(site: &Site<'_>, value: &Json) -> Option<Fix> {
    let member = member_spelled(site.shape, bare(value)?).filter(|member| *member != value)?;
    // "None" where both null and "none" are allowed could be either.
    let may_be_null = value.as_str().is_some_and(names::is_null_word) && site.shape.accepts(&Json::Null);
    (!may_be_null).then(|| site.fix(Some(member.clone()), &format!("was read as {}", wording::value(member))))?
}

/// The one member of the enum that is `text` but for case and separators.
pub fn member_spelled<'s>(shape: &Shape<'s>, text: &str) -> Option<&'s Json> {
    let members = shape.members()?;
    let by = |spell: fn(&str) -> String| {
        let wanted = spell(text);
        only(members.iter().filter(|member| member.as_str().is_some_and(|member| spell(member) == wanted)))
    };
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
    by(str::to_owned).or_else(|| by(skeleton).filter(|member| !is_symbol && !is_unit(member)))
}

/// Lower case, without the separators between words. One at an end or between digits means something: `-date`, `1-2`.
fn skeleton(text: &str) -> String {
    let chars: Vec<char> = text.to_lowercase().chars().collect();
    let kept = chars.iter().enumerate().filter(|&(at, c)| {
        let neighbours = at.checked_sub(1).and_then(|before| Some((chars[before], *chars.get(at + 1)?)));
        let joins_words = neighbours.is_some_and(|(a, b)| !(a.is_ascii_digit() && b.is_ascii_digit()));
        !(matches!(c, '_' | '-' | ' ') && joins_words)
    });
    kept.map(|(_, c)| c).collect()
}
