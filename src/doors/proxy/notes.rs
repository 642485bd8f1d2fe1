//! What the proxy remembers between requests. Notes quote arguments, so none of it is ever written to disk.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use lru::LruCache;

use super::api::layout::Reasoning;
use super::mend::Mend;
use crate::gate::ledger::{Ledger, Said};
use crate::store::fingerprint;
use toolsplint_core::engine::syntax;

/// The most that each kind of memory may take, in bytes.
const BUDGET: usize = 4 << 20;
/// What an entry takes beside its text.
const OVERHEAD: usize = 400;
/// The most calls with one id that are told apart.
const MOST_WITH_ONE_ID: usize = 1000;
/// About what a ledger takes.
const LEDGER_SIZE: usize = 2000;

/// All conversations share it under one lock, so nothing that grows with a request is done here.
#[derive(Default)]
pub struct Notes {
    /// By thread and call id. Ids repeat, so there may be several.
    by_call: Recent<Arc<[Note]>>,
    /// By the id of a response, for clients that send no history.
    pub by_response: Recent<Link>,
    /// The results that have been counted.
    pub results: Recent<()>,
    /// The models for which the upstream refuses a `tool_choice` that demands a call.
    pub refuse_demands: Recent<()>,
    /// The routes that the user has been warned of, by their last segment.
    pub unjudged_routes: Recent<()>,
    /// By API and model, the mends that the upstream has been found to need.
    pub mends: Recent<Vec<&'static Mend>>,
    /// Likewise, those that have worked on the latest request although its errors did not ask for them.
    pub guessed_mends: Recent<Vec<&'static Mend>>,
    /// By thread and turn, for an upstream that wants it back.
    pub reasoning: Recent<Reasoning>,
    /// By conversation.
    ledgers: Recent<Arc<Mutex<Ledger>>>,
}

/// Which of a conversation's calls with one id a call is.
#[derive(Clone, PartialEq)]
pub struct Occurrence {
    mark: String,
    /// How many calls before it have the same id; and of those, the same mark.
    after_id: usize,
    after_mark: usize,
}

#[derive(Clone)]
pub struct Note {
    pub place: Occurrence,
    /// The harness may keep other arguments in its history than it was sent, so the id has to be enough.
    pub goes_by_id: bool,
    pub said: Said,
}

/// A call that has been made.
#[derive(Clone, Default)]
pub struct Past {
    pub id: String,
    /// Its flat name.
    pub name: String,
    pub arguments: String,
    /// What the model is told with its result.
    pub said: Said,
}

/// What a request that names its `previous_response_id` leaves unsaid.
#[derive(Clone)]
pub struct Link {
    pub conversation: String,
    /// The upstream's id for the response, which after a second try is not the client's.
    pub upstream_id: String,
    /// The required tools that have been called in this turn.
    pub called: Vec<String>,
    pub calls: Vec<Past>,
}

/// The same for the same arguments, however they are spaced or ordered.
pub fn canonical(arguments: &str) -> String {
    syntax::strict(arguments).map_or_else(|_| arguments.to_owned(), |input| input.to_value().to_string())
}

/// What a call is known by where clients drop its id. It is too short to be taken for a unique one.
pub fn stand_in_id(name: &str, arguments: &str) -> String {
    fingerprint(&[name, &canonical(arguments)])[..16].to_owned()
}

/// The position and the occurrence of each of `calls` whose id `is_wanted`. It takes a parse of the arguments.
pub fn occurrences<'a>(
    calls: impl IntoIterator<Item = &'a Past>,
    is_wanted: impl Fn(&str) -> bool,
) -> Vec<(usize, Occurrence)> {
    let (mut by_id, mut by_mark, mut found) = (HashMap::new(), HashMap::new(), Vec::new());
    for (position, call) in calls.into_iter().enumerate().filter(|(_, call)| is_wanted(&call.id)) {
        let mark = fingerprint(&[&call.name, &canonical(&call.arguments)]);
        let after_id = *by_id.entry(&call.id).and_modify(|count| *count += 1).or_default();
        let after_mark = *by_mark.entry((&call.id, mark.clone())).and_modify(|count| *count += 1).or_default();
        found.push((position, Occurrence { mark, after_id, after_mark }));
    }
    found
}

/// The notes of a thread's calls with one id, set out so that each is found at once.
#[derive(Default)]
pub struct SameId<'a> {
    by_mark: HashMap<(&'a str, usize), &'a Note>,
    by_order: HashMap<usize, &'a Note>,
}

impl<'a> SameId<'a> {
    pub fn of(notes: &'a [Note]) -> Self {
        let mut same_id = Self::default();
        for note in notes {
            same_id.by_mark.insert((&note.place.mark, note.place.after_mark), note);
            if note.goes_by_id {
                same_id.by_order.insert(note.place.after_id, note);
            }
        }
        same_id
    }

    pub fn said_at(&self, place: &Occurrence) -> Option<&Said> {
        let by_mark = self.by_mark.get(&(place.mark.as_str(), place.after_mark));
        Some(&by_mark.or(self.by_order.get(&place.after_id))?.said).filter(|said| **said != Said::Nothing)
    }
}

impl Notes {
    pub fn ledger(&mut self, conversation: &str) -> Arc<Mutex<Ledger>> {
        let ledger = self.ledgers.get(conversation).cloned().unwrap_or_default();
        self.ledgers.insert(conversation.to_owned(), LEDGER_SIZE, ledger.clone());
        ledger
    }

    pub fn of_id(&mut self, thread: &str, id: &str) -> Option<Arc<[Note]>> {
        self.by_call.get(&[thread, id].concat()).cloned()
    }

    /// Remembers the note of a call, or that it has none: the same turn may be asked for twice.
    pub fn keep(&mut self, thread: &str, id: &str, note: Note) {
        let mut notes = self.of_id(thread, id).unwrap_or_default().to_vec();
        if note.said == Said::Nothing && notes.is_empty() {
            return;
        }
        let place = &note.place;
        let is_same = |old: &Note| (&old.place.mark, old.place.after_mark) == (&place.mark, place.after_mark);
        notes.retain(|old| !(is_same(old) || old.goes_by_id && old.place.after_id == place.after_id));
        notes.drain(..notes.len().saturating_sub(MOST_WITH_ONE_ID));
        notes.push(note);
        let size = notes.iter().map(|note| note.said.note().map_or(0, str::len) + OVERHEAD).sum();
        self.by_call.insert([thread, id].concat(), size, notes.into());
    }
}

/// A map that stays within its budget by forgetting what was used longest ago.
pub struct Recent<V> {
    /// Each value, with the bytes that it takes.
    entries: LruCache<String, (V, usize)>,
    size: usize,
}

impl<V> Default for Recent<V> {
    fn default() -> Self {
        Self { entries: LruCache::unbounded(), size: 0 }
    }
}

impl<V> Recent<V> {
    pub fn get(&mut self, key: &str) -> Option<&V> {
        self.entries.get(key).map(|(value, _)| value)
    }

    /// True if the key is new.
    pub fn insert(&mut self, key: String, size: usize, value: V) -> bool {
        let is_new = self.remove(&key).is_none();
        let size = size + key.len() + OVERHEAD;
        while self.size + size > BUDGET
            && let Some((_, (_, freed))) = self.entries.pop_lru()
        {
            self.size -= freed;
        }
        self.size += size;
        self.entries.put(key, (value, size));
        is_new
    }

    pub fn remove(&mut self, key: &str) -> Option<V> {
        let (value, size) = self.entries.pop(key)?;
        self.size -= size;
        Some(value)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_in_use_outlasts_what_is_not_and_the_budget_holds() {
        let mut recent = Recent::default();
        for number in 0..100 {
            recent.insert(number.to_string(), BUDGET / 10, number);
            assert_eq!(recent.get("0"), Some(&0));
            assert!(recent.size <= BUDGET && recent.entries.len() < 10);
        }
        assert_eq!((recent.get("1").copied(), recent.get("99").copied()), (None, Some(99)));
    }
}
