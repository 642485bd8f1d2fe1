//! A line that stands for text which was left out, such as `// ... rest of the code unchanged`.

use crate::names::{self, among};

const LONGEST_LINE: usize = 160;
const MOST_WORDS: usize = 12;
const COMMENT_OPENERS: [&str; 14] =
    ["<!--", "{/*", "/*", "//", "{#", "{-", "(*", "<#", "#", "--", ";", "%", "' ", "REM "];
/// Words that say which part is left out.
const POINTERS: &str = "rest remainder remaining existing previous prior earlier other original everything keep same";
/// What a file consists of. `fields` and `values` are what honest comments say are unchanged.
const PARTS: &str = "code file implementation implementations method methods function functions import imports class
    classes content contents component components config configuration styles css html jsx markup tests routes logic
    script module document section sections page lines handlers definitions endpoints queries program template else";
const FILLERS: &str =
    "the all your my of and is are remain remains stay stays left go goes has have been was were more";
const ENDINGS: [&str; 16] = [
    "unchanged",
    "unmodified",
    "untouched",
    "omitted",
    "truncated",
    "elided",
    "snip",
    "snipped",
    "for brevity",
    "same",
    "as before",
    "as above",
    "as is",
    "as it was",
    "not shown",
    "no changes",
];

/// The lines of `text` that are placeholders, trimmed, each with its number.
pub fn lines_in<'a>(text: &'a str, path: &str) -> Vec<(usize, &'a str)> {
    let (mut found, mut previous, mut is_fenced) = (Vec::new(), "", false);
    let is_prose = names::has_extension_among(names::PROSE_EXTENSIONS, path);
    let mut lines = text.trim_end().lines().enumerate().peekable();
    while let Some((index, whole)) = lines.next() {
        let (line, next) = (whole.trim(), lines.peek().map(|(_, next)| next.trim()));
        if is_prose && (line.starts_with("```") || line.starts_with("~~~")) {
            is_fenced = !is_fenced;
        }
        // In a document, a comment is an example and `#` starts a heading.
        let is_shown =
            is_prose && (is_fenced || whole.starts_with("    ") || !line.starts_with(['<', '[', '(', '.', '…']));
        let is_cut = next.is_none() && ["...[truncated]", "... [truncated]"].iter().any(|end| line.ends_with(end));
        if is_cut || (!is_shown && is_placeholder(line, previous, next.unwrap_or_default())) {
            found.push((index + 1, line));
        }
        previous = line;
    }
    found
}

fn is_placeholder(line: &str, previous: &str, next: &str) -> bool {
    // A doc comment and a doctest show examples.
    if line.len() > LONGEST_LINE || line.starts_with("///") || line.starts_with("//!") || previous.starts_with(">>>") {
        return false;
    }
    if let Some(opener) = COMMENT_OPENERS.into_iter().find(|opener| line.starts_with(opener)) {
        let comment = line[opener.len()..].trim_start_matches([';', '%', '#']);
        let is_in_longer_comment = previous.starts_with(opener) || next.starts_with(opener);
        return stands_for_text(comment) || (is_only_dots(comment) && !is_in_longer_comment);
    }
    if let Some(body) = line.trim_end_matches([';', ',']).strip_suffix("*/ }") {
        return body.split_once("{ /*").is_some_and(|(_, comment)| stands_for_text(comment));
    }
    let is_bracketed =
        line.starts_with(['[', '(', '<']) && line.ends_with([']', ')', '>', '.']) && !line.contains("</");
    // `...rest` and `[...existing]` are JavaScript.
    let is_spread =
        line.split("...").skip(1).any(|after| after.starts_with(char::is_alphabetic)) && !line.contains(" of ");
    let is_marked = is_bracketed || line.starts_with("...") || line.starts_with('…');
    matches!(line, "[...]" | "[…]" | "[ ... ]" | "[truncated]") || (is_marked && !is_spread && stands_for_text(line))
}

fn is_only_dots(comment: &str) -> bool {
    matches!(comment.trim_matches(|c: char| c.is_whitespace() || "*/->#}[]()".contains(c)), "..." | "…")
}

fn stands_for_text(remark: &str) -> bool {
    if remark.contains(['"', '`', '=']) {
        return false;
    }
    let is_dots = |text: &str| text.contains("...") || text.contains('…');
    let starts_with_dots = is_dots(remark.split(char::is_alphanumeric).next().unwrap_or_default());
    let mut words = remark.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty());
    // Nearly every comment is told by its first word.
    let Some(first) = words.next() else { return false };
    if !starts_with_dots && ![POINTERS, PARTS, FILLERS, "unchanged omitted"].iter().any(|list| among(list, first)) {
        return false;
    }
    let words = Vec::from_iter([first].into_iter().chain(words).map(str::to_lowercase));
    let Some(last) = words.last().filter(|_| words.len() <= MOST_WORDS) else { return false };
    let sentence = format!(" {}", words.join(" "));
    let is_kept = ENDINGS.iter().any(|end| sentence.strip_suffix(end).is_some_and(|before| before.ends_with(' ')));
    let subject = words.iter().find(|word| !among(FILLERS, word)).unwrap_or(last);
    let (points, names_part) = (among(POINTERS, subject), words.iter().any(|word| among(PARTS, word)));
    let ends_with_part = among(PARTS, last) || (names_part && last == "here");
    if starts_with_dots {
        return is_kept || (points && (ends_with_part || words.len() <= 4)) || subject == "unchanged";
    }
    let is_plain = words.iter().all(|word| {
        [POINTERS, PARTS, FILLERS, "here"].iter().any(|list| among(list, word))
            || ENDINGS.iter().any(|end| end.split(' ').any(|part| part == word))
    });
    if is_kept {
        return sentence.ends_with("for brevity")
            || (points && names_part)
            || (is_plain && (names_part || subject == "rest"));
    }
    // `# Other imports` is a heading.
    let is_marked = is_dots(remark) || last == "here" || among("rest remainder keep unchanged", subject);
    is_plain && ends_with_part && is_marked && (points || subject == "unchanged")
}
