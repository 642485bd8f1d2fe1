//! Where a value sits in a call's arguments.

use std::fmt::{self, Display, Formatter};

use crate::json::Json;
use crate::{names, wording};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Segment {
    Key(String),
    Index(usize),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct FieldPath(Vec<Segment>);

impl FieldPath {
    /// The keys of a field as configuration names it: `path`, `options.cwd`, `edits.path` or `edits[].path`.
    pub fn keys_of(name: &str) -> impl DoubleEndedIterator<Item = &str> {
        name.split('.').map(|key| key.split_once('[').map_or(key, |(key, _)| key))
    }

    /// The first place in `value` whose part passes `test`. The way to it is put together backwards, so that a search
    /// in vain allocates nothing.
    pub(crate) fn of_first(value: &Json, test: &impl Fn(&Json) -> bool) -> Option<Self> {
        match value {
            _ if test(value) => Some(Self::default()),
            Json::Array(items) => {
                (0..items.len()).find_map(|at| Some(Self::of_first(&items[at], test)?.under(Segment::Index(at))))
            }
            Json::Object(members) => {
                members.iter().find_map(|(key, it)| Some(Self::of_first(it, test)?.under(Segment::Key(key.clone()))))
            }
            _ => None,
        }
    }

    /// The same place, seen from one level higher.
    pub(crate) fn under(mut self, first: Segment) -> Self {
        self.0.insert(0, first);
        self
    }

    pub fn key(&self, key: &str) -> Self {
        self.then(Segment::Key(key.to_owned()))
    }

    pub fn index(&self, index: usize) -> Self {
        self.then(Segment::Index(index))
    }

    fn then(&self, segment: Segment) -> Self {
        Self(self.0.iter().cloned().chain([segment]).collect())
    }

    pub fn segments(&self) -> &[Segment] {
        &self.0
    }

    pub fn is_root(&self) -> bool {
        self.0.is_empty()
    }

    pub fn is_item(&self) -> bool {
        matches!(self.0.last(), Some(Segment::Index(_)))
    }

    /// The keys on the way here, without the list positions.
    pub fn keys(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.0.iter().filter_map(|segment| if let Segment::Key(key) = segment { Some(key.as_str()) } else { None })
    }

    /// The name of the nearest field: an item goes by the name of its list.
    pub fn field(&self) -> &str {
        self.keys().next_back().unwrap_or_default()
    }

    /// Whether configuration means this place by `name`.
    pub fn is_named(&self, name: &str) -> bool {
        self.keys().eq([name]) || self.keys().eq(Self::keys_of(name))
    }

    /// The path as the log may hold it: without list positions, and without any key that may be a value.
    pub fn without_values(&self) -> String {
        let segment = |segment: &Segment| match segment {
            Segment::Key(key) if names::is_identifier(key) => format!(".{key}"),
            Segment::Key(_) => ".*".to_owned(),
            Segment::Index(_) => "[]".to_owned(),
        };
        self.0.iter().map(segment).collect::<String>().trim_start_matches('.').to_owned()
    }

    /// How a note refers to this place.
    pub fn label(&self) -> String {
        match self.segments() {
            [] => "the input".to_owned(),
            [Segment::Key(key)] => wording::name(key),
            _ => wording::name(&self.to_string()),
        }
    }
}

impl Display for FieldPath {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        self.0.iter().enumerate().try_for_each(|(depth, segment)| match segment {
            Segment::Key(key) if depth == 0 => out.write_str(key),
            Segment::Key(key) => write!(out, ".{key}"),
            Segment::Index(index) => write!(out, "[{index}]"),
        })
    }
}
