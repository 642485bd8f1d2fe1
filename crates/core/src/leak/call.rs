//! A call as its markup spells it, before the engine has seen it.

use crate::json::Json;

pub struct LeakedCall {
    pub name: String,
    pub arguments: Arguments,
}

pub enum Arguments {
    /// As it was written, for the engine to read.
    Json(String),
    Python(Json),
    Fields(Vec<(String, Field)>),
    Patch(String),
}

pub enum Field {
    /// The markup says that this is a string.
    Text(String),
    /// The markup says that this is JSON.
    Json(String),
    /// The schema decides.
    Untyped(String),
    Nested(Vec<(String, Field)>),
}

impl LeakedCall {
    /// What a reader returns for a single call.
    pub fn alone(name: &str, arguments: Arguments) -> Option<Vec<Self>> {
        Some(vec![Self { name: name.to_owned(), arguments }])
    }
}
