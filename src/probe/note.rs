//! The one small call that a probe asks for, and what an answer counts as.

use indexmap::IndexMap;
use serde::Serialize;
use serde_json::{Value, json};

use crate::doors::proxy::reply::{Reply, ReplyCall, Stop};
use toolsplint_core::engine::syntax::{self, Unreadable};
use toolsplint_core::engine::{self, Cause, NoFiles, Options, Outcome, Tool, ToolSchema, leak, wording};

pub const TOOL: &str = "save_note";
/// About how many tokens the description of one tool takes.
pub const TOOL_TOKENS: u64 = 70;
/// Words that common tokenisers keep whole, so that a word is about a token.
const WORDS: &str = "the of and to in is it on for was with as at by an be or not but all one out up so we had new old day man way see use run map key red box";

/// What came of one request.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Class {
    Valid,
    Repaired,
    Leaked,
    Invalid,
    Missing,
    /// The request failed, which says nothing of the model's calls.
    Error,
}

/// The name, description and schema of `count` tools. The one that is needed stands in the middle.
pub fn tools(count: u64) -> Vec<(String, &'static str, Value)> {
    let (text, number) = (json!({"type": "string"}), json!({"type": "integer"}));
    let schema = |required: &[&str], properties: Value| json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false});
    let tool = |at| {
        if at == count / 2 {
            // It has the shapes that models trip over: a path, a list, an optional number.
            let fields =
                json!({"path": text, "content": text, "tags": {"type": "array", "items": text}, "priority": number});
            (TOOL.to_owned(), "Saves a note as a file.", schema(&["path", "content", "tags"], fields))
        } else {
            let fields = json!({"query": text, "limit": number});
            (format!("look_up_table_{at}"), "Looks a query up in one of the tables.", schema(&["query"], fields))
        }
    };
    (0..count).map(tool).collect()
}

/// Text of about so many tokens. It is the same each time, so that a provider's cache can spare the user's purse.
pub fn filler(tokens: u64) -> String {
    let (words, mut random) = (Vec::from_iter(WORDS.split(' ')), fastrand::Rng::with_seed(1));
    Vec::from_iter((0..tokens).map(|_| words[random.usize(..words.len())])).join(" ")
}

/// The class of a reply to a request with `tool_count` tools, and why it is invalid if it is.
pub fn classify(reply: &Reply, tool_count: u64) -> (Class, Option<String>) {
    let mut offered = IndexMap::new();
    for (name, _, schema) in tools(tool_count) {
        let schema = syntax::strict(&schema.to_string()).ok().map(ToolSchema::new);
        offered.insert(name.clone(), Tool { schema, ..Tool::named(&name) });
    }
    let options = || Options::with(&NoFiles);
    let of_call = |call: &ReplyCall| match engine::repair_call(&offered, &call.name, &call.arguments, &[], options()) {
        Outcome::Valid(_) if !call.is_irregular => (Class::Valid, None),
        _ if reply.stop == Some(Stop::Cut) => (Class::Invalid, Some("cut off by the limit on tokens".to_owned())),
        Outcome::Valid(_) | Outcome::Repaired(_) => (Class::Repaired, None),
        Outcome::Invalid(refusal) => (Class::Invalid, Some(in_words(&refusal.cause))),
    };
    let has_leak =
        || [&reply.text, &reply.reasoning].iter().any(|text| leak::find(text, &offered, options()).is_some());
    let worst = reply.calls.iter().filter(|call| !call.is_echo).map(of_call).max();
    worst.unwrap_or_else(|| (if has_leak() { Class::Leaked } else { Class::Missing }, None))
}

/// Why a call is invalid, with no value of the model's.
fn in_words(cause: &Cause) -> String {
    match cause {
        Cause::Syntax(Unreadable::CutOff) => "arguments: cut off".to_owned(),
        Cause::Syntax(_) => "arguments: not JSON".to_owned(),
        Cause::Schema(faults) => match faults.iter().find(|fault| !fault.at.is_root()) {
            Some(fault) => format!("arguments: {} does not fit the schema", wording::name(&fault.at.without_values())),
            None => "arguments: they do not fit the schema".to_owned(),
        },
        other => other.name().replace('_', " "),
    }
}
