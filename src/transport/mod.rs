//! How bytes travel to a model or an MCP server.

pub mod http;
pub mod mcp;
#[cfg(feature = "proxy")]
pub mod sse;
