//! The globs of tool, model and file names: `*` for any run of characters and `?` for one.

pub fn is_glob(pattern: &str) -> bool {
    pattern.contains(['*', '?'])
}

pub fn matches(pattern: &str, name: &str) -> bool {
    wildmatch::WildMatch::new(pattern).matches(name)
}

/// Sorts the keys that match one tool so that the most particular, which has the last word, comes last.
pub fn rank(pattern: &str) -> (bool, usize) {
    (!is_glob(pattern), pattern.len())
}
