//! One difference of form between a failed call and its successful try, and the configuration that removes it.

use std::collections::BTreeMap;
use std::fmt::{self, Display, Formatter};

use toml::Value;

use crate::registry::glob;
use toolsplint_core::engine::names;
use toolsplint_core::engine::wording::printable;

/// Sorted, habits stand as their rules must: a field is renamed before it is wrapped, and before the fields in it.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Habit {
    /// The tool of the successful try.
    pub tool: String,
    /// In lower case. `None` stands for every model: `names` cannot be limited to one, and a transcript may name none.
    pub model: Option<String>,
    /// The keys that lead to the field in the successful try. There are none for [`Slip::ToolName`].
    pub field: Vec<String>,
    pub slip: Slip,
}

/// What the failed call had instead.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Slip {
    ToolName(String),
    Key(String),
    BareValue,
    ListOfOne,
}

impl Habit {
    /// Whether configuration can say exactly this. A glob or a dot would make it say more, and an odd name may be a value.
    pub fn can_be_written(&self) -> bool {
        let is_key = |key: &String| !key.is_empty() && names::is_identifier(key);
        let is_plain_slip = match &self.slip {
            Slip::ToolName(name) => is_tool_name(name),
            Slip::Key(key) => is_key(key),
            Slip::BareValue | Slip::ListOfOne => true,
        };
        is_plain_slip
            && is_tool_name(&self.tool)
            && self.field.iter().all(is_key)
            && self.model.as_deref().is_none_or(|model| !glob::is_glob(model) && printable(model) == model)
    }

    /// The keys that lead to the field in a call that has only this slip.
    pub fn field_as_sent(&self) -> Vec<String> {
        let mut field = self.field.clone();
        if let (Slip::Key(sent), Some(key)) = (&self.slip, field.last_mut()) {
            key.clone_from(sent);
        }
        field
    }

    /// Whether the two take one name or key for two different things.
    pub fn is_rival_of(&self, other: &Self) -> bool {
        match &self.slip {
            _ if self.slip != other.slip => false,
            Slip::ToolName(_) => self.tool != other.tool,
            Slip::Key(_) => {
                self.tool == other.tool && self.field != other.field && self.field_as_sent() == other.field_as_sent()
            }
            Slip::BareValue | Slip::ListOfOne => false,
        }
    }

    /// The habits, parted by the TOML table that each goes into. All the further names of a tool share one.
    pub fn tables<'h>(habits: impl IntoIterator<Item = &'h Self>) -> Vec<Table<'h>> {
        let (mut names, mut rules) = (BTreeMap::<&str, Vec<(&Self, &str)>>::new(), Vec::new());
        for habit in habits {
            let edit = match &habit.slip {
                Slip::ToolName(name) => {
                    names.entry(&habit.tool).or_default().push((habit, name));
                    continue;
                }
                Slip::Key(_) => format!("rename = {}", Value::from(habit.field.last().map_or("", String::as_str))),
                Slip::BareValue => "wrap = true".to_owned(),
                Slip::ListOfOne => "unwrap = true".to_owned(),
            };
            let model =
                habit.model.as_ref().map(|model| format!("model = {}, ", Value::from(&**model))).unwrap_or_default();
            let (tool, field) = (Value::from(&*habit.tool), Value::from(habit.field_as_sent().join(".")));
            let toml = format!("[[rules]]\nwhen = {{ {model}tool = {tool} }}\nfield = {field}\n{edit}\n");
            rules.push(Table { habits: vec![habit], toml });
        }
        let mut tables = Vec::new();
        for (tool, sent) in names {
            let (habits, further): (Vec<_>, Vec<_>) = sent.into_iter().unzip();
            let toml = format!("[tools.{}]\nnames = {}\n", Value::from(tool), Value::from(further));
            tables.push(Table { habits, toml });
        }
        tables.extend(rules);
        tables
    }
}

pub struct Table<'h> {
    pub habits: Vec<&'h Habit>,
    pub toml: String,
}

impl Display for Habit {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let (tool, field) = (&self.tool, self.field.join("."));
        match &self.slip {
            Slip::ToolName(name) => write!(out, "`{name}` for the tool `{tool}`"),
            Slip::Key(_) => write!(out, "`{}` for `{field}` in `{tool}`", self.field_as_sent().join(".")),
            Slip::BareValue => write!(out, "a bare value for the list `{field}` in `{tool}`"),
            Slip::ListOfOne => write!(out, "a list of one for the value `{field}` in `{tool}`"),
        }
    }
}

fn is_tool_name(name: &str) -> bool {
    (1..=128).contains(&name.len()) && name.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '_' | '-' | '.'))
}
