//! Finds a text in one of a schema's lists, such as `enum` or `required`, without a pass over a long one each time.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};

use crate::json::Json;

/// A list up to this long is quicker to pass over than to index.
const SHORT: usize = 16;

/// What texts are compared by.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Spelling {
    Exact,
    /// But for case, and the separators between words.
    Loose,
}

impl Spelling {
    fn of(self, text: &str) -> Cow<'_, str> {
        if self == Self::Exact {
            return text.into();
        }
        // A separator at an end or between digits means something: `-date`, `1-2`.
        let chars: Vec<char> = text.to_lowercase().chars().collect();
        let kept = chars.iter().enumerate().filter(|&(at, c)| {
            let neighbours = at.checked_sub(1).and_then(|before| Some((chars[before], *chars.get(at + 1)?)));
            let joins_words = neighbours.is_some_and(|(a, b)| !(a.is_ascii_digit() && b.is_ascii_digit()));
            !(matches!(c, '_' | '-' | ' ') && joins_words)
        });
        kept.map(|(_, c)| *c).collect()
    }
}

type Positions = HashMap<String, Vec<usize>>;

/// By the address of the list, each built when it is first asked for.
#[derive(Default)]
pub struct Indexes(Mutex<HashMap<(usize, Spelling), Positions>>);

impl Indexes {
    /// The first two items of `list` that are `text`, which is enough to tell none from one and from several.
    pub fn find<'s>(&self, list: &'s [Json], text: &str, spelling: Spelling) -> Vec<&'s Json> {
        let wanted = spelling.of(text);
        if list.len() <= SHORT {
            let is_it = |item: &&Json| {
                item.as_str()
                    .is_some_and(|item| item == text || (spelling == Spelling::Loose && spelling.of(item) == wanted))
            };
            return list.iter().filter(is_it).take(2).collect();
        }
        let mut indexes = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let index = indexes.entry((list.as_ptr().addr(), spelling)).or_insert_with(|| {
            let mut index = Positions::new();
            for (position, item) in list.iter().enumerate() {
                if let Some(item) = item.as_str() {
                    index.entry(spelling.of(item).into_owned()).or_default().push(position);
                }
            }
            index
        });
        index.get(&*wanted).into_iter().flatten().take(2).map(|position| &list[*position]).collect()
    }
}
