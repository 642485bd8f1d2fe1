//! What has happened: our own log of calls, and the harnesses' transcripts.

pub mod events;
pub mod scan;
