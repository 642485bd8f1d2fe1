//! `toolsplint run`.

use std::ffi::{OsStr, OsString};
use std::net::{Ipv4Addr, TcpListener};
use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

use super::child;
use super::proxy::TimeoutArgs;
use super::terminal::{self, count};
use crate::Folder;
use crate::doors::hook::{BEHIND_PROXY, RECOVER};
use crate::doors::proxy::{Proxy, Setup, Upstream};
use crate::harness::launch::{Launch, Provider, variable};
use crate::harness::settings::Places;
use crate::harness::{self, About, Harness, RenamedShell};
use crate::store::Home;
use toolsplint_core::engine::wording;

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  toolsplint run codex\n  toolsplint run --upstream https://api.deepseek.com python agent.py\n  toolsplint run --env LLM_BASE_URL my-agent"
)]
pub struct Run {
    /// The model's base URL [default: the one that the harness is configured with]
    #[arg(long, value_name = "URL")]
    upstream: Option<String>,
    /// The variable that holds the command's base URL. It is read, and then set to the proxy's address
    #[arg(long, value_name = "NAME", value_parser = variable_name)]
    env: Option<String>,
    /// Run the calls that arrive as text, as `leaked_calls = "recover"` does
    #[arg(long)]
    recover: bool,
    /// If the command cannot be put behind the proxy, say why and run it as it is
    #[arg(long)]
    or_bare: bool,
    #[command(flatten)]
    timeout: TimeoutArgs,
    /// The harness and its arguments. Any other command finds the proxy in OPENAI_BASE_URL and ANTHROPIC_BASE_URL
    #[arg(required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

impl Run {
    pub fn run(self) -> Result<ExitCode> {
        let (or_bare, words) = (self.or_bare, self.command.clone());
        let error = match self.behind_proxy() {
            Err(error) if or_bare => format!("{error:#}"),
            result => return result,
        };
        let cause = error.split_once("\nhint: ").map_or(error.as_str(), |(cause, _)| cause);
        terminal::warn(&format!("toolsplint starts it without the proxy: {cause}"));
        let status = child::run(child::command(&words[0]).args(&words[1..]));
        Ok(status.map_or_else(|error| cannot_run(&words[0], error), child::exit_like))
    }

    /// Fails only before the command has started.
    fn behind_proxy(mut self) -> Result<ExitCode> {
        let program = self.command.remove(0);
        let stem = Path::new(&program).file_stem().unwrap_or_default();
        let harness = harness::ALL.iter().find(|harness| stem == harness.about.program);
        let (home, folder) = (Home::locate()?, super::working_folder()?);
        let launcher = harness.and_then(|harness| harness.launcher);
        if let Some(About { title, name, .. }) = harness.map(|harness| harness.about)
            && launcher.is_none()
            && self.env.is_none()
        {
            bail!("{title} cannot be run behind the proxy\nhint: `toolsplint install {name}` gives it the hook");
        }
        let resume = harness.map(|harness| self.resume_command(&program, harness));
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).context("cannot listen on loopback")?;
        let mut launch = Launch {
            places: Places::new(&folder)?,
            arguments: self.command,
            variables: Vec::new(),
            url: format!("http://{}", listener.local_addr()?),
            upstream: self.upstream,
            provider_at,
            key: None,
            losses: Vec::new(),
            scratch: Vec::new(),
        };
        let mut command = child::command(&program);
        match (&self.env, launcher) {
            (Some(name), _) => {
                command.env(name, launch.forward_to(variable(name)));
                ensure!(
                    launch.upstream.is_some(),
                    "{name} is not set\nhint: set it to the model's base URL, or give that as --upstream"
                );
            }
            (None, Some(launcher)) => launcher(&mut launch)?,
            (None, None) => {
                command.env("OPENAI_BASE_URL", &launch.url).env("ANTHROPIC_BASE_URL", &launch.url);
            }
        }
        let name = wording::name(&program.to_string_lossy());
        let address = launch.upstream.as_ref().with_context(|| {
            format!("cannot tell which server {name} talks to\nhint: give its base URL, as in `toolsplint run --upstream URL {}`", name.trim_matches('`'))
        })?;
        let mut upstream = self.timeout.upstream(address)?;
        if let Some((name, key)) = launch.key.take() {
            let token = new_token()?;
            launch.set_variable(name, &token);
            upstream.swap_for_key(token, &key)?;
        }
        launch.set_variable(BEHIND_PROXY, harness.map_or("*", Harness::name));
        bypass_users_proxy(&mut launch);
        if self.recover {
            launch.set_variable(RECOVER, "1");
        }
        for loss in &launch.losses {
            terminal::warn(loss);
        }
        warn_of_unmatched_contracts(&home, harness)?;

        // Nothing is printed over the command's screen.
        std::panic::set_hook(Box::new(|panic| log::error!("{panic}")));
        let setup = Setup {
            home,
            workspace: Some(Arc::new(Folder::new(&folder))),
            folder,
            upstream,
            harness,
            allows_remote: false,
            recovers: self.recover,
            tell: |line| log::info!("{line}"),
        };
        let (proxy, runtime) = Proxy::start(setup, listener)?;
        let status = child::run(command.args(&launch.arguments).envs(launch.variables.iter().cloned()));
        runtime.shutdown_background();
        drop(launch);
        match status {
            Ok(status) => {
                for warning in &proxy.warnings() {
                    terminal::warn(warning);
                }
                terminal::say(&format!("toolsplint: {}", summary(&proxy, resume)));
                Ok(child::exit_like(status))
            }
            Err(error) => Ok(cannot_run(&program, error)),
        }
    }

    /// The harness names a command to resume with too, but that one would pass no proxy.
    fn resume_command(&self, program: &OsStr, harness: &Harness) -> String {
        let program = program.to_string_lossy();
        let mut words = vec!["toolsplint", "run"];
        if let Some(address) = &self.upstream {
            let may_hold_key = address.contains(['@', '?']);
            words.extend(["--upstream", if may_hold_key { "URL" } else { address }]);
        }
        if let Some(name) = &self.env {
            words.extend(["--env", name]);
        }
        if self.recover {
            words.push("--recover");
        }
        words.push(&program);
        let command = shlex::try_join(words).unwrap_or_default();
        format!("{} {}", wording::printable(&command), harness.about.resume_arguments)
    }
}

fn provider_at(address: &str) -> Result<Provider> {
    let upstream = Upstream::new(address, Duration::MAX)?;
    Ok(Provider { host: upstream.host().to_owned(), alias: upstream.alias() })
}

/// Says why, and gives the status that a shell would.
fn cannot_run(program: &OsStr, error: std::io::Error) -> ExitCode {
    let code = if error.kind() == std::io::ErrorKind::NotFound { 127 } else { 126 };
    let name = wording::name(&program.to_string_lossy());
    terminal::error(&anyhow::Error::new(error).context(format!("cannot run {name}")));
    ExitCode::from(code)
}

fn variable_name(text: &str) -> Result<String, &'static str> {
    if text.is_empty() || !text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
        return Err("give only the variable's name, as in `--env LLM_BASE_URL`");
    }
    Ok(text.to_owned())
}

fn new_token() -> Result<String> {
    let mut bytes = [0; 16];
    #[allow(deprecated, reason = "it is the provider that the HTTP client has")]
    let random = rustls::crypto::ring::default_provider().secure_random;
    random.fill(&mut bytes).ok().context("cannot get random bytes from the system")?;
    Ok(format!("toolsplint-{:032x}", u128::from_ne_bytes(bytes)))
}

/// The user's own proxy could not reach ours.
fn bypass_users_proxy(launch: &mut Launch) {
    let in_either_case = |name: &str| variable(name).or_else(|| variable(&name.to_lowercase()));
    let others = in_either_case("NO_PROXY");
    if ["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"].into_iter().any(|name| in_either_case(name).is_some()) {
        let hosts =
            others.map_or("127.0.0.1".to_owned(), |others| if others == "*" { others } else { others + ",127.0.0.1" });
        launch.set_variable("NO_PROXY", &hosts);
        launch.set_variable("no_proxy", &hosts);
    }
}

/// A contract that names a tool as hooks know it does not match the model's name for it, which the proxy sees.
fn warn_of_unmatched_contracts(home: &Home, harness: Option<&Harness>) -> Result<()> {
    let registry = super::registry(home, harness)?;
    let binds = |tool: &str| registry.entry(tool, None).contract.binds();
    if let Some(RenamedShell { for_hooks, for_model, field }) =
        harness.and_then(|harness| harness.about.renamed_shell.as_ref())
        && binds(for_hooks)
        && !binds(for_model)
    {
        terminal::warn(&format!(
            "your contract on `{for_hooks}` does not hold under `run`, where that tool is `{for_model}`, with the field `{field}`"
        ));
    }
    Ok(())
}

fn summary(proxy: &Proxy, resume: Option<String>) -> String {
    let total = proxy.tally().total();
    if !proxy.has_served() {
        return "no request came through the proxy, so 0 calls were repaired".to_owned();
    }
    let resume = resume.map(|command| format!(". To resume behind the proxy: {command}")).unwrap_or_default();
    let turns = super::turns::total_line(&proxy.tally().turns).map(|line| format!("; {line}")).unwrap_or_default();
    let mended: u64 = proxy.tally().mended.iter().map(|(.., requests)| requests).sum();
    let mended = if mended == 0 { String::new() } else { format!("; {} mended", count(mended, "request")) };
    let calls = count(total.calls, "call");
    format!("{} of {calls} repaired, {} invalid{turns}{mended}{resume}", total.repaired, total.invalid)
}
