//! The native module of the Python package. `toolsplint_core::binding` does all the work.
//!
//! Nothing here lets go of the GIL. Python before 3.14 ends a daemon thread that asks for it back during shutdown, by
//! unwinding through Rust's frames, and that crashes the process.

use jiter::{PythonParse, StringCacheMode};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use toolsplint_core::{Judgement, ToolSet, binding};

/// The outcome, the name, the arguments as JSON, the repairs, the note, and the note that stops the call once.
type Answer = (&'static str, String, Option<String>, Vec<&'static str>, Option<String>, Option<String>);

fn answer(call: Judgement) -> Answer {
    let (outcome, repairs) = (binding::outcome(&call), binding::repairs(&call));
    (outcome, call.name, call.arguments, repairs, call.note, call.stop_once)
}

#[pyclass(frozen, module = "toolsplint._native")]
struct Tools(ToolSet);

#[pymethods]
impl Tools {
    #[new]
    fn new(definitions: &str, hints: Option<&str>, folder: Option<&str>, is_partial: bool) -> PyResult<Self> {
        binding::tools(definitions, hints, folder, is_partial).map(Self).map_err(PyValueError::new_err)
    }

    fn repair(&self, name: &str, arguments: &str) -> Answer {
        answer(self.0.repair(name, arguments))
    }

    fn find_calls(&self, text: &str) -> Vec<Answer> {
        self.0.find_calls(text).into_iter().map(answer).collect()
    }

    /// Gives the calls to run, the text without them, the note to ask again with, and the tries.
    fn after_reply(
        &self,
        reply: (String, bool, Option<String>, bool),
        recovers: bool,
        tries: u8,
    ) -> (Vec<Answer>, String, Option<String>, u8) {
        let (text, has_reasoning, last_tool, is_shaped) = reply;
        let reply = binding::Reply { text, has_reasoning, last_tool, is_shaped };
        let binding::Next { calls, text, note, tries } = binding::after_reply(&self.0, &reply, recovers, tries);
        (calls.into_iter().map(answer).collect(), text, note, tries)
    }
}

#[pyfunction]
fn retry_note(cause: &str) -> String {
    binding::retry_note(cause)
}

/// As `json.loads`, which takes longer over a long text than the engine does.
#[pyfunction]
fn parse<'py>(python: Python<'py>, json: &str) -> PyResult<Bound<'py, PyAny>> {
    let parser = PythonParse { cache_mode: StringCacheMode::None, ..PythonParse::default() };
    parser.python_parse(python, json.as_bytes()).map_err(|error| PyValueError::new_err(error.to_string()))
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::{Tools, parse, retry_note};
}
