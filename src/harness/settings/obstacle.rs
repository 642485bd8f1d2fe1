//! The wording of what keeps a hook from running, where harnesses have it in common.

use std::path::Path;

use anyhow::Result;

use crate::harness::About;
use crate::store::shown;

/// What is wrong, and its fix.
pub type Obstacle = (String, String);

/// A settings file that cannot be read is an obstacle too, since it may hold any other.
pub fn or_unreadable(found: Result<Vec<Obstacle>>) -> Vec<Obstacle> {
    found.unwrap_or_else(|error| vec![(format!("{error:#}"), "correct the file".to_owned())])
}

pub fn setting(file: &Path, key: &str) -> Obstacle {
    (format!("{} turns the hook off with `{key}`", shown(file)), format!("remove `{key}` there"))
}

pub fn policy(file: &Path, key: &str) -> Obstacle {
    (format!("{} turns the hook off with `{key}`", shown(file)), "ask your administrator to allow it".to_owned())
}

pub fn variable(name: &str) -> Obstacle {
    (format!("the variable {name} turns the hook off"), format!("unset {name}"))
}

pub fn untrusted_folder(harness: &About) -> Obstacle {
    (
        format!("{} does not trust this folder yet, and skips the hook until it does", harness.title),
        format!("start `{}` here and trust the folder", harness.program),
    )
}
