//! The real harnesses and the real MCP filesystem server, against a scripted model. `tests/e2e.sh` runs these.

mod codebuddy;
mod contracts;
mod dsh;
mod edits;
#[cfg(feature = "proxy")]
mod gateways;
#[cfg(feature = "proxy")]
mod hermes_and_cline;
mod hooks;
mod kilo;
mod kimi_code;
#[cfg(feature = "proxy")]
mod mends;
#[cfg(feature = "proxy")]
mod openclaw;
mod paths;
mod pi;
mod plugin;
mod rig;
#[cfg(feature = "proxy")]
mod run;
#[cfg(feature = "proxy")]
mod run_only;
mod scan;
#[cfg(feature = "proxy")]
mod score;
#[cfg(feature = "proxy")]
mod sdk_streams;
#[cfg(feature = "proxy")]
mod sdks;
mod subagents;
mod suggest;
