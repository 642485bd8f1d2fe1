//! Follows one upstream response, and keeps track of how much of its text may be shown.

use super::api::{Api, EventKind, EventReader};
use super::context::RequestContext;
use super::locked;
use super::reply::Reply;
use crate::gate::Gate;
use crate::transport::sse::Data;
use toolsplint_core::engine::Json;
use toolsplint_core::engine::leak::{Detector, Leak};

pub struct ResponseReader {
    reader: Box<dyn EventReader>,
    detector: Option<Detector>,
    /// How much of the text the detector has let go.
    released: usize,
    pub reply: Reply,
    /// The class of the error that the upstream has reported, if it has.
    pub error_class: &'static str,
}

impl ResponseReader {
    pub fn new(context: &RequestContext) -> Self {
        let detector = if context.looks_for_leaks() { Some(Detector::default()) } else { None };
        let reader = (context.api.profile().reader)();
        Self { reader, detector, released: 0, reply: Reply::default(), error_class: "" }
    }

    pub fn read_frame(&mut self, context: &RequestContext, data: &Data) -> EventKind {
        let event = match data {
            Data::Event(event) | Data::Lossy(event) => event,
            Data::Done => return EventKind::Last,
            Data::Nothing => return EventKind::Plain,
            Data::Unreadable => {
                self.reply.is_garbled = true;
                return EventKind::Plain;
            }
        };
        let known = self.reply.text.len();
        let size_before_loss = if matches!(data, Data::Lossy(_)) { Some(self.reply.size_of_calls()) } else { None };
        let kind = self.reader.read(event, &mut self.reply);
        if let Some(detector) = &mut self.detector
            && self.reply.text.len() > known
        {
            self.released = detector.shown(&self.reply.text, &context.offered());
        }
        if kind == EventKind::Error {
            self.error_class = super::failure::class_of_event(event);
            self.reply.is_unparsed |= super::unparsed::is_error(event);
        }
        if let Some(size) = size_before_loss {
            self.reply.is_garbled |= self.reply.size_of_calls() != size || self.shown() < self.reply.text.len();
        }
        // A search only loads tools, whose calls are then judged.
        let is_bound = |kind: &String| kind != "tool_search" && context.registry.entry(kind, None).contract.binds();
        self.reply.is_garbled |= self.reply.foreign_calls.iter().any(is_bound);
        kind
    }

    /// How much of the text is known to be no call.
    pub fn shown(&self) -> usize {
        if self.detector.is_some() { self.released } else { self.reply.text.len() }
    }

    /// Ends the response. Returns the call that its text ends with, and the length of that markup.
    pub fn finish(&mut self, context: &RequestContext) -> Option<(Leak, usize)> {
        self.reply.settle();
        for call in &mut self.reply.calls {
            locked(&context.respelled).restore(call);
        }
        // llama.cpp reports a response as completed that has met its limit.
        self.reply.looks_cut |= context.is_at_limit(&self.reply);
        self.detector.take()?;
        let files = self.reply.files_ahead(context.gate().files);
        let (leak, start) =
            Gate { files: &files, ..context.gate() }.judge(context.offered()).locate(&self.reply.text)?;
        Some((leak, self.reply.text.len() - start.max(self.released)))
    }
}

/// Takes `length` bytes off the end of a text that is shown in pieces, last first.
pub fn shorten_by(mut length: usize) -> impl FnMut(&mut String) {
    move |text| {
        let kept = text.len().saturating_sub(length);
        length -= text.len() - kept;
        text.truncate(text.floor_char_boundary(kept));
    }
}

/// Takes `sent` off the start of a whole response's text, if that starts so.
pub fn skip_sent(api: &dyn Api, whole: &mut Json, sent: &str) -> bool {
    let all = super::joining::text_in(api, whole);
    let Some(mut kept) = all.strip_prefix(sent).map(str::len) else { return false };
    api.edit_text(whole, &mut |text| {
        text.drain(..text.len().saturating_sub(kept));
        kept -= text.len();
    });
    true
}
