//! The proxy door: between any client and the model, with the live schemas of each request.
//!
//! The [`server`] hands each request for a model to an [`exchange`]. That reads it into a [`context`], follows the
//! response as a [`stream`] or [`whole`], and has a [`decision`] made of the [`reply`]. Only the adapters in [`api`]
//! know one API from another.

pub mod api;
mod body;
mod connections;
mod context;
mod decision;
mod exchange;
mod failure;
mod history;
mod joining;
mod json;
pub mod mend;
mod notes;
mod peer;
mod pool;
mod raw;
mod relay;
pub mod reply;
mod response_reader;
mod retry;
mod route;
mod server;
mod stream;
mod tools;
pub mod unparsed;
mod upstream;
mod whole;

use std::collections::HashSet;
use std::net::TcpListener;
use std::panic::{self, AssertUnwindSafe};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result, ensure};
use http_body_util::BodyExt;
use hyper::body::Bytes;
use hyper::{HeaderMap, Method, Response};
use tokio::runtime::{Builder, Runtime};

pub use failure::Failure;
pub use retry::Retry;
pub use upstream::{Upstream, head};
pub use whole::read_reply;

use crate::Folder;
use crate::gate::Workspace;
use crate::harness::Harness;
use crate::history::events::Tally;
use crate::registry::Registry;
use crate::registry::config::LeakedCalls;
use crate::store::Home;
use notes::Notes;
use pool::{aside, step_aside};

/// The largest request, and the most of a response that is kept in memory.
const MOST_BYTES: usize = 64 << 20;

pub struct Setup {
    pub home: Home,
    /// Where the project's file is looked for, and the paths in calls.
    pub folder: PathBuf,
    /// The files there, if they may be read for a client of our own user.
    pub workspace: Option<Arc<dyn Workspace>>,
    pub upstream: Upstream,
    /// The client, if it need not be told from its requests.
    pub harness: Option<&'static Harness>,
    pub allows_remote: bool,
    /// Calls that arrive as text are recovered, whatever `leaked_calls` says.
    pub recovers: bool,
    /// Is given each line for the user, and must not wait for it to be read.
    pub tell: fn(&str),
}

pub struct Proxy {
    setup: Setup,
    /// The setup's folder, as one in which no file is read.
    unread: Folder,
    warnings: Mutex<HashSet<String>>,
    notes: Mutex<Notes>,
    tally: Mutex<Tally>,
    has_served: AtomicBool,
}

impl Proxy {
    pub fn new(setup: Setup) -> Arc<Self> {
        let (warnings, notes, tally, has_served) = Default::default();
        Arc::new(Self { unread: Folder::unread(setup.folder.clone()), setup, warnings, notes, tally, has_served })
    }

    /// The only kind that a proxy can run on.
    pub fn runtime() -> Result<Runtime> {
        let mut builder = Builder::new_multi_thread();
        builder.worker_threads(2).max_blocking_threads(pool::MOST_THREADS).enable_all();
        builder.build().context("cannot start the runtime")
    }

    /// Serves on `listener` for as long as the runtime is kept.
    pub fn start(setup: Setup, listener: TcpListener) -> Result<(Arc<Self>, Runtime)> {
        ensure!(!setup.upstream.is_at(listener.local_addr()?), "the upstream is the proxy's own address");
        let (proxy, runtime) = (Self::new(setup), Self::runtime()?);
        listener.set_nonblocking(true)?;
        let listener = runtime.block_on(async { tokio::net::TcpListener::from_std(listener) })?;
        runtime.spawn(server::serve(proxy.clone(), listener));
        Ok((proxy, runtime))
    }

    /// The whole response to a client in this process; `None` if there is none.
    pub async fn answer(self: &Arc<Self>, api: &'static dyn api::Api, request: Bytes) -> Option<Response<Bytes>> {
        let target =
            self.setup.upstream.target(Method::POST, &api.profile().path.parse().ok()?, &HeaderMap::new()).ok()?;
        let proxy = self.clone();
        let answer = async move { exchange::answer(&proxy, peer::Client::Trusted, api, target, request).await };
        let (head, body) = pool::run(Box::pin(answer)).await.ok()?.into_parts();
        Some(Response::from_parts(head, body.collect().await.ok()?.to_bytes()))
    }

    /// The configuration is read for each request, so that a change to it needs no restart.
    fn registry(&self, harness: Option<&Harness>) -> Registry {
        let mut registry = Registry::load(&self.setup.home, harness.map(Harness::builtin), &self.setup.folder);
        if self.setup.recovers {
            registry.settings.leaked_calls = LeakedCalls::Recover;
        }
        for notice in &registry.notices {
            self.warn(notice);
        }
        registry
    }

    /// The calls since the start.
    pub fn tally(&self) -> MutexGuard<'_, Tally> {
        locked(&self.tally)
    }

    pub fn has_served(&self) -> bool {
        self.has_served.load(Ordering::Relaxed)
    }

    /// What the user should know even if no line was shown: faults in the configuration, and advice.
    pub fn warnings(&self) -> Vec<String> {
        locked(&self.warnings).iter().cloned().collect()
    }

    fn notes(&self) -> MutexGuard<'_, Notes> {
        locked(&self.notes)
    }

    fn tell(&self, line: &str) {
        (self.setup.tell)(line);
    }

    /// Tells the user once.
    fn warn(&self, line: &str) {
        if locked(&self.warnings).insert(line.to_owned()) {
            self.tell(line);
        }
    }
}

/// A fault in one request must not lock out the others.
pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// `None` if `work` panics, so that the original can go through.
fn caught<T>(work: impl FnOnce() -> T) -> Option<T> {
    panic::catch_unwind(AssertUnwindSafe(work)).ok()
}
