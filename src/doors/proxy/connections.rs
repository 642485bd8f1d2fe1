//! The connections to the upstream. They are kept alive, and it may close one just as a request is sent on it.

use std::cell::Cell;
use std::error::Error;

use anyhow::{Context, Result};
use reqwest::{Client, RequestBuilder, Response, Url};
use tower::util::MapResponseLayer;

use crate::transport::http;

/// On HTTP/2 all streams share one connection. With its window far wider than a stream's, clients that do not read
/// cannot use it up.
const STREAM_WINDOW: u32 = 256 << 10;
const CONNECTION_WINDOW: u32 = 1 << 30;

tokio::task_local! {
    /// A connection has been opened for the request that this task is sending.
    static HAS_CONNECTED: Cell<bool>;
}

#[derive(Clone)]
pub struct Connections {
    kept: Client,
    /// It opens one for each request.
    fresh: Client,
}

impl Connections {
    pub fn to(url: &Url) -> Result<Self> {
        let kept = http::client_builder(url)
            .http2_initial_stream_window_size(STREAM_WINDOW)
            .http2_initial_connection_window_size(CONNECTION_WINDOW)
            .connector_layer(MapResponseLayer::new(mark_as_new));
        let fresh = http::client_builder(url).pool_max_idle_per_host(0);
        let [kept, fresh] = [kept, fresh].map(|builder| builder.build().context("cannot set up HTTP"));
        Ok(Self { kept: kept?, fresh: fresh? })
    }

    /// Sends a request, and once more if a kept connection ends with no answer. When a new one does, the fault is the
    /// upstream's, and the request may have been paid for.
    pub async fn send(&self, request: impl Fn(&Client) -> RequestBuilder) -> reqwest::Result<Response> {
        let first = async { (request(&self.kept).send().await, HAS_CONNECTED.with(Cell::get)) };
        let (response, is_new) = HAS_CONNECTED.scope(Cell::new(false), first).await;
        match response {
            Err(error) if !is_new && is_unanswered(&error) => request(&self.fresh).send().await,
            response => response,
        }
    }
}

fn mark_as_new<C>(connection: C) -> C {
    // A connection whose request has meanwhile found another is completed in a task of its own, and kept.
    let _ = HAS_CONNECTED.try_with(|has_connected| has_connected.set(true));
    connection
}

fn is_unanswered(error: &reqwest::Error) -> bool {
    let mut causes = std::iter::successors(error.source(), |&cause| cause.source());
    !error.is_connect()
        && causes.find_map(|cause| cause.downcast_ref::<hyper::Error>()).is_some_and(|why| !why.is_parse())
}
