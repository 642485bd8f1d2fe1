//! The ways by which a call reaches us. A door translates, and leaves every decision to the gate.

pub mod hook;
#[cfg(feature = "proxy")]
pub mod proxy;
pub mod way_out;
