//! What one request leaves for the next: notes, and entries in the journal.

use std::collections::{HashMap, HashSet};

use super::RequestContext;
use crate::doors::proxy::api::layout::Reasoning;
use crate::doors::proxy::notes::{Link, Note, Occurrence, Past, SameId, occurrences};
use crate::doors::proxy::reply::Reply;
use crate::doors::proxy::{aside, locked, mend};
use crate::doors::way_out;
use crate::gate::Decision;
use crate::gate::ledger::Said;
use crate::history::events::WayOut;
use crate::store::fingerprint;
use toolsplint_core::engine::syntax;

/// A client that has hung up or been sent an error has run no call, and its model has seen no note.
impl Drop for RequestContext {
    fn drop(&mut self) {
        self.withdraw(|_| true);
    }
}

impl RequestContext {
    /// Gives the earlier calls the notes that are kept for them.
    pub(super) fn recall_notes(&mut self) {
        let mut kept = HashMap::new();
        for Past { id, .. } in &self.earlier {
            let notes = [&self.thread, &self.session].map(|key| self.proxy.notes().of_id(key, id).unwrap_or_default());
            if notes.iter().any(|notes| !notes.is_empty()) {
                kept.insert(id.clone(), notes);
            }
        }
        let mut by_id = HashMap::new();
        for (position, place) in occurrences(&self.earlier, |id| kept.contains_key(id)) {
            let call = &mut self.earlier[position];
            let set_out = || kept[&call.id].each_ref().map(|notes| SameId::of(notes));
            let of_id = by_id.entry(call.id.clone()).or_insert_with(set_out);
            if let Some(said) = of_id.iter().find_map(|notes| notes.said_at(&place)) {
                call.said = said.clone();
            }
        }
    }

    /// Gives the earlier calls at these positions other notes, from now on.
    pub(super) fn replace_notes(&mut self, mut notes: HashMap<usize, Said>) {
        let ids: HashSet<&str> = notes.keys().map(|position| self.earlier[*position].id.as_str()).collect();
        for (position, place) in occurrences(&self.earlier, |id| ids.contains(id)) {
            if let Some(note) = notes.remove(&position) {
                self.earlier[position].said = note;
                self.keep_note(&self.earlier[position], place);
            }
        }
    }

    /// True only the first time that it is asked of the call at this position.
    pub(super) fn is_first_result(&self, position: usize) -> bool {
        let key = self.result_key(&self.earlier[position], position);
        self.proxy.notes().results.insert(key, 0, ())
    }

    fn keep_note(&self, call: &Past, place: Occurrence) {
        let is_unique = call.id.len() >= 20 && !call.id.contains(&call.name);
        let goes_by_id = self.session_id.is_some() || is_unique || syntax::strict(&call.arguments).is_err();
        let note = Note { place, goes_by_id, said: call.said.clone() };
        // A client that trims its history starts another thread, in which only such an id still means this call.
        if is_unique && self.session_id.is_some() {
            self.proxy.notes().keep(&self.session, &call.id, note.clone());
        }
        self.proxy.notes().keep(&self.thread, &call.id, note);
    }

    fn result_key(&self, call: &Past, position: usize) -> String {
        fingerprint(&[&self.thread, &call.id, &position.to_string()])
    }

    /// Tells the user the way out, once in each conversation.
    pub fn tell_once(&self, way_out: WayOut) {
        if let Some(message) = way_out::news(way_out, &self.gate()) {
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
            aside(|| self.gate().withdraw(decision));
        }
    }

    pub fn recall_reasoning(&self, key: &str) -> Option<Reasoning> {
        self.proxy.notes().reasoning.get(&[&self.thread, key].concat()).cloned()
    }

    /// Nothing shows that a provider wants it back until the next request is refused.
    fn keep_reasoning(&self, first_call: Option<&Past>, reply: &Reply) {
        if reply.reasoning.is_empty() || !self.registry.settings.mode.acts() {
            return;
        }
        let earlier = |call: &Past| self.earlier.iter().filter(|earlier| earlier.id == call.id).count();
        let key = mend::reasoning_key(first_call.map(|call| (call.id.as_str(), earlier(call))), &reply.text);
        // An earlier turn with the same text must go on giving the same bytes.
        if first_call.is_none() && self.recall_reasoning(&key).is_some() {
            return;
        }
        let signature = if let [block] = &reply.thoughts[..] { block.text("signature") } else { None };
        let reasoning =
            Reasoning { text: reply.reasoning.clone(), signature: signature.unwrap_or_default().to_owned() };
        let size = reasoning.text.len() + reasoning.signature.len();
        self.proxy.notes().reasoning.insert([self.thread.as_str(), &key].concat(), size, reasoning);
    }

    /// Keeps what later requests will need of the calls that the client is sent, in the response that it knows as `id`.
    pub fn remember(&self, calls: Vec<Past>, id: Option<&str>, reply: &Reply) {
        self.keep_reasoning(calls.first(), reply);
        let ids: HashSet<&str> = calls.iter().map(|call| call.id.as_str()).collect();
        let all = occurrences(self.earlier.iter().chain(&calls), |id| ids.contains(id));
        for (call, (position, place)) in calls.iter().zip(&all[all.len() - calls.len()..]) {
            let key = self.result_key(call, *position);
            self.proxy.notes().results.remove(&key);
            self.keep_note(call, place.clone());
        }
        if let Some(upstream_id) = reply.head.non_empty_text("id")
            && self.is_stored
        {
            let size = calls.iter().map(|call| call.arguments.len() + call.said.note().map_or(0, str::len) + 200).sum();
            let link = Link {
                conversation: self.session.clone(),
                upstream_id: upstream_id.to_owned(),
                called: self.called.clone(),
                calls,
            };
            self.proxy.notes().by_response.insert(self.client.key(id.unwrap_or(upstream_id)), size, link);
        }
    }
}
