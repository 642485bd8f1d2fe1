//! Cline's edits: blocks of `------- SEARCH`, the old lines, `=======`, the new lines, and `+++++++ REPLACE`.

/// In Roo's blocks, a line number may be what tells two places apart, and a backslash escapes a marker in the text.
const ROOS_OWN: [&str; 5] = [":start_line:", r"\<<<<<<<", r"\=======", r"\>>>>>>>", r"\-------"];

fn is_marker(line: &str, marks: &[char], word: &str) -> bool {
    let rest = line.trim_start_matches(marks);
    line.len() - rest.len() >= 3 && rest.trim() == word
}

/// The old and the new text of each block. `None` if anything stands outside one, or a block has a marker too many.
pub fn read(diff: &str) -> Option<Vec<(String, String)>> {
    let (mut edits, mut old, mut new) = (Vec::new(), None::<String>, None::<String>);
    for line in diff.split_inclusive('\n') {
        if is_marker(line, &['-', '<'], "SEARCH") {
            if old.replace(String::new()).is_some() {
                return None;
            }
        } else if is_marker(line, &['='], "") {
            if old.is_none() || new.replace(String::new()).is_some() {
                return None;
            }
        } else if is_marker(line, &['+', '>'], "REPLACE") {
            edits.push((old.take()?, new.take()?));
        } else if let Some(text) = new.as_mut().or(old.as_mut()) {
            if ROOS_OWN.iter().any(|start| line.starts_with(start)) {
                return None;
            }
            text.push_str(line);
        } else if !line.trim().is_empty() {
            return None;
        }
    }
    if old.is_none() { Some(edits) } else { None }
}
