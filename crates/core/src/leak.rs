//! Calls that arrive as text, because the server's parser missed them.
//!
//! Markup is a call only if it ends the message, and nothing before it makes it an example.

mod cursor;
mod deepseek;
mod detector;
mod gemma;
mod glm;
mod harmony;
mod hermes;
mod invoke;
mod kimi;
mod minimax;
mod mistral;
mod prose;
mod pythonic;
mod qwen;
mod typing;

use cursor::Cursor;
pub use detector::Detector;

use crate::outcome::{Refusal, Repaired, note};
use crate::tool::{Options, Toolbox};

/// What a message turned out to end with.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Leak {
    /// One or more calls, each of which has been through the engine.
    Calls(Vec<Repaired>),
    /// A call that cannot be recovered, and so none of the message's are.
    Refused(Box<Refusal>),
}

/// The calls that a whole message ends with.
pub fn find(text: &str, tools: &dyn Toolbox, options: Options<'_>) -> Option<Leak> {
    let mut detector = Detector::default();
    detector.push(text, tools);
    detector.finish(tools, options).1
}

impl Leak {
    /// The tool of the first call.
    pub fn name(&self) -> &str {
        match self {
            Self::Calls(calls) => calls.first().map_or("", |call| &call.name),
            Self::Refused(refusal) => &refusal.name,
        }
    }

    /// The note that asks for the call again.
    pub fn retry_note(&self) -> String {
        let name = crate::wording::name(self.name());
        note(&format!(
            "your call to {name} arrived as plain text and was not run. Send it again as a real tool call, with no \
             call markup in your reply."
        ))
    }
}

/// One way to write calls as text.
struct Grammar {
    /// What its markup can start with.
    openers: &'static [&'static str],
    /// Tokens around and between calls, any of which may be lost.
    wrappers: &'static [&'static str],
    /// Reads a call, or a list of them.
    read: fn(&mut Cursor<'_>, &dyn Toolbox) -> Option<Vec<Call>>,
}

const GRAMMARS: &[Grammar] = &[
    invoke::GRAMMAR,
    deepseek::GRAMMAR,
    qwen::GRAMMAR,
    hermes::GRAMMAR,
    glm::GRAMMAR,
    kimi::K2,
    kimi::K3,
    minimax::GRAMMAR,
    harmony::GRAMMAR,
    gemma::GRAMMAR,
    mistral::GRAMMAR,
    pythonic::GRAMMAR,
];

/// Openers that ordinary text could hold too. They count only before the name of a tool on offer.
const WEAK_OPENERS: &[&str] = &["<function=", "<function>", "<invoke ", "{", "[{", "[ ", "[\n", "```"];

struct Call {
    name: String,
    arguments: Arguments,
}

enum Arguments {
    Json(String),
    Fields(Vec<(String, Field)>),
}

enum Field {
    /// The markup says that this is a string.
    Text(String),
    /// The markup says that this is JSON.
    Json(String),
    /// The schema decides.
    Untyped(String),
    Nested(Vec<(String, Field)>),
}

impl Call {
    fn json(name: &str, arguments: &str) -> Option<Vec<Self>> {
        Some(vec![Self { name: name.to_owned(), arguments: Arguments::Json(arguments.to_owned()) }])
    }

    fn fields(name: &str, fields: Vec<(String, Field)>) -> Option<Vec<Self>> {
        Some(vec![Self { name: name.to_owned(), arguments: Arguments::Fields(fields) }])
    }
}
