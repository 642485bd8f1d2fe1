//! What has happened: our own log of calls, and its statistics.

pub mod events;
