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
use super::decision::ResponseDecision;
use super::failure::{self, Failure};
use super::peer::Client;
use super::reply::Reply;
use super::upstream::{self, Opened, Upstream, UpstreamRequest};
use super::{Proxy, caught, mend, pool, route, step_aside, unparsed, whole};
use crate::gate::ledger::Tries;
use crate::history::events::{ActionTaken, Event, EventOutcome};
use crate::transport::sse::{Data, Framing};

pub const UNREADABLE: &str = "the response has a part that cannot be judged";

pub struct Exchange {
    pub context: RequestContext,
    pub target: UpstreamRequest,
    /// The tries that it took to get a first response.
    pub tries: Tries,
}

/// Sends a request upstream, and follows the response as a stream or whole.
pub async fn answer(
    proxy: &Arc<Proxy>,
    client: Client,
    api: &'static dyn Api,
    mut target: UpstreamRequest,
    sent: Bytes,
) -> Result<Response<Body>, Failure> {
    let (upstream, plain) = (&proxy.setup.upstream, body::decoded(&target.headers, &sent)?);
    let context = match caught(|| RequestContext::read(proxy, client, api, &target.headers, &plain)) {
        Some(context) => context?,
        None if proxy.registry(None).has_contracts() => {
            return Err(Failure::unjudged(StatusCode::INTERNAL_SERVER_ERROR, "toolsplint has a bug"));
        }
        None => None,
    };
    drop(plain);
    let Some(context) = context else { return Ok(upstream.passed_on(upstream.send(&target, sent).await?)) };
    target.headers.remove(hyper::header::CONTENT_ENCODING);
    let mut exchange = Exchange { context, target, tries: Tries::default() };
    let mut response = exchange.ask(exchange.context.body.clone()).await?;
    if response.status() == StatusCode::INTERNAL_SERVER_ERROR {
        let (head, error) = (upstream::head(&response), upstream.whole(response).await?);
        let Some(next) = exchange.ask_after_error(&error).await else { return Ok(head.map(|()| body::whole(error))) };
        response = next;
    }
    // The client would follow it, and get its answer from the upstream itself.
    if response.status().is_redirection() && exchange.context.registry.has_contracts() {
        return Err(Failure::unjudged(StatusCode::BAD_GATEWAY, "the upstream has answered with a redirect"));
    }
    if !response.status().is_success() {
        return route::explained(proxy, api, response).await;
    }
    exchange.context.about.server =
        response.headers().get(SERVER).and_then(|server| Some(server.to_str().ok()?.to_owned()));
    let mut head = upstream::head(&response);
    head.headers_mut().remove(CONTENT_LENGTH);
    let was_asked = exchange.context.about.streaming;
    let is_labelled_stream = exchange.is_stream(&response, was_asked);
    // A client that waits for a stream gets its head at once, and events whatever the body turns out to be.
    if was_asked && is_labelled_stream {
        return Ok(head.map(|()| relayed(exchange, Vec::new(), response)));
    }
    let opened = exchange.open(response, is_labelled_stream).await;
    match opened.inspect_err(|failure| exchange.record_error("temporary", Some(failure)))? {
        Opened::Stream { start, rest } => Ok(head.map(|()| relayed(exchange, start, rest))),
        Opened::Whole(first) => {
            step_aside().await;
            let last = whole::run(&exchange, first).await?;
            exchange.context.was_delivered();
            Ok(head.map(|()| body::whole(last)))
        }
    }
}

/// The client's stream, for a response of which `start` has been read.
fn relayed(exchange: Exchange, start: Vec<u8>, response: reqwest::Response) -> Body {
    let (client, mut queue) = mpsc::channel(4);
    tokio::spawn(pool::run(Box::pin(super::stream::run(exchange, start, response, client))));
    body::streamed(stream::poll_fn(move |context| queue.poll_recv(context).map(|next| next.map(Ok))))
}

impl Exchange {
    pub fn upstream(&self) -> &Upstream {
        &self.context.proxy.setup.upstream
    }

    pub fn has_lines(&self) -> bool {
        self.context.api.profile().framing == Framing::Lines
    }

    /// `was_asked` decides where the content type does not. Servers label JSON lines as plain JSON too.
    pub fn is_stream(&self, response: &reqwest::Response, was_asked: bool) -> bool {
        if self.has_lines() {
            return was_asked;
        }
        let kind = response.headers().get(CONTENT_TYPE).and_then(|kind| kind.to_str().ok()).unwrap_or_default();
        kind.contains("event-stream") || (was_asked && !kind.contains("json"))
    }

    /// The start of a body cannot tell JSON lines from a whole response, which is also a stream of one line.
    pub async fn open(&self, response: reqwest::Response, is_stream: bool) -> Result<Opened, Failure> {
        match (self.has_lines(), is_stream) {
            (false, _) => self.upstream().open(response, is_stream).await,
            (true, true) => Ok(Opened::Stream { start: Vec::new(), rest: response }),
            (true, false) => self.upstream().whole(response).await.map(Opened::Whole),
        }
    }

    pub async fn ask(&self, body: Bytes) -> Result<reqwest::Response, Failure> {
        let response = self.send_until_accepted(&body).await;
        match &response {
            Ok(response) if response.status().is_success() => {}
            Ok(response) => self.record_error(failure::class(response.status()), None),
            Err(failure) => self.record_error("temporary", Some(failure)),
        }
        response
    }

    /// The response that takes the place of an `error`, if that is for a call which the server could not parse.
    async fn ask_after_error(&mut self, error: &[u8]) -> Option<reqwest::Response> {
        let is_unparsed = |error: &[u8]| match Data::of_body(error).into_event() {
            Some(error) => unparsed::is_error(&error),
            None => unparsed::is_message(&String::from_utf8_lossy(error)),
        };
        if !is_unparsed(error) {
            return None;
        }
        let (api, reply, mut tries) = (self.context.api, Reply::unparsed(), self.tries);
        let mut decision = ResponseDecision::of(&self.context, &reply, None);
        while let Some(body) = decision.retry(&mut tries).and_then(|retry| api.retried(&self.context.body, &retry)) {
            decision.record(true);
            let response = self.ask(body.clone()).await.ok()?;
            if response.status().is_success() {
                self.context.body = body;
                self.tries = tries;
                return Some(response);
            }
            let is_server_error = response.status() == StatusCode::INTERNAL_SERVER_ERROR;
            if !is_server_error || !is_unparsed(&self.upstream().whole(response).await.ok()?) {
                break;
            }
        }
        decision.record(false);
        None
    }

    /// Sends `body` with a demand for a call, or as it is where the upstream does not take that.
    async fn demand(&self, body: Bytes) -> Result<reqwest::Response, Failure> {
        let RequestContext { proxy, registry, api, .. } = &self.context;
        let model = registry.model.clone().unwrap_or_default();
        let is_refused = proxy.notes().refuse_demands.get(&model).is_some();
        let demanding = if is_refused { None } else { str::from_utf8(&body).ok().and_then(|text| api.demanding(text)) };
        let Some(demanding) = demanding else { return self.ask(body).await };
        let response = self.send_as_kept(&demanding.into()).await?;
        if !mend::is_refusal(response.status()) {
            return Ok(response);
        }
        let response = self.ask(body).await?;
        // If this is refused too, the demand was not the cause.
        if response.status().is_success() {
            proxy.notes().refuse_demands.insert(model, 0, ());
        }
        Ok(response)
    }

    /// `None` if the upstream fails, in which case the client gets what the earlier try gave.
    pub async fn ask_again(&self, body: Bytes, demands_call: bool) -> Option<reqwest::Response> {
        let response = if demands_call { self.demand(body).await } else { self.ask(body).await }.ok()?;
        let status = response.status();
        if !status.is_success() {
            self.context.proxy.tell(&format!("the upstream answered a further try with {status}"));
            return None;
        }
        Some(response)
    }

    pub fn record_error(&self, class: &str, failure: Option<&Failure>) {
        if let Some(failure) = failure {
            self.context.proxy.tell(&failure.message);
        }
        self.record(class, self.context.gate().new_event("", EventOutcome::Error));
    }

    /// Records a response that cannot be judged. Under a contract, it is stopped.
    pub fn let_through(&self, why: &str) -> Result<(), Failure> {
        let (done, action, result) = if self.context.registry.has_contracts() {
            ("stopped", ActionTaken::Denied, Err(Failure::unjudged(StatusCode::BAD_GATEWAY, why)))
        } else {
            ("let through", ActionTaken::Passed, Ok(()))
        };
        self.context.proxy.tell(&format!("{done} an unchecked response: {why}"));
        self.record(why, Event { action, ..self.context.gate().new_event("", EventOutcome::Unjudged) });
        result
    }

    fn record(&self, cause: &str, event: Event) {
        self.context.record(Event { cause: Some(cause.to_owned()), ..event }, &Reply::default());
    }
}
