//! What one request leaves for the next: notes, and entries in the journal.

use super::RequestContext;
use crate::doors::proxy::history::Ended;
use crate::doors::proxy::json::object;
use crate::doors::proxy::locked;
use crate::doors::proxy::notes::{Link, Past};
use crate::doors::proxy::reply::Reply;
use crate::doors::way_out;
use crate::gate::Decision;
use crate::history::events::{CallStage, WayOut};
use crate::store::fingerprint;
use toolsplint_core::engine::{FREE_FORM_FIELD, syntax};

/// A client that has hung up or been sent an error has run no call, and its model has seen no note.
impl Drop for RequestContext {
    fn drop(&mut self) {
        self.withdraw(|_| true);
    }
}

impl RequestContext {
    /// Takes in the results of earlier calls, each once, however often the client sends it.
    pub(super) fn take_in(&self, results: &[Ended<'_>]) {
        let (gate, has_contracts) = (self.gate(), self.registry.has_contracts());
        for ended in results.iter().filter(|ended| ended.is_latest || has_contracts) {
            let [call, later @ ..] = &self.earlier[ended.position..] else { continue };
            if !self.proxy.notes().results.insert(self.result_key(call, ended.position), 0, ()) {
                continue;
            }
            if ended.is_latest {
                gate.record_result(&call.name, if ended.is_error() { CallStage::Ran } else { CallStage::Result });
            }
            // If the same call was made twice, the journal waits for the result of the second.
            if has_contracts
                && later.iter().all(|other| (&other.name, &other.arguments) != (&call.name, &call.arguments))
            {
                let as_text = |_| object! { FREE_FORM_FIELD: &call.arguments };
                gate.conclude(
                    &self.registry.entry(&call.name, None),
                    &syntax::strict(&call.arguments).unwrap_or_else(as_text),
                    ended.state(),
                );
            }
        }
    }

    fn result_key(&self, call: &Past, position: usize) -> String {
        fingerprint(&[&self.thread, &call.id, &position.to_string()])
    }

    /// Tells the user the way out, once in each conversation.
    pub fn tell_once(&self, way_out: WayOut) {
        let is_first = |topic: &str| self.proxy.notes().told.insert(fingerprint(&[&self.session, topic]), 0, ());
        if way_out::is_news(way_out, is_first) {
            let message = way_out::message(way_out, self.harness, &self.registry);
            self.proxy.tell(&message);
            locked(&self.proxy.warnings).insert(message);
        }
    }

    pub fn await_delivery(&self, decision: &Decision) {
        if decision.entry.contract.side_effect {
            locked(&self.undelivered).push(decision.clone());
        }
    }

    pub fn was_delivered(&self) {
        locked(&self.undelivered).clear();
    }

    /// Takes back those of the undelivered decisions that `test` holds for.
    pub fn withdraw(&self, test: impl Fn(&Decision) -> bool) {
        let withdrawn = Vec::from_iter(locked(&self.undelivered).extract_if(.., |decision| test(decision)));
        for decision in withdrawn.iter().rev() {
            self.gate().withdraw(decision);
        }
    }

    /// Keeps what later requests will need of the calls that the client is sent, in the response that it knows as `id`.
    pub fn remember(&self, calls: Vec<Past>, id: Option<&str>, reply: &Reply) {
        let mut notes = self.proxy.notes();
        for (position, call) in (self.earlier.len()..).zip(&calls) {
            notes.results.remove(&self.result_key(call, position));
            let is_unique = call.id.len() >= 20 && !call.id.contains(&call.name);
            notes.keep(
                &self.thread,
                call,
                &self.earlier,
                self.has_session_id || is_unique || syntax::strict(&call.arguments).is_err(),
            );
            // A client that trims its history starts another thread, in which only such an id still means this call.
            if is_unique && self.has_session_id {
                notes.keep(&self.session, call, &self.earlier, true);
            }
        }
        if let Some(upstream_id) = reply.head.word("id")
            && self.is_stored
        {
            let size =
                calls.iter().map(|call| call.arguments.len() + call.note.as_ref().map_or(0, String::len) + 200).sum();
            let link = Link {
                conversation: self.session.clone(),
                upstream_id: upstream_id.to_owned(),
                called: self.called.clone(),
                calls,
            };
            notes.by_response.insert(id.unwrap_or(upstream_id).to_owned(), size, link);
        }
    }
}
