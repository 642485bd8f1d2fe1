//! `toolsplint doctor`.

use std::collections::HashMap;
use std::env;
use std::io::Write;
use std::path::Path;
use std::process::{Command, ExitCode};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use jiff::{SignedDuration, Timestamp};
use serde_json::json;

use super::check;
use super::terminal::{self, BAD, BOLD, GOOD};
use crate::contract::run_within;
use crate::doors::hook::BEHIND_PROXY;
use crate::doors::way_out::GivenUp;
use crate::harness::settings::Places;
use crate::harness::{self, Harness};
use crate::history::events::{Door, Event, EventOutcome, Log};
use crate::registry::learned::SchemaStore;
use crate::registry::trust;
use crate::setup::{HookCommand, InstallFile, Invocation};
use crate::store::{Home, shown};
use toolsplint_core::engine::wording::printable;

const PATIENCE: Duration = Duration::from_secs(15);
const OLD_SCHEMA: SignedDuration = SignedDuration::from_hours(30 * 24);
/// For how long calls that were given up on are brought up.
const RECENT: SignedDuration = SignedDuration::from_hours(7 * 24);

#[derive(clap::Args)]
#[command(after_help = "Exits 1 if there is a problem.")]
pub struct Doctor {
    /// The harnesses to examine [default: all that are present]
    #[arg(value_name = "HARNESS", value_parser = super::harness_parser())]
    harnesses: Vec<&'static dyn Harness>,
}

enum Diagnosis {
    Fine(String),
    Remark(String),
    /// What is wrong, and its fix.
    Problem(String, String),
}
use Diagnosis::{Fine, Problem, Remark};

/// The latest call through a hook, and the latest that went unchecked.
#[derive(Default)]
struct Latest {
    call: Option<Event>,
    unjudged: Option<Event>,
}

impl Doctor {
    pub fn run(self) -> Result<ExitCode> {
        let (home, places) = (Home::locate()?, Places::new(&super::working_folder()?)?);
        let mut latest: HashMap<String, Latest> = HashMap::new();
        let mut given_up = GivenUp::default();
        let recently = Timestamp::now() - RECENT;
        let read = Log::calls(&home).read(|event| {
            if event.time >= recently {
                given_up.add(&event);
            }
            let of_harness = latest.entry(event.harness.clone()).or_default();
            match event.outcome {
                _ if event.door == Door::Proxy => {}
                EventOutcome::Unjudged => of_harness.unjudged = Some(event),
                _ => of_harness.call = Some(event),
            }
        });
        let present = || harness::ALL.iter().rev().copied().filter(|harness| harness.is_present(&places)).collect();
        let harnesses: Vec<_> = if self.harnesses.is_empty() { present() } else { self.harnesses };
        let mut general = configuration(&home)?;
        general.extend(read.and_then(|_| is_writable(&home)).err().map(|error| {
            let fix = "make the folder writable, or set TOOLSPLINT_HOME to one that is".to_owned();
            Problem(format!("{error:#}; without its folder, the hook keeps no log and asks for no call again"), fix)
        }));
        general.extend(latest.remove("unknown").and_then(|latest| latest.unjudged).map(unchecked));
        general.extend(given_up.lines(&super::registry(&home, None)?).into_iter().map(Remark));
        if harnesses.is_empty() {
            general.push(Problem(
                "no agent harness was found".to_owned(),
                "install one, then run `toolsplint install`".to_owned(),
            ));
        }
        let mut is_healthy = print("Configuration", &general)?;
        for harness in harnesses {
            let version = version(harness);
            let mut findings = registration(harness, &places, version.as_deref())?;
            let Latest { call, unjudged } = latest.remove(harness.name()).unwrap_or_default();
            findings.push(call.map_or(Remark("the hook has not run yet".to_owned()), |event| {
                Fine(format!("the hook last ran at {}", terminal::time(event.time)))
            }));
            findings.extend(unjudged.map(unchecked));
            findings.extend(servers(&home, harness, &places));
            findings.extend(harness.about().advice.iter().map(|line| Remark((*line).to_owned())));
            is_healthy &= print(
                &format!("{} {}", harness.about().title, version.as_deref().unwrap_or("(version unknown)")),
                &findings,
            )?;
        }
        Ok(super::status(is_healthy))
    }
}

/// True if none is a problem.
fn print(heading: &str, findings: &[Diagnosis]) -> Result<bool> {
    let mut out = terminal::out();
    writeln!(out, "{BOLD}{heading}{BOLD:#}")?;
    for finding in findings {
        match finding {
            Fine(text) => writeln!(out, "  {GOOD}ok{GOOD:#}       {}", printable(text))?,
            Remark(text) => writeln!(out, "  note     {}", printable(text))?,
            Problem(text, fix) => {
                writeln!(out, "  {BAD}problem{BAD:#}  {}\n           fix: {}", printable(text), printable(fix))?
            }
        }
    }
    Ok(!findings.iter().any(|finding| matches!(finding, Problem(..))))
}

/// Tries the data folder, or the nearest above it that exists, and leaves nothing there.
fn is_writable(home: &Home) -> Result<()> {
    let data = home.data("");
    let folder = data.ancestors().find(|folder| folder.exists()).unwrap_or(Path::new("."));
    tempfile::tempfile_in(folder).map(drop).with_context(|| format!("cannot write in {}", shown(folder)))
}

fn unchecked(event: Event) -> Diagnosis {
    Remark(format!("a call went unchecked at {}: {}", terminal::time(event.time), event.cause.unwrap_or_default()))
}

fn configuration(home: &Home) -> Result<Vec<Diagnosis>> {
    let mut findings = Vec::new();
    for path in check::present_files(home)? {
        let (file, mistakes) = check::examine(&path);
        findings.extend(
            mistakes
                .iter()
                .map(|mistake| Problem(mistake.to_string(), "correct it, then run `toolsplint check`".to_owned())),
        );
        if file.is_some_and(|file| file.is_project() && !trust::is_trusted(home, &file)) {
            findings.push(Problem(
                format!("{} is waiting for trust", shown(&path)),
                "read it, then run `toolsplint trust`".to_owned(),
            ));
        } else if mistakes.is_empty() {
            findings.push(Fine(shown(&path)));
        }
    }
    let registry = super::registry(home, None)?;
    findings.extend(registry.unusable_learned_parts().into_iter().map(Remark));
    let mode = registry.settings.mode;
    let line = format!("the mode is {}", crate::history::events::word(mode));
    findings.push(if mode.acts() { Fine(line) } else { Remark(format!("{line}, so nothing is repaired")) });
    Ok(findings)
}

fn version(harness: &dyn Harness) -> Option<String> {
    let mut command = Command::new(which::which(harness.about().program).ok()?);
    let (_, printed) = run_within(command.arg("--version"), String::new(), PATIENCE).ok()?;
    let is_version = |word: &&str| word.starts_with(|c: char| c.is_ascii_digit()) && word.contains('.');
    printed.split_whitespace().find(is_version).map(|word| printable(word.trim_end_matches('.')))
}

fn registration(harness: &dyn Harness, places: &Places, version: Option<&str>) -> Result<Vec<Diagnosis>> {
    let hook = HookCommand::find()?;
    let mut findings = Vec::new();
    for for_project in [false, true] {
        let fix = format!("run `toolsplint install {}{}`", harness.name(), if for_project { " --project" } else { "" });
        let installation = harness.install_files(places, for_project);
        let command = match installation.hook.command(&hook) {
            Ok(Some(command)) if !(for_project && places.project == places.home) => command,
            Ok(_) => continue,
            Err(error) => {
                findings.push(Problem(format!("{error:#}"), format!("correct the file, then {fix}")));
                continue;
            }
        };
        findings.push(Fine(format!("the hook is registered in {}", shown(&installation.hook.path))));
        let mut stale: Vec<_> = installation.files().filter(|file| !is_current(file, &hook)).collect();
        if stale.iter().any(|file| is_current(file, &hook.without_hook_program())) {
            findings.push(Remark(format!("it runs `toolsplint hook`; for the faster `toolsplint-hook`, {fix}")));
            stale.retain(|file| !is_current(file, &hook.without_hook_program()));
        }
        findings.extend(stale.iter().map(|file| Problem(staleness(file, &hook), fix.clone())));
        let obstacles = harness.obstacles(places, &installation.hook.path, version);
        if !installation.plugin.is_empty() && stale.is_empty() && obstacles.is_empty() {
            findings.push(Fine("the plugin is in place, and nothing is known to keep it from loading".to_owned()));
        }
        findings.extend(obstacles.into_iter().map(|(problem, fix)| Problem(problem, fix)));
        findings.push(match round_trip(&command) {
            Ok(()) => Fine("the registered command repairs a test call".to_owned()),
            Err(error) => Problem(format!("the registered command does not work: {error:#}"), fix),
        });
    }
    if findings.is_empty() {
        findings.push(Problem(
            "the hook is not registered".to_owned(),
            format!("run `toolsplint install {}`", harness.name()),
        ));
    }
    Ok(findings)
}

fn staleness(file: &InstallFile, hook: &HookCommand) -> String {
    let (path, missing) = (shown(&file.path), file.missing_events(hook));
    if missing.is_empty() {
        format!("{path} is missing, out of date or names another binary")
    } else {
        format!("{path} does not run the hook on {}", missing.join(", "))
    }
}

fn is_current(file: &InstallFile, hook: &HookCommand) -> bool {
    file.install(hook).is_ok_and(|edit| !edit.changes_anything())
}

/// Runs the command in a home of its own, so that it leaves no event. A project's file may hold anything after the
/// words that we wrote, so only those are run, and without a shell.
fn round_trip(command: &str) -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let Invocation { program, subcommand, rest } =
        Invocation::parse(command, &env::current_exe()?).context("it does not run toolsplint")?;
    let is_bare_name = ["toolsplint", "toolsplint-hook"].iter().any(|name| program.as_os_str() == *name);
    ensure!(program.is_absolute() || is_bare_name, "it names the binary by a relative path");
    let input = json!({"file_path": "[doctor.md](http://doctor.md)"});
    let payload =
        json!({"hook_event_name": "PreToolUse", "cwd": scratch.path(), "tool_name": "doctor", "tool_input": input});
    let mut hook = Command::new(&program);
    hook.args(subcommand)
        .args(rest.first())
        .env("TOOLSPLINT_HOME", scratch.path())
        .env_remove("TOOLSPLINT_MODE")
        .env_remove(BEHIND_PROXY);
    let (status, printed) = run_within(&mut hook, payload.to_string(), PATIENCE)
        .with_context(|| format!("cannot run {}", shown(&program)))?;
    ensure!(
        status.success() && printed.replace('\\', "").contains("\"file_path\":\"doctor.md\""),
        "it gave no repair ({status})"
    );
    Ok(())
}

fn servers(home: &Home, harness: &dyn Harness, places: &Places) -> Vec<Diagnosis> {
    let servers = SchemaStore::new(home, harness.name()).servers().unwrap_or_default();
    let finding = |server: Result<harness::settings::Server>| {
        let server = match server {
            Ok(server) => server,
            Err(error) => return Problem(format!("{error:#}"), "correct the file".to_owned()),
        };
        let fix = format!("run `toolsplint learn{}`", if server.from_project { " --project" } else { "" });
        let name = format!("the MCP server {}", server.name);
        match servers.get(&server.name).map(|learned| learned.time) {
            None => Problem(format!("{name} has no learned schemas"), fix),
            Some(time) if Timestamp::now().duration_since(time) > OLD_SCHEMA => {
                Problem(format!("{name} was last learned at {}", terminal::time(time)), fix)
            }
            Some(_) => Fine(format!("{name} is learned")),
        }
    };
    harness.servers(places).into_iter().map(finding).collect()
}
