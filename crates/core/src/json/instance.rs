//! Lets the validator read a [`Json`] in place.

use std::borrow::Cow;

use jsonschema::json::{self as view, NodeIdentity};
use serde_json::{Number, Value};

use super::{Json, Kind, Object};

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
    type Object = &'a Object;
    type Array = &'a [Json];
    type Number = Number;

    fn as_object(&self) -> Option<&'a Object> {
        Json::as_object(self)
    }

    fn as_array(&self) -> Option<&'a [Json]> {
        Json::as_array(self)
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

    fn json_type(&self) -> Kind {
        self.kind()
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

impl<'a> view::Object<'a, Json> for &'a Object {
    type Node = &'a Json;
    type MemberName = &'a String;
    type MembersIter = indexmap::map::Iter<'a, String, Json>;

    fn len(&self) -> usize {
        Object::len(self)
    }

    fn get(&self, key: &String) -> Option<&'a Json> {
        Object::get(self, key)
    }

    fn members(&self) -> Self::MembersIter {
        self.iter()
    }
}

impl<'a> view::Array<'a, Json> for &'a [Json] {
    type Node = &'a Json;
    type ElementsIter = std::slice::Iter<'a, Json>;

    fn len(&self) -> usize {
        <[Json]>::len(self)
    }

    fn elements(&self) -> Self::ElementsIter {
        self.iter()
    }
}
