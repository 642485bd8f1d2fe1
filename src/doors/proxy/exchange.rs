//! One request to a model, and the tries that it takes to answer it.

use std::sync::Arc;

use futures_util::stream;
use hyper::body::Bytes;
use hyper::header::{CONTENT_LENGTH, CONTENT_TYPE, SERVER};
use hyper::{Response, StatusCode};
use tokio::sync::mpsc;

use super::api::Api;
use super::body::{self, Body};
use super::context::RequestContext;
use super::failure::{self, Failure};
use super::reply::Reply;
use super::upstream::{self, Opened, Target, Upstream};
use super::{Proxy, caught, whole};
use crate::history::events::{ActionTaken, Event, Verdict};

pub const UNREADABLE: &str = "the response has a part that cannot be judged";

pub struct Exchange {
    pub context: RequestContext,
    target: Target,
}

pub async fn answer(
    proxy: &Arc<Proxy>,
    api: &'static dyn Api,
    mut target: Target,
    sent: Bytes,
) -> Result<Response<Body>, Failure> {
    let plain = body::decoded(&target.headers, &sent)?;
    let context = match caught(|| RequestContext::read(proxy, api, &target.headers, &plain)) {
        Some(context) => context?,
        None if proxy.registry(None).has_contracts() => {
            return Err(Failure::unjudged(StatusCode::INTERNAL_SERVER_ERROR, "toolsplint has a bug"));
        }
        None => None,
    };
    let Some(context) = context else { return Ok(proxy.upstream.passed_on(proxy.upstream.send(&target, sent).await?)) };
    target.headers.remove(hyper::header::CONTENT_ENCODING);
    let mut exchange = Exchange { context, target };
    let response = exchange.ask(exchange.context.body.clone()).await?;
    // The client would follow it, and get its answer from the upstream itself.
    if response.status().is_redirection() && exchange.context.registry.has_contracts() {
        return Err(Failure::unjudged(StatusCode::BAD_GATEWAY, "the upstream has answered with a redirect"));
    }
    if !response.status().is_success() {
        return Ok(proxy.upstream.passed_on(response));
    }
    exchange.context.about.server =
        response.headers().get(SERVER).and_then(|server| Some(server.to_str().ok()?.to_owned()));
    let mut head = upstream::head(&response);
    head.headers_mut().remove(CONTENT_LENGTH);
    let was_asked = exchange.context.about.streaming;
    let is_labelled_stream = is_stream(&response, was_asked);
    // A client that waits for a stream gets its head at once, and events whatever the body turns out to be.
    if was_asked && is_labelled_stream {
        return Ok(head.map(|()| relayed(exchange, Vec::new(), response)));
    }
    let opened = proxy.upstream.open(response, is_labelled_stream).await;
    match opened.inspect_err(|failure| exchange.record_error("temporary", Some(failure)))? {
        Opened::Stream { start, rest } => Ok(head.map(|()| relayed(exchange, start, rest))),
        Opened::Whole(first) => {
            let last = whole::run(&exchange, first).await?;
            exchange.context.was_delivered();
            Ok(head.map(|()| body::whole(last)))
        }
    }
}

/// The client's stream, for a response of which `start` has been read.
fn relayed(exchange: Exchange, start: Vec<u8>, response: reqwest::Response) -> Body {
    let (client, mut queue) = mpsc::channel(4);
    tokio::spawn(super::stream::run(exchange, start, response, client));
    body::streamed(stream::poll_fn(move |context| queue.poll_recv(context).map(|next| next.map(Ok))))
}

/// `was_asked` decides where the content type does not.
pub fn is_stream(response: &reqwest::Response, was_asked: bool) -> bool {
    let kind = response.headers().get(CONTENT_TYPE).and_then(|kind| kind.to_str().ok()).unwrap_or_default();
    kind.contains("event-stream") || (was_asked && !kind.contains("json"))
}

impl Exchange {
    pub fn upstream(&self) -> &Upstream {
        &self.context.proxy.upstream
    }

    async fn ask(&self, body: Bytes) -> Result<reqwest::Response, Failure> {
        let response = self.upstream().send(&self.target, body).await;
        match &response {
            Ok(response) if response.status().is_success() => {}
            Ok(response) => self.record_error(failure::class(response.status()), None),
            Err(failure) => self.record_error("temporary", Some(failure)),
        }
        response
    }

    /// `None` if the upstream fails, in which case the client gets what the earlier try gave.
    pub async fn ask_again(&self, body: Bytes) -> Option<reqwest::Response> {
        let response = self.ask(body).await.ok()?;
        let status = response.status();
        if !status.is_success() {
            self.context.proxy.tell(&format!("the upstream answered a further try with {status}"));
        }
        status.is_success().then_some(response)
    }

    pub fn record_error(&self, class: &str, failure: Option<&Failure>) {
        failure.inspect(|failure| self.context.proxy.tell(&failure.message));
        self.record(Event { cause: Some(class.to_owned()), ..self.context.gate().new_event("", Verdict::Error) });
    }

    pub fn record_unjudged(&self, why: &str) {
        let is_denied = self.context.registry.has_contracts();
        self.context
            .proxy
            .tell(&format!("{} unchecked response: {why}", if is_denied { "stopped an" } else { "let through an" }));
        let action = if is_denied { ActionTaken::Denied } else { ActionTaken::Passed };
        self.record(Event {
            cause: Some(why.to_owned()),
            action,
            ..self.context.gate().new_event("", Verdict::Unjudged)
        });
    }

    fn record(&self, event: Event) {
        self.context.record(event, &Reply::default());
    }
}
