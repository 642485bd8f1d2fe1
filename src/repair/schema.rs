//! A compiled JSON Schema, which can say of any of its parts whether it accepts a value.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::ptr;

use jsonschema::{Registry, Validator};
use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde_json::{Value, json};

use super::json::Json;
use super::shape::Shape;

const BASE: &str = "json-schema:///tool";

pub struct Schema<'a> {
    document: &'a Json,
    whole: Validator,
    /// A valid call needs neither of these, so they are built when a repair first asks.
    registry: OnceCell<Option<Registry<'static>>>,
    parts: RefCell<HashMap<*const Json, Option<Validator>>>,
    pub(super) patterns: Patterns,
}

impl<'a> Schema<'a> {
    /// Compiles `document`, or says what is wrong with it. Nothing is ever fetched.
    pub fn compile(document: &'a Json) -> Result<Self, String> {
        let whole = jsonschema::options().offline().build(&document.to_value()).map_err(|error| {
            let at = error.instance_path();
            if at.is_empty() { error.to_string() } else { format!("at {at}: {error}") }
        })?;
        Ok(Self {
            document,
            whole,
            registry: OnceCell::new(),
            parts: RefCell::default(),
            patterns: Patterns::default(),
        })
    }

    pub fn shape(&self) -> Shape<'_> {
        Shape::of(self, [self.document])
    }

    /// Asks the validator of `part`, a subschema of this document.
    fn ask<T>(&self, part: &Json, question: impl FnOnce(&Validator) -> T) -> Option<T> {
        if ptr::eq(part, self.document) {
            return Some(question(&self.whole));
        }
        let mut parts = self.parts.borrow_mut();
        let validator = match parts.entry(part) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => new.insert(self.compile_part(part)),
        };
        validator.as_ref().map(question)
    }

    /// A part that cannot be compiled alone accepts everything, so that nothing is repaired on its word.
    pub(super) fn accepts(&self, part: &Json, value: &Value) -> bool {
        self.ask(part, |validator| validator.is_valid(value)).unwrap_or(true)
    }

    fn compile_part(&self, part: &Json) -> Option<Validator> {
        let draft = self.whole.draft();
        let options = jsonschema::options().offline().with_draft(draft);
        if !part.any(&|node| ["$ref", "$dynamicRef", "$recursiveRef"].iter().any(|key| node.get(key).is_some())) {
            return options.build(&part.to_value()).ok();
        }
        let register = || Registry::new().draft(draft).add(BASE, self.document.to_value()).ok()?.prepare().ok();
        let reference = json!({ "$ref": format!("{BASE}#{}", pointer_to(part, self.document)?) });
        options.with_registry(self.registry.get_or_init(register).as_ref()?).build(&reference).ok()
    }

    /// The part of this document that a `$ref` names.
    pub(super) fn resolve(&self, reference: &str) -> Option<&'a Json> {
        let (resource, fragment) = reference.split_once('#').unwrap_or((reference, ""));
        let is_resource = |node: &Json| node.text("$id").is_some_and(|id| id.trim_end_matches('#') == resource);
        let root = if resource.is_empty() { self.document } else { find(self.document, &is_resource)? };
        let fragment = percent_decode_str(fragment).decode_utf8().ok()?;
        if !fragment.is_empty() && !fragment.starts_with('/') {
            return find(root, &|node| node.text("$anchor") == Some(&fragment));
        }
        fragment.split('/').skip(1).try_fold(root, |node, token| match node {
            Json::Array(items) => items.get(token.parse::<usize>().ok()?),
            _ => node.get(&token.replace("~1", "/").replace("~0", "~")),
        })
    }
}

fn find<'a>(node: &'a Json, test: &impl Fn(&Json) -> bool) -> Option<&'a Json> {
    match node {
        _ if test(node) => Some(node),
        Json::Array(items) => items.iter().find_map(|item| find(item, test)),
        Json::Object(members) => members.values().find_map(|value| find(value, test)),
        _ => None,
    }
}

/// The JSON Pointer of `part` within `node`, as a URI fragment.
fn pointer_to(part: &Json, node: &Json) -> Option<String> {
    match node {
        _ if ptr::eq(part, node) => Some(String::new()),
        Json::Array(items) => {
            items.iter().enumerate().find_map(|(index, item)| Some(format!("/{index}{}", pointer_to(part, item)?)))
        }
        Json::Object(members) => members.iter().find_map(|(key, value)| {
            let below = pointer_to(part, value)?;
            let token = key.replace('~', "~0").replace('/', "~1");
            Some(format!("/{}{below}", utf8_percent_encode(&token, NON_ALPHANUMERIC)))
        }),
        _ => None,
    }
}

/// The regular expressions of `patternProperties`, compiled when an undeclared key first meets one.
#[derive(Default)]
pub(super) struct Patterns(RefCell<HashMap<String, Option<regex::Regex>>>);

impl Patterns {
    pub fn matches(&self, pattern: &str, key: &str) -> bool {
        let mut known = self.0.borrow_mut();
        let regex = known.entry(pattern.to_owned()).or_insert_with(|| regex::Regex::new(pattern).ok());
        // What cannot be told apart from a declared key is not treated as a stray one.
        regex.as_ref().is_none_or(|regex| regex.is_match(key))
    }
}
