//! One request to a model: what it asks for, and the conversation that it belongs to.

mod memory;
mod results;

use std::sync::{Arc, Mutex};

use hyper::body::Bytes;
use hyper::{HeaderMap, StatusCode};

use crate::doors::proxy::api::Api;
pub use crate::doors::proxy::api::request::Choice;
use crate::doors::proxy::api::request::HistoryEntry;
use crate::doors::proxy::failure::Failure;
use crate::doors::proxy::history::{self, History, HistoryReader, PastResult};
use crate::doors::proxy::mend::Respelled;
use crate::doors::proxy::notes::Past;
use crate::doors::proxy::peer::Client;
use crate::doors::proxy::raw;
use crate::doors::proxy::reply::{Reply, ReplyCall};
use crate::doors::proxy::tools::RequestTools;
use crate::doors::proxy::{Proxy, aside, body, caught};
use crate::gate::ledger::Conversation;
use crate::gate::{Capabilities, Decision, Gate, Workspace};
use crate::harness::{self, Harness};
use crate::history::events::{self, Door, Event};
use crate::registry::{OfferedTools, Registry};
use crate::store::fingerprint;
use toolsplint_core::engine::Json;

const SESSION_HEADERS: [&str; 4] = ["session_id", "session-id", "x-session-id", "x-session-affinity"];

pub struct RequestContext {
    pub proxy: Arc<Proxy>,
    pub api: &'static dyn Api,
    pub registry: Registry,
    pub tools: RequestTools,
    pub choice: Choice,
    /// The client has set the form of the answer, or written its start.
    pub shapes_answer: bool,
    output_limits: Vec<u64>,
    /// The required tools that have been called in this turn.
    pub called: Vec<String>,
    /// What is sent upstream.
    pub body: Bytes,
    /// How the latest try has differed from it in its tools.
    pub respelled: Mutex<Respelled>,
    pub about: events::RequestSummary,
    client: Client,
    harness: &'static str,
    can: Capabilities,
    /// The conversation, as the journal knows it; and as the notes do, to which each sub-agent's is another.
    session: String,
    conversation: Conversation,
    thread: String,
    session_id: Option<String>,
    /// The upstream may keep the response, for a later request to go on from.
    pub is_stored: bool,
    /// The upstream has the history, and so knows each call only by the id that it gave.
    is_linked: bool,
    earlier: Vec<Past>,
    /// Where among those the user's latest turn starts.
    turn_start: usize,
    results: Vec<PastResult>,
    /// The decisions that are in the journal, and that the client has not yet heard of.
    undelivered: Mutex<Vec<Decision>>,
}

impl RequestContext {
    /// `None` for a request that is to be passed on unseen.
    pub fn read(
        proxy: &Arc<Proxy>,
        client: Client,
        api: &'static dyn Api,
        headers: &HeaderMap,
        body: &Bytes,
    ) -> Result<Option<Self>, Failure> {
        let header = |name: &str| headers.get(name)?.to_str().ok();
        let harness = proxy.setup.harness.or_else(|| harness::of_user_agent(header("user-agent")?));
        let mut registry = proxy.registry(harness);
        if let Some(why) = &registry.unreadable {
            return Err(Failure::unjudged(StatusCode::SERVICE_UNAVAILABLE, why));
        }
        let unseen = |why: &str| {
            if registry.has_contracts() { Err(Failure::unjudged(StatusCode::BAD_REQUEST, why)) } else { Ok(None) }
        };
        let text = str::from_utf8(body).unwrap_or_default();
        if registry.settings.is_off() {
            return Ok(None);
        }
        let Some(mut request) = api.request(text) else {
            let Some(encoding) = body::encoding(headers) else { return unseen("the request is not a JSON object") };
            let why = format!(
                "the request cannot be read under its encoding {encoding} (have the client send JSON plain, or with gzip, \
                 deflate or zstd)"
            );
            proxy.warn(&why);
            return unseen(&why);
        };
        if let Some(why) = request.why_unjudged {
            return unseen(why);
        }
        registry.model = request.model.clone();
        if let Some(start) = harness.and_then(|harness| harness.about.passing_message) {
            request
                .entries
                .retain(|entry| !matches!(entry, HistoryEntry::User(said) if said.text().starts_with(start)));
        }

        let (tools, previous) = (RequestTools::of(&request), request.previous_response);
        let link = previous.parse::<String>().and_then(|id| proxy.notes().by_response.get(&client.key(&id)).cloned());

        let own_headers = harness::ALL.iter().filter_map(|harness| harness.about.session_header);
        let session_id = own_headers.chain(SESSION_HEADERS).find_map(header);
        let thread = fingerprint(&[
            session_id.unwrap_or_default(),
            request.user.json(),
            previous.json(),
            &history::opening(&request.entries),
        ]);
        let thread = client.key(&thread);
        let session = match &link {
            Some(link) => link.conversation.clone(),
            None => session_id.map_or_else(|| thread.clone(), |id| client.key(id)),
        };

        let harness_can = harness::capabilities(harness);
        let keeps_ids = api.profile().keeps_ids && harness_can.keeps_ids;
        let reading = HistoryReader { body, tools: &tools, may_fix: registry.settings.mode.acts(), keeps_ids };
        let linked = link.as_ref().map(|link| link.calls.clone()).unwrap_or_default();
        let History { calls, turn_start, results, mut splices } = reading.read(&request.entries, linked);
        let moved = link.as_ref().filter(|link| !previous.is(&link.upstream_id));
        splices
            .extend(moved.and_then(|link| Some((previous.range_in(text)?, Json::from(&link.upstream_id).to_string()))));
        let mut called = match link {
            Some(link) if turn_start.is_none() => link.called,
            _ => Vec::new(),
        };
        let names = calls[turn_start.unwrap_or(0)..].iter().map(|call| &call.name);
        called.extend(names.filter(|name| registry.settings.is_required(name)).cloned());

        let choice = tools.choice(&request.choice);
        let about = events::RequestSummary {
            endpoint: proxy.setup.upstream.endpoint(api.profile().path),
            streaming: request.is_streamed,
            sampling: request.sampling.into_iter().map(|(key, value)| (key.to_owned(), value.into())).collect(),
            tool_count: tools.names().len(),
            ..events::RequestSummary::default()
        };
        let ledger = proxy.notes().ledger(&session);
        let mut context = Self {
            proxy: proxy.clone(),
            body: body.clone(),
            choice,
            shapes_answer: request.shapes_answer,
            is_linked: previous.is_given(),
            output_limits: request.output_limits,
            harness: harness.map_or("unknown", Harness::name),
            can: Capabilities {
                leak_tries: 1,
                numbers: harness_can.numbers,
                errors: harness_can.errors,
                keeps_ids,
                ..Capabilities::USUAL
            },
            results,
            conversation: Conversation::in_memory(ledger, &session),
            session_id: session_id.map(str::to_owned),
            is_stored: request.is_stored,
            earlier: calls,
            turn_start: turn_start.unwrap_or(0),
            undelivered: Mutex::default(),
            respelled: Mutex::default(),
            api,
            client,
            registry,
            tools,
            called,
            about,
            session,
            thread,
        };
        context.recall_notes();
        context.replace_notes(context.take_in());
        for result in &context.results {
            let note = context.earlier[result.position].said.note();
            splices.extend(note.and_then(|note| api.noted(text, result.content(), note)));
        }
        if !splices.is_empty() {
            context.body = raw::spliced(text, splices).into();
        }
        Ok(Some(context))
    }

    pub fn gate(&self) -> Gate<'_> {
        let Self { proxy, registry, conversation, harness, .. } = self;
        let folder = self.folder();
        Gate {
            home: &proxy.setup.home,
            registry,
            conversation,
            harness,
            door: Door::Proxy,
            can: &self.can,
            view: self,
            turn: "",
            folder,
            files: folder,
        }
    }

    fn folder(&self) -> &dyn Workspace {
        match &self.proxy.setup.workspace {
            Some(workspace) if self.client == Client::Trusted => workspace.as_ref(),
            _ => &self.proxy.unread,
        }
    }

    pub fn offered(&self) -> OfferedTools<'_> {
        self.tools.offered(&self.registry)
    }

    /// Runs `work` without holding up other streams, and gives `None` if it panics.
    pub fn shielded<T>(&self, work: impl FnOnce() -> T) -> Option<T> {
        aside(|| caught(work))
    }

    /// Whether anything may be changed or stopped, and not only recorded.
    pub fn acts(&self) -> bool {
        let settings = &self.registry.settings;
        settings.mode.acts() || self.registry.has_contracts() || settings.unmet(&[]).is_some()
    }

    pub fn looks_for_leaks(&self) -> bool {
        self.gate().looks_for_leaks() && self.choice != Choice::NoCall && self.tools.names().len() > 0
    }

    pub fn is_at_limit(&self, reply: &Reply) -> bool {
        reply.output_tokens.is_some_and(|used| self.output_limits.contains(&used))
    }

    /// The ids in the history that a new call must not have.
    pub fn used_ids(&self) -> impl Iterator<Item = &str> {
        let calls = if self.is_linked { &[] } else { self.earlier.as_slice() };
        calls.iter().map(|call| call.id.as_str())
    }

    pub fn flat(&self, call: &ReplyCall) -> String {
        self.tools.flat(call.namespace.as_deref(), &call.name)
    }

    pub fn record(&self, event: Event, reply: &Reply) {
        let server = reply.head.non_empty_text("system_fingerprint").map(|version| version.chars().take(128).collect());
        let request = events::RequestSummary {
            server: server.or(self.about.server.clone()),
            tool_hash: self.tools.hash(),
            ..self.about.clone()
        };
        let event = Event { prompt_tokens: reply.prompt_tokens, request: Some(request), ..event };
        self.proxy.tally().add(&event);
        aside(|| self.gate().record(event));
    }
}
