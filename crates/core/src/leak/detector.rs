//! Finds leaked calls in text that arrives in pieces, holding back only what may be one.

use super::cursor::Cursor;
use super::prose::Prose;
use super::{Call, GRAMMARS, Grammar, Leak, WEAK_OPENERS, hermes, typing};
use crate::outcome::{Cause, Refusal};
use crate::pipeline::{MAX_BYTES, find_tool};
use crate::tool::{Options, Toolbox};

/// Held text up to this length is read again at every piece. Beyond it, only each time it has doubled.
const READ_EAGERLY: usize = 512;

#[derive(Default)]
pub struct Detector {
    held: String,
    read_again_at: usize,
    prose: Prose,
    earlier: Earlier,
    last_char: Option<char>,
}

/// Markup that has already gone by, since the reasoning ended.
#[derive(Default, PartialEq)]
enum Earlier {
    #[default]
    Nothing,
    /// It was announced as an example, and so is whatever follows.
    Example,
    /// A whole call with text after it. To run only the calls that follow would be to run half of a plan.
    Call,
    /// A call to this tool that could not be read. What follows may be its content.
    Broken(String),
}

enum Attempt {
    /// Calls, up to the end of the text.
    Calls(Vec<Call>),
    /// The text ends inside the markup, in a call to this tool if that much is known.
    Unfinished(Option<String>),
    /// Calls with text after them, and their length.
    Followed(usize),
    Broken(String),
    Text,
}

impl Detector {
    /// Takes the next piece, and returns the text that is now known not to be a call.
    pub fn push(&mut self, piece: &str, tools: &dyn Toolbox) -> String {
        self.held.push_str(piece);
        self.last_char = piece.trim_end().chars().next_back().or(self.last_char);
        if self.held.len() < self.read_again_at {
            return String::new();
        }
        let released = self.release(tools, false).0;
        self.read_again_at = if self.held.len() > READ_EAGERLY { 2 * self.held.len() } else { 0 };
        released
    }

    /// How many bytes are held back.
    pub fn held(&self) -> usize {
        self.held.len()
    }

    /// Ends the message. Returns the text that was still held and is no call, and the calls.
    pub fn finish(mut self, tools: &dyn Toolbox, options: Options<'_>) -> (String, Option<Leak>) {
        let (text, last) = self.release(tools, true);
        let refused =
            |name: &str, cut_off| Some(Leak::Refused(Box::new(Refusal::new(name, Cause::Markup { cut_off }))));
        let leak = match (last, &self.earlier) {
            (Attempt::Calls(calls), Earlier::Nothing) => Some(typing::judge(calls, tools, options)),
            (Attempt::Calls(calls), _) => refused(calls.first().map_or("", |call| &call.name), false),
            (Attempt::Unfinished(Some(name)), _) => refused(&name, true),
            (_, Earlier::Broken(name)) if matches!(self.last_char, Some('>' | '}' | ']')) => refused(name, false),
            _ => None,
        };
        (text, leak)
    }

    /// Gives up held text as far as the first place where a call may start, and says what starts there.
    fn release(&mut self, tools: &dyn Toolbox, is_whole: bool) -> (String, Attempt) {
        let (mut at, mut last) = (0, Attempt::Text);
        while let Some(next) = self.held[at..].chars().next() {
            let mut length = next.len_utf8();
            match self.attempt(at, tools) {
                Attempt::Text => {}
                Attempt::Followed(markup) => {
                    self.earlier = Earlier::Call;
                    length = markup;
                }
                Attempt::Broken(name) => self.earlier = Earlier::Broken(name),
                Attempt::Unfinished(None) if is_whole => {}
                // A sentence about markup looks like a call whose value never ends.
                Attempt::Unfinished(_)
                    if is_whole && (!self.prose.is_between_sentences() || self.held[at..].contains("</think>")) =>
                {
                    let end = self.held[at..].find("</think>");
                    length = end.unwrap_or(self.held.len() - at);
                }
                pending => {
                    last = pending;
                    break;
                }
            }
            for c in self.held[at..at + length].chars() {
                if self.prose.feed(c) {
                    self.earlier = Earlier::Nothing;
                }
            }
            at += length;
        }
        (self.held.drain(..at).collect(), last)
    }

    fn attempt(&mut self, at: usize, tools: &dyn Toolbox) -> Attempt {
        let text = &self.held[at..];
        let may_open =
            text.starts_with(['<', '[', ']']) || (self.prose.is_blank() && text.starts_with(['{', '`', 't']));
        if !may_open || self.prose.is_code() || self.earlier == Earlier::Example || text.len() > MAX_BYTES {
            return Attempt::Text;
        }
        let bare = self.prose.is_blank().then_some(&hermes::BARE);
        let grammars = || GRAMMARS.iter().chain(bare);
        let opens = |grammar: &&Grammar| grammar.openers.iter().any(|opener| text.starts_with(opener));
        if !grammars().any(|grammar| opens(&grammar)) {
            let may_grow = grammars().flat_map(|grammar| grammar.openers).any(|opener| opener.starts_with(text));
            return if may_grow { Attempt::Unfinished(None) } else { Attempt::Text };
        }
        if self.prose.introduces_example() {
            self.earlier = Earlier::Example;
            return Attempt::Text;
        }
        let is_weak = WEAK_OPENERS.iter().any(|opener| text.starts_with(opener));
        let counts = |name: &str| {
            !is_weak
                || tools.get(name).is_some()
                || find_tool(tools, name, "").is_ok_and(|found| found.change.is_some())
        };
        let attempts = grammars().filter(opens).map(|grammar| match read(grammar, text, tools) {
            Attempt::Calls(calls) if !calls.iter().all(|call| counts(&call.name)) => Attempt::Unfinished(None),
            Attempt::Unfinished(name) => Attempt::Unfinished(name.filter(|name| counts(name))),
            Attempt::Broken(name) if !counts(&name) || !text.starts_with(['<', ']']) && is_weak => Attempt::Text,
            other => other,
        });
        attempts.min_by_key(Attempt::rank).unwrap_or(Attempt::Text)
    }
}

impl Attempt {
    /// Among grammars that share an opener, the one that got furthest is the one that was meant.
    fn rank(&self) -> u8 {
        match self {
            Self::Calls(_) => 0,
            Self::Unfinished(Some(_)) => 1,
            Self::Unfinished(None) => 2,
            Self::Followed(_) => 3,
            Self::Broken(_) => 4,
            Self::Text => 5,
        }
    }
}

/// Reads calls of one grammar for as long as they go on.
fn read(grammar: &Grammar, text: &str, tools: &dyn Toolbox) -> Attempt {
    let mut cursor = Cursor::new(text);
    let mut calls: Vec<Call> = Vec::new();
    loop {
        while cursor.eat_any(grammar.wrappers) {}
        let (rest, opened) = (cursor.rest, text[..text.len() - cursor.rest.len()].trim_end());
        let ends_in_opener = grammar.openers.iter().any(|opener| opened.ends_with(opener));
        if rest.trim().is_empty() && !calls.is_empty() && !(ends_in_opener && opened.ends_with('>')) {
            return Attempt::Calls(calls);
        }
        cursor.tool = None;
        match ((grammar.read)(&mut cursor, tools), cursor.tool.map(str::to_owned)) {
            (Some(more), _) => calls.extend(more),
            (None, name) if cursor.ran_out => return Attempt::Unfinished(name.or(calls.pop().map(|call| call.name))),
            (None, Some(name)) => return Attempt::Broken(name),
            (None, None) if calls.is_empty() => return Attempt::Text,
            (None, None) => return Attempt::Followed(text.len() - rest.len()),
        }
    }
}
