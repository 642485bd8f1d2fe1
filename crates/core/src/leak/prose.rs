//! Follows the text before a piece of markup, to tell a call from an example of one.

use std::collections::VecDeque;

const END_OF_REASONING: &str = "</think>";
/// How much of the text before markup is searched for a cue.
const RECENT: usize = 160;
const CUES: &[&str] = &[
    "example",
    "e.g.",
    "for instance",
    "such as",
    "like this",
    "like so",
    "look like",
    "looks like",
    "syntax",
    "the format",
    "this format",
    "would ",
    "template",
    "do not ",
    "don't ",
    "never ",
    "not run",
    "will not ",
    "won't ",
    "refuse",
    "sample",
    "is written",
    "contains:",
    "said:",
    "says:",
    "例如",
    "示例",
];

#[derive(Default)]
pub struct Prose {
    recent: VecDeque<char>,
    /// The character and length of the fence that is open.
    fence: Option<(char, usize)>,
    line: Line,
    /// Something has been said, since the start or since the reasoning ended.
    begun: bool,
}

#[derive(Default)]
struct Line {
    indent: usize,
    /// The first character, and how many times it repeats.
    lead: Option<(char, usize)>,
    past_lead: bool,
    backtick_runs: usize,
}

impl Prose {
    /// Takes in the next character; true if it ended the model's reasoning.
    pub fn feed(&mut self, c: char) -> bool {
        let line = &mut self.line;
        line.backtick_runs += usize::from(c == '`' && self.recent.back() != Some(&'`'));
        match (&mut line.lead, c) {
            (_, '\n') => self.end_line(),
            (None, ' ') => line.indent += 1,
            (None, '\t') => line.indent += 4,
            (None, _) => line.lead = Some((c, 1)),
            (Some((lead, count)), _) if *lead == c && !line.past_lead => *count += 1,
            _ => line.past_lead = true,
        }
        self.begun |= !c.is_whitespace();
        if self.recent.len() == RECENT {
            self.recent.pop_front();
        }
        self.recent.push_back(c);
        let last = self.recent.iter().rev().take(END_OF_REASONING.len()).copied();
        let ended = c == '>' && last.eq(END_OF_REASONING.chars().rev()) && !self.is_code();
        if ended {
            *self = Self::default();
        }
        ended
    }

    fn end_line(&mut self) {
        let line = std::mem::take(&mut self.line);
        let Some((mark @ ('`' | '~'), length @ 3..)) = line.lead else { return };
        match self.fence {
            None if line.backtick_runs <= 1 => self.fence = Some((mark, length)),
            Some((open, least)) if open == mark && length >= least => self.fence = None,
            _ => {}
        }
    }

    pub fn is_blank(&self) -> bool {
        !self.begun
    }

    pub fn is_code(&self) -> bool {
        self.fence.is_some() || self.line.backtick_runs % 2 == 1
    }

    /// Whether what comes next is quoted, part of a sentence, indented as code, or announced as an example.
    pub fn introduces_example(&self) -> bool {
        let recent = self.recent.iter().collect::<String>().to_lowercase().replace('’', "'");
        let before = recent.trim_end();
        let paragraph = before.rsplit('\n').next().unwrap_or(before);
        (self.begun && self.line.indent >= 4)
            || matches!(self.line.lead, Some(('>', _)))
            || recent.ends_with(['"', '\'', '“', '('])
            || (recent.ends_with(' ')
                && recent.trim_end_matches(' ').ends_with(|c: char| c.is_alphanumeric() || ",:".contains(c)))
            || CUES.iter().any(|cue| paragraph.contains(cue))
    }

    /// Whether what comes next stands on its own, and not in the middle of a sentence.
    pub fn is_between_sentences(&self) -> bool {
        let last = self.recent.iter().rev().find(|c| **c != ' ');
        last.is_none_or(|c| matches!(c, '\n' | '.' | ':' | '!' | '>' | '。' | '：'))
    }
}
