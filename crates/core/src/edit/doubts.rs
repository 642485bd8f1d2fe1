//! The ways in which an edit that has found its one place could still be carried over wrongly.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::lines::{Line, plain};
use super::steps::{Entry, Step};

/// After a line that ends so, the next one is indented further.
const OPENERS: [&str; 12] = [":", "{", "[", "(", ">", ",", "\\", "=", "|", " do", " then", "else"];

pub struct Edit<'e, 't> {
    pub real: &'e [Entry<'t>],
    pub old: &'e [Entry<'t>],
    pub new: &'e [Entry<'t>],
    pub steps: &'e [Step<'t>],
    /// The file's indentation for each of the model's.
    pub indents: &'e BTreeMap<&'t str, String>,
}

impl Edit<'_, '_> {
    pub fn is_in_doubt(&self) -> bool {
        self.may_be_indented_already()
            || self.may_leave_the_block()
            || self.moves_a_literal()
            || self.upsets_quotes()
            || self.loses_trailing_space()
    }

    /// A line keeps the file's bytes, though the model has changed the space at its end: a line break in Markdown.
    fn loses_trailing_space(&self) -> bool {
        let space = |entry: &Entry<'_>| entry.line.text.len() - entry.line.text.trim_end().len();
        let is_lost = |step: &Step<'_>| matches!(step, Step::Kept { real, old, new } if space(new) != space(old) && space(new) != space(real));
        self.steps.iter().any(is_lost)
    }

    fn is_moved(&self, line: &Line<'_>) -> bool {
        self.indents.get(line.indent()).is_some_and(|indent| indent != line.indent())
    }

    /// The model has got the old text's indentation wrong, and the new one's right.
    fn may_be_indented_already(&self) -> bool {
        let has_files_indent = |real: &Entry<'_>, old: &Entry<'_>, new: &Entry<'_>| {
            new.line.indent() == real.line.indent() && new.line.indent() != old.line.indent()
        };
        let is_so_changed =
            |step: &Step<'_>| matches!(step, Step::Changed { real, old, new } if has_files_indent(real, old, new));
        let indents = |entries: &'_ [Entry<'_>]| {
            HashSet::<String>::from_iter(entries.iter().map(|entry| entry.line.indent().to_owned()))
        };
        let only_in_file = &indents(self.real) - &indents(self.old);
        let goes_in_unasked = |pair: &[Entry<'_>]| {
            let (before, line) = (pair[0].line, pair[1].line);
            let opens = OPENERS.iter().any(|opener| before.text.trim_end().ends_with(opener));
            only_in_file.contains(line.indent()) && before.indent().len() < line.indent().len() && !opens
        };
        has_files_indent(&self.real[0], &self.old[0], &self.new[0])
            || self.steps.iter().any(is_so_changed)
            || self.new.windows(2).any(goes_in_unasked)
    }

    /// What is added at the margin after a blank line may be meant there: a function after the end of another.
    /// It is a sibling of the old text if it starts with the same word as one of that text's blocks.
    fn may_leave_the_block(&self) -> bool {
        let first_word =
            |entry: &Entry<'_>| entry.line.text.split(|c: char| !c.is_alphanumeric()).next().map(str::to_owned);
        let heads =
            self.old.windows(2).filter(|pair| pair[0].line.indent().is_empty() && !pair[1].line.indent().is_empty());
        let siblings: HashSet<_> = heads.map(|pair| first_word(&pair[0])).collect();
        let mut appended =
            self.steps.iter().rev().map_while(|step| if let Step::Added { new } = step { Some(new) } else { None });
        appended.any(|new| {
            !new.gap.is_empty()
                && new.line.indent().is_empty()
                && self.is_moved(&new.line)
                && !siblings.contains(&first_word(new))
        })
    }

    /// The indentation inside a here-document or a string of several lines is its content.
    fn moves_a_literal(&self) -> bool {
        // Of a literal that opens on the old text's last line, the model has shown nothing.
        let last = self.old.last().map(|entry| entry.line.text);
        let opens_shown_literal = |old: &Entry<'_>| opens_literal(&old.line) && Some(old.line.text) != last;
        let mut is_inside = false;
        for step in self.steps {
            let (new, is_shown) = match step {
                Step::Kept { old, new, .. } | Step::Changed { old, new, .. } => (new, opens_shown_literal(old)),
                Step::Added { new } => (new, false),
                Step::Removed { .. } => continue,
            };
            if is_inside && !matches!(step, Step::Kept { .. }) && self.is_moved(&new.line) {
                return true;
            }
            is_inside |= opens_literal(&new.line) && !is_shown;
        }
        false
    }

    /// A curly quote that the model types for the file's straight one would break the code that it adds. So would a
    /// plain quote or dash for a typographic one that stands inside a string or a pattern.
    fn upsets_quotes(&self) -> bool {
        let typographic = |entries: &[Entry<'_>]| {
            BTreeSet::from_iter(entries.iter().flat_map(|entry| entry.line.text.chars()).filter(|c| plain(*c) != *c))
        };
        let habits = &typographic(self.old) - &typographic(self.real);
        self.steps.iter().any(|step| match step {
            Step::Changed { real, old, new } => {
                let flattened = &typographic(&[*real]) - &typographic(&[*old]);
                let may_be_code = real.line.text.contains(['"', '\'', '`', '=', '[']);
                (may_be_code && !flattened.is_empty()) || !habits.is_disjoint(&typographic(&[*new]))
            }
            Step::Added { new } => !habits.is_disjoint(&typographic(&[*new])),
            Step::Kept { .. } | Step::Removed { .. } => false,
        })
    }
}

/// Whether a here-document or a string starts on this line, and goes on past it.
fn opens_literal(line: &Line<'_>) -> bool {
    let content = line.content();
    let is_open = |quote: &str| content.matches(quote).count() % 2 == 1;
    let is_docstring = content.starts_with("\"\"\"");
    let starts_word = |(_, rest): (&str, &str)| {
        rest.starts_with(|c: char| c.is_ascii_alphabetic() || "<-~'\"".contains(c))
            || rest.trim_start_matches([' ', '\'', '"']).starts_with(char::is_uppercase)
    };
    let is_heredoc = content.split_once("<<").is_some_and(starts_word);
    is_heredoc || (!is_docstring && ["\"", "'''", "`"].into_iter().any(is_open))
}
