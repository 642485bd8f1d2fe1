//! Lists and objects that came as text, with a wrapper too many, or with one too few.

use super::{Fix, RuleContext, values};
use crate::change::Change;
use crate::files::NoFiles;
use crate::json::{Json, Kind, Object};
use crate::only::only;
use crate::schema::Shape;
use crate::{names, patch, paths, syntax, template};

/// The container of this kind that `value` spells, where a string is not an option.
fn decoded(context: &RuleContext<'_>, value: &Json, kind: Kind) -> Option<Fix> {
    let text = value.as_str()?;
    if context.shape.allows(Kind::String) {
        return None;
    }
    context.session.decode(text, context.slot.at).filter(|decoded| decoded.kind() == kind).map(Fix::Replace)
}

pub(super) fn json_array_parse(context: &RuleContext<'_>, value: &Json) -> Option<Fix> {
    let fix = decoded(context, value, Kind::Array)?;
    if context.shape.allows(Kind::Array) { Some(fix) } else { None }
}

pub(super) fn json_object_parse(context: &RuleContext<'_>, value: &Json) -> Option<Fix> {
    let fix = decoded(context, value, Kind::Object)?;
    if context.shape.allows(Kind::Object) || context.shape.allows(Kind::Array) { Some(fix) } else { None }
}

pub(super) fn object_unwrap(context: &RuleContext<'_>, value: &Json) -> Option<Fix> {
    let (key, inner) = only(value.as_object()?).filter(|(key, _)| is_neutral(context, key))?;
    let is_real_field = if context.shape.allows(Kind::Object) {
        // A free-form object may have any key, so only one that lacks what it needs can be a wrapper.
        context.slot.at.is_root()
            || context.shape.declares(key)
            || context.shape.declared().is_empty()
            || !inner.is_container()
    } else {
        context.shape.wants(Kind::Array)
            && context.shape.item(0).alternatives().iter().any(|item| may_hold(item, key, inner))
    };
    if is_real_field { None } else { Some(context.unwrap(key, inner.clone())) }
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
fn is_neutral(context: &RuleContext<'_>, key: &str) -> bool {
    let own_names = names::singulars(context.field()).into_iter().chain([names::fold(context.field())]);
    let hinted = context.session.tool.hints.aliases.iter().filter(|(real, _)| context.slot.at.is_named(real));
    // A text may itself be JSON: a request's body may well be `{"query": …}`.
    let field = context.field();
    let is_no_payload = !context.shape.allows(Kind::String)
        || context.is_path()
        || names::is_prose(field)
        || names::among(names::ATTRIBUTES, field)
        || names::is_argv(field);
    (names::is_wrapper(key) && (key.starts_with("item") || (is_no_payload && !names::is_data(field))))
        || own_names.into_iter().any(|name| name == names::fold(key) || names::are_aliases(&name, key))
        || hinted.flat_map(|(_, aliases)| aliases).any(|alias| alias == key)
}

pub(super) fn indexed_object(context: &RuleContext<'_>, value: &Json) -> Option<Fix> {
    let members = value.as_object()?;
    if members.is_empty() || !context.wants_instead(Kind::Array, value) {
        return None;
    }
    let items = (0..members.len()).map(|index| members.get(&index.to_string()).cloned()).collect::<Option<_>>()?;
    Some(Fix::Replace(Json::Array(items)))
}

pub(super) fn delimited_list(context: &RuleContext<'_>, value: &Json) -> Option<Fix> {
    let text = value.as_str()?;
    if !context.wants_instead(Kind::Array, value) || names::is_argv(context.field()) {
        return None;
    }
    let delimiter = only([',', ';', '|', '\n'].into_iter().filter(|delimiter| text.trim().contains(*delimiter)))?;
    let pieces: Vec<&str> = text.trim().split(delimiter).map(str::trim).collect();
    let is_group = |piece: &&str| piece.split('.').next().is_some_and(|digits| digits.len() == 3);
    let is_thousands =
        delimiter == ',' && !text.contains(' ') && !pieces[0].contains('.') && pieces[1..].iter().all(is_group);
    // `0,75` is one number in much of the world.
    let decimal = text.trim().replace(',', ".");
    if syntax::is_number(&decimal) && context.shape.accepts(&Json::Array(vec![Json::Number(decimal)])) {
        return None;
    }
    // Free text can hold the delimiter itself, so each piece must be a number or a member of an enum.
    let is_item = |(index, piece): (usize, &&str)| {
        let item = context.shape.item(index);
        let is_number = syntax::is_number(piece) && item.wants(Kind::Number) && !item.allows(Kind::String);
        let is_pattern = item.keyword("pattern").next().is_some()
            && !piece.contains(['[', ']', '(', ')', '"', '\''])
            && item.accepts(&Json::from(*piece));
        (is_number && !is_thousands) || is_pattern || values::member_spelled(&item, piece).is_some()
    };
    if context.shape.item(0).accepts(value) || !pieces.iter().enumerate().all(is_item) {
        return None;
    }
    Some(Fix::Replace(Json::Array(pieces.into_iter().map(Json::from).collect())))
}

pub(super) fn bare_value_wrap(context: &RuleContext<'_>, value: &Json) -> Option<Fix> {
    // For a list of lists, `[1, 2]` could be `[[1, 2]]` as well as `[[1], [2]]`.
    if !context.wants_instead(Kind::Array, value) || context.slot.at.is_item() {
        return None;
    }
    let item = context.shape.item(0);
    let is_one_item = match value {
        Json::Null | Json::Array(_) => false,
        // `false` for a list of names means "none".
        Json::Bool(_) => item.wants(Kind::Boolean),
        Json::Number(_) => true,
        Json::String(text) => values::member_spelled(&item, text).is_some() || is_one_text(context, text),
        Json::Object(members) => !members.is_empty() && item.alternatives().iter().any(|item| resembles(item, members)),
    };
    if is_one_item { Some(Fix::Replace(Json::Array(vec![value.clone()]))) } else { None }
}

pub(super) fn patch_in_argv(context: &RuleContext<'_>, value: &Json) -> Option<Fix> {
    let text = patch::in_argv(value.as_array()?)?;
    if !names::is_patch_tool(&context.session.tool.name) || !context.wants_instead(Kind::String, value) {
        return None;
    }
    let change = Change::of_value(context.rule, context.slot.at.clone(), None, None);
    Some(Fix::Rearrange(text.into(), vec![change.worded("the command line around the patch was removed")]))
}

/// Not for any other text, of which a list may be the lines, or the JSON.
pub(super) fn list_of_one(context: &RuleContext<'_>, value: &Json) -> Option<Fix> {
    let [Json::String(text)] = value.as_array()? else { return None };
    if !context.wants_instead(Kind::String, value) || context.slot.at.is_item() || text.trim().is_empty() {
        return None;
    }
    let field = context.field();
    let has_one_reading = if names::among(names::COMMANDS, field) {
        is_command_line(context, text)
    } else {
        context.is_path() || names::is_url(field)
    };
    if has_one_reading { Some(Fix::Replace(text.as_str().into())) } else { None }
}

/// The one word of an argv may be a program such as `/opt/My App/run` or `./a;b`, which a shell would take apart.
fn is_command_line(context: &RuleContext<'_>, text: &str) -> bool {
    let is_plain = |word: &str| word.chars().all(|c| c.is_alphanumeric() || "_-.+=/".contains(c));
    let Some((program, rest)) = text.trim().split_once(char::is_whitespace) else { return is_plain(text) };
    let goes_on_as_path = program.contains('/') && !rest.starts_with(['-', '|', '&', '>']);
    is_plain(program) && !goes_on_as_path && !context.session.options.files.exists(text)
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
fn is_one_text(context: &RuleContext<'_>, text: &str) -> bool {
    let plain = if context.is_path() { paths::clean(text, &NoFiles, |_| true).0 } else { text.to_owned() };
    let text = plain.trim();
    may_be_one_item(text) && (!text.contains(char::is_whitespace) || is_one_phrase(context, text))
}

/// The same, where white space is known not to part two items.
pub fn may_be_one_item(text: &str) -> bool {
    let text = text.trim();
    let is_markup = text.starts_with(['[', '{', '<', '`'])
        || ["- ", "('", "(\""].iter().any(|opener| text.starts_with(opener))
        || text.ends_with(['"', '\'']) && text.starts_with(['"', '\'']);
    let is_lopsided =
        [('[', ']'), ('{', '}')].iter().any(|&(open, close)| text.contains(close) && !text.contains(open));
    !(names::may_mean_nothing(text)
        || is_markup
        || is_lopsided
        || has_delimiter(text)
        || template::find(text).is_some())
}

/// `"good first issue"` is one of the `labels`. `"ls -l"` or `"Makefile README.md"` may be two of anything else.
fn is_one_phrase(context: &RuleContext<'_>, text: &str) -> bool {
    if context.may_be_path() {
        return context.session.options.files.exists(text);
    }
    names::ends_among(names::PHRASES, context.field())
}

/// Whether `text` has a delimiter outside the braces of a glob.
fn has_delimiter(text: &str) -> bool {
    let mut in_braces = false;
    text.chars().any(|c| {
        in_braces = c == '{' || (in_braces && c != '}');
        c == '\n' || (matches!(c, ',' | ';' | '|' | '，' | '、' | '；' | '،') && !in_braces)
    })
}
