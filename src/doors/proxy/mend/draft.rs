//! A request that is being mended.

use super::{ALL, Mend, Respelled};
use crate::doors::proxy::api::layout::{Keys, Layout, Reasoning};
use crate::doors::proxy::api::{Api, Profile};
use toolsplint_core::engine::Json;

/// Gives the reasoning that has crossed the proxy under a [key](super::reasoning_key).
pub type Recall<'a> = &'a dyn Fn(&str) -> Option<Reasoning>;

pub struct Draft<'a> {
    /// All but the history.
    pub request: Json,
    pub items: Vec<Json>,
    pub layout: &'a dyn Layout,
    pub keys: &'static Keys,
    pub is_linked: bool,
    pub recall: Recall<'a>,
    pub respelled: Respelled,
}

#[derive(Default)]
pub struct Mended {
    pub body: String,
    /// Those that had something to do.
    pub used: Vec<&'static Mend>,
    pub respelled: Respelled,
}

/// `None` if none of the `mends` has anything to do.
pub fn mended(api: &dyn Api, mut request: Json, mends: &[&Mend], recall: Recall<'_>) -> Option<Mended> {
    let Profile { keys, history_key, .. } = api.profile();
    let is_linked = api.is_linked(&request);
    let items = api.items(request.list_mut(history_key).map(std::mem::take).unwrap_or_default());
    let mut draft = Draft { request, items, layout: api, keys, is_linked, recall, respelled: Respelled::default() };
    let (mut used, mut unchanged) = (Vec::new(), None);
    for mend in ALL.iter().filter(|mend| mends.contains(mend)) {
        let (request, items) = unchanged.get_or_insert_with(|| (draft.request.clone(), draft.items.clone()));
        (mend.apply)(&mut draft);
        if draft.request != *request || draft.items != *items {
            used.push(mend);
            unchanged = None;
        }
    }
    if used.is_empty() {
        return None;
    }
    let Draft { mut request, items, respelled, .. } = draft;
    if let Some(history) = request.list_mut(history_key) {
        *history = api.history(items);
    }
    Some(Mended { body: request.to_string(), used, respelled })
}

impl Draft<'_> {
    /// Each tool on offer: in a namespace, or loaded by a search, too.
    pub fn tools(&mut self) -> Vec<&mut Json> {
        let holders = [&mut self.request].into_iter().chain(&mut self.items);
        let mut tools = Vec::new();
        for tool in holders.filter_map(|holder| holder.list_mut("tools")).flatten() {
            if tool.tag() == "namespace" {
                tools.extend(tool.list_mut("tools").into_iter().flatten());
            } else {
                tools.push(tool);
            }
        }
        tools
    }

    pub fn calls(&mut self) -> Vec<&mut Json> {
        self.items.iter_mut().flat_map(|item| self.layout.calls(item)).collect()
    }
}

/// The part of a tool, a call or a `tool_choice` that has its name. Chat nests it, and the others do not.
pub fn named_part(outer: &mut Json) -> Option<&mut Json> {
    match ["function", "custom"].into_iter().find(|key| outer.at(key).as_object().is_some()) {
        Some(key) => outer.at_mut(key),
        None => Some(outer),
    }
}
