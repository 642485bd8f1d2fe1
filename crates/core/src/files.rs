//! The one way by which the engine learns of files, so that it stays pure.

/// The files that a call's paths refer to.
pub trait Files {
    /// Whether anything has this path. If so, what looks like decoration is a part of its name.
    fn exists(&self, path: &str) -> bool;
}

/// No files at all.
#[derive(Clone, Copy, Debug, Default)]
pub struct NoFiles;

impl Files for NoFiles {
    fn exists(&self, _: &str) -> bool {
        false
    }
}
