//! Server-sent events and JSON lines: splits a stream into frames, and loses no byte of it.

use std::borrow::Cow;

use crate::store::files::BOM;
use toolsplint_core::engine::{Json, syntax};

/// How a stream marks the end of a frame.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Framing {
    /// By a blank line.
    #[default]
    Events,
    Lines,
}

impl Framing {
    /// What a `frame` that was left open lacks.
    pub fn end_of(self, frame: &[u8]) -> &'static [u8] {
        if self == Self::Lines || frame.ends_with(b"\n") { b"\n" } else { b"\n\n" }
    }
}

#[derive(Default)]
pub struct Splitter {
    framing: Framing,
    buffer: Vec<u8>,
    /// Where the frame and the line that are not yet whole start, and how far that line has been searched.
    frame: usize,
    line: usize,
    searched: usize,
}

impl Splitter {
    pub fn new(framing: Framing) -> Self {
        Self { framing, ..Self::default() }
    }

    pub fn push(&mut self, bytes: &[u8]) {
        self.buffer.drain(..self.frame);
        self.line -= self.frame;
        self.searched -= self.frame;
        self.frame = 0;
        self.buffer.extend_from_slice(bytes);
    }

    /// The next whole frame, with what ends it.
    pub fn pop(&mut self) -> Option<Vec<u8>> {
        while let Some(found) = memchr::memchr2(b'\n', b'\r', &self.buffer[self.searched..]) {
            let at = self.searched + found;
            self.searched = match self.buffer[at..] {
                // It may be half of a CRLF.
                [b'\r'] => return None,
                [b'\r', b'\n', ..] => at + 2,
                _ => at + 1,
            };
            if std::mem::replace(&mut self.line, self.searched) == at || self.framing == Framing::Lines {
                return Some(self.buffer[std::mem::replace(&mut self.frame, self.line)..self.line].to_vec());
            }
        }
        self.searched = self.buffer.len();
        None
    }

    pub fn waiting(&self) -> usize {
        self.buffer.len() - self.frame
    }

    /// Gives up what has not made a whole frame.
    pub fn rest(&mut self) -> Vec<u8> {
        let Self { mut buffer, frame, .. } = std::mem::replace(self, Self::new(self.framing));
        buffer.split_off(frame)
    }
}

/// What a frame, or a whole body, carries.
pub enum Data {
    Event(Json),
    /// An event with characters that no Rust string can hold, which have been replaced.
    Lossy(Json),
    /// `[DONE]`.
    Done,
    /// It starts as an event, or a lenient client could take it for one, but it cannot be read.
    Unreadable,
    Nothing,
}

impl Data {
    pub fn of_frame(frame: &[u8]) -> Self {
        let text = String::from_utf8_lossy(frame);
        let lines = text.trim_start_matches(BOM).split(['\n', '\r']);
        if lines.clone().any(is_stray_data) {
            return Self::Unreadable;
        }
        let data = lines.filter_map(|line| line.strip_prefix("data:")).map(Cow::from).reduce(|mut all, line| {
            all.to_mut().extend(["\n", &line]);
            all
        });
        Self::parse(&data.unwrap_or_default(), matches!(text, Cow::Owned(_)))
    }

    pub fn of_body(body: &[u8]) -> Self {
        let text = String::from_utf8_lossy(body);
        Self::parse(text.trim_start_matches(BOM), matches!(text, Cow::Owned(_)))
    }

    fn parse(data: &str, is_lossy: bool) -> Self {
        match data.trim() {
            "[DONE]" => Self::Done,
            data if !data.contains('{') => Self::Nothing,
            data if !data.starts_with('{') => Self::Unreadable,
            data => match syntax::strict(data) {
                Ok(event) if is_lossy => Self::Lossy(event),
                Ok(event) => Self::Event(event),
                Err(_) => syntax::strict(&syntax::without_lone_surrogates(data)).map_or(Self::Unreadable, Self::Lossy),
            },
        }
    }

    pub fn into_event(self) -> Option<Json> {
        match self {
            Self::Event(event) | Self::Lossy(event) => Some(event),
            _ => None,
        }
    }
}

/// Whether a line is bare JSON or an indented `data:`. The standard ignores both, and some clients do not.
fn is_stray_data(line: &str) -> bool {
    let trimmed = line.trim_start();
    trimmed.starts_with(['{', '[']) || (trimmed.starts_with("data:") && trimmed != line)
}

/// The frame of an event, named after its `type` if it has one.
pub fn encode(event: &Json) -> String {
    match event.non_empty_text("type").filter(|name| !name.contains(['\n', '\r'])) {
        Some(name) => format!("event: {name}\ndata: {event}\n\n"),
        None => format!("data: {event}\n\n"),
    }
}
