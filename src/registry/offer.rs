//! The tools of one conversation or request, as the engine sees them.

use indexmap::IndexMap;

use super::{Entry, Registry};
use crate::repair::json::Json;
use crate::repair::{Tool, Toolbox};

/// Tools by name, each with its schema if that is known.
pub type LiveTools = IndexMap<String, Option<Json>>;

#[derive(Clone, Copy)]
pub struct Offer<'a> {
    pub registry: &'a Registry,
    /// The tools that the model was shown. Without them, the registry's stand in.
    pub live: Option<&'a LiveTools>,
    /// No other tool can be called, so any other name is a fault.
    pub complete: bool,
}

impl<'a> Offer<'a> {
    /// Whatever the registry knows of, and perhaps more.
    pub fn of(registry: &'a Registry) -> Self {
        Self { registry, live: None, complete: false }
    }

    pub fn entry(&self, name: &str) -> Entry {
        self.registry.entry(name, self.live.and_then(|live| live.get(name)?.as_ref()))
    }
}

impl Toolbox for Offer<'_> {
    fn get(&self, name: &str) -> Option<Tool> {
        let is_live = self.live.is_some_and(|live| live.contains_key(name));
        (is_live || (!self.complete && self.registry.knows(name))).then(|| self.entry(name).tool)
    }

    fn names(&self) -> Vec<String> {
        self.live.map_or_else(|| self.registry.names(), |live| live.keys().cloned().collect())
    }

    fn unlisted(&self, name: &str) -> Option<Tool> {
        (!self.complete && !name.trim().is_empty()).then(|| self.entry(name).tool)
    }
}
