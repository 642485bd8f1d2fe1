//! Walks a message, and stops where a call may start. A text that is still arriving can be walked again as it grows.

use std::sync::{Arc, OnceLock};

use super::cursor::{Cursor, is_word_char};
use super::offered::Offered;
use super::prose::{Position, Prose};
use super::read::{self, End, Run, beside};
use super::{labelled, lead_in, notice, turn};
use crate::template::tokens::ENDS_OF_REASONING;
use crate::tool::Toolbox;
use crate::{syntax, template};

/// Held text up to this length is read again at every piece. Beyond it, only each time it has doubled.
const READ_EAGERLY: usize = 512;
/// Readings that come to nothing may cost this many passes over the text. After that, nothing more is read.
const MOST_PASSES: usize = 16;

#[derive(Default)]
pub struct Detector {
    /// All before this is known to hold no call that is still to be told of.
    at: usize,
    read_again_at: usize,
    prose: Prose,
    /// A call has gone by that is not run. To run only those that follow would be to run half of a plan.
    has_earlier_call: bool,
    /// Markup has gone by whose end is not known, so what follows may be its content.
    has_broken_call: bool,
    wasted: usize,
    /// JSON up to here has been searched for arguments beside a name.
    searched: usize,
    /// Where the last reasoning ends, once that has been asked.
    answer_at: Option<usize>,
    /// The last character that is no white space, once the text is whole.
    last_visible: Option<char>,
    names: Arc<OnceLock<Vec<String>>>,
}

pub(super) struct Found {
    pub start: usize,
    pub run: Run,
    /// It ends the message, and nothing around it casts doubt on it.
    pub may_run: bool,
    /// What comes before it suggests that it is not meant to run now.
    pub may_be_shown: bool,
}

enum Finding {
    Text,
    /// It is no call, or none that counts, up to here.
    SkipTo(usize),
    /// Only more text can tell.
    Wait,
    Call(Run),
}

impl Detector {
    /// Takes all of the text so far, and says how much of it is known to be no call.
    pub fn shown(&mut self, text: &str, tools: &dyn Toolbox) -> usize {
        if text.len() >= self.read_again_at {
            self.walk(text, tools, false);
            let held = text.len() - self.at;
            self.read_again_at = if held > READ_EAGERLY { text.len() + held } else { 0 };
        }
        self.at
    }

    pub(super) fn finish(mut self, text: &str, tools: &dyn Toolbox) -> Option<Found> {
        self.last_visible = text.trim_end().chars().next_back();
        let run = self.walk(text, tools, true)?;
        let is_plain = self.prose.position() != Position::InSentence && !self.prose.is_indented();
        let before = &text[..self.at];
        let may_be_shown = run.follows_turn || turn::is_in(before) || lead_in::casts_doubt(before);
        let may_run = run.end == End::Complete && is_plain && !self.has_earlier_call && !self.has_broken_call;
        Some(Found { start: self.at, run, may_run, may_be_shown })
    }

    fn walk(&mut self, text: &str, tools: &dyn Toolbox, is_whole: bool) -> Option<Run> {
        let offered = Offered { tools, names: Arc::clone(&self.names) };
        while let Some(c) = text[self.at..].chars().next() {
            match self.look_at(text, c, &offered, is_whole) {
                Finding::Text => {
                    self.prose.feed(c);
                    self.at += c.len_utf8();
                }
                Finding::SkipTo(end) => self.at = end,
                Finding::Wait => break,
                Finding::Call(run) => return Some(run),
            }
        }
        None
    }

    fn look_at(&mut self, text: &str, c: char, offered: &Offered<'_>, is_whole: bool) -> Finding {
        let (rest, position) = (&text[self.at..], self.prose.position());
        let starts_word = c.is_alphabetic() && !self.prose.is_in_word();
        if !(starts_word || "<[]{\"*`".contains(c)) || self.prose.is_code() {
            return Finding::Text;
        }
        let mut cursor = Cursor::new(rest);
        if let Some(end) = ENDS_OF_REASONING.iter().find(|end| cursor.touches(end)) {
            return self.end_reasoning(self.at + end.len());
        }
        let mut may_grow = cursor.ran_out;
        let mut test = |start: &str, test: &dyn Fn(&mut Cursor<'_>) -> bool| {
            let mut cursor = Cursor::new(start);
            let holds = test(&mut cursor);
            may_grow |= cursor.ran_out;
            holds
        };
        let is_in_call_position = !matches!(position, Position::InSentence | Position::Attached);
        let finding = if c == '{'
            && is_whole
            && let Some(run) = self.read_labelled(text, offered)
        {
            Finding::Call(run)
        } else if self.prose.is_quotation() {
            Finding::Text
        } else if is_whole
            && is_in_call_position
            && let Some(run) = self.read_beside(text, c, offered)
        {
            Finding::Call(run)
        } else if (!starts_word || (is_in_call_position && c == 't') || rest.starts_with("to=functions."))
            && test(rest, &|cursor| notice::is_markup(cursor, position, offered))
        {
            self.read_markup(text, offered, is_whole)
        } else if (c == '`' && !self.prose.has_begun)
            || (is_in_call_position && matches!(c, '{' | '['))
            || (is_in_call_position
                && starts_word
                && test(rest, &|cursor| notice::is_bare_call(cursor, position, offered)))
        {
            self.read_bare(text, self.at, offered, is_whole)
        } else if c == '{'
            && let Some(start) = self.start_of_name(text, offered)
            && test(rest, &notice::starts_arguments)
        {
            // "I will call bash{…}" is noticed, but the name has been shown already, and the call is not run.
            let finding = self.read_bare(text, start, offered, is_whole);
            self.has_earlier_call |= matches!(finding, Finding::Call(_)) && is_whole;
            finding
        } else {
            Finding::Text
        };
        if may_grow && !is_whole && matches!(finding, Finding::Text) { Finding::Wait } else { finding }
    }

    fn read_labelled(&mut self, text: &str, offered: &Offered<'_>) -> Option<Run> {
        if self.wasted > MOST_PASSES * text.len() || !matches!(self.last_visible, Some('}' | ']' | ')' | '>')) {
            return None;
        }
        // Broken JSON may have lost a quotation mark.
        if self.prose.is_quotation() && (self.prose.is_block_quote() || !labelled::ends_in_key(&text[..self.at])) {
            return None;
        }
        let name = labelled::name_before(&text[..self.at], offered)?;
        let mut cursor = Cursor::new(&text[self.at..]);
        let run = labelled::read(name, &mut cursor);
        self.wasted += text.len() - self.at - cursor.rest.len();
        run
    }

    /// Arguments beside a name, with no markup. Such a call is never run, so a stream need not wait for it.
    fn read_beside(&mut self, text: &str, c: char, offered: &Offered<'_>) -> Option<Run> {
        let rest = &text[self.at..];
        if c == '`' && !self.prose.has_begun && self.is_in_answer(text) {
            return beside::notice(syntax::unfence(rest).ok()?.0, offered).map(Run::only_noticed);
        }
        let is_object = rest.strip_prefix('[').unwrap_or(rest).trim_start().starts_with('{');
        if !is_object || self.at < self.searched || self.prose.is_indented() {
            return None;
        }
        let mut cursor = Cursor::new(rest);
        let json = cursor.json();
        self.searched = if cursor.ran_out { text.len() } else { text.len() - cursor.rest.len() };
        let call = beside::notice(json?, offered)?;
        let after = cursor.rest;
        let is_last = is_silent(after.strip_prefix('}').unwrap_or(after)) || ends_with_reasoning(after);
        let counts = is_last || (self.has_own_line(after) && self.is_in_answer(text));
        if counts { Some(Run::only_noticed(call)) } else { None }
    }

    fn is_in_answer(&mut self, text: &str) -> bool {
        let last_end = || ENDS_OF_REASONING.iter().filter_map(|end| text.rfind(end)).max().unwrap_or(0);
        self.at >= *self.answer_at.get_or_insert_with(last_end)
    }

    /// Whether what starts here, and has `after` behind it, shares its lines with nothing.
    fn has_own_line(&self, after: &str) -> bool {
        // A bracket would show it to be a part of some larger value.
        let ends_line = after.trim_start_matches([' ', '\t', '\r']).starts_with('\n')
            && !after.trim_start().starts_with([']', '}']);
        ends_line && self.prose.position() == Position::LineStart && !self.prose.is_indented()
    }

    /// Where the name of a tool starts that the text so far ends with.
    fn start_of_name(&self, text: &str, offered: &Offered<'_>) -> Option<usize> {
        let before = &text[text.ceil_char_boundary(self.at.saturating_sub(128))..self.at];
        let word = &before[before.trim_end_matches(is_word_char).len()..];
        if !word.is_empty() && offered.has(word) { Some(self.at - word.len()) } else { None }
    }

    fn end_reasoning(&mut self, end: usize) -> Finding {
        self.prose = Prose::default();
        self.has_earlier_call = false;
        Finding::SkipTo(end)
    }

    /// Markup counts whatever follows it, unless that shows it to have been a part of reasoning that went on, or led to an answer.
    fn read_markup(&mut self, text: &str, offered: &Offered<'_>, is_whole: bool) -> Finding {
        let run = self.read(text, self.at, offered);
        if run.end == End::Complete {
            return Finding::Call(run);
        }
        // A `</think>` in a value that is still open may be that value's own.
        if run.may_grow && !is_whole {
            return Finding::Wait;
        }
        let after = self.at + run.length;
        let mut starts = text[after..].match_indices(['<', '[']).map(|(at, _)| after + at);
        let end_at = |at: usize| Some(at + ENDS_OF_REASONING.iter().find(|end| text[at..].starts_with(**end))?.len());
        let Some(end) = starts.find_map(end_at) else { return Finding::Call(run) };
        let thought = ENDS_OF_REASONING.iter().find_map(|tag| text[..end].strip_suffix(tag)).unwrap_or_default();
        if thought.trim_end().ends_with(['>', '}', ']']) && ends_with_reasoning(&text[thought.len()..]) {
            return Finding::Call(run);
        }
        self.wasted += run.cost;
        self.has_broken_call |= matches!(run.end, End::CutOff | End::Broken(_));
        self.end_reasoning(end)
    }

    /// With no markup, a call counts only if it ends the message, or is JSON on a line of its own.
    fn read_bare(&mut self, text: &str, start: usize, offered: &Offered<'_>, is_whole: bool) -> Finding {
        let run = self.read(text, start, offered);
        let (is_fenced, is_named) = (text[start..].starts_with('`'), run.name.is_some());
        let has_markup = || run.has_markup || text[start..start + run.length].contains("\"tool_calls\"");
        let (calls, after) = text[start..].split_at(text[start..start + run.length].trim_end().len());
        let is_json = calls.trim_start_matches('[').trim_start().starts_with('{');
        let stands_alone = is_json && self.has_own_line(after) && run.calls.iter().any(|call| offered.has(&call.name));
        match run.end {
            End::Complete => return Finding::Call(run),
            _ if run.may_grow && !is_whole => return Finding::Wait,
            End::CutOff if is_named => return Finding::Call(run),
            End::Followed if !is_fenced && ends_with_reasoning(after) => return Finding::Call(run),
            End::Followed if !is_fenced && (stands_alone || has_markup()) => {
                return self.read_markup(text, offered, is_whole);
            }
            End::Followed if !is_fenced => {
                self.has_earlier_call = true;
                self.wasted += run.cost;
                self.prose.feed('}');
                return Finding::SkipTo(start + run.length);
            }
            End::Broken(_) if !is_fenced && !is_whole => return Finding::Wait,
            End::Broken(_) if !is_fenced && matches!(self.last_visible, Some('}' | ')' | ']' | '>')) => {
                return Finding::Call(run);
            }
            End::Broken(_) if !is_fenced => self.has_broken_call = true,
            _ => {}
        }
        self.wasted += run.cost;
        Finding::Text
    }

    fn read(&mut self, text: &str, start: usize, offered: &Offered<'_>) -> Run {
        if self.wasted > MOST_PASSES * text.len() {
            self.has_broken_call = true;
            return Run::default();
        }
        read::run(&text[start..], offered)
    }
}

/// Whether `rest` only closes the reasoning, so that the turn has no answer.
fn ends_with_reasoning(rest: &str) -> bool {
    let answer = ENDS_OF_REASONING.iter().find_map(|end| rest.trim_start().strip_prefix(end));
    answer.is_some_and(is_silent)
}

/// Whether `text` has nothing but a token that ends the turn.
fn is_silent(text: &str) -> bool {
    let text = text.trim_start();
    let token = template::token_at(text).filter(|_| turn::starts(text));
    text[token.unwrap_or(0)..].trim_start().is_empty()
}
