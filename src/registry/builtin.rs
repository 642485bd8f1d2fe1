//! A harness's built-in `tools.toml`, of which a call parses only its own table.

use memchr::memmem;

use super::config::{Config, ToolConfig};

const HEADER: &str = "\n[tools.";

/// The harness that a registry is for.
#[derive(Clone, Copy, Debug)]
pub struct Builtin {
    pub harness: &'static str,
    pub toml: &'static str,
}

impl Builtin {
    pub fn names(&self) -> impl Iterator<Item = &'static str> {
        self.toml.split(HEADER).skip(1).filter_map(|table| table.split(']').next())
    }

    pub fn get(&self, name: &str) -> Option<ToolConfig> {
        let rest = &self.toml[memmem::find(self.toml.as_bytes(), format!("{HEADER}{name}]").as_bytes())? + 1..];
        let table = memmem::find(rest.as_bytes(), HEADER.as_bytes()).map_or(rest, |end| &rest[..end]);
        toml::from_str::<Config>(table).ok()?.tools.remove(name)
    }
}
