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

const ERRORS: ErrorWording = &[(Meaning::BadArguments, Phrases::AtStart(&["Missing required parameter"]))];

const ABOUT: About = About {
    name: "openclaw",
    title: "OpenClaw",
    program: "openclaw",
    tools: include_str!("../../../hooks/openclaw/tools.toml"),
    // It takes the punctuation out of ids.
    can: Capabilities { keeps_ids: false, errors: Errors::of(&[pi::ERRORS, ERRORS]), ..Capabilities::USUAL },
    find_folder: |_, places| state_folder(places, variable("OPENCLAW_PROFILE")),
    passing_message: Some("<<<BEGIN_OPENCLAW_INTERNAL_CONTEXT>>>"),
    resume_arguments: "agent --local --session-id ID",
    ..About::USUAL
};

pub const HARNESS: Harness =
    Harness { launcher: Some(launch::launch), transcripts: Some(&OpenClaw), ..Harness::of(&ABOUT) };

struct OpenClaw;

fn state_folder(places: &Places, profile: Option<String>) -> PathBuf {
    let name = match profile {
        Some(profile) if profile != "default" => format!(".openclaw-{profile}"),
        _ => ".openclaw".to_owned(),
    };
    let home = places.path_in("OPENCLAW_HOME").unwrap_or_else(|| places.home.clone());
    places.path_in("OPENCLAW_STATE_DIR").unwrap_or_else(|| home.join(name))
}
