//! One arm's requests to the model, and their responses. While an arm asks just what the other has asked, it is given
//! the same responses, so the two differ only from where toolsplint acts.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use hyper::Response;
use hyper::body::Bytes;

use crate::doors::proxy::{locked, unparsed};
use crate::probe::endpoint::{Endpoint, Refused};

/// Each arm's budget. The further tries that toolsplint makes come out of it.
pub const MOST_REQUESTS: usize = 10;
/// The seconds before each try of a request that meets a busy or broken server.
const WAITS: [u64; 4] = [0, 1, 5, 20];

#[derive(Clone)]
pub struct Exchange {
    pub request: Bytes,
    pub response: Response<Bytes>,
    pub is_replayed: bool,
}

pub struct Tape {
    endpoint: Arc<Endpoint>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// The other arm's, as far as they may still be shared.
    ahead: VecDeque<Exchange>,
    exchanges: Vec<Exchange>,
    outage: Option<Refused>,
}

impl Tape {
    pub fn new(endpoint: Arc<Endpoint>, other_arm: &[Exchange]) -> Self {
        Self { endpoint, state: Mutex::new(State { ahead: other_arm.to_vec().into(), ..State::default() }) }
    }

    pub fn has_ended(&self) -> bool {
        let state = locked(&self.state);
        state.outage.is_some() || state.exchanges.len() == MOST_REQUESTS
    }

    /// All that has been exchanged, or the failure that says nothing of either arm, and so voids the task.
    pub fn exchanges(&self) -> Result<Vec<Exchange>, Refused> {
        let state = locked(&self.state);
        state.outage.clone().map_or_else(|| Ok(state.exchanges.clone()), Err)
    }

    /// `None` once the tape has ended.
    pub async fn send(&self, request: Bytes) -> Option<Response<Bytes>> {
        if self.has_ended() {
            return None;
        }
        let shared = locked(&self.state).ahead.pop_front().filter(|other| other.request == request);
        let is_replayed = shared.is_some();
        let response = match shared {
            Some(other) => Ok(other.response),
            None => {
                locked(&self.state).ahead.clear();
                self.post(&request).await
            }
        };
        let mut state = locked(&self.state);
        match &response {
            Ok(response) => state.exchanges.push(Exchange { request, response: response.clone(), is_replayed }),
            Err(refused) => state.outage = Some(refused.clone()),
        }
        response.ok()
    }

    async fn post(&self, request: &Bytes) -> Result<Response<Bytes>, Refused> {
        let mut waits = WAITS.into_iter().peekable();
        loop {
            tokio::time::sleep(Duration::from_secs(waits.next().unwrap_or_default())).await;
            let refused = match self.endpoint.post(request.clone()).await {
                Ok(response) => match self.endpoint.read(&response) {
                    Err(refused) if !is_about_the_turn(&response) => refused,
                    _ => return Ok(response),
                },
                Err(refused) => refused,
            };
            if refused.is_final() || waits.peek().is_none() {
                return Err(refused);
            }
        }
    }
}

/// Whether a failure is for what the request or the model's answer holds, and not for the server's state.
fn is_about_the_turn(response: &Response<Bytes>) -> bool {
    matches!(response.status().as_u16(), 400 | 413 | 422)
        || unparsed::is_message(&String::from_utf8_lossy(response.body()))
}
