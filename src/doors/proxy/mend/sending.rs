//! Sends a request, and sends it again with mends for as long as it is refused and there is one to try.

use hyper::StatusCode;
use hyper::body::Bytes;
use indexmap::IndexSet;

use super::draft::{self, Mended, Recall};
use super::{ALL, Mend, Refusal, Unasked, are_rivals};
use crate::doors::proxy::api::Api;
use crate::doors::proxy::context::RequestContext;
use crate::doors::proxy::exchange::Exchange;
use crate::doors::proxy::failure::Failure;
use crate::doors::proxy::raw::Members;
use crate::doors::proxy::reply::Reply;
use crate::doors::proxy::{Proxy, locked, upstream};
use crate::history::events::{ActionTaken, Event, EventOutcome};
use crate::registry::Registry;
use toolsplint_core::engine::rule::Rule;
use toolsplint_core::engine::{syntax, wording};

const MOST_TRIES: usize = 3;

/// One form of the request.
struct Try {
    body: Bytes,
    /// What is kept for later requests, if this one is accepted.
    mends: Vec<&'static Mend>,
    mended: Mended,
}

impl Exchange {
    /// Sends `body` with the mends that are kept, and tries no other.
    pub async fn send_as_kept(&self, body: &Bytes) -> Result<reqwest::Response, Failure> {
        self.send(&mut self.context.try_with(body, self.context.kept_mends())).await
    }

    pub async fn send_until_accepted(&self, body: &Bytes) -> Result<reqwest::Response, Failure> {
        let context = &self.context;
        let mut latest = context.try_with(body, context.kept_mends());
        // An error may pass by chance, so a guess is kept only when two requests in a row have needed it.
        let mut trusted = context.proxy.notes().guessed_mends.remove(&context.mends_key()).unwrap_or_default();
        trusted.extend(&latest.mends);
        let response = self.send(&mut latest).await?;
        if !is_refusal(response.status()) || !context.registry.settings.mode.acts() {
            if response.status().is_success() {
                context.record_mends(&latest);
            }
            return Ok(response);
        }
        let (first, mut refusal) = self.read_refusal(response).await?;
        let mut sent = vec![latest.body.clone()];
        while sent.len() <= MOST_TRIES
            && !refusal.is_final()
            && let Some(next) = context.next_try(body, &latest.mends, &refusal, &sent)
        {
            latest = next;
            trusted.extend(latest.mends.iter().filter(|mend| mend.unasked != Unasked::Last || refusal.asks_for(mend)));
            sent.push(latest.body.clone());
            let Ok(response) = self.send(&mut latest).await else { break };
            if response.status().is_success() {
                context.record_mends(&latest);
                let (kept, guessed) = latest.mends.into_iter().partition(|mend| trusted.contains(mend));
                context.proxy.notes().mends.insert(context.mends_key(), 0, kept);
                context.proxy.notes().guessed_mends.insert(context.mends_key(), 0, guessed);
                return Ok(response);
            }
            // The mend may have helped, and the client knows what to do about a busy server or a full context.
            if matches!(response.status().as_u16(), 413 | 429 | 502..) {
                return Ok(response);
            }
            if !is_refusal(response.status()) {
                break;
            }
            let Ok((response, again)) = self.read_refusal(response).await else { break };
            if again.is_final() {
                return Ok(response);
            }
            refusal = again;
        }
        Ok(first)
    }

    async fn send(&self, latest: &mut Try) -> Result<reqwest::Response, Failure> {
        *locked(&self.context.respelled) = std::mem::take(&mut latest.mended.respelled);
        self.upstream().ask(&self.target, latest.body.clone()).await
    }

    /// The response as the client would get it, and its words.
    async fn read_refusal(&self, response: reqwest::Response) -> Result<(reqwest::Response, Refusal), Failure> {
        let (mut head, body) = (upstream::head(&response), self.upstream().whole(response).await?);
        let body = locked(&self.context.respelled).restore_names(body.into());
        head.headers_mut().insert(hyper::header::CONTENT_LENGTH, body.len().into());
        let refusal = Refusal::of(&body);
        Ok((head.map(|()| body).into(), refusal))
    }
}

pub fn is_refusal(status: StatusCode) -> bool {
    matches!(status, StatusCode::BAD_REQUEST | StatusCode::UNPROCESSABLE_ENTITY)
}

/// A request that counts tokens or compacts a history, with the mends that are kept for its model, if they change it.
pub fn as_kept(proxy: &Proxy, api: &dyn Api, body: &[u8]) -> Option<Bytes> {
    let model = serde_json::from_slice::<Members<'_>>(body).ok()?.at("model").text();
    let mut mends = proxy.notes().mends.get(&key(api, &model))?.clone();
    Some(with_mends(&proxy.registry(proxy.setup.harness), api, body, &mut mends, &|_| None)?.body.into())
}

fn key(api: &dyn Api, model: &str) -> String {
    format!("{} {model}", api.profile().name)
}

/// Those of `mends` that the configuration does not allow are taken out.
fn with_mends(
    registry: &Registry,
    api: &dyn Api,
    body: &[u8],
    mends: &mut Vec<&'static Mend>,
    recall: Recall<'_>,
) -> Option<Mended> {
    let tool = registry.entry("", None).tool;
    mends.retain(|mend| registry.settings.mode.acts() && tool.allows(mend.rule));
    draft::mended(api, syntax::strict(str::from_utf8(body).ok()?).ok()?, mends, recall)
}

impl RequestContext {
    fn mends_key(&self) -> String {
        key(self.api, self.registry.model.as_deref().unwrap_or_default())
    }

    fn kept_mends(&self) -> Vec<&'static Mend> {
        self.proxy.notes().mends.get(&self.mends_key()).cloned().unwrap_or_default()
    }

    fn try_with(&self, body: &Bytes, mut mends: Vec<&'static Mend>) -> Try {
        let mut mended = Mended::default();
        if !mends.is_empty() {
            let mend = || with_mends(&self.registry, self.api, body, &mut mends, &|key| self.recall_reasoning(key));
            mended = self.shielded(mend).flatten().unwrap_or_default();
        }
        let body = if mended.used.is_empty() { body.clone() } else { std::mem::take(&mut mended.body).into() };
        Try { body, mends, mended }
    }

    /// The first of these that has not been `sent`: with what the refusal asks for, with what else is amiss, and as the
    /// client wrote it, since a mend that was kept may have become the fault.
    fn next_try(&self, body: &Bytes, mends: &[&'static Mend], refusal: &Refusal, sent: &[Bytes]) -> Option<Try> {
        let is_asked = |mend: &Mend| mend.unasked == Unasked::AtOnce || refusal.asks_for(mend);
        let is_left = |mend: &Mend| refusal.allows_last(mend);
        for is_wanted in [&is_asked as &dyn Fn(&Mend) -> bool, &is_left] {
            let mut added: Vec<&'static Mend> = Vec::new();
            for mend in ALL.iter().filter(|mend| !mends.contains(mend) && is_wanted(mend)) {
                if !added.iter().any(|other| are_rivals(other, mend)) {
                    added.push(mend);
                }
            }
            let mut staying = mends.to_vec();
            staying.retain(|old| !added.iter().any(|new| are_rivals(new, old)));
            let mut next = self.try_with(body, [&staying[..], &added].concat());
            if !sent.contains(&next.body) {
                // One that had nothing to do has not been shown to be needed.
                next.mends.retain(|mend| staying.contains(mend) || next.mended.used.contains(mend));
                return Some(next);
            }
        }
        if sent.contains(body) { None } else { Some(self.try_with(body, Vec::new())) }
    }

    fn record_mends(&self, accepted: &Try) {
        let rules = Vec::from_iter(accepted.mended.used.iter().map(|mend| mend.rule));
        if rules.is_empty() {
            return;
        }
        let model = wording::name(self.registry.model.as_deref().unwrap_or_default());
        for Rule { name, sentence, .. } in &rules {
            self.proxy.warn(&format!("the provider has refused a request for {model}, so {sentence} ({name})"));
        }
        let event = Event {
            action: ActionTaken::Rewritten,
            repairs: IndexSet::<_>::from_iter(rules.iter().map(|rule| rule.name.to_owned())).into_iter().collect(),
            ..self.gate().new_event("", EventOutcome::Mended)
        };
        self.record(event, &Reply::default());
    }
}
