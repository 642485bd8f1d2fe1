//! The command line: one file for each command. Only these print.

mod check;
#[cfg(feature = "proxy")]
mod child;
mod doctor;
mod export;
mod hook;
#[cfg(feature = "proxy")]
mod init;
mod install;
mod journal;
mod learn;
mod log;
mod other_client;
#[cfg(feature = "proxy")]
mod probe;
#[cfg(feature = "proxy")]
mod proxy;
mod refusals;
mod repair;
#[cfg(feature = "proxy")]
mod run;
mod scan;
mod stats;
mod terminal;
mod tools;
mod trust;
mod turns;

use std::env;
use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{CommandFactory, Parser, Subcommand};
use simplelog::{LevelFilter, WriteLogger};

use crate::harness::{self, Harness, Setup};
use crate::registry::Registry;
use crate::store::{Home, files};

/// Repairs malformed LLM tool calls before your agent trips over them.
#[derive(Parser)]
#[command(name = "toolsplint", version, after_help = "Start with `toolsplint install`.")]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Add toolsplint to your agent harnesses
    Install(install::InstallArgs),
    /// Take toolsplint out of them again
    Uninstall(install::Uninstall),
    /// Check that everything is set up and working
    Doctor(doctor::Doctor),
    /// Ask your MCP servers for their tools' schemas
    Learn(learn::Learn),
    /// Run a harness behind the proxy, which reaches every call
    #[cfg(feature = "proxy")]
    Run(run::Run),
    /// Print the shell functions by which `codex` stands for `toolsplint run codex`
    #[cfg(feature = "proxy")]
    Init(init::Init),
    /// Repair calls between any client and a model's API
    #[cfg(feature = "proxy")]
    Proxy(proxy::Proxy),
    /// Answer one hook event on stdin (harnesses run this)
    Hook(hook::Hook),
    /// Repair one call, or a stream of them
    Repair(repair::Repair),
    /// Show what is known of each tool, and where it came from
    Tools(tools::Tools),
    /// Look for mistakes in the configuration
    Check(check::Check),
    /// Approve this project's .toolsplint.toml
    Trust(trust::Trust),
    /// Show the latest calls
    Log(log::Log),
    /// Show the calls that have side effects, and how they ended
    Journal(journal::Journal),
    /// Show which models and tools go wrong, how, and since when
    Stats(stats::Stats),
    /// See what would have been repaired in your past conversations
    Scan(scan::Scan),
    /// Measure how an endpoint's calls hold up, by sending it requests
    #[cfg(feature = "proxy")]
    Probe(probe::Probe),
    /// Print the completion script for a shell
    Completions { shell: clap_complete::Shell },
}

/// The whole of the `toolsplint` binary.
pub fn run_command_line() -> ExitCode {
    start_diagnostics();
    // The hook runs before every tool call and must never fail, so it does without the parser.
    if let Some(arguments) = hook::arguments() {
        hook::run(&arguments);
        return ExitCode::SUCCESS;
    }
    log_panics();
    let command = Cli::parse().command;
    let on_error = if matches!(command, Command::Repair(_)) { ExitCode::from(2) } else { ExitCode::FAILURE };
    let result = match command {
        Command::Install(target) => target.install(),
        Command::Uninstall(target) => target.run(),
        Command::Doctor(command) => command.run(),
        Command::Learn(command) => command.run(),
        #[cfg(feature = "proxy")]
        Command::Run(command) => command.run(),
        #[cfg(feature = "proxy")]
        Command::Init(command) => command.run(),
        #[cfg(feature = "proxy")]
        Command::Proxy(command) => command.run(),
        #[cfg(feature = "proxy")]
        Command::Probe(command) => command.run(),
        Command::Stats(command) => command.run(),
        Command::Scan(command) => command.run(),
        Command::Journal(command) => command.run(),
        Command::Completions { shell } => completions(shell),
        Command::Hook(command) => command.run(),
        Command::Repair(command) => command.run(),
        Command::Tools(command) => command.run(),
        Command::Check(command) => command.run(),
        Command::Trust(command) => command.run(),
        Command::Log(command) => command.run(),
    };
    result.unwrap_or_else(|error| {
        if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == ErrorKind::BrokenPipe) {
            return ExitCode::SUCCESS;
        }
        terminal::error(&error);
        on_error
    })
}

/// The whole of the `toolsplint-hook` binary. The linker leaves out all that is not reached from here.
pub fn run_hook_program() {
    start_diagnostics();
    let arguments: Vec<_> = env::args_os().skip(1).collect();
    let text = match &arguments[..] {
        [flag] if flag == "--help" || flag == "-h" => hook::PROGRAM_HELP,
        [flag] if flag == "--version" || flag == "-V" => concat!("toolsplint-hook ", env!("CARGO_PKG_VERSION")),
        _ => return hook::run(&arguments),
    };
    // With stdout closed there is nobody to tell.
    let _ = writeln!(io::stdout(), "{text}");
}

/// The proxy outlives a panic, so one must leave a trace among the diagnostics too.
fn log_panics() {
    let print = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        ::log::error!("{panic}");
        print(panic);
    }));
}

/// `TOOLSPLINT_LOG` is a level, for `toolsplint.log` among our files, or the path of another file.
fn start_diagnostics() {
    let Some(value) = env::var_os("TOOLSPLINT_LOG").filter(|value| !value.is_empty()) else { return };
    let level =
        value.to_str().and_then(|value| if value == "1" { Some(LevelFilter::Debug) } else { value.parse().ok() });
    let path = match (level, Home::locate()) {
        (Some(_), Ok(home)) => home.data("toolsplint.log"),
        (Some(_), Err(_)) => return,
        (None, _) => value.into(),
    };
    // Other crates' messages could hold headers, and so credentials.
    let config = simplelog::ConfigBuilder::new().set_time_format_rfc3339().add_filter_allow_str("toolsplint").build();
    match files::open_private(&path, File::options().append(true)) {
        Ok(file) => drop(WriteLogger::init(level.unwrap_or(LevelFilter::Debug), config, file)),
        Err(error) => terminal::warn(&format!("cannot open the file that TOOLSPLINT_LOG names: {error}")),
    }
}

fn completions(shell: clap_complete::Shell) -> Result<ExitCode> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "toolsplint", &mut script);
    io::stdout().write_all(&script)?;
    Ok(ExitCode::SUCCESS)
}

fn harness_parser() -> impl TypedValueParser<Value = &'static Harness> {
    parser_of(harness::listed().map(Harness::name), harness::named)
}

fn setup_parser() -> impl TypedValueParser<Value = &'static dyn Setup> {
    parser_of(harness::setups().map(|setup| setup.about().name), |name| harness::named(name)?.setup)
}

fn parser_of<T: Clone + Send + Sync + 'static>(
    names: impl Iterator<Item = &'static str>,
    find: fn(&str) -> Option<T>,
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(std::collections::BTreeSet::from_iter(names))
        .try_map(move |name| find(&name).ok_or("unknown harness"))
}

fn working_folder() -> Result<std::path::PathBuf> {
    env::current_dir().context("cannot find the working folder")
}

/// The registry for the working folder.
fn registry(home: &Home, harness: Option<&Harness>) -> Result<Registry> {
    Ok(Registry::load(home, harness.map(Harness::builtin), &working_folder()?))
}

fn status(is_success: bool) -> ExitCode {
    if is_success { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
