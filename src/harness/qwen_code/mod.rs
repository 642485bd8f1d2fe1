//! Qwen Code.

mod launch;
mod setup;

use super::{About, Dialect, Harness, HookEvent, Payload, gemini};
use crate::gate::Capabilities;
use crate::gate::errors::{ErrorWording, Errors, Meaning, Phrases};
use toolsplint_core::engine::Json;

/// What stands for a last message that has no text.
const NO_TEXT: [&str; 2] = ["[no response text]", "(empty content)"];

const ERRORS: ErrorWording = &[
    (Meaning::UnknownTool, Phrases::AnywhereInAnyCase(&["not found in registry"])),
    (Meaning::UnknownTool, Phrases::FirstLine(&["Tool \"*\" not found in registry*"])),
    (Meaning::BadArguments, Phrases::AnywhereInAnyCase(&["params must"])),
    (Meaning::TextNotFound, Phrases::AnywhereInAnyCase(&["0 occurrences found", "occurrences for old_string"])),
    (
        Meaning::Denied,
        Phrases::FirstLine(&["Qwen Code requires permission *", "File * has not been read in this session*"]),
    ),
    (Meaning::Error, Phrases::AtStartInAnyCase(&["mcp tool", "failed to edit, "])),
];

pub const ABOUT: About = About {
    name: "qwen-code",
    title: "Qwen Code",
    program: "qwen",
    tools: include_str!("../../../hooks/qwen-code/tools.toml"),
    home_folder: ".qwen",
    // It documents `updatedInput`, and ignores it.
    can: Capabilities {
        rewrites: false,
        has_validated: |_| true,
        reports_failures: false,
        errors: Errors::of(&[ERRORS, gemini::ERRORS]),
        ..Capabilities::USUAL
    },
    advice: &[
        "A hook cannot rewrite a call there, only tell the model what to send. For repairs, use `toolsplint run qwen`.",
    ],
    hook_file: "settings.json",
    find_folder: |_, places| places.path_in("QWEN_HOME").unwrap_or_else(|| places.home.join(".qwen")),
    ..About::USUAL
};

pub const HARNESS: Harness = Harness { setup: Some(&QwenCode), launcher: Some(launch::launch), ..Harness::of(&ABOUT) };

pub struct QwenCode;

impl Dialect for QwenCode {
    fn about(&self) -> &About {
        &ABOUT
    }

    fn recognises(&self, payload: &Payload<'_>) -> bool {
        payload.timestamp.is_some() && payload.turn_id.is_none()
    }

    fn event<'p>(&self, payload: &'p Payload<'p>) -> Option<HookEvent<'p>> {
        Some(match payload.event(&rejection)? {
            HookEvent::Stop(text) if NO_TEXT.contains(&text) => HookEvent::Stop(""),
            HookEvent::SubagentStop(text) if NO_TEXT.contains(&&*text) => HookEvent::SubagentStop("".into()),
            event => event,
        })
    }
}

fn rejection(response: &Json) -> Option<&str> {
    if response.text("execution_status") == Some("not_started") { response.text("error") } else { None }
}
