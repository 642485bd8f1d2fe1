//! A short way to build the envelopes that calls travel in.

/// An object whose members stay in this order, and whose numbers keep their spelling.
macro_rules! object {
    ($($key:tt: $value:expr),* $(,)?) => {
        toolsplint_core::engine::Json::object::<&str>([$(($key, toolsplint_core::engine::Json::from($value))),*])
    };
}
pub(super) use object;
