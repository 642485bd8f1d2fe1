//! Kimi Code. Its hooks see only valid calls, and can only stop them, so it is the proxy that repairs.

mod launch;
mod setup;

use super::{About, Dialect, Harness};
use crate::gate::errors::{ErrorWording, Errors, Meaning, Phrases};
use crate::gate::{CallOrder, Capabilities, Notes};

/// The line before every error in a result.
const ERROR_MARK: &str = "<system>ERROR: Tool execution failed.</system>\n";

const NO_SUCH_TOOL: Phrases = Phrases::FirstLine(&["Tool \"*\" not found*"]);
const NO_SUCH_FILE: Phrases = Phrases::FirstLine(&["\"*\" does not exist."]);

const ERRORS: ErrorWording = &[
    (Meaning::UnknownTool, NO_SUCH_TOOL),
    (Meaning::MissingPath, NO_SUCH_FILE),
    (Meaning::Error, NO_SUCH_TOOL),
    (Meaning::Error, NO_SUCH_FILE),
    (Meaning::Rejected, Phrases::AtStart(&["Invalid args for tool \""])),
    (Meaning::BadArguments, Phrases::AnywhereInAnyCase(&["invalid args for tool"])),
    (Meaning::TextNotFound, Phrases::AnywhereInAnyCase(&["old_string is not unique"])),
    (
        Meaning::Error,
        Phrases::AtStartInAnyCase(&[
            "<system>error:",
            "invalid args for tool \"",
            "old_string not found in",
            "old_string is not unique in",
        ]),
    ),
];

pub const ABOUT: About = About {
    name: "kimi-code",
    title: "Kimi Code",
    program: "kimi",
    tools: include_str!("../../../hooks/kimi-code/tools.toml"),
    home_folder: ".kimi-code",
    folder_variable: "KIMI_CODE_HOME",
    can: Capabilities {
        rewrites: false,
        sees_last_text: false,
        notes: Notes::Never,
        call_order: CallOrder::AllFirst,
        has_validated: |_| true,
        reports_failures: false,
        errors: Errors { wordings: &[ERRORS], without_header },
        ..Capabilities::USUAL
    },
    advice: &[
        "A hook can only stop a valid call there, and tell the model what to send. For repairs, calls sent as text and `require_tool`, use `toolsplint run kimi`.",
    ],
    hook_file: "config.toml",
    has_project_hooks: false,
    ..About::USUAL
};

pub const HARNESS: Harness = Harness { setup: Some(&KimiCode), launcher: Some(launch::launch), ..Harness::of(&ABOUT) };

pub struct KimiCode;

impl Dialect for KimiCode {
    fn about(&self) -> &About {
        &ABOUT
    }
}

fn without_header(result: &str) -> &str {
    let result = match result.split_once('\n') {
        // Codex starts its header with the same line, and ends it with `Output:`.
        Some((time, rest)) if time.starts_with("Wall time: ") && !rest.contains("Output:") => rest,
        _ => result,
    };
    // The mark stays where nothing else would show that this is an error.
    match result.strip_prefix(ERROR_MARK) {
        Some(error) if Errors::of(&[ERRORS]).say(Meaning::Error, error) => error,
        _ => result,
    }
}
