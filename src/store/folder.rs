//! The user's own files, as the engine may see them.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use toolsplint_core::engine::Files;

const LARGEST_FILE: u64 = 4 << 20;

/// The folder that a call's relative paths start from.
///
/// The default is the working folder, in which it only looks whether a path exists. One from [`Folder::new`] also reads
/// the files beneath it, so that edits that nearly match are repaired, and the notes on others quote the nearest lines.
#[derive(Clone, Debug, Default)]
pub struct Folder {
    path: PathBuf,
    may_read: bool,
}

impl Folder {
    /// The folder at `path`. It reads regular UTF-8 files of up to 4 MB, and follows no link out of the folder.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), may_read: true }
    }

    /// For calls whose files may be on another machine.
    #[cfg(feature = "proxy")]
    pub(crate) fn unread(path: PathBuf) -> Self {
        Self { path, may_read: false }
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }
}

impl Files for Folder {
    fn exists(&self, path: &str) -> bool {
        self.path.join(path).symlink_metadata().is_ok()
    }

    fn is_absent(&self, path: &str) -> bool {
        // A harness may expand or trim such a path, and so come to a file that exists.
        let is_plain = !path.starts_with(['~', '@']) && !path.contains(['$', '%']) && path == path.trim();
        let has_parent_step = Path::new(path).components().any(|part| part.as_os_str() == "..");
        let is_missing = || self.path.join(path).symlink_metadata().is_err_and(|why| why.kind() == ErrorKind::NotFound);
        self.may_read && is_plain && !has_parent_step && is_missing()
    }

    fn read(&self, path: &str) -> Option<String> {
        if !self.may_read {
            return None;
        }
        let file = self.path.join(path).canonicalize().ok()?;
        let about = file.metadata().ok()?;
        if !file.starts_with(self.path.canonicalize().ok()?) || !about.is_file() || about.len() > LARGEST_FILE {
            return None;
        }
        fs::read_to_string(file).ok().filter(|text| !text.contains('\0'))
    }
}
