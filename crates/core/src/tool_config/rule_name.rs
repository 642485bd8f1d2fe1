//! The name of a repair, as `disable` takes it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{rule, wording};

#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(try_from = "String")]
pub struct RuleName(pub String);

impl TryFrom<String> for RuleName {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        if rule_names().any(|known| known == name) {
            return Ok(Self(name));
        }
        Err(match wording::nearest(&name, rule_names()) {
            Some(nearest) => format!("unknown repair `{name}`; did you mean `{nearest}`?"),
            None => format!("unknown repair `{name}`; docs/reference/repairs.md lists them"),
        })
    }
}

fn rule_names() -> impl Iterator<Item = &'static str> {
    rule::ALL.iter().map(|rule| rule.name)
}

impl JsonSchema for RuleName {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "RuleName".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({ "type": "string", "enum": rule_names().collect::<Vec<_>>() })
    }
}
