//! The native module of the npm package. `toolsplint_core::binding` does all the work.

use napi::Env;
use napi::bindgen_prelude::ObjectFinalize;
use napi_derive::napi;
use toolsplint_core::{Judgement, ToolSet, Verdict, binding};

/// About how many bytes a compiled set takes, for each byte of its definitions.
const BYTES_PER_BYTE: i64 = 10;

/// Compiled tool definitions.
#[napi(custom_finalize)]
pub struct Tools {
    tools: ToolSet,
    /// Unless it is told of this, the garbage collector sees a tiny object, and is in no hurry to free it.
    size: i64,
}

/// A response with no call.
#[napi(object, object_to_js = false)]
pub struct Reply {
    pub text: String,
    pub has_reasoning: bool,
    pub last_tool: Option<String>,
    pub is_shaped: bool,
}

/// What is to be done about a reply.
#[napi(object, object_from_js = false, use_nullable = true)]
pub struct Next {
    pub calls: Vec<String>,
    pub text: String,
    pub note: Option<String>,
    pub tries: u8,
}

#[napi]
impl Tools {
    /// Takes the definitions and the hints as JSON.
    #[napi(constructor, catch_unwind)]
    pub fn new(
        env: Env,
        definitions: String,
        hints: Option<String>,
        folder: Option<String>,
        is_partial: bool,
        has_doubles: bool,
    ) -> napi::Result<Self> {
        let tools = binding::tools(&definitions, hints.as_deref(), folder.as_deref(), is_partial);
        let tools = tools.map_err(napi::Error::from_reason)?;
        let size = definitions.len() as i64 * BYTES_PER_BYTE;
        env.adjust_external_memory(size)?;
        Ok(Self { tools: if has_doubles { binding::with_doubles(tools) } else { tools }, size })
    }

    /// Judges one call. Nothing comes back for a valid one of which there is nothing to say.
    #[napi(catch_unwind)]
    pub fn repair(&self, name: String, arguments: String) -> Option<String> {
        let call = self.tools.repair(&name, &arguments);
        let is_as_sent =
            call.outcome == Verdict::Valid && call.arguments.as_ref().map(String::len) == Some(arguments.len());
        if is_as_sent && call.note.is_none() { None } else { Some(pack(call)) }
    }

    /// Judges the calls that a message holds as text.
    #[napi(catch_unwind)]
    pub fn find_calls(&self, text: String) -> Vec<String> {
        self.tools.find_calls(&text).into_iter().map(pack).collect()
    }

    /// Decides on a response with no call.
    #[napi(catch_unwind)]
    pub fn after_reply(&self, reply: Reply, recovers: bool, tries: u8) -> Next {
        let Reply { text, has_reasoning, last_tool, is_shaped } = reply;
        let reply = binding::Reply { text, has_reasoning, last_tool, is_shaped };
        let binding::Next { calls, text, note, tries } = binding::after_reply(&self.tools, &reply, recovers, tries);
        Next { calls: calls.into_iter().map(pack).collect(), text, note, tries }
    }
}

impl ObjectFinalize for Tools {
    fn finalize(self, env: Env) -> napi::Result<()> {
        env.adjust_external_memory(-self.size)?;
        Ok(())
    }
}

/// The note for a call that a type has refused.
#[napi]
pub fn retry_note(cause: String) -> String {
    binding::retry_note(&cause)
}

/// One JSON array, which `JSON.parse` reads several times as fast as Node-API builds an object.
/// The arguments are its last item and start its second line, so that their text can be sliced out too.
/// Any note follows as plain text after a NUL, which JSON cannot hold.
fn pack(call: Judgement) -> String {
    let head = (binding::outcome(&call), &call.name, binding::repairs(&call), &call.stop_once);
    let head = serde_json::to_string(&head).expect("strings are JSON");
    let arguments = call.arguments.as_deref().unwrap_or("null");
    let (end, note) = call.note.as_deref().map_or(("]", ""), |note| ("]\0", note));
    [&head[..head.len() - 1], ",\n", arguments, end, note].concat()
}
