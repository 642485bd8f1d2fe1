//! The wording of what keeps a hook from running, where harnesses have it in common.

use std::path::Path;

use anyhow::Result;

use super::Layers;
use super::variables::is_on;
use crate::harness::About;
use crate::store::shown;

pub const ASK: &str = "ask your administrator to allow it";

/// What is wrong, and its fix.
pub type Obstacle = (String, String);

/// A settings file that cannot be read is an obstacle too, since it may hold any other.
pub fn or_unreadable(found: Result<Vec<Obstacle>>) -> Vec<Obstacle> {
    found.unwrap_or_else(|error| vec![(format!("{error:#}"), "correct the file".to_owned())])
}

/// A switch of the user's that turns the hook off by having this value.
pub fn setting(layers: &Layers, keys: &[&str], value: bool) -> Option<Obstacle> {
    let key = keys.join(".");
    Some((turns_off(layers.set_by(keys, value)?, &key), format!("remove `{key}` there")))
}

/// The same of an administrator's.
pub fn policy(layers: &Layers, keys: &[&str], value: bool) -> Option<Obstacle> {
    Some((setting(layers, keys, value)?.0, ASK.to_owned()))
}

pub fn turns_off(file: &Path, key: &str) -> String {
    format!("{} turns the hook off with `{key}`", shown(file))
}

pub fn variable(name: &str) -> Obstacle {
    (format!("the variable {name} turns the hook off"), format!("unset {name}"))
}

/// Each of these variables that is set to a word for yes.
pub fn variables(names: &[&str]) -> Vec<Obstacle> {
    names.iter().copied().filter(|name| is_on(name)).map(variable).collect()
}

pub fn untrusted_folder(harness: &About) -> Obstacle {
    (
        format!("{} does not trust this folder yet, and skips the hook until it does", harness.title),
        format!("start `{}` here and trust the folder", harness.program),
    )
}
