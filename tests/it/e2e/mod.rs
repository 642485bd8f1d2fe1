//! The real harnesses and the real MCP filesystem server, against a scripted model. `tests/e2e.sh` runs these.

mod hooks;
mod plugin;
mod rig;
