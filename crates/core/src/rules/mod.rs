//! The rules of the shape loop, in the order in which they are tried.
//!
//! A rule is shown a value that the validator has refused. It returns the one thing that the model can have meant, or
//! nothing. It need not make the value valid: the loop goes on from its result.

mod absence;
mod contained;
mod containers;
pub(super) mod keys;
pub(super) mod nesting;
pub(super) mod paths;
mod values;

use super::json::{Json, Kind};
use super::mend::Place;
use super::session::Session;
use super::shape::Shape;

pub struct Rule {
    /// Stable: users name it in `disable`, and programs read it in answers and events.
    pub name: &'static str,
    pub apply: fn(&Site<'_>, &Json) -> Option<Fix>,
}

const fn rule(name: &'static str, apply: fn(&Site<'_>, &Json) -> Option<Fix>) -> Rule {
    Rule { name, apply }
}

/// Ways to say "nothing". These see a union whole, before any branch is tried.
pub const ABSENCE: &[Rule] = &[
    rule("null_strip", absence::null_strip),
    rule("null_word", absence::null_word),
    rule("empty_filler", absence::empty_filler),
];

/// These see one branch at a time.
pub const TYPED: &[Rule] = &[
    rule("json_array_parse", containers::json_array_parse),
    rule("json_object_parse", containers::json_object_parse),
    rule("enum_spelling", values::enum_spelling),
    rule("number_from_text", values::number_from_text),
    rule("boolean_from_text", values::boolean_from_text),
    rule("text_from_scalar", values::text_from_scalar),
    rule("content_as_json", values::content_as_json),
    rule("object_unwrap", containers::object_unwrap),
    rule("indexed_object", containers::indexed_object),
    rule("delimited_list", containers::delimited_list),
    rule("bare_value_wrap", containers::bare_value_wrap),
    rule(paths::AUTO_LINK, paths::auto_link),
    rule(paths::DECORATION, paths::decoration),
    rule(keys::SPELLING, keys::key_spelling),
    rule(keys::JUNK, keys::key_junk),
    rule(nesting::ENVELOPE, nesting::envelope),
    rule("key_path", nesting::key_path),
    rule(keys::ALIAS, keys::key_alias),
    rule("field_hoist", nesting::field_hoist),
    rule("field_nest", nesting::field_nest),
    rule("key_contained", contained::key_contained),
    rule("empty_unknown_key", keys::empty_unknown_key),
    rule("schema_default", absence::schema_default),
];

/// Rules that add, rename, move or drop a key with a value, or respell a value.
pub const NEED_TRUST: &[&str] = &[
    "null_word",
    "empty_filler",
    "enum_spelling",
    "object_unwrap",
    "indexed_object",
    "delimited_list",
    keys::SPELLING,
    keys::JUNK,
    nesting::ENVELOPE,
    "key_path",
    keys::ALIAS,
    "field_hoist",
    "field_nest",
    "key_contained",
    "empty_unknown_key",
    "schema_default",
];

/// Rules that make nearly any value fit, and so are no evidence for one branch of a union over another.
pub const FORCING: &[&str] = &["bare_value_wrap", "text_from_scalar", "content_as_json"];

pub struct Site<'a> {
    pub session: &'a Session<'a>,
    pub shape: &'a Shape<'a>,
    pub place: Place<'a>,
}

pub struct Fix {
    /// `None` leaves the field out.
    pub value: Option<Json>,
    pub said: String,
}

impl Site<'_> {
    /// Whether `value` is of a kind that has no place here, while `wanted` has.
    fn wants_instead(&self, wanted: Kind, value: &Json) -> bool {
        !self.shape.allows(value.kind()) && self.shape.wants(wanted)
    }

    fn field(&self) -> &str {
        self.place.at.field()
    }

    fn is_path(&self) -> bool {
        self.session.tool.is_path(self.place.at, self.shape.is_path())
    }

    fn may_be_path(&self) -> bool {
        self.shape.is_path() || self.session.tool.may_be_path(self.place.at)
    }

    /// A fix of the value here. `happened` continues a sentence that starts with its name.
    fn fix(&self, value: Option<Json>, happened: &str) -> Option<Fix> {
        Some(Fix { value, said: format!("{} {happened}", self.place.at.label()) })
    }
}

/// The one item of `items`, if there is exactly one.
pub fn only<T>(items: impl IntoIterator<Item = T>) -> Option<T> {
    let mut items = items.into_iter();
    items.next().filter(|_| items.next().is_none())
}
