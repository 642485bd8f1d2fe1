//! A response that is not streamed.

use hyper::body::Bytes;

use super::api::{Api, EventKind};
use super::decision::ResponseDecision;
use super::exchange::{Exchange, UNREADABLE};
use super::failure::{self, Failure};
use super::joining;
use super::reply::{Reply, Stop};
use super::response_reader::{ResponseReader, shorten_by};
use crate::transport::sse::Data;
use toolsplint_core::engine::leak::Leak;
use toolsplint_core::engine::{Json, Stall};

/// The response in a body, and whether it had to be taken out of a wrapper.
pub fn parse(api: &dyn Api, body: &[u8]) -> Option<(Json, bool)> {
    let Data::Event(mut whole) = Data::of_body(body) else { return None };
    let inner = if whole.get("success").is_some() { whole.remove("data") } else { None };
    let is_wrapped = inner.is_some();
    Some((inner.unwrap_or(whole), is_wrapped)).filter(|(whole, _)| !api.events(whole).is_empty())
}

/// The reply in a body that has been read to its end, streamed or not; `None` if it has failed or broken off.
pub fn read_reply(api: &dyn Api, body: &[u8]) -> Option<Reply> {
    let (mut reader, mut reply, mut splitter) = ((api.profile().reader)(), Reply::default(), api.splitter());
    splitter.push(&[body, b"\n\n"].concat());
    let streamed =
        || std::iter::from_fn(|| splitter.pop()).filter_map(|frame| api.decode(&frame).into_event()).collect();
    let events = parse(api, body).map_or_else(streamed, |(whole, _)| api.events(&whole));
    let is_sound = events.iter().all(|event| reader.read(event, &mut reply) != EventKind::Error);
    reply.settle();
    if is_sound && reply.stop.is_some() { Some(reply) } else { None }
}

struct WholeResponse {
    /// What the client is sent, if nothing in it has to change.
    bytes: Bytes,
    whole: Json,
    reply: Reply,
    leak: Option<(Leak, usize)>,
}

fn read(exchange: &Exchange, bytes: Bytes) -> Option<WholeResponse> {
    let context = &exchange.context;
    let bytes = Bytes::from(super::locked(&context.respelled).restore_names(bytes.into()));
    let ((whole, is_wrapped), mut reader) = (parse(context.api, &bytes)?, ResponseReader::new(context));
    for event in context.api.events(&whole) {
        if reader.read_frame(context, &Data::Event(event)) == EventKind::Error || reader.reply.is_garbled {
            return None;
        }
    }
    let leak = reader.finish(context);
    reader.reply.stop.get_or_insert(if reader.reply.calls.is_empty() { Stop::Text } else { Stop::Calls });
    let bytes = if is_wrapped && context.acts() { whole.to_string().into() } else { bytes };
    Some(WholeResponse { bytes, whole, reply: reader.reply, leak })
}

/// The body that the client is sent for the upstream's `first`.
pub async fn run(exchange: &Exchange, first: Bytes) -> Result<Bytes, Failure> {
    if let Some(body) = judge(exchange, first.clone()).await {
        return Ok(body);
    }
    // An error with the status of a success holds no call, and the client knows best what to make of it.
    let output_key = exchange.context.api.profile().output_key;
    let body = Data::of_body(&first).into_event().unwrap_or_default();
    if body.at("error").is_empty() || body.at(output_key).any(&|part| part.get("name").is_some()) {
        exchange.let_through(UNREADABLE)?;
    } else {
        exchange.record_error(failure::class_of_event(&body), None);
    }
    Ok(first)
}

async fn judge(exchange: &Exchange, first: Bytes) -> Option<Bytes> {
    let context = &exchange.context;
    let (mut body, mut tries) = (context.body.clone(), exchange.tries);
    let mut answer = context.shielded(|| read(exchange, first))??;
    // An answer that only looked like a call. It stands if the model, asked again, makes none.
    let mut doubted = None;
    let mut announcements = Vec::new();
    'answers: loop {
        let WholeResponse { bytes, mut whole, reply, leak } = answer;
        let mut decision = context.shielded(|| ResponseDecision::of(context, &reply, leak))?;
        while context.acts()
            && let Some(retry) = context.shielded(|| decision.retry(&mut tries))?
            && let Some(next) = context.api.retried(&body, &retry)
            && let Some(response) = exchange.ask_again(next.clone(), retry.demands_call).await
            && let Ok(second) = exchange.upstream().whole(response).await
            && let Some(Some(new)) = context.shielded(|| read(exchange, second))
        {
            decision.record(true);
            if decision.asks_for() == Some(Stall::Announcement) {
                if !joining::adds_to(&reply, &new.reply) {
                    continue;
                }
                announcements.push(reply.text.clone());
            }
            if decision.may_hold_prose() && reply.calls.is_empty() {
                doubted = Some(bytes);
            }
            answer = new;
            body = next;
            continue 'answers;
        }
        let standing = if reply.calls.is_empty() { doubted } else { None };
        return context.shielded(|| match decision.deliver(None, &tries) {
            Some(edit) => {
                context.api.edit_text(&mut whole, &mut shorten_by(edit.markup));
                context.api.rewrite(&mut whole, &edit);
                joined(context.api, &announcements, whole.to_string().into())
            }
            None => joined(context.api, &announcements, standing.unwrap_or(bytes)),
        });
    }
}

/// The response `last`, after the texts of the `earlier` tries.
fn joined(api: &dyn Api, earlier: &[String], last: Bytes) -> Bytes {
    if earlier.is_empty() {
        return last;
    }
    let Some((mut whole, _)) = parse(api, &last) else { return last };
    for text in earlier.iter().rev() {
        joining::join(api, text, &mut whole);
    }
    whole.to_string().into()
}
