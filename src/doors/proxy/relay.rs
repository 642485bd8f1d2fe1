//! Turns upstream streams into the client's. Frames go on as they came, in order, until one has to change.

use std::collections::VecDeque;

use super::api::{Api, EventKind, EventWriter};
use super::context::RequestContext;
use super::failure::Failure;
use super::reply::ReplyEdit;
use super::response_reader::{ResponseReader, shorten_by};
use toolsplint_core::engine::Json;

struct Frame {
    bytes: Vec<u8>,
    kind: EventKind,
    /// The reply's text before and after it, by length.
    text: (usize, usize),
}

pub struct Relay {
    api: &'static dyn Api,
    pub response: ResponseReader,
    writer: Box<dyn EventWriter>,
    held: VecDeque<Frame>,
    held_size: usize,
    /// The client's stream is no longer the upstream's.
    has_diverged: bool,
    has_opened: bool,
    /// What is ready for the client.
    pub out: Vec<u8>,
}

impl Relay {
    pub fn new(context: &RequestContext) -> Self {
        let (response, writer) = (ResponseReader::new(context), (context.api.profile().writer)());
        Self {
            api: context.api,
            response,
            writer,
            held: VecDeque::new(),
            held_size: 0,
            has_diverged: false,
            has_opened: false,
            out: Vec::new(),
        }
    }

    /// Takes the next frame, and lets go of all that need not be held.
    pub fn push(&mut self, context: &RequestContext, bytes: Vec<u8>) -> EventKind {
        let (data, before) = (self.api.decode(&bytes), self.response.reply.text.len());
        // It is held before it is read, so that a fault in the reading cannot lose it.
        self.held_size += bytes.len();
        self.held.push_back(Frame { bytes, kind: EventKind::Plain, text: (before, before) });
        let kind = self.response.read_frame(context, &data);
        if let Some(frame) = self.held.back_mut() {
            frame.kind = kind;
            frame.text.1 = self.response.reply.text.len();
        }
        let mut event = if self.held.len() == 1 { data.into_event() } else { None };
        while let Some(next) = self.next_free(context) {
            for _ in 0..=next {
                let Some(frame) = self.held.pop_front() else { break };
                self.held_size -= frame.bytes.len();
                self.send(frame, event.take());
            }
        }
        kind
    }

    /// The position of the first frame that starts no text, if it is free to go.
    fn next_free(&self, context: &RequestContext) -> Option<usize> {
        let (position, frame) = self.held.iter().enumerate().find(|(_, frame)| frame.kind != EventKind::TextStart)?;
        let is_free = match frame.kind {
            EventKind::Error | EventKind::Last => return None,
            // Even a valid call waits for the end, since copies of it may follow.
            EventKind::Call(_) | EventKind::Ending => false,
            _ => frame.text.1 <= self.response.shown() && !self.response.reply.is_garbled,
        };
        if is_free || !context.acts() { Some(position) } else { None }
    }

    /// Whether a call has reached the client, after which the model is not asked again.
    pub fn is_committed(&self, context: &RequestContext) -> bool {
        !self.response.reply.foreign_calls.is_empty() || !context.acts()
    }

    pub fn is_holding(&self) -> bool {
        !self.held.is_empty()
    }

    /// The memory that the response takes.
    pub fn size(&self) -> usize {
        self.held_size + self.response.reply.text.len() + self.response.reply.reasoning.len()
    }

    pub fn keep_alive(&mut self) {
        let event = self.writer.keep_alive(&self.response.reply);
        self.write(&event);
    }

    fn write(&mut self, event: &Json) {
        self.out.extend(self.api.encode(event).as_bytes());
    }

    fn close(&mut self, is_continued: bool) {
        self.out.extend(self.writer.close(is_continued).iter().flat_map(|event| self.api.encode(event).into_bytes()));
    }

    fn write_fitted(&mut self, events: impl IntoIterator<Item = Json>) {
        for event in events {
            if let Some(event) = self.writer.fit(event) {
                self.write(&event);
            }
        }
    }

    /// `event` is the frame's, if it is at hand.
    fn send(&mut self, frame: Frame, event: Option<Json>) {
        let event = event.or_else(|| self.api.decode(&frame.bytes).into_event());
        let is_opening = frame.kind == EventKind::Opening;
        let Some(event) = event else { return self.out.extend(frame.bytes) };
        // A second try opens a stream too, but the client's is opened only once.
        if is_opening && self.has_opened && self.has_diverged {
            return;
        }
        self.has_opened |= is_opening;
        if !self.has_diverged {
            self.writer.observe(&event);
            return self.out.extend(frame.bytes);
        }
        match self.writer.fit(event.clone()) {
            Some(fitted) if fitted == event => self.out.extend(frame.bytes),
            Some(fitted) => self.write(&fitted),
            None => {}
        }
    }

    /// Lets go of everything as it came, without looking at it.
    pub fn give_up(&mut self) {
        self.out.extend(self.held.drain(..).flat_map(|frame| frame.bytes));
    }

    /// Ends the client's stream with the upstream's ending.
    pub fn finish(&mut self, edit: Option<ReplyEdit>) {
        let Some(edit) = edit else {
            for frame in std::mem::take(&mut self.held) {
                self.send(frame, None);
            }
            return;
        };
        let (ending, trailer) = self.rewrite(&edit);
        self.close(false);
        if let Some(text) = &edit.text {
            self.write_fitted(self.writer.text(text, &self.response.reply));
        }
        for event in &self.writer.end(ending, edit.stop, &self.response.reply) {
            self.write(event);
        }
        self.out.extend(trailer);
    }

    /// Drops the calls, the markup and the ending or error, so that another response can follow.
    pub fn start_again(&mut self, context: &RequestContext, markup: usize, is_continued: bool) {
        self.held.pop_back_if(|frame| frame.kind == EventKind::Error);
        self.rewrite(&ReplyEdit { markup, ..ReplyEdit::default() });
        self.close(is_continued);
        self.response = ResponseReader::new(context);
    }

    /// Ends the client's stream with an error, and with no part of a call that it has not seen. With no `failure`, the
    /// error is the upstream's own, and the last frame.
    pub fn fail(&mut self, failure: Option<&Failure>) {
        let theirs = self.held.pop_back_if(|frame| frame.kind == EventKind::Error);
        if self.response.reply.is_garbled {
            // It is the last frame that has made it so.
            self.held.pop_back();
        }
        if self.held.iter().any(|frame| frame.kind != EventKind::TextStart) {
            self.rewrite(&ReplyEdit::default());
        }
        self.finish(None);
        if let Some(frame) = theirs {
            self.send(frame, None);
        }
        if let Some(failure) = failure {
            let event = self.writer.error(failure).unwrap_or_else(|| self.api.error(failure));
            self.write(&event);
        }
    }

    /// Sends what is held, with the edit's calls in place of the upstream's. Returns the ending: its events, and what
    /// came after them.
    fn rewrite(&mut self, edit: &ReplyEdit) -> (Vec<Json>, Vec<u8>) {
        let kept = self.response.reply.text.len() - edit.markup;
        let (mut ending, mut trailer, mut next_call) = (Vec::new(), Vec::new(), 0);
        self.has_diverged = true;
        self.held_size = 0;
        for frame in std::mem::take(&mut self.held) {
            let Some(mut event) = self.api.decode(&frame.bytes).into_event() else {
                if frame.kind == EventKind::Last {
                    trailer.extend(frame.bytes);
                } else {
                    self.out.extend(frame.bytes);
                }
                continue;
            };
            let (start, end) = frame.text;
            let is_cut = edit.markup > 0 && end > kept;
            if is_cut {
                // An echo is of all the text of its block, and a delta of its own alone.
                let may_echo = matches!(frame.kind, EventKind::TextEcho | EventKind::Ending | EventKind::Last);
                let length = end - if may_echo { kept } else { kept.max(start) };
                self.api.edit_text(&mut event, &mut shorten_by(length));
            }
            match frame.kind {
                EventKind::TextStart if edit.markup > 0 && start >= kept => {
                    self.write_fitted(self.writer.remainder(&event))
                }
                EventKind::Plain if is_cut && start >= kept && end > start => {}
                EventKind::Call(slot) => {
                    self.write_fitted(self.writer.remainder(&event));
                    self.write_calls(edit, &mut next_call, slot + 1);
                }
                EventKind::Ending | EventKind::Last => {
                    self.write_fitted(self.writer.remainder(&event));
                    ending.push(event);
                }
                _ if is_cut => self.write_fitted([event]),
                _ => self.send(frame, Some(event)),
            }
        }
        self.write_calls(edit, &mut next_call, edit.calls.len());
        (ending, trailer)
    }

    fn write_calls(&mut self, edit: &ReplyEdit, next: &mut usize, until: usize) {
        for call in edit.calls.iter().take(until).skip(*next).flatten() {
            let events = self.writer.call(call, &self.response.reply);
            self.write_fitted(events);
        }
        *next = until.max(*next);
    }
}
