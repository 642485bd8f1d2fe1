//! The shape loop: ask the validator, try the rules where it objects, and ask again.
//!
//! It works from the top down and stops at every value that the validator accepts, so no rule ever sees one. A rule
//! returns the one thing that the model can have meant, or nothing. It need not make the value valid.

mod absence;
mod contained;
pub mod containers;
pub mod keys;
pub mod nesting;
mod unions;
mod values;

use super::session::Session;
use crate::change::Change;
use crate::field_path::FieldPath;
use crate::json::{Json, Kind, Object};
use crate::names;
use crate::rule::{self, Rule};
use crate::schema::{Shape, strays};
use crate::syntax::MAX_DEPTH;

type ShapeRule = (&'static Rule, fn(&RuleContext<'_>, &Json) -> Option<Fix>);

/// Ways to say "nothing". These see a union whole, before any branch is tried.
const ABSENCE: &[ShapeRule] = &[
    (rule::NULL_STRIP, absence::null_strip),
    (rule::NULL_WORD, absence::null_word),
    (rule::EMPTY_FILLER, absence::empty_filler),
];

/// These see one branch at a time, and are tried in this order.
const TYPED: &[ShapeRule] = &[
    (rule::JSON_ARRAY_PARSE, containers::json_array_parse),
    (rule::JSON_OBJECT_PARSE, containers::json_object_parse),
    (rule::ENUM_SPELLING, values::enum_spelling),
    (rule::NUMBER_FROM_TEXT, values::number_from_text),
    (rule::BOOLEAN_FROM_TEXT, values::boolean_from_text),
    (rule::TEXT_FROM_SCALAR, values::text_from_scalar),
    (rule::CONTENT_AS_JSON, values::content_as_json),
    (rule::OBJECT_UNWRAP, containers::object_unwrap),
    (rule::INDEXED_OBJECT, containers::indexed_object),
    (rule::DELIMITED_LIST, containers::delimited_list),
    (rule::BARE_VALUE_WRAP, containers::bare_value_wrap),
    (rule::ENVELOPE, containers::patch_in_argv),
    (rule::LIST_OF_ONE, containers::list_of_one),
    (rule::PATH_AUTO_LINK, values::clean_path),
    (rule::PATH_DECORATION, values::clean_path),
    (rule::PATH_FILE_URL, values::clean_path),
    (rule::PATH_LINE_BREAK, values::clean_path),
    (rule::VALUE_TOKENS, values::value_tokens),
    (rule::URL_LINK, values::url_link),
    (rule::KEY_SPELLING, keys::key_spelling),
    (rule::KEY_JUNK, keys::key_junk),
    (rule::ENVELOPE, nesting::envelope),
    (rule::KEY_PATH, nesting::key_path),
    (rule::KEY_ALIAS, keys::key_alias),
    (rule::FIELD_HOIST, nesting::field_hoist),
    (rule::FIELD_NEST, nesting::field_nest),
    (rule::KEY_CONTAINED, contained::key_contained),
    (rule::EMPTY_UNKNOWN_KEY, keys::empty_unknown_key),
    (rule::SCHEMA_DEFAULT, absence::schema_default),
];

/// How many repairs may follow one another at one place.
const MAX_STEPS: usize = 16;

/// What a rule is told of the value that it is shown.
#[derive(Clone, Copy)]
struct RuleContext<'a> {
    rule: &'static Rule,
    session: &'a Session<'a>,
    shape: &'a Shape<'a>,
    slot: Slot<'a>,
    /// The value's members, if it is the keys that the validator objects to: one is missing, or one is not allowed.
    with_wrong_keys: Option<&'a Object>,
}

/// Where a value stands, and what the object around it says.
#[derive(Clone, Copy)]
struct Slot<'a> {
    at: &'a FieldPath,
    is_optional: bool,
    /// One branch of a union is being tried. Whether the value means "not set" has been asked of the whole union.
    is_branch: bool,
    /// The path of a file that a sibling field names.
    file: Option<&'a str>,
}

enum Fix {
    Replace(Json),
    Omit,
    /// The value, after these changes to what it holds.
    Rearrange(Json, Vec<Change>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Fixed {
    Valid,
    Omitted,
    Stuck,
}

impl RuleContext<'_> {
    /// Whether `value` is of a kind that has no place here, while `wanted` has.
    fn wants_instead(&self, wanted: Kind, value: &Json) -> bool {
        !self.shape.allows(value.kind()) && self.shape.wants(wanted)
    }

    fn field(&self) -> &str {
        self.slot.at.field()
    }

    fn is_path(&self) -> bool {
        self.session.tool.is_path(self.slot.at, self.shape.is_path())
    }

    fn may_be_path(&self) -> bool {
        self.shape.is_path() || self.session.tool.may_be_path(self.slot.at)
    }

    /// The fix that puts what the object here holds under `key` in the place of that object.
    fn unwrap(&self, key: &str, inner: Json) -> Fix {
        Fix::Rearrange(inner, vec![Change::moved(self.rule, self.slot.at.key(key), self.slot.at.clone())])
    }
}

impl<'a> Slot<'a> {
    fn required(at: &'a FieldPath) -> Self {
        Self { at, is_optional: false, is_branch: false, file: None }
    }
}

/// Repairs the arguments until `shape` accepts them. If it never does, they are left half repaired and must not be used.
pub fn fix(session: &mut Session<'_>, value: &mut Json, shape: &Shape<'_>) -> bool {
    fix_value(session, value, shape, Slot::required(&FieldPath::default())) == Fixed::Valid
}

fn fix_value(session: &mut Session<'_>, value: &mut Json, shape: &Shape<'_>, slot: Slot<'_>) -> Fixed {
    for _ in 0..MAX_STEPS {
        if !session.spend(value) || slot.at.segments().len() > MAX_DEPTH {
            break;
        }
        if shape.accepts(value) && (!shape.is_held_closed() || strays::find(value, shape).is_empty()) {
            return Fixed::Valid;
        }
        let shape = &*shape.given(value);
        match first_fix(session, value, shape, slot) {
            Some((rule, Fix::Replace(new))) => {
                let before = std::mem::replace(value, new.clone());
                session.changes.push(Change::of_value(rule, slot.at.clone(), Some(before), Some(new)));
            }
            Some((rule, Fix::Omit)) => {
                session.changes.push(Change::of_value(rule, slot.at.clone(), Some(value.clone()), None));
                return Fixed::Omitted;
            }
            Some((_, Fix::Rearrange(new, changes))) => {
                *value = new;
                session.changes.extend(changes);
            }
            None if shape.is_union() => return unions::fix(session, value, shape, slot),
            None => {
                let before = session.changes.len();
                if !fix_children(session, value, shape, slot.at) || session.changes.len() == before {
                    break;
                }
                // `{"a": null}` must not become `{}` and then be dropped as a filler.
                if value.is_empty() && !shape.accepts(value) {
                    break;
                }
            }
        }
    }
    Fixed::Stuck
}

fn first_fix(session: &Session<'_>, value: &Json, shape: &Shape<'_>, slot: Slot<'_>) -> Option<(&'static Rule, Fix)> {
    let typed = if shape.is_union() { &[] } else { TYPED };
    let with_wrong_keys = value.as_object().filter(|members| keys::are_wrong(members, shape));
    let mut context = RuleContext { rule: ABSENCE[0].0, session, shape, slot, with_wrong_keys };
    for &(rule, apply) in ABSENCE.iter().chain(typed) {
        context.rule = rule;
        if session.tool.allows(rule)
            && let Some(fix) = apply(&context, value)
        {
            return Some((rule, fix));
        }
    }
    None
}

fn fix_children(session: &mut Session<'_>, value: &mut Json, shape: &Shape<'_>, at: &FieldPath) -> bool {
    match value {
        Json::Array(items) => items.iter_mut().enumerate().all(|(index, item)| {
            fix_value(session, item, &shape.item(index), Slot::required(&at.index(index))) == Fixed::Valid
        }),
        Json::Object(members) => fix_members(session, members, shape, at),
        _ => false,
    }
}

fn fix_members(session: &mut Session<'_>, members: &mut Object, shape: &Shape<'_>, at: &FieldPath) -> bool {
    // An undeclared key of a closed object is the key rules' business.
    if shape.is_closed() && shape.undeclared(members).next().is_some() {
        return false;
    }
    let file = file_of_content(session, members, at);
    // Scalars first: a tag that rules out a branch of a union then does so before any work is done below it.
    let mut in_order: Vec<_> = members.iter_mut().collect();
    in_order.sort_by_key(|(_, value)| value.is_container());
    let mut omitted = std::collections::HashSet::new();
    for (key, value) in in_order {
        let may_pass = at.segments().len() < MAX_DEPTH && !shape.is_held_closed();
        if may_pass && shape.accepts_member(key, value) && session.spend(value) {
            continue;
        }
        let is_optional = shape.declares(key) && !shape.requires(key);
        let slot = Slot { at: &at.key(key), is_optional, is_branch: false, file: file.as_deref() };
        match fix_value(session, value, &shape.property(key), slot) {
            Fixed::Valid => {}
            Fixed::Omitted => drop(omitted.insert(key.clone())),
            Fixed::Stuck => return false,
        }
    }
    members.retain(|key, _| !omitted.contains(key));
    true
}

/// The path among `members`, if they have a list or an object for the content of a file.
fn file_of_content(session: &Session<'_>, members: &Object, at: &FieldPath) -> Option<String> {
    if !members.iter().any(|(key, value)| value.is_container() && names::is_file_content(key)) {
        return None;
    }
    let mut texts = members.iter().filter_map(|(key, value)| Some((key, value.as_str()?)));
    texts.find(|(key, _)| session.tool.is_path(&at.key(key), false)).map(|(_, path)| path.to_owned())
}
