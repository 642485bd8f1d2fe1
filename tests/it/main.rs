//! All integration tests, in one binary so that they are linked once.

mod cases;
mod contracts;
mod docs;
mod harnesses;
#[cfg(unix)]
mod installer;
mod learn;
mod retries;
mod e2e;
mod examples;
mod hook;
mod install;
mod notes;
mod properties;
mod registry;
mod repair;
mod support;
