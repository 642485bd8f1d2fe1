//! Writes transcripts as Claude Code and Codex do.

use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};

pub const MODEL: &str = "deepseek-v4";
pub const BAD_ARGUMENTS: &str = "MCP error -32602: Input validation error";

#[derive(Clone)]
pub struct Call {
    name: String,
    input: Value,
    error: Option<String>,
}

pub fn succeeds(name: &str, input: Value) -> Call {
    Call { name: name.to_owned(), input, error: None }
}

pub fn fails_with(error: &str, name: &str, input: Value) -> Call {
    Call { name: name.to_owned(), input, error: Some(error.to_owned()) }
}

pub fn fails(name: &str, input: Value) -> Call {
    fails_with(BAD_ARGUMENTS, name, input)
}

pub fn unknown(name: &str, input: Value) -> Call {
    fails_with(&format!("<tool_use_error>Error: No such tool available: {name}</tool_use_error>"), name, input)
}

#[derive(Clone)]
pub struct Transcript {
    is_codex: bool,
    model: String,
    rows: Vec<Value>,
}

impl Transcript {
    pub fn claude_code() -> Self {
        Self { is_codex: false, model: MODEL.to_owned(), rows: Vec::new() }
    }

    pub fn codex() -> Self {
        Self { is_codex: true, ..Self::claude_code() }
    }

    pub fn by(self, model: &str) -> Self {
        Self { model: model.to_owned(), ..self }
    }

    /// Only Claude Code records the tools.
    pub fn offering(mut self, tool: &str, schema: Value) -> Self {
        self.rows
            .push(json!({"type": "api-request-shape", "shape": {"tools": [{"name": tool, "input_schema": schema}]}}));
        self
    }

    /// One call after the other.
    pub fn then(self, calls: impl IntoIterator<Item = Call>) -> Self {
        calls.into_iter().fold(self, |transcript, call| transcript.at_once([call]))
    }

    /// The calls of `round`, so many times, each time with another value.
    pub fn rounds<const N: usize>(self, times: usize, round: impl Fn(&str) -> [Call; N]) -> Self {
        self.then((0..times).flat_map(|number| round(&format!("SECRET-{number}"))))
    }

    pub fn at_once(mut self, calls: impl IntoIterator<Item = Call>) -> Self {
        static NEXT_ID: AtomicUsize = AtomicUsize::new(0);
        let mut results = Vec::new();
        for Call { name, input, error } in calls {
            let id = format!("call_{}", NEXT_ID.fetch_add(1, Ordering::Relaxed));
            let output = error.as_deref().unwrap_or("done");
            if self.is_codex {
                let call =
                    json!({"type": "function_call", "call_id": id, "name": name, "arguments": input.to_string()});
                let result = json!({"type": "function_call_output", "call_id": id, "output": output});
                self.rows.push(json!({"type": "turn_context", "payload": {"model": self.model}}));
                self.rows.push(json!({"type": "response_item", "payload": call}));
                results.push(json!({"type": "response_item", "payload": result}));
            } else {
                let call = json!({"type": "tool_use", "id": id, "name": name, "input": input});
                let result =
                    json!({"type": "tool_result", "tool_use_id": id, "is_error": error.is_some(), "content": output});
                self.rows.push(json!({"type": "assistant", "message": {"model": self.model, "content": [call]}}));
                results.push(json!({"type": "user", "message": {"content": [result]}}));
            }
        }
        self.rows.extend(results);
        self
    }

    /// Without the last result, as when the harness is closed during a call.
    pub fn cut_short(mut self) -> Self {
        self.rows.pop();
        self
    }

    pub fn text(&self, time: &str) -> String {
        let stamped = |row: &Value| crate::support::merged(row.clone(), json!({"timestamp": time}));
        self.rows.iter().map(|row| format!("{}\n", stamped(row))).collect()
    }
}
