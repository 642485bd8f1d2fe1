//! `toolsplint scan --suggest`.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};

use crate::cmd::terminal::{self, count};
use crate::history::events;
use crate::registry::{ConfigFile, config::Config};
use crate::scan::Replayer;
use crate::scan::suggest::{self, Contradictions, Evidence, FEWEST, Habit, Support};
use crate::store::{Home, shown};

pub fn run(home: &Home, transcripts: &[PathBuf]) -> Result<ExitCode> {
    let (mut replayer, mut evidence) = (Replayer::new(home), Evidence::default());
    let is_clean = super::read_all(&mut replayer, transcripts, &mut evidence);
    let contradictions = find_contradictions(home, transcripts, &evidence)?;

    let mut suggested = BTreeMap::new();
    for (habit, verdict) in suggest::verdicts(&evidence, &contradictions) {
        let model = habit.model.as_ref().map(|model| format!(", from {model}")).unwrap_or_default();
        match verdict {
            Ok(support) => drop(suggested.insert(habit, support)),
            Err(reason) => terminal::say(&format!("Left out {habit}{model}: {reason}.")),
        }
    }

    let read = format!("{} in {}", count(evidence.calls, "call"), count(replayer.transcripts, "transcript"));
    if replayer.transcripts == 0 {
        terminal::say("Found no transcript. If yours are elsewhere, give the path.");
    } else if suggested.is_empty() {
        terminal::say(&format!(
            "Nothing to suggest from {read}. A rule takes {FEWEST} retries that changed only the form."
        ));
    } else {
        // Before anything is printed, since that may be appended to this very file.
        let registry = crate::cmd::registry(home, None)?;
        let config = ConfigFile::load(&home.config_file()).ok().flatten().map(|file| file.text).unwrap_or_default();
        print(&mut terminal::out(), &suggested, &config)?;
        terminal::say(&format!("Found {} in {read}. Nothing has been applied.", count(suggested.len(), "habit")));
        for notice in &registry.notices {
            terminal::warn(notice);
        }
        if !registry.settings.mode.acts() {
            terminal::warn(&format!("no rule applies while the mode is \"{}\"", events::word(registry.settings.mode)));
        }
        let file = shown(&home.config_file());
        terminal::hint(&format!("add those that you agree with to {file}, then run `toolsplint check`"));
    }
    Ok(crate::cmd::status(is_clean))
}

fn find_contradictions(home: &Home, transcripts: &[PathBuf], evidence: &Evidence) -> Result<Contradictions> {
    let (mut replayer, mut contradictions) = (Replayer::new(home), Contradictions::new(evidence));
    let bar = terminal::progress(transcripts.len() as u64, "Looking for contradictions");
    for path in bar.wrap_iter(transcripts.iter()) {
        if contradictions.has_open_habits() {
            // The first reading has reported what cannot be read, and the count below shows if more is missing now.
            let _ = replayer.replay(path, &mut contradictions);
        }
    }
    bar.finish_and_clear();
    ensure!(
        !contradictions.has_open_habits() || contradictions.calls >= evidence.calls,
        "cannot read the transcripts a second time\nhint: give a file or a folder, not a pipe"
    );
    Ok(contradictions)
}

/// All that is printed can be appended to `config`. It starts with a comment, so that needs no last newline.
fn print(out: &mut impl Write, suggested: &BTreeMap<Habit, Support>, config: &str) -> io::Result<()> {
    writeln!(out, "# Suggested by `toolsplint scan --suggest`.")?;
    for table in Habit::tables(suggested.keys()) {
        writeln!(out)?;
        for habit in table.habits {
            print_evidence(out, habit, &suggested[habit])?;
        }
        if toml::from_str::<Config>(&format!("{config}\n{}", table.toml)).is_ok() {
            write!(out, "{}", table.toml)?;
            continue;
        }
        let heading = table.toml.lines().next().unwrap_or_default();
        terminal::warn(&format!("your config.toml cannot take another {heading}, so that one is commented out"));
        writeln!(out, "# Your config.toml has this table already. Merge this into it:")?;
        for line in table.toml.lines() {
            writeln!(out, "# {line}")?;
        }
    }
    Ok(())
}

fn print_evidence(out: &mut impl Write, habit: &Habit, support: &Support) -> io::Result<()> {
    let models = Vec::from_iter(support.models.iter().map(|model| terminal::fitted(model, 80))).join(", ");
    writeln!(out, "# {} sent {habit}.", if models.is_empty() { "A model" } else { &models })?;
    let (times, conversations) = (count(support.retries, "time"), count(support.conversations, "conversation"));
    writeln!(out, "# That failed {times} in {conversations}, and the next try worked with the same values.")?;
    if habit.model.is_none() {
        writeln!(out, "# This applies to every model.")?;
    }
    if support.needs_proxy {
        writeln!(out, "# No hook is shown these calls, so this needs the proxy: `toolsplint run`.")?;
    }
    Ok(())
}
