//! The names of the tools on offer, in a form that can be asked about every line of a text.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

use crate::pipeline::find_tool;
use crate::role::known;
use crate::tool::{Tool, Toolbox};

/// What a model may write before the name of a tool.
const PREFIXES: [&str; 3] = ["functions.", "call:", "default_api."];

pub struct Offered<'a> {
    pub tools: &'a dyn Toolbox,
    /// In lower case, and sorted. They are listed only when some word might be one of them.
    pub names: Arc<OnceLock<Vec<String>>>,
}

impl<'a> Offered<'a> {
    fn names(&self) -> &[String] {
        self.names.get_or_init(|| {
            let mut names = Vec::from_iter(self.tools.names().iter().map(|name| name.to_lowercase()));
            names.sort_unstable();
            names
        })
    }

    /// Whether `word` is a tool's name, in any case, and perhaps as in `functions.NAME:2`.
    pub fn has(&self, word: &str) -> bool {
        self.names().binary_search(&bare_name(word).to_lowercase()).is_ok()
    }

    /// The tool that [`Self::has`] finds.
    pub fn tool(&self, word: &str) -> Option<Cow<'a, Tool>> {
        if self.has(word) { Some(find_tool(self.tools, bare_name(word), "")?.tool) } else { None }
    }

    pub fn has_or_knows(&self, word: &str) -> bool {
        // A tag such as `<view>`, or a word such as "open", is no sign of a call by itself.
        let name = bare_name(word);
        self.has(word) || name == "bash" || (name.contains('_') && known::is_tool(name))
    }

    /// Whether more letters could make `word` one that [`Self::has`].
    pub fn may_grow(&self, word: &str) -> bool {
        let start = bare_name(word).trim_end_matches(':').to_lowercase();
        let next = || self.names().get(self.names().partition_point(|name| *name < start));
        PREFIXES.iter().any(|prefix| prefix.starts_with(word)) || next().is_some_and(|name| name.starts_with(&start))
    }
}

/// `read` for `functions.read:2`, which is the id that Kimi gives a call.
pub fn bare_name(word: &str) -> &str {
    let name = PREFIXES.iter().find_map(|prefix| word.strip_prefix(prefix)).unwrap_or(word);
    match name.rsplit_once(':') {
        Some((name, index)) if index.parse::<u32>().is_ok() => name,
        _ => name,
    }
}
