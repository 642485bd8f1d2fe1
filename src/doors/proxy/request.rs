//! Reads the history of a request in the same pass as the rest, since it is most of the text.

use std::fmt;

use indexmap::IndexMap;
use serde::de::value::SeqAccessDeserializer;
use serde::de::{MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::raw::{Item, Members, Raw};

/// A request, with what its history holds.
pub struct ModelRequest<'a> {
    /// The history may be missing here, if it is a list.
    pub members: Members<'a>,
    pub entries: Vec<HistoryEntry<'a>>,
}

/// One thing that has happened in a conversation.
pub enum HistoryEntry<'a> {
    /// The user has spoken, and a turn begins.
    User(Content<'a>),
    Assistant,
    /// A call with `arguments` as a string of JSON, or with any `input`.
    Call {
        id: Raw<'a>,
        item: Box<Item<'a>>,
    },
    /// `is_error` is `None` in an API that cannot say.
    Result {
        id: Raw<'a>,
        content: Raw<'a>,
        is_error: Option<bool>,
    },
    /// Tools that a search has loaded.
    Tools(Raw<'a>),
}

impl<'a> ModelRequest<'a> {
    /// `entries` says what one item of the history holds. An item that is no `T` is passed over.
    pub fn parse<T: Deserialize<'a>>(
        text: &'a str,
        history_key: &str,
        entries: fn(T) -> Vec<HistoryEntry<'a>>,
    ) -> Option<Self> {
        let mut reader = serde_json::Deserializer::from_str(text);
        if let Ok(request) = reader.deserialize_map(InOnePass { history_key, entries })
            && reader.end().is_ok()
        {
            return Some(request);
        }
        let members: Members<'a> = serde_json::from_str(text).ok()?;
        let history = members.at(history_key);
        let entries = match history.parse::<Vec<Raw<'a>>>() {
            Some(items) => items.into_iter().filter_map(Raw::parse).flat_map(entries).collect(),
            None if history.json().starts_with('"') => vec![HistoryEntry::User(Content::Unread(history))],
            None => Vec::new(),
        };
        Some(Self { members, entries })
    }
}

struct InOnePass<'a, 'k, T> {
    history_key: &'k str,
    entries: fn(T) -> Vec<HistoryEntry<'a>>,
}

impl<'a, T: Deserialize<'a>> Visitor<'a> for InOnePass<'a, '_, T> {
    type Value = ModelRequest<'a>;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<M: MapAccess<'a>>(self, mut map: M) -> Result<ModelRequest<'a>, M::Error> {
        let (mut members, mut entries) = (IndexMap::new(), Vec::new());
        while let Some(key) = map.next_key::<String>()? {
            if key == self.history_key {
                entries = map.next_value::<Vec<T>>()?.into_iter().flat_map(self.entries).collect();
            } else {
                members.insert(key, map.next_value()?);
            }
        }
        Ok(ModelRequest { members: Members(members), entries })
    }
}

/// The content of a message. To deserialize it is to read its blocks, which spares a second pass over them.
pub enum Content<'a> {
    Unread(Raw<'a>),
    Text(String),
    Blocks(Vec<Item<'a>>),
}

impl Content<'_> {
    pub fn text(&self) -> String {
        match self {
            Self::Unread(raw) => raw.content(),
            Self::Text(text) => text.clone(),
            Self::Blocks(blocks) => blocks.iter().map(|block| block.text.text()).collect(),
        }
    }
}

impl<'de: 'a, 'a> Deserialize<'de> for Content<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        // As bytes, serde_json takes a list or any string, even one with half a surrogate pair.
        deserializer.deserialize_bytes(TextOrBlocks)
    }
}

struct TextOrBlocks;

impl<'a> Visitor<'a> for TextOrBlocks {
    type Value = Content<'a>;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a string or a list")
    }

    fn visit_bytes<E>(self, text: &[u8]) -> Result<Content<'a>, E> {
        Ok(Content::Text(String::from_utf8_lossy(text).into_owned()))
    }

    fn visit_seq<S: SeqAccess<'a>>(self, blocks: S) -> Result<Content<'a>, S::Error> {
        Vec::deserialize(SeqAccessDeserializer::new(blocks)).map(Content::Blocks)
    }
}
