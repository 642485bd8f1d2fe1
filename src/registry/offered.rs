//! The tools of one conversation or request, as the engine sees them.

use indexmap::IndexMap;

use super::{Entry, Registry};
use toolsplint_core::{Tool, Toolbox, syntax};

/// Tools by name, each with the text of its schema if that is known. Only a tool that is called has it parsed.
pub type LiveTools = IndexMap<String, Option<String>>;

#[derive(Clone, Copy)]
pub struct OfferedTools<'a> {
    pub registry: &'a Registry,
    /// The tools that the model was shown.
    pub live: Option<&'a LiveTools>,
    /// Those of them that take one text, and no JSON.
    pub free_form: &'a [String],
    /// No other tool can be called, so any other name is a fault. Otherwise the registry's tools count too.
    pub complete: bool,
}

impl<'a> OfferedTools<'a> {
    /// Whatever the registry knows of, and perhaps more.
    pub fn of(registry: &'a Registry) -> Self {
        Self { registry, live: None, free_form: &[], complete: false }
    }

    pub fn entry(&self, name: &str) -> Entry {
        let mut entry =
            self.registry.entry(name, self.live.and_then(|live| syntax::strict(live.get(name)?.as_ref()?).ok()));
        entry.tool.is_free_form = self.free_form.iter().any(|tool| tool == name);
        entry
    }
}

impl Toolbox for OfferedTools<'_> {
    fn get(&self, name: &str) -> Option<Tool> {
        let is_live = self.live.is_some_and(|live| live.contains_key(name));
        (is_live || (!self.complete && self.registry.knows(name))).then(|| self.entry(name).tool)
    }

    fn names(&self) -> Vec<String> {
        let mut names = if self.complete { Vec::new() } else { self.registry.names() };
        names.extend(self.live.into_iter().flat_map(LiveTools::keys).cloned());
        names.sort();
        names.dedup();
        names
    }

    fn unlisted(&self, name: &str) -> Option<Tool> {
        (!self.complete && !name.trim().is_empty()).then(|| self.entry(name).tool)
    }
}
