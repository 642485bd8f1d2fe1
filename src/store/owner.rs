//! Keeps a user's files theirs when root writes them, as under `sudo toolsplint install`.

use std::fs::File;
use std::path::Path;

/// Gives `file` the owner and group of `model`, if we are root.
#[cfg(unix)]
pub fn copy(model: &Path, file: &File) {
    use std::os::unix::fs::{MetadataExt, fchown};

    if !rustix::process::geteuid().is_root() {
        return;
    }
    // Some file systems have no owners, or do not let even root set one.
    if let Err(error) = model.metadata().and_then(|about| fchown(file, Some(about.uid()), Some(about.gid()))) {
        log::warn!("cannot keep the owner of {}: {error}", super::shown(model));
    }
}

#[cfg(not(unix))]
pub fn copy(_model: &Path, _file: &File) {}
