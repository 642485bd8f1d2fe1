//! A position in markup, which remembers whether a failure came from the text running out.

use crate::json::Json;
use crate::names;
use crate::syntax::{Reader, Unreadable};

/// No name or key is longer.
const LONGEST_WORD: usize = 256;

#[derive(Clone, Default)]
pub struct Cursor<'a> {
    pub rest: &'a str,
    /// More text could have changed some answer given so far.
    pub ran_out: bool,
    /// The tool of the call being read, once there is no doubt that it is a call.
    pub tool: Option<&'a str>,
    /// Why its JSON could not be read.
    pub unreadable: Option<Unreadable>,
}

pub fn is_word_char(c: char) -> bool {
    c.is_alphanumeric() || "_-.:$/@".contains(c)
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { rest: text, ..Self::default() }
    }

    /// What `read` finds here. If that is nothing, the cursor stays where it was.
    pub fn attempt<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let start = self.rest;
        let found = read(self);
        if found.is_none() {
            self.rest = start;
        }
        found
    }

    /// Whether `token` comes next, with no white space before it.
    pub fn touches(&mut self, token: &str) -> bool {
        self.ran_out |= self.rest.len() < token.len() && token.starts_with(self.rest);
        self.rest.starts_with(token)
    }

    /// Whether `token` comes next, after any white space.
    pub fn sees(&mut self, token: &str) -> bool {
        let rest = self.rest.trim_start();
        self.ran_out |= rest.len() < token.len() && token.starts_with(rest);
        rest.starts_with(token)
    }

    pub fn sees_any(&mut self, tokens: &[&str]) -> bool {
        tokens.iter().any(|token| self.sees(token))
    }

    pub fn eat(&mut self, token: &str) -> bool {
        let seen = self.sees(token);
        if seen {
            self.rest = &self.rest.trim_start()[token.len()..];
        }
        seen
    }

    pub fn eat_any(&mut self, tokens: &[&str]) -> bool {
        tokens.iter().any(|token| self.eat(token))
    }

    pub fn expect(&mut self, token: &str) -> Option<()> {
        if self.eat(token) { Some(()) } else { None }
    }

    /// The characters from here on that `test` holds for.
    pub fn take_while(&mut self, test: impl Fn(char) -> bool) -> &'a str {
        let window = &self.rest[..self.rest.floor_char_boundary(LONGEST_WORD)];
        let (taken, rest) = self.rest.split_at(window.find(|c| !test(c)).unwrap_or(window.len()));
        self.ran_out |= rest.is_empty();
        self.rest = rest;
        taken
    }

    /// A name or a key, with or without quotes.
    pub fn word(&mut self) -> Option<&'a str> {
        let quote = ["\"", "'"].into_iter().find(|quote| self.eat(quote));
        self.rest = self.rest.trim_start();
        let word = self.take_while(|c| is_word_char(c) || (c == ' ' && quote.is_some()));
        if word.is_empty() || quote.is_some_and(|quote| !self.eat(quote)) { None } else { Some(word) }
    }

    /// Raw text up to the first of `closers`, which is left to be read.
    pub fn before(&mut self, closers: &[&str]) -> Option<&'a str> {
        let mut starts = self.rest.match_indices(['<', ']', '"', '*']).map(|(at, _)| at);
        let Some(end) = starts.find(|&at| closers.iter().any(|closer| self.rest[at..].starts_with(closer))) else {
            self.ran_out = true;
            return None;
        };
        let (text, rest) = self.rest.split_at(end);
        self.rest = rest;
        Some(text)
    }

    /// A raw value and its closer. One that holds an `opener` has swallowed the next field, and has no clear end.
    pub fn value(&mut self, closer: &str, opener: &str) -> Option<&'a str> {
        let text = self.before(&[closer]).filter(|text| !text.contains(opener))?;
        self.expect(closer)?;
        Some(text)
    }

    /// What `item` reads, or several such between square brackets.
    pub fn one_or_list<T>(&mut self, item: impl Fn(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        let is_list = self.eat("[");
        let mut items = vec![item(self)?];
        while is_list && self.eat(",") && !self.sees("]") {
            items.push(item(self)?);
        }
        if !is_list || self.eat("]") { Some(items) } else { None }
    }

    /// The text of a JSON value, which the engine will read again.
    pub fn json(&mut self) -> Option<&'a str> {
        let start = self.rest.trim_start();
        self.read(|reader| reader.value(""))?;
        Some(&start[..start.len() - self.rest.len()])
    }

    pub fn keyword_arguments(&mut self) -> Option<Json> {
        self.read(Reader::keyword_arguments)
    }

    fn read(&mut self, read: impl FnOnce(&mut Reader<'a>) -> Result<Json, Unreadable>) -> Option<Json> {
        let mut reader = Reader::lenient(self.rest.trim_start(), &names::is_path);
        let value = read(&mut reader);
        self.rest = reader.rest();
        match value {
            Ok(value) => return Some(value),
            Err(Unreadable::CutOff) => self.ran_out = true,
            Err(why) => self.unreadable = Some(why),
        }
        None
    }
}
