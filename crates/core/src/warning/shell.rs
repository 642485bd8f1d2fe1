//! What has no place in a command line, unless it is quoted.

use super::{Sign, markup};
use crate::json::Json;
use crate::template;

pub const ENTITIES: [&str; 4] = ["&amp;", "&quot;", "&gt;", "&lt;"];

/// The script of `["bash", "-lc", script]`. Any other word of an argv is as good as quoted.
pub fn script_in(words: &[Json]) -> Option<&str> {
    let [shell, option, script] = words else { return None };
    if shell.as_str()?.ends_with("sh") && matches!(option.as_str()?, "-c" | "-lc") { script.as_str() } else { None }
}

pub fn sign(command: &str) -> Option<Sign> {
    let (mut quote, mut previous) = (None, ' ');
    let mut chars = command.char_indices();
    while let Some((at, c)) = chars.next() {
        let rest = &command[at..];
        match (quote, c) {
            (Some(open), _) if c == open => quote = None,
            (None | Some('"'), '\\') => drop(chars.next()),
            (Some('"'), _) if c == '`' || rest.starts_with("$(") => return on_last_line(command),
            (Some(_), _) => {}
            // From here on, only a shell's own parser could tell what is quoted.
            _ if ["<<", "$'", "@'", "@\""].iter().any(|start| rest.starts_with(start)) => return on_last_line(command),
            (None, '\'' | '"') => quote = Some(c),
            (None, '#') if previous.is_whitespace() => quote = Some('\n'),
            (None, '&') => {
                if let Some(entity) = ENTITIES.into_iter().find(|entity| rest.starts_with(entity)) {
                    let fault = format!("has the HTML entity `{entity}` outside quotes");
                    return Some(Sign::new("html_entity", &fault, "the plain characters"));
                }
            }
            (None, '<') => {
                if let Some(tag) = template::closer_at(rest).or(template::opener_at(rest)) {
                    return Some(markup::sign(tag));
                }
            }
            _ => {}
        }
        previous = c;
    }
    None
}

/// No quotation and no here-document ends in a tag.
fn on_last_line(command: &str) -> Option<Sign> {
    let end = &command[command.rfind('<')?..];
    let tag = template::closer_at(end)?;
    if end[tag.len()..].trim_matches('>').trim().is_empty() { Some(markup::sign(tag)) } else { None }
}
