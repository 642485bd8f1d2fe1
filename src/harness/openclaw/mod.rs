//! OpenClaw, which has grown out of pi, and has tools of its own.

#[cfg(feature = "sqlite")]
pub mod database;
mod launch;
mod transcript;

use std::path::PathBuf;

use super::launch::variable;
use super::settings::Places;
use super::{About, Harness, pi};
use crate::gate::Capabilities;
use crate::gate::errors::{ErrorWording, Errors, Meaning, Phrases};

/// How the result of a tool that has thrown starts. A file or a command's output may start with a `status` too.
const THROWN: &str = "{\n  \"status\": \"error\",\n  \"tool\": \"";

const ERRORS: ErrorWording = &[
    (Meaning::Failed, Phrases::AtStart(&["\"error\": \""])),
    (
        Meaning::BadArguments,
        Phrases::AtStart(&["Missing required parameter", "\"error\": \"Missing required parameter"]),
    ),
];

const ABOUT: About = About {
    name: "openclaw",
    title: "OpenClaw",
    program: "openclaw",
    tools: include_str!("../../../hooks/openclaw/tools.toml"),
    // It takes the punctuation out of ids.
    can: Capabilities {
        keeps_ids: false,
        errors: Errors { wordings: &[pi::ERRORS, ERRORS], without_header },
        ..Capabilities::USUAL
    },
    find_folder: |_, places| state_folder(places, variable("OPENCLAW_PROFILE")),
    passing_message: Some("<<<BEGIN_OPENCLAW_INTERNAL_CONTEXT>>>"),
    resume_arguments: "agent --local --session-id ID",
    ..About::USUAL
};

pub const HARNESS: Harness =
    Harness { launcher: Some(launch::launch), transcripts: Some(&OpenClaw), ..Harness::of(&ABOUT) };

struct OpenClaw;

/// Of a thrown error, the line with its words.
fn without_header(result: &str) -> &str {
    result.strip_prefix(THROWN).and_then(|rest| rest.lines().nth(1)).map_or(result, str::trim_start)
}

fn state_folder(places: &Places, profile: Option<String>) -> PathBuf {
    let name = match profile {
        Some(profile) if profile != "default" => format!(".openclaw-{profile}"),
        _ => ".openclaw".to_owned(),
    };
    let home = places.path_in("OPENCLAW_HOME").unwrap_or_else(|| places.home.clone());
    places.path_in("OPENCLAW_STATE_DIR").unwrap_or_else(|| home.join(name))
}

#[cfg(test)]
mod tests {
    use toolsplint_core::engine::Tool;

    #[test]
    fn only_its_own_form_of_an_error_is_a_failure() {
        let thrown = "{\n  \"status\": \"error\",\n  \"tool\": \"read\",\n  \"error\": \"File not found: a.\"\n}";
        let printed = "{\n  \"status\": \"error\",\n  \"error\": \"No such city.\"\n}";
        for harness in [Some(&super::HARNESS), None] {
            let errors = crate::harness::capabilities(harness).errors;
            let fails = |result| errors.ending(&Tool::named("read"), result, None).error().is_some();
            assert_eq!([thrown, printed].map(fails), [true, false]);
        }
    }
}
