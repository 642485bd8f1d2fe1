//! `toolsplint proxy`.

use std::net::{SocketAddr, TcpListener, ToSocketAddrs};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

use super::terminal;
use crate::Folder;
use crate::doors::proxy::{self, Setup, Upstream};
use crate::store::{Home, shown};
use toolsplint_core::engine::wording;

#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  toolsplint proxy --upstream http://127.0.0.1:11434/v1\n  OPENAI_BASE_URL=http://127.0.0.1:7433 my-agent"
)]
pub struct Proxy {
    /// The base URL that your client has now. The proxy's address takes its place
    #[arg(long, value_name = "URL")]
    upstream: String,
    /// The address to listen on, or only its port
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:7433")]
    listen: String,
    /// Serve other machines too. The proxy has no password and no TLS of its own
    #[arg(long)]
    allow_remote: bool,
    /// The client's working folder. Its files are read to repair edits that nearly match [default: no file is read]
    #[arg(long, value_name = "DIR")]
    workspace: Option<PathBuf>,
    /// Run the calls that arrive as text, as `leaked_calls = "recover"` does
    #[arg(long)]
    recover: bool,
    #[command(flatten)]
    timeout: TimeoutArgs,
}

#[derive(clap::Args)]
pub struct TimeoutArgs {
    /// How long the upstream may be silent [default: as long as the client waits]
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u32).range(1..))]
    timeout: Option<u32>,
}

impl TimeoutArgs {
    pub fn upstream(&self, address: &str) -> Result<Upstream> {
        Upstream::new(address, self.timeout.map_or(Duration::MAX, |seconds| Duration::from_secs(seconds.into())))
    }
}

impl Proxy {
    pub fn run(self) -> Result<ExitCode> {
        let (upstream, address) = (self.timeout.upstream(&self.upstream)?, self.address()?);
        ensure!(
            self.allow_remote || address.ip().is_loopback(),
            "{address} can be reached from other machines\nhint: listen on 127.0.0.1, or add --allow-remote"
        );
        let (home, folder) = (Home::locate()?, self.folder()?);
        let listener = TcpListener::bind(address).with_context(|| format!("cannot listen on {address}"))?;
        let ready = format!("listening on http://{}, in place of {}", listener.local_addr()?, upstream.endpoint(""));
        let tell = |line: &str| terminal::say_without_waiting(format!("toolsplint: {line}"));
        let setup = Setup {
            home,
            workspace: if self.workspace.is_some() { Some(Arc::new(Folder::new(&folder))) } else { None },
            folder,
            upstream,
            harness: None,
            allows_remote: self.allow_remote,
            recovers: self.recover,
            tell,
        };
        let (_, runtime) = proxy::Proxy::start(setup, listener)?;
        tell(&ready);
        runtime.block_on(std::future::pending())
    }

    fn folder(&self) -> Result<PathBuf> {
        let working = super::working_folder()?;
        let Some(workspace) = &self.workspace else { return Ok(working) };
        // The project's file is looked for in the folders above, which `..` would confuse.
        match dunce::canonicalize(working.join(workspace)) {
            Ok(path) if path.is_dir() => Ok(path),
            _ => bail!(
                "{} is not a folder\nhint: give --workspace the folder that the client works in",
                shown(workspace)
            ),
        }
    }

    fn address(&self) -> Result<SocketAddr> {
        let full = self
            .listen
            .trim_start_matches(':')
            .parse::<u16>()
            .map_or(self.listen.clone(), |port| format!("127.0.0.1:{port}"));
        let first = full.to_socket_addrs().ok().and_then(|all| all.min_by_key(SocketAddr::is_ipv6));
        first.with_context(|| {
            format!(
                "{} is no address to listen on\nhint: give one such as 127.0.0.1:7433",
                wording::quote(&self.listen)
            )
        })
    }
}
