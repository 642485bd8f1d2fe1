//! Lets the validator read a [`Json`] in place.

use std::borrow::Cow;

use jsonschema::JsonType;
use jsonschema::json::{self as view, NodeIdentity};
use serde_json::{Number, Value};

use super::{Json, Object};

impl view::Json for Json {
    type Node<'a> = &'a Json;
    type PreparedKey = String;
    type StringBuffer = ();

    const ACYCLIC: bool = true;

    fn prepare_key(key: &str) -> String {
        key.to_owned()
    }

    fn with_string_node<T>((): &mut (), string: &str, read: impl FnOnce(&Json) -> T) -> T {
        read(&string.into())
    }
}

impl<'a> view::Node<'a, Json> for &'a Json {
    type Object = Members<'a>;
    type Array = Items<'a>;
    type Number = Number;

    fn as_object(&self) -> Option<Members<'a>> {
        Json::as_object(self).map(Members)
    }

    fn as_array(&self) -> Option<Items<'a>> {
        Json::as_array(self).map(Items)
    }

    fn as_string(&self) -> Option<Cow<'a, str>> {
        Json::as_str(self).map(Cow::Borrowed)
    }

    fn as_number(&self) -> Option<Number> {
        if let Json::Number(digits) = self { super::nearest_number(digits) } else { None }
    }

    fn as_boolean(&self) -> Option<bool> {
        if let Json::Bool(flag) = self { Some(*flag) } else { None }
    }

    fn is_null(&self) -> bool {
        matches!(self, Json::Null)
    }

    fn json_type(&self) -> JsonType {
        match self {
            Json::Null => JsonType::Null,
            Json::Bool(_) => JsonType::Boolean,
            Json::Number(_) => JsonType::Number,
            Json::String(_) => JsonType::String,
            Json::Array(_) => JsonType::Array,
            Json::Object(_) => JsonType::Object,
        }
    }

    fn equals_value(&self, expected: &Value) -> bool {
        match self {
            Json::String(text) => expected.as_str() == Some(text),
            _ => view::cmp::equal(&Json::to_value(self), expected),
        }
    }

    fn to_value(&self) -> Cow<'a, Value> {
        Cow::Owned(Json::to_value(self))
    }

    fn identity(&self) -> Option<NodeIdentity> {
        Some(NodeIdentity::new(std::ptr::from_ref::<Json>(self).addr()))
    }
}

pub struct Members<'a>(&'a Object);

impl<'a> view::Object<'a, Json> for Members<'a> {
    type Node = &'a Json;
    type MemberName = &'a String;
    type MembersIter = indexmap::map::Iter<'a, String, Json>;

    fn len(&self) -> usize {
        self.0.len()
    }

    fn get(&self, key: &String) -> Option<&'a Json> {
        self.0.get(key)
    }

    fn members(&self) -> Self::MembersIter {
        self.0.iter()
    }
}

pub struct Items<'a>(&'a [Json]);

impl<'a> view::Array<'a, Json> for Items<'a> {
    type Node = &'a Json;
    type ElementsIter = std::slice::Iter<'a, Json>;

    fn len(&self) -> usize {
        self.0.len()
    }

    fn elements(&self) -> Self::ElementsIter {
        self.0.iter()
    }
}
