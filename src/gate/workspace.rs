//! The folder that an agent works in.

use std::path::{Path, PathBuf};

use ignore::WalkBuilder;

use crate::Folder;
use toolsplint_core::engine::Files;

/// How many entries are looked at: along the missing path, and then in the whole project.
const MOST_ALONG: usize = 5_000;
const MOST_ANYWHERE: usize = 15_000;
/// No listing shows these, even in a project that has no `.gitignore`.
const NEVER_LISTED: [&str; 3] = ["node_modules", "__pycache__", "site-packages"];

/// What the gate needs of the files beyond what the engine does. They are on disk, except in a probe.
pub trait Workspace: Files + Send + Sync {
    fn path(&self) -> &Path;

    /// The one name of a file that exists, however it is spelled.
    fn real_path(&self, path: &str) -> Option<PathBuf>;

    /// As much as can be afforded of what a listing of the project would show, first on the way to a `missing` path:
    /// nothing hidden or ignored, and no link.
    fn listing(&self, missing: &str) -> Vec<String>;
}

impl Workspace for Folder {
    fn path(&self) -> &Path {
        Self::path(self)
    }

    fn real_path(&self, path: &str) -> Option<PathBuf> {
        self.path().join(path).canonicalize().ok()
    }

    fn listing(&self, missing: &str) -> Vec<String> {
        let Some(root) = &self.working_folder().map(PathBuf::from) else { return Vec::new() };
        let walk = |along: Option<PathBuf>| {
            let mut walk = WalkBuilder::new(root);
            walk.require_git(false).git_global(false).filter_entry(move |entry| {
                let is_on_the_way =
                    |missing: &PathBuf| missing.starts_with(entry.path()) || missing.with_extension("") == entry.path();
                let is_folder = entry.file_type().is_some_and(|kind| kind.is_dir());
                !is_folder
                    || (!NEVER_LISTED.iter().any(|name| entry.file_name() == *name)
                        && along.as_ref().is_none_or(is_on_the_way))
            });
            walk.build().skip(1)
        };
        let entries = walk(Some(root.join(missing))).take(MOST_ALONG).chain(walk(None).take(MOST_ANYWHERE));
        let spelled = |entry: ignore::DirEntry| {
            let names = entry.path().strip_prefix(root).ok()?.iter().map(|name| name.to_str());
            let path = names.collect::<Option<Vec<_>>>()?.join("/");
            Some(if entry.file_type()?.is_dir() { path + "/" } else { path })
        };
        entries.flatten().filter_map(spelled).collect()
    }
}
