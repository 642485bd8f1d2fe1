//! A request, in whichever API it came. Each [`Raw`] in it is a place in its text that can be changed alone.

use serde_json::{Number, Value, json};

use super::shared::Content;
use crate::doors::proxy::raw::Raw;
use crate::doors::proxy::reply::Form;

#[derive(Default)]
pub struct ModelRequest<'a> {
    pub model: Option<String>,
    pub is_streamed: bool,
    pub entries: Vec<HistoryEntry<'a>>,
    pub tools: Vec<ToolDefinition<'a>>,
    pub choice: Choice,
    /// The client has set the form of the answer, or written its start.
    pub shapes_answer: bool,
    /// Under the API's own keys, for the log.
    pub sampling: Vec<(&'static str, Number)>,
    pub output_limits: Vec<u64>,
    /// What the client calls its user or its session.
    pub user: Raw<'a>,
    /// The id of a response that the upstream has kept, and that the history goes on from.
    pub previous_response: Raw<'a>,
    /// That response's tools are still on offer.
    pub inherits_tools: bool,
    /// The upstream may keep the response to this request.
    pub is_stored: bool,
    /// Why the response will be none that we can follow.
    pub why_unjudged: Option<&'static str>,
}

/// One thing that has happened in a conversation.
pub enum HistoryEntry<'a> {
    /// The user has spoken, and a turn begins.
    User(Content<'a>),
    Assistant,
    /// `is_quoted` says that the arguments are to be an object inside a string.
    Call {
        id: Raw<'a>,
        namespace: Raw<'a>,
        name: Raw<'a>,
        arguments: Raw<'a>,
        is_quoted: bool,
    },
    /// `is_error` is `None` in an API that cannot say.
    Result {
        id: Raw<'a>,
        name: Raw<'a>,
        content: Raw<'a>,
        is_error: Option<bool>,
    },
    /// Tools that a search has loaded.
    Tools(Raw<'a>),
}

pub struct ToolDefinition<'a> {
    pub address: Address,
    pub schema: Raw<'a>,
    /// It is loaded only on demand.
    pub is_deferred: bool,
}

/// How a tool is called on the wire.
#[derive(Clone)]
pub struct Address {
    pub namespace: Option<String>,
    pub name: String,
    pub form: Form,
}

/// Whether the model may, or must, make a call.
#[derive(Default, PartialEq)]
pub enum Choice {
    #[default]
    Auto,
    NoCall,
    /// A call to the tool named, if one is.
    Call(Vec<String>),
}

/// A request of our own, with one message of the user's.
pub struct Prompt<'a> {
    pub model: &'a str,
    pub temperature: Option<f64>,
    pub system: Option<String>,
    pub text: String,
    /// The name, description and schema of each.
    pub tools: Vec<(String, &'a str, Value)>,
    pub output_limit: u64,
    pub is_streamed: bool,
    pub demands_call: bool,
}

impl Prompt<'_> {
    /// The tools as Chat Completions has them.
    pub(super) fn functions(&self) -> Value {
        let functions = self
            .tools
            .iter()
            .map(|(name, about, schema)| json!({"name": name, "description": about, "parameters": schema}));
        functions.map(|function| json!({"type": "function", "function": function})).collect()
    }

    pub(super) fn messages(&self) -> Vec<Value> {
        let system = self.system.iter().map(|text| json!({"role": "system", "content": text}));
        system.chain([json!({"role": "user", "content": self.text})]).collect()
    }

    /// `demand` is the `tool_choice` that demands a call.
    pub(super) fn body(&self, history_key: &str, limit_key: &str, tools: Value, demand: Value) -> Value {
        let mut body = json!({"model": self.model, "stream": self.is_streamed});
        if !self.tools.is_empty() {
            body["tools"] = tools;
        }
        body[history_key] = json!(self.messages());
        if let Some(temperature) = self.temperature {
            body["temperature"] = json!(temperature);
        }
        body[limit_key] = json!(self.output_limit);
        if self.demands_call {
            body["tool_choice"] = demand;
        }
        body
    }
}
