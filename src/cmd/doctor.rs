//! `toolsplint doctor`.

mod registration;
mod report;

use std::collections::HashMap;
use std::io::Write;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result};
use jiff::{SignedDuration, Timestamp};

use super::other_client::{RECIPE, WithRecipe};
use super::{check, refusals, terminal};
use crate::doors::way_out::GivenUp;
use crate::harness::settings::Places;
use crate::harness::{self, Harness, Setup};
use crate::history::events::{Door, Event, EventOutcome, Log};
use crate::registry::learned::SchemaStore;
use crate::registry::trust;
use crate::scan::Refusals;
use crate::setup::shell::StartupFile;
use crate::store::{Home, shown};
use report::Diagnosis::{self, Fine, Problem, Remark};
use report::Section;

const OLD_SCHEMA: SignedDuration = SignedDuration::from_hours(30 * 24);
/// For how long calls that were given up on, and requests that were refused, are brought up.
const RECENT: SignedDuration = SignedDuration::from_hours(7 * 24);

#[derive(clap::Args)]
#[command(after_help = "Exits 1 if there is a problem.")]
pub struct Doctor {
    /// The harnesses to examine [default: all that are present]
    #[arg(value_name = "HARNESS", value_parser = WithRecipe(super::harness_parser()))]
    harnesses: Vec<&'static Harness>,
    /// Print the findings as one JSON object
    #[arg(long)]
    json: bool,
}

/// The latest call through a hook, the latest that went unchecked there, and the latest through the proxy.
#[derive(Default)]
struct Latest {
    call: Option<Event>,
    unjudged: Option<Event>,
    proxied: Option<Timestamp>,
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
                _ if event.door == Door::Proxy => of_harness.proxied = Some(event.time),
                EventOutcome::Unjudged => of_harness.unjudged = Some(event),
                _ => of_harness.call = Some(event),
            }
        });
        let present = || harness::listed().filter(|harness| harness.is_present(&places)).collect();
        let harnesses: Vec<_> = if self.harnesses.is_empty() { present() } else { self.harnesses };
        let mut general = configuration(&home)?;
        general.extend(read.and_then(|_| is_writable(&home)).err().map(|error| {
            let fix = "make the folder writable, with room on its disk, or set TOOLSPLINT_HOME to another".to_owned();
            Problem(format!("{error:#}; without its folder, the hook keeps no log and asks for no call again"), fix)
        }));
        if harnesses.is_empty() {
            general.push(Remark(format!("no agent harness was found; {RECIPE}")));
            general.extend(latest.values().filter_map(|latest| latest.proxied).max().map(last_proxied));
        }
        general.extend(latest.remove("unknown").and_then(|latest| latest.unjudged).map(unchecked));
        general.extend(given_up.lines(&super::registry(&home, None)?).into_iter().map(Remark));
        let startup_files = StartupFile::with_line(&places.home);
        let mut sections = vec![Section { harness: None, version: None, findings: general }];
        if !self.json {
            sections[0].print()?;
        }
        for harness in harnesses {
            let version = registration::version(harness.about.program);
            let Latest { call, unjudged, proxied } = latest.remove(harness.name()).unwrap_or_default();
            let starters =
                startup_files.iter().filter(|file| file.programs.iter().any(|name| name == harness.about.program));
            let mut findings = Vec::from_iter(starters.map(shell_line).chain(proxied.map(last_proxied)));
            let uses_proxy = !findings.is_empty();
            let of_hook = match harness.setup {
                Some(setup) => registration::examine(setup, &places, version.as_deref())?,
                None => Vec::new(),
            };
            if let Some(setup) = harness.setup
                && !of_hook.is_empty()
            {
                findings.extend(of_hook);
                findings.push(call.map_or(Remark("the hook has not run yet".to_owned()), |event| {
                    Fine(format!("the hook last ran at {}", terminal::time(event.time)))
                }));
                findings.extend(unjudged.map(unchecked));
                findings.extend(servers(&home, setup, &places));
            } else if uses_proxy {
                findings.push(Remark("it has no hook, so only calls through the proxy are repaired".to_owned()));
            } else if let Some(setup) = harness.setup {
                let fix = format!("run `toolsplint install {}`", harness.name());
                findings.push(Problem("the hook is not registered".to_owned(), fix));
                findings.extend(servers(&home, setup, &places));
            } else {
                findings.push(Remark(format!(
                    "it takes no hook, so start it with `toolsplint run {}`",
                    harness.about.program
                )));
            }
            let refused = harness.transcripts.map(|transcripts| Refusals::recent(transcripts, &places, recently));
            if let Some([refused, help]) = refused.and_then(|refused| refusals::lines(harness, &refused)) {
                let advice = if uses_proxy { String::new() } else { format!("; {help}") };
                findings.push(Remark(format!("of late, {refused}{advice}")));
            }
            findings.extend(harness.about.advice.iter().map(|line| Remark((*line).to_owned())));
            let section = Section { harness: Some(harness), version, findings };
            if !self.json {
                section.print()?;
            }
            sections.push(section);
        }
        let is_healthy = !sections.iter().flat_map(|section| &section.findings).any(Diagnosis::is_problem);
        if self.json {
            report::print_json(&sections, is_healthy)?;
        }
        Ok(super::status(is_healthy))
    }
}

/// Tries the data folder, or the nearest above it that exists, and leaves nothing there.
fn is_writable(home: &Home) -> Result<()> {
    let data = home.data("");
    let folder = data.ancestors().find(|folder| folder.exists()).unwrap_or(Path::new("."));
    // A full disk still takes an empty file, and some report that they are full only on a sync.
    let written = tempfile::tempfile_in(folder).and_then(|mut file| {
        file.write_all(&[b'x'; 8192])?;
        file.sync_all()
    });
    written.with_context(|| format!("cannot write in {}", shown(folder)))
}

fn shell_line(file: &StartupFile) -> Diagnosis {
    let name = shown(&file.path);
    match which::which("toolsplint") {
        Ok(_) => Fine(format!("{name} starts it behind the proxy")),
        Err(_) => Problem(format!("our line in {name} does nothing"), "put toolsplint on your PATH".to_owned()),
    }
}

fn last_proxied(time: Timestamp) -> Diagnosis {
    Fine(format!("a call last came through the proxy at {}", terminal::time(time)))
}

fn unchecked(event: Event) -> Diagnosis {
    Remark(format!("a call went unchecked at {}: {}", terminal::time(event.time), event.cause.unwrap_or_default()))
}

fn configuration(home: &Home) -> Result<Vec<Diagnosis>> {
    let mut findings = Vec::new();
    for path in check::present_files(home)? {
        let (file, mistakes) = check::examine(&path);
        for mistake in &mistakes {
            findings.push(Problem(mistake.to_string(), "correct it, then run `toolsplint check`".to_owned()));
        }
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

fn servers(home: &Home, harness: &dyn Setup, places: &Places) -> Vec<Diagnosis> {
    let finding = |server: Result<harness::settings::Server>| {
        let server = match server {
            Ok(server) => server,
            Err(error) => return Problem(format!("{error:#}"), "correct the file".to_owned()),
        };
        let fix = format!("run `toolsplint learn{}`", if server.from_project { " --project" } else { "" });
        let name = format!("the MCP server {}", server.name);
        let store = SchemaStore::new(home, harness.about().name).for_project(server.project(places));
        match store.servers().unwrap_or_default().get(&server.name).map(|learned| learned.time) {
            None => Problem(format!("{name} has no learned schemas"), fix),
            Some(time) if Timestamp::now().duration_since(time) > OLD_SCHEMA => {
                Problem(format!("{name} was last learned at {}", terminal::time(time)), fix)
            }
            Some(_) => Fine(format!("{name} is learned")),
        }
    };
    harness.all_servers(places).into_iter().map(finding).collect()
}
