//! `toolsplint probe --diagnose`.

use std::io::Write;
use std::process::ExitCode;

use anyhow::Result;
use serde_json::{Value, json};

use super::Probe;
use crate::cmd::status;
use crate::cmd::terminal::{self, BAD, GOOD};
use crate::history::events::word;
use crate::probe::diagnose::{Diagnosis, MOST_REQUESTS, Verdict};
use toolsplint_core::engine::wording::printable;

const SERVERS: [&str; 4] = ["llama.cpp", "vLLM", "SGLang", "Ollama"];
/// About how many tokens all the short requests have.
const SHORT_TOKENS: u64 = 3000;

pub async fn run(probe: &Probe) -> Result<ExitCode> {
    let context = probe.sizes.iter().copied().max().unwrap_or_default();
    let cost = format!("at most {MOST_REQUESTS} requests, with about {} prompt tokens in all", context + SHORT_TOKENS);
    let endpoint = probe.agreed(&cost)?;
    let bar = terminal::progress(MOST_REQUESTS, "Diagnosing");
    let on_request = || bar.inc(1);
    let mut diagnosis = Diagnosis::new(&endpoint, &on_request);
    let verdict = diagnosis.verdict(context).await;
    bar.finish_and_clear();

    let fixes = Vec::from_iter(SERVERS.into_iter().zip(fixes(verdict, context).into_iter().flatten()));
    let mut out = terminal::out();
    if probe.json {
        let report = json!({
            "model": probe.model, "verdict": verdict, "meaning": meaning(verdict), "evidence": diagnosis.evidence,
            "fixes": Value::from_iter(fixes), "requests": diagnosis.requests,
        });
        writeln!(out, "{report}")?;
    } else {
        let style = if verdict == Verdict::Ok { GOOD } else { BAD };
        writeln!(out, "Verdict: {style}{}{style:#}. {}\n", word(verdict), meaning(verdict))?;
        for line in &diagnosis.evidence {
            writeln!(out, "- {}", printable(line))?;
        }
        if !fixes.is_empty() {
            writeln!(out)?;
            let rows = Vec::from_iter(fixes.into_iter().map(|(server, fix)| vec![server.to_owned(), fix]));
            terminal::table(&mut out, &["SERVER", "FIX"], &rows)?;
        }
    }
    Ok(status(verdict == Verdict::Ok))
}

fn meaning(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Ok => "Calls, their results and a long prompt all work.",
        Verdict::Server => "A request has failed. Check --upstream, --api, --model and the key, and the server's log.",
        Verdict::Template => "The chat template does not pass tools, or their results, to the model.",
        Verdict::Parser => "The server does not read the calls that the model writes.",
        Verdict::Context => "A long prompt does not reach the model whole.",
        Verdict::Model => {
            "No fault of the server's was found, but the model errs. `toolsplint probe --tasks 40` shows whether toolsplint helps it."
        }
    }
}

/// For each of the `SERVERS`.
fn fixes(verdict: Verdict, context: u64) -> Option<[String; 4]> {
    // The answer needs room too.
    let size = (context + context / 50).next_power_of_two();
    let fixes = match verdict {
        Verdict::Template => [
            "--jinja --chat-template-file FILE, with the model's template for tools",
            "--chat-template FILE, with the model's template for tools",
            "--chat-template FILE, with the model's template for tools",
            "a TEMPLATE in the Modelfile that has .Tools, .ToolCalls and the role \"tool\"",
        ],
        Verdict::Parser => [
            "--jinja, with the model's own template and a recent build",
            "--enable-auto-tool-choice --tool-call-parser NAME, for the model's family",
            "--tool-call-parser NAME, for the model's family",
            "a TEMPLATE in the Modelfile whose .ToolCalls are written as the model writes them",
        ],
        Verdict::Context => {
            return Some([
                format!("--ctx-size {size}, for each slot of --parallel"),
                format!("--max-model-len {size}"),
                format!("--context-length {size}"),
                format!("OLLAMA_CONTEXT_LENGTH={size}, or `PARAMETER num_ctx {size}` if the Modelfile sets it"),
            ]);
        }
        Verdict::Ok | Verdict::Server | Verdict::Model => return None,
    };
    Some(fixes.map(str::to_owned))
}
