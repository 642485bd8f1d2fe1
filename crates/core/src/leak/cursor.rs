//! A position in markup, which remembers whether a failure came from the text running out.

use crate::json::Json;
use crate::names;
use crate::syntax::{Reader, Unreadable};

pub struct Cursor<'a> {
    pub rest: &'a str,
    /// More text could have changed some answer given so far.
    pub ran_out: bool,
    /// The tool of the call being read, once there is no doubt that it is a call.
    pub tool: Option<&'a str>,
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { rest: text, ran_out: false, tool: None }
    }

    /// Whether `token` comes next, after any white space.
    pub fn sees(&mut self, token: &str) -> bool {
        let rest = self.rest.trim_start();
        self.ran_out |= rest.len() < token.len() && token.starts_with(rest);
        rest.starts_with(token)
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
        self.eat(token).then_some(())
    }

    /// A name or a key, with or without quotes.
    pub fn word(&mut self) -> Option<&'a str> {
        let quote = ["\"", "'"].into_iter().find(|quote| self.eat(quote));
        let text = self.rest.trim_start();
        let in_word = |c: char| c.is_alphanumeric() || "_-.:$/@".contains(c) || (c == ' ' && quote.is_some());
        let (word, rest) = text.split_at(text.find(|c| !in_word(c)).unwrap_or(text.len()));
        self.ran_out |= rest.is_empty();
        self.rest = rest;
        (!word.is_empty() && quote.is_none_or(|quote| self.eat(quote))).then_some(word)
    }

    /// The name of the tool.
    pub fn name(&mut self) -> Option<&'a str> {
        self.tool = Some(self.word()?);
        self.tool
    }

    /// Raw text up to the first of `closers`, which is left to be read.
    pub fn before(&mut self, closers: &[&str]) -> Option<&'a str> {
        let starts = self.rest.match_indices(['<', ']', '"']).map(|(at, _)| at);
        let end = starts.into_iter().find(|&at| closers.iter().any(|closer| self.rest[at..].starts_with(closer)));
        self.ran_out |= end.is_none();
        let (text, rest) = self.rest.split_at(end?);
        self.rest = rest;
        Some(text)
    }

    /// A raw value and its closer. One that holds an `opener` has swallowed the next field, and has no clear end.
    pub fn value(&mut self, closer: &str, opener: &str) -> Option<&'a str> {
        let text = self.before(&[closer]).filter(|text| !text.contains(opener))?;
        self.expect(closer).map(|()| text)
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
        let value = read(&mut reader).inspect_err(|why| self.ran_out |= *why == Unreadable::CutOff).ok()?;
        self.rest = reader.rest();
        Some(value)
    }
}
