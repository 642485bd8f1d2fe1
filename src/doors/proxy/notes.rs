//! What the proxy remembers between requests. Notes quote arguments, so none of it is ever written to disk.

use lru::LruCache;

use crate::store::fingerprint;
use toolsplint_core::engine::syntax;

/// The most that each kind of memory may take, in bytes.
const BUDGET: usize = 4 << 20;
/// What an entry takes beside its text.
const OVERHEAD: usize = 400;
/// The most calls with one id that are told apart.
const MOST_NAMESAKES: usize = 1000;

#[derive(Default)]
pub struct Notes {
    /// By thread and call id. Ids repeat, so there may be several.
    pub by_call: Recent<Vec<Note>>,
    /// By the id of a response, for clients that send no history.
    pub by_response: Recent<Link>,
    /// The results that have been counted.
    pub results: Recent<()>,
    /// By conversation and topic, what the user has been told.
    pub told: Recent<()>,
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
    pub text: Option<String>,
}

/// A call that has been made.
#[derive(Clone, Default)]
pub struct Past {
    pub id: String,
    /// Its flat name.
    pub name: String,
    pub arguments: String,
    pub note: Option<String>,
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

impl Past {
    fn mark(&self) -> String {
        let canonical = syntax::strict(&self.arguments).map(|input| input.to_value().to_string());
        fingerprint(&[&self.name, canonical.as_ref().unwrap_or(&self.arguments)])
    }

    pub fn place(&self, earlier: &[Past]) -> Occurrence {
        let (mark, namesakes) = (self.mark(), earlier.iter().filter(|call| call.id == self.id));
        Occurrence {
            after_id: namesakes.clone().count(),
            after_mark: namesakes.filter(|call| call.mark() == mark).count(),
            mark,
        }
    }
}

impl Occurrence {
    fn is_same(&self, other: &Self) -> bool {
        (&self.mark, self.after_mark) == (&other.mark, other.after_mark)
    }
}

impl Notes {
    pub fn find(&mut self, thread: &str, call: &Past, earlier: &[Past]) -> Option<String> {
        let notes = self.by_call.get(&[thread, &call.id].concat())?;
        let place = call.place(earlier);
        let by_id = || notes.iter().rfind(|note| note.goes_by_id && note.place.after_id == place.after_id);
        notes.iter().find(|note| note.place.is_same(&place)).or_else(by_id)?.text.clone()
    }

    /// Remembers the note of a call, or that it has none: the same turn may be asked for twice.
    pub fn keep(&mut self, thread: &str, call: &Past, earlier: &[Past], goes_by_id: bool) {
        let key = [thread, &call.id].concat();
        let mut notes = self.by_call.get(&key).cloned().unwrap_or_default();
        if call.note.is_some() || !notes.is_empty() {
            let place = call.place(earlier);
            notes.retain(|note| {
                !(note.place.is_same(&place) || note.goes_by_id && note.place.after_id == place.after_id)
            });
            notes.drain(..notes.len().saturating_sub(MOST_NAMESAKES));
            notes.push(Note { place, goes_by_id, text: call.note.clone() });
            self.by_call.insert(
                key,
                notes.iter().map(|note| note.text.as_ref().map_or(0, String::len) + OVERHEAD).sum(),
                notes,
            );
        }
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
        let is_new = !self.remove(&key);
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

    pub fn remove(&mut self, key: &str) -> bool {
        let Some((_, size)) = self.entries.pop(key) else { return false };
        self.size -= size;
        true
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
