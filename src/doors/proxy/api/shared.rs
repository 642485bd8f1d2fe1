//! Reads what the APIs' requests have in common. Gateways take one API's tools and `tool_choice` in another, so those
//! are read in any form.

use std::fmt;

use indexmap::IndexMap;
use serde::de::value::SeqAccessDeserializer;
use serde::de::{MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::request::{Address, Choice, HistoryEntry, ModelRequest, ToolDefinition};
use crate::doors::proxy::raw::{Members, Raw};
use crate::doors::proxy::reply::Form;

pub const SAMPLING: [&str; 6] = ["temperature", "top_p", "top_k", "min_p", "frequency_penalty", "presence_penalty"];
const OUTPUT_LIMITS: [&str; 3] = ["max_tokens", "max_completion_tokens", "max_output_tokens"];
/// Local servers' ways to ask for structured output.
const GRAMMARS: [&str; 7] =
    ["grammar", "json_schema", "structured_outputs", "guided_json", "guided_regex", "guided_choice", "guided_grammar"];

/// A request but for its tools, and the members from which its API reads the rest. `entries` says what one item of the
/// history holds. An item that is no `T` is passed over.
pub fn request<'a, T: Deserialize<'a>>(
    text: &'a str,
    history_key: &str,
    entries: fn(T) -> Vec<HistoryEntry<'a>>,
) -> Option<(ModelRequest<'a>, Members<'a>)> {
    let mut reader = serde_json::Deserializer::from_str(text);
    let (members, entries) = match reader.deserialize_map(InOnePass { history_key, entries }) {
        Ok(read) if reader.end().is_ok() => read,
        _ => {
            let members: Members<'a> = serde_json::from_str(text).ok()?;
            let history = members.at(history_key);
            match history.parse::<Vec<Raw<'a>>>() {
                Some(items) => (members, items.into_iter().filter_map(Raw::parse).flat_map(entries).collect()),
                None if history.json().starts_with('"') => {
                    (members, vec![HistoryEntry::User(Content::Unread(history))])
                }
                None => (members, Vec::new()),
            }
        }
    };
    let numbers = SAMPLING.into_iter().chain(OUTPUT_LIMITS);
    let request = ModelRequest {
        model: members.at("model").parse(),
        is_streamed: members.at("stream").json() == "true",
        shapes_answer: is_structured(&members) || matches!(entries.last(), Some(HistoryEntry::Assistant)),
        entries,
        choice: choice(members.at("tool_choice")),
        sampling: numbers.filter_map(|key| Some((key, members.at(key).parse()?))).collect(),
        output_limits: OUTPUT_LIMITS.iter().filter_map(|key| members.at(key).parse()).collect(),
        user: members.at("prompt_cache_key").or(members.at("metadata").item().user_id).or(members.at("user")),
        ..ModelRequest::default()
    };
    Some((request, members))
}

fn is_structured(members: &Members<'_>) -> bool {
    let within = |key| members.at(key).parse::<Members<'_>>().map(|inner| inner.at("format")).unwrap_or_default();
    let formats = [members.at("response_format"), members.at("output_format"), within("text"), within("output_config")];
    formats.iter().any(|format| format.is_given() && !format.item().r#type.is("text"))
        || GRAMMARS.iter().any(|key| members.at(key).is_given())
}

fn choice(raw: Raw<'_>) -> Choice {
    let item = raw.item();
    let name = item.name.or(item.function.or(item.custom).item().name).parse();
    match item.mode.or(item.r#type).or(raw).text().as_str() {
        "none" => Choice::NoCall,
        "required" | "any" => Choice::Call(Vec::new()),
        _ => name.map_or(Choice::Auto, |name| Choice::Call(vec![name])),
    }
}

pub fn tool(outer: Item<'_>) -> ToolDefinition<'_> {
    let tool = outer.function.or(outer.custom).parse().unwrap_or(outer);
    let schema = tool.parameters.or(tool.input_schema);
    // To Anthropic, any tool of the client's is a custom one.
    let form = if outer.r#type.is("custom") && !schema.is_given() { Form::Text } else { Form::Function };
    let address = Address { namespace: None, name: tool.name.text(), form };
    ToolDefinition { address, schema, is_deferred: outer.defer_loading.json() == "true" }
}

pub fn call<'a>(id: Raw<'a>, item: Item<'a>, is_quoted: bool) -> HistoryEntry<'a> {
    let Item { namespace, name, arguments, input, .. } = item;
    HistoryEntry::Call {
        id,
        namespace,
        name,
        arguments: arguments.or(input),
        is_quoted: is_quoted && arguments.is_given(),
    }
}

/// Every member that we look at in any message, part or tool of any API, so that one pass finds them all.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub struct Item<'a> {
    pub r#type: Raw<'a>,
    pub role: Raw<'a>,
    pub content: Raw<'a>,
    pub text: Raw<'a>,
    pub id: Raw<'a>,
    pub call_id: Raw<'a>,
    pub tool_call_id: Raw<'a>,
    pub tool_use_id: Raw<'a>,
    pub tool_name: Raw<'a>,
    pub tool_calls: Raw<'a>,
    pub function: Raw<'a>,
    pub custom: Raw<'a>,
    pub namespace: Raw<'a>,
    pub name: Raw<'a>,
    pub arguments: Raw<'a>,
    pub input: Raw<'a>,
    pub output: Raw<'a>,
    pub is_error: Raw<'a>,
    pub tools: Raw<'a>,
    pub parameters: Raw<'a>,
    pub input_schema: Raw<'a>,
    pub defer_loading: Raw<'a>,
    pub mode: Raw<'a>,
    pub user_id: Raw<'a>,
}

impl<'a> Raw<'a> {
    pub(super) fn item(self) -> Item<'a> {
        self.parse().unwrap_or_default()
    }

    /// The objects in a list.
    pub(super) fn items(self) -> Vec<Item<'a>> {
        let one_by_one = || Some(self.parse::<Vec<Self>>()?.into_iter().map(Self::item).collect());
        if !self.json().starts_with('[') {
            return Vec::new();
        }
        self.parse().or_else(one_by_one).unwrap_or_default()
    }

    /// The text of a string, or of a list of parts.
    pub fn plain_text(self) -> String {
        self.parse().unwrap_or_else(|| self.items().iter().map(|part| part.text.text()).collect())
    }
}

/// Reads the history with the rest of a request, since it is most of the text.
struct InOnePass<'a, 'k, T> {
    history_key: &'k str,
    entries: fn(T) -> Vec<HistoryEntry<'a>>,
}

impl<'a, T: Deserialize<'a>> Visitor<'a> for InOnePass<'a, '_, T> {
    type Value = (Members<'a>, Vec<HistoryEntry<'a>>);

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<M: MapAccess<'a>>(self, mut map: M) -> Result<Self::Value, M::Error> {
        let (mut members, mut entries) = (IndexMap::new(), Vec::new());
        while let Some(key) = map.next_key::<String>()? {
            if key == self.history_key {
                entries = map.next_value::<Vec<T>>()?.into_iter().flat_map(self.entries).collect();
            } else {
                members.insert(key, map.next_value()?);
            }
        }
        Ok((Members(members), entries))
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
            Self::Unread(raw) => raw.plain_text(),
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
