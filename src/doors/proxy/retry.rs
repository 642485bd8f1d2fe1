//! Asking the model again, within one request of the client's.

use toolsplint_core::engine::Json;

/// How the next request differs from the last.
#[derive(Default)]
pub struct Retry {
    /// What `Api::turn` has made of the reply, and what is said after it.
    pub turn: Vec<Json>,
    pub user_message: Option<String>,
    pub model: Option<String>,
    pub stops_streaming: bool,
    /// It holds for one try, and so is no part of the body that later ones are made from.
    pub demands_call: bool,
}
