//! The user's own files, as the engine may see them.

use std::path::{Path, PathBuf};

use toolsplint_core::engine::Files;

/// The folder that a call's relative paths start from. The default is the working folder.
#[derive(Clone, Debug, Default)]
pub struct Folder(PathBuf);

impl Folder {
    /// The folder at `path`.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self(path.into())
    }

    pub(crate) fn path(&self) -> &Path {
        &self.0
    }
}

impl Files for Folder {
    fn exists(&self, path: &str) -> bool {
        self.0.join(path).symlink_metadata().is_ok()
    }
}
