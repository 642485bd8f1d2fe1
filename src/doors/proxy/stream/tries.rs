//! The further tries within one stream of the client's.

use hyper::body::Bytes;

use super::{BUG, End, HungUp, Stream};
use crate::doors::proxy::api::EventKind;
use crate::doors::proxy::decision::ResponseDecision;
use crate::doors::proxy::reply::{Reply, ReplyCall};
use crate::doors::proxy::response_reader::{ResponseReader, skip_sent};
use crate::doors::proxy::retry::Retry;
use crate::doors::proxy::upstream::Opened;
use crate::doors::proxy::{MOST_BYTES, caught, joining, whole};
use crate::gate::ledger::spend;
use toolsplint_core::engine::Stall;

/// The start of a response, or all of it, read before the client is sent any.
struct Preview {
    response: ResponseReader,
    /// Each frame, with the length of the text up to its end.
    frames: Vec<(Vec<u8>, usize)>,
}

impl Stream<'_> {
    /// Judges a whole reply.
    pub(super) async fn conclude(&mut self, body: &mut Bytes, id: Option<&str>) -> Result<End, HungUp> {
        let context = &self.exchange.context;
        let may_ask = !self.relay.is_committed(context);
        let Some(leak) = context.shielded(|| self.relay.response.finish(context)) else { return Ok(BUG) };
        let reply = self.relay.response.reply.clone();
        let Some(mut decision) = context.shielded(|| ResponseDecision::of(context, &reply, leak)) else {
            return Ok(BUG);
        };
        loop {
            let retry = || if may_ask { decision.retry(&mut self.tries) } else { None };
            let Some(retry) = context.shielded(retry) else { return Ok(BUG) };
            let Some(retry) = retry else { break };
            let Some(next) = context.api.retried(body, &retry) else { break };
            if !self.ask(next.clone(), &retry, "").await? {
                break;
            }
            let has_announced = decision.asks_for() == Some(Stall::Announcement);
            if decision.asks_for().is_some() {
                let Some(preview) = self.preview(has_announced).await? else { break };
                if has_announced && !joining::adds_to(&reply, &preview.response.reply) {
                    self.follow(&[], None);
                    decision.record(true);
                    continue;
                }
                self.replay(preview, if has_announced { Some(&reply.text) } else { None });
            }
            *body = next;
            decision.record(true);
            self.relay.start_again(context, decision.markup(), has_announced);
            return Ok(End::AskedAgain);
        }
        Ok(context.shielded(|| self.relay.finish(decision.deliver(id, &self.tries))).map_or(BUG, |()| End::Whole))
    }

    /// Asks again after an error for a call that the server could not parse, unless some of an answer has been shown.
    pub(super) async fn ask_after_error(&mut self, body: &mut Bytes) -> Result<bool, HungUp> {
        let (context, response) = (&self.exchange.context, &self.relay.response);
        let (shown, held) = response.reply.text.split_at(response.shown());
        if !shown.trim().is_empty() || response.reply.has_server_call || self.relay.is_committed(context) {
            return Ok(false);
        }
        let (reply, markup) = (Reply::unparsed(), held.len());
        let mut decision = ResponseDecision::of(context, &reply, None);
        if let Some(retry) = decision.retry(&mut self.tries)
            && let Some(next) = context.api.retried(body, &retry)
            && self.ask(next.clone(), &retry, "").await?
        {
            decision.record(true);
            *body = next;
            self.relay.start_again(context, markup, false);
            return Ok(true);
        }
        decision.record(false);
        Ok(false)
    }

    /// Reads the try after a stall to its end or, unless `needs_all`, to its first words. `None` if it has failed by
    /// then, so that the stalled response can still end as it would have.
    async fn preview(&mut self, needs_all: bool) -> Result<Option<Preview>, HungUp> {
        let context = &self.exchange.context;
        let (mut response, mut frames, mut size) = (ResponseReader::new(context), Vec::new(), 0);
        let mut has_more = true;
        let is_sound = loop {
            let Some(frame) = self.splitter.pop() else {
                if !has_more || size + self.splitter.waiting() > MOST_BYTES {
                    break response.reply.stop.is_some();
                }
                has_more = matches!(self.read_more().await?, Ok(true));
                if !has_more && self.splitter.waiting() > 0 {
                    self.splitter.push(context.api.profile().framing.end_of(&[]));
                }
                continue;
            };
            let kind = caught(|| response.read_frame(context, &context.api.decode(&frame)));
            let reply = &response.reply;
            size += frame.len();
            frames.push((frame, reply.text.len()));
            match kind {
                None | Some(EventKind::Error) => break false,
                _ if reply.is_garbled => break false,
                Some(EventKind::Last) => break reply.stop.is_some() || reply.calls.iter().all(ReplyCall::is_whole),
                _ if !needs_all && !reply.text[..response.shown()].trim().is_empty() => break true,
                _ => {}
            }
        };
        if !is_sound {
            self.exchange.record_error("temporary", None);
            self.follow(&[], None);
            return Ok(None);
        }
        Ok(Some(Preview { response, frames }))
    }

    /// Makes the previewed frames the next to be read, with a blank line between the text `before` and theirs.
    fn replay(&mut self, Preview { mut response, frames }: Preview, before: Option<&str>) {
        let (context, api) = (&self.exchange.context, self.exchange.context.api);
        let markup = context.shielded(|| response.finish(context)).flatten().map_or(0, |(_, length)| length);
        let words = &response.reply.text[..response.reply.text.len() - markup];
        let gap = match before {
            Some(before) if !words.trim().is_empty() => joining::gap(before, words),
            _ => "",
        };
        let mut start = Vec::new();
        for (frame, length) in frames {
            // Only the first piece of the text, and its echoes, hold all that there has been.
            if !gap.is_empty()
                && length > 0
                && let Some(mut event) = api.decode(&frame).into_event()
                && joining::text_in(api, &mut event).len() == length
            {
                joining::prepend(api, &mut event, length, gap);
                start.extend(api.encode(&event).into_bytes());
            } else {
                start.extend(frame);
            }
        }
        start.extend(self.splitter.rest());
        let rest = self.upstream.take();
        self.follow(&start, rest);
    }

    pub(super) async fn ask_without_streaming(&mut self, body: &Bytes) -> Result<bool, HungUp> {
        let context = &self.exchange.context;
        // The client has seen part of the provider's own call, which nothing of ours can end.
        if self.relay.response.reply.has_server_call {
            return Ok(false);
        }
        let most = context.registry.settings.retry.broken_stream.unwrap_or(0);
        let retry = Retry { stops_streaming: true, ..Retry::default() };
        let Some(whole) = context.api.retried(body, &retry) else { return Ok(false) };
        let sent = self.relay.response.reply.text.clone();
        while !self.relay.is_committed(context) && spend(&mut self.tries.broken_stream, most) {
            let shown = self.relay.response.shown();
            if self.ask(whole.clone(), &retry, &sent[..shown]).await? {
                self.exchange.record_error("temporary", None);
                self.relay.start_again(context, sent.len() - shown, self.is_continued);
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Makes the response to `body` the next to be read, less any text that `sent` has said. False if there is none.
    async fn ask(&mut self, body: Bytes, retry: &Retry, sent: &str) -> Result<bool, HungUp> {
        let (exchange, api) = (self.exchange, self.exchange.context.api);
        let Some(response) = self.wait(exchange.ask_again(body, retry.demands_call)).await? else { return Ok(false) };
        let is_labelled_stream = exchange.is_stream(&response, exchange.has_lines() && !retry.stops_streaming);
        match self.wait(exchange.open(response, is_labelled_stream)).await? {
            Ok(Opened::Stream { start, rest }) => self.follow(&start, Some(rest)),
            Ok(Opened::Whole(body)) => {
                let Some((mut whole, _)) = whole::parse(api, &body) else { return Ok(false) };
                self.is_continued = skip_sent(api, &mut whole, sent);
                self.follow_whole(&whole);
            }
            Err(_) => return Ok(false),
        }
        Ok(true)
    }
}
