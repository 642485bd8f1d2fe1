//! `toolsplint hook`. Whatever goes wrong, it exits 0 and the call proceeds as sent.

use std::ffi::OsString;
use std::io::{self, IsTerminal, Read, Write};
use std::panic::{self, AssertUnwindSafe};
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow, bail};

use super::terminal;
use crate::events::{self, Event, Verdict};
use crate::harness::{self, Harness, Payload, Reply};
use crate::hook;
use crate::repair::{Json, MAX_BYTES, wording};
use crate::store::{Home, files};

/// Only for `--help`: [`arguments`] takes every other use before the parser sees it.
#[derive(clap::Args)]
pub struct Hook {
    /// The harness that sent the event [default: recognised from the payload]
    #[arg(value_parser = super::harness_parser())]
    harness: Option<&'static dyn Harness>,
}

impl Hook {
    pub fn run(self) -> Result<ExitCode> {
        run(&Vec::from_iter(self.harness.map(|harness| harness.name().into())));
        Ok(ExitCode::SUCCESS)
    }
}

/// What follows `hook` on the command line, if that is the command.
pub fn arguments() -> Option<Vec<OsString>> {
    let mut arguments = std::env::args_os().skip(1);
    let rest: Vec<_> = arguments.next().filter(|command| command == "hook").map(|_| arguments.collect())?;
    (!matches!(&rest[..], [flag] if flag == "--help" || flag == "-h")).then_some(rest)
}

pub fn run(arguments: &[OsString]) {
    panic::set_hook(Box::new(|panic| log::error!("{panic}")));
    let reply = guarded(|| respond(arguments)).unwrap_or_else(|error| {
        report(arguments.first().and_then(|name| harness::named(name.to_str()?)), &error);
        None
    });
    if let Some(reply) = reply.filter(|reply| !reply.is_empty()) {
        // With stdout closed there is nobody to tell.
        let _ = io::stdout().write_all(format!("{reply}\n").as_bytes());
    }
}

fn guarded<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    panic::catch_unwind(AssertUnwindSafe(work))
        .unwrap_or_else(|_| Err(anyhow!("toolsplint has a bug (set TOOLSPLINT_LOG=debug to see where)")))
}

fn respond(arguments: &[OsString]) -> Result<Option<Json>> {
    let text = read_stdin()?;
    let payload: Payload<'_> = serde_json::from_str(&text).map_err(|error| match error.is_eof() {
        true if text.trim().is_empty() => anyhow!("stdin was empty"),
        true => anyhow!("the payload is cut off"),
        false => anyhow!("the payload is not a hook event (line {}, column {})", error.line(), error.column()),
    })?;
    let named = named_harness(arguments);
    let recognised = || harness::ALL.iter().copied().find(|harness| harness.recognises(&payload));
    let harness =
        named.as_ref().ok().copied().flatten().or_else(recognised).context("the payload is not a hook event")?;
    let Some(event) = harness.event(&payload) else { return Ok(None) };
    let answer = || named.and_then(|_| Ok(hook::answer(&Home::locate()?, harness, &payload, &event)));
    let reply = guarded(answer)
        .unwrap_or_else(|error| Reply { messages: vec![report(Some(harness), &error)], ..Reply::default() });
    Ok(Some(harness.reply(&event, &reply)))
}

fn named_harness(arguments: &[OsString]) -> Result<Option<&'static dyn Harness>> {
    let unknown =
        |argument: &OsString| anyhow!("`toolsplint hook` does not know {}", wording::name(&argument.to_string_lossy()));
    match arguments {
        [] => Ok(None),
        [name] => name.to_str().and_then(harness::named).map(Some).ok_or_else(|| unknown(name)),
        [name, extra, ..] => Err(unknown(if name.to_str().and_then(harness::named).is_some() { extra } else { name })),
    }
}

fn read_stdin() -> Result<String> {
    let mut stdin = io::stdin().lock();
    if stdin.is_terminal() {
        bail!(
            "`toolsplint hook` reads an event from a harness on stdin; try `toolsplint hook < examples/auto-link.json`"
        );
    }
    let mut bytes = Vec::with_capacity(8 << 10);
    stdin.by_ref().take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes).context("cannot read stdin")?;
    if bytes.len() > MAX_BYTES {
        // A harness that finds the pipe closed may count that as a failed hook.
        io::copy(&mut stdin, &mut io::sink()).context("cannot read stdin")?;
        bail!("the payload is over {} MB", MAX_BYTES >> 20);
    }
    String::from_utf8(bytes).map(files::without_bom).map_err(|_| anyhow!("the payload is not UTF-8"))
}

/// Tells stderr and the logs why a call went unchecked, and returns the same for the user.
fn report(harness: Option<&dyn Harness>, error: &anyhow::Error) -> String {
    let message = format!("the call goes on unchecked: {error:#}");
    log::warn!("{message}");
    terminal::say(&format!("toolsplint: {message}"));
    if let Ok(home) = Home::locate() {
        let event = Event::new(harness.map_or("unknown", Harness::name), None, "", Verdict::Unjudged);
        events::append(&home, &Event { cause: Some(format!("{error:#}")), ..event });
    }
    message
}
