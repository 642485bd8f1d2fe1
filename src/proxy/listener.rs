//! Follows one upstream response, and keeps track of how much of its text may be shown.

use super::api::{Kind, Reader};
use super::prompt::Prompt;
use super::reply::{Reply, Stop};
use super::sse::Data;
use crate::gate::exists_in;
use crate::repair::leak::{Detector, Leak};

pub struct Listener {
    reader: Box<dyn Reader>,
    detector: Option<Detector>,
    pub reply: Reply,
    /// Some event could not be read at all, and might have held anything.
    pub has_gap: bool,
    /// The class of the error that the upstream has reported, if it has.
    pub error_class: &'static str,
}

impl Listener {
    pub fn new(prompt: &Prompt) -> Self {
        let detector = prompt.looks_for_leaks().then(Detector::default);
        Self { reader: prompt.api.reader(), detector, reply: Reply::default(), has_gap: false, error_class: "" }
    }

    pub fn hear(&mut self, prompt: &Prompt, data: &Data) -> Kind {
        let event = match data {
            Data::Event(event) | Data::Lossy(event) => event,
            Data::Done => return Kind::Last,
            Data::Nothing => return Kind::Plain,
            Data::Unreadable => {
                (self.has_gap, self.reply.is_garbled) = (true, true);
                return Kind::Plain;
            }
        };
        let (known, size) = (self.reply.text.len(), self.reply.size_of_calls());
        let kind = self.reader.read(event, &mut self.reply);
        if let Some(detector) = self.detector.as_mut().filter(|_| self.reply.text.len() > known) {
            detector.push(&self.reply.text[known..], &prompt.tools.offer(&prompt.registry));
        }
        if kind == Kind::Error {
            self.error_class = super::failure::class_of_event(event);
        }
        let is_part_of_call = self.reply.size_of_calls() != size || self.shown() < self.reply.text.len();
        self.reply.is_garbled |= is_part_of_call && matches!(data, Data::Lossy(_));
        kind
    }

    /// How much of the text is known to be no call.
    pub fn shown(&self) -> usize {
        self.reply.text.len() - self.detector.as_ref().map_or(0, Detector::held)
    }

    /// Ends the response. Returns the call that its text ends with, and the length of that markup.
    pub fn finish(&mut self, prompt: &Prompt) -> Option<(Leak, usize)> {
        self.reply.settle();
        // llama.cpp reports a response as completed that has met its limit.
        let limit = prompt.about.sampling.get("max_output_tokens").and_then(serde_json::Value::as_u64);
        if limit.is_some() && self.reply.output_tokens == limit {
            self.reply.stop = Some(Stop::Cut);
        }
        let (detector, exists) = (self.detector.take()?, exists_in(&prompt.proxy.folder));
        let held = detector.held();
        let (text, leak) =
            detector.finish(&prompt.tools.offer(&prompt.registry), prompt.registry.settings.options(&exists));
        leak.filter(|_| !self.reply.is_garbled).map(|leak| (leak, held - text.len()))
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
