//! The HTTP client and the runtime, for the few commands that use the network.

use std::net::IpAddr;

use anyhow::{Context, Result};
use tokio::runtime::{Builder, Runtime};

pub fn runtime() -> Result<Runtime> {
    Builder::new_current_thread().enable_all().build().context("cannot start the runtime")
}

/// A client for `url`, with the system's roots and `HTTPS_PROXY`. It follows no redirect, which would carry the
/// user's credentials to a host that they did not name.
#[cfg(feature = "proxy")]
pub fn client(url: &reqwest::Url) -> Result<reqwest::Client> {
    #[allow(deprecated, reason = "the other provider is a large C library, in a binary that starts on every tool call")]
    // An error only means that this has been done before.
    let _ = rustls::crypto::ring::default_provider().install_default();
    let mut builder = reqwest::Client::builder()
        .redirect(reqwest::redirect::Policy::none())
        .connect_timeout(std::time::Duration::from_secs(30));
    if url.scheme() == "http" {
        // Loading the roots takes a while, and fails where there are none.
        builder = builder.tls_certs_only([]);
    }
    if url.host_str().is_some_and(is_loopback) {
        builder = builder.no_proxy();
    }
    builder.build().context("cannot set up HTTP")
}

/// "cannot `doing`", and the first cause of the error.
#[cfg(feature = "proxy")]
pub fn describe_error(doing: &str, error: reqwest::Error) -> String {
    // The URL may hold a key.
    let error = error.without_url();
    let mut root: &dyn std::error::Error = &error;
    while let Some(source) = root.source() {
        root = source;
    }
    format!("cannot {doing}: {root}")
}

pub fn is_loopback(host: &str) -> bool {
    host.eq_ignore_ascii_case("localhost")
        || host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
}
