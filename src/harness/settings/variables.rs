//! Fills in the variables in a settings file, in each harness's own syntax.

use std::env;
use std::path::Path;

use regex::{Captures, Regex};

use crate::store::files;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Syntax {
    /// `${NAME}` and `${NAME:-default}`.
    Braces,
    /// `$NAME` too.
    BracesOrBare,
    /// The same, and the default also stands in for an empty value.
    Shell,
    /// `$NAME` and `${NAME}`.
    NoDefaults,
}

impl Syntax {
    /// `text` with the variables of our environment filled in.
    pub fn expand(self, text: &str) -> String {
        self.expand_with(text, &|name| env::var(name).ok())
    }

    /// A variable that has neither a value nor a default stays as it is written.
    pub fn expand_with(self, text: &str, value_of: &dyn Fn(&str) -> Option<String>) -> String {
        let pattern = match self {
            Self::Braces => r"\$\{([A-Za-z0-9_]+)(?::-(?<default>[^}]*))?\}",
            Self::BracesOrBare | Self::Shell => r"\$([A-Za-z0-9_]+)|\$\{([A-Za-z0-9_]+)(?::-(?<default>[^}]*))?\}",
            Self::NoDefaults => r"\$([A-Za-z0-9_]+)|\$\{([A-Za-z0-9_]+)\}",
        };
        let mut fill = |found: &Captures<'_>| {
            let name = found.get(1).or(found.get(2)).map_or("", |name| name.as_str());
            match (value_of(name), found.name("default")) {
                (Some(value), Some(default)) if value.is_empty() && self == Self::Shell => default.as_str().to_owned(),
                (Some(value), _) => value,
                (None, Some(default)) => default.as_str().to_owned(),
                (None, None) => found[0].to_owned(),
            }
        };
        if text.contains('$') { replace_all(text, pattern, &mut fill) } else { text.to_owned() }
    }
}

pub fn replace_all(text: &str, pattern: &str, fill: &mut dyn FnMut(&Captures<'_>) -> String) -> String {
    match Regex::new(pattern) {
        Ok(pattern) => pattern.replace_all(text, fill).into_owned(),
        Err(_) => text.to_owned(),
    }
}

/// Whether a variable is set to a word for yes.
pub fn is_on(name: &str) -> bool {
    env::var(name).is_ok_and(|value| ["1", "true", "yes", "on"].contains(&value.trim().to_ascii_lowercase().as_str()))
}

/// The value that a `.env` file gives `name`.
pub fn in_env_file(path: &Path, name: &str) -> Option<String> {
    in_env_text(&files::read(path).ok()??, name)
}

/// The last value counts. Each line is read alone, so a broken one hides no other.
fn in_env_text(text: &str, name: &str) -> Option<String> {
    // Harnesses leave `$TOKEN` as it is. `dotenvy` would fill it in from our environment, so it is not shown the `$`.
    const DOLLAR: &str = "\0";
    for line in text.replace('$', DOLLAR).lines().rev() {
        if let Some(Ok((key, value))) = dotenvy::from_read_iter(line.as_bytes()).next()
            && key == name
            && !value.is_empty()
        {
            return Some(value.replace(DOLLAR, "$"));
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::in_env_text;

    #[test]
    fn an_env_file_is_read_as_the_harnesses_read_it() {
        for (text, value) in [
            ("URL=a\nexport URL = \"b\" # the last\nURL_2=c", Some("b")),
            ("NOTE=it's broken\r\nURL='a'\r\n", Some("a")),
            ("URL=http://a/v1?key=$PATH&b=${PATH}", Some("http://a/v1?key=$PATH&b=${PATH}")),
            ("# URL=a\nURL=", None),
        ] {
            assert_eq!(in_env_text(text, "URL").as_deref(), value, "{text}");
        }
    }
}
