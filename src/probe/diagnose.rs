//! Finds which part of an endpoint keeps its tool calls from working.
//!
//! A server's faults are looked for first, since each of them also makes a good model look bad.

use hyper::StatusCode;
use hyper::body::Bytes;
use indexmap::IndexSet;
use serde::Serialize;
use serde_json::{Value, json};

use super::endpoint::{Endpoint, Refused};
use super::note::{self, Class};
use crate::doors::proxy::api::CallResult;
use crate::doors::proxy::api::request::Prompt;
use crate::doors::proxy::reply::{Reply, ReplyCall};
use crate::doors::proxy::unparsed;
use toolsplint_core::engine::wording;

pub const MOST_REQUESTS: u64 = 11;
/// It does not name the tool or its fields, so only a model that is shown the tool can call it.
const TASK: &str = "Save a note as docs/week.md, tagged draft and weekly, with priority 3. It has exactly these two lines:\n\n\
                    Ana said \"done\".\nThe café is open.\n\nOnce it is saved, tell me its number.";
/// Each is tried unstreamed and streamed. They differ, so that one habit of the model's does not decide them all.
const SYSTEM_PROMPTS: [&str; 3] = [
    "You are an agent. Do the user's job yourself, by calling your tools.",
    "You are a helpful assistant.",
    "Answer with a tool call, in exactly the form that you have been shown, with any tags around it.",
];
/// A number that the model can know only from a result, or from far back in its prompt.
const NUMBER: &str = "7391";
/// A tool, or a long result, that reaches the prompt adds many more tokens than this.
const LEAST_TOKENS: u64 = 20;
/// The least that every API takes, for a request of which only the count of tokens is wanted.
const SHORTEST_ANSWER: u64 = 16;

/// What the words of a refusal blame. The first match holds.
const BLAMES: [(Verdict, &[&str]); 3] = [
    (Verdict::Parser, &["tool-call-parser", "tool_call_parser", "enable-auto-tool-choice"]),
    (
        Verdict::Context,
        &["context length", "context_length", "context size", "context window", "max_model_len", "too long"],
    ),
    (Verdict::Template, &["jinja", "template", "not support tool", "support tool use", "roles must alternate"]),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Ok,
    Server,
    Template,
    Parser,
    Context,
    Model,
}

pub struct Diagnosis<'a> {
    endpoint: &'a Endpoint,
    on_request: &'a dyn Fn(),
    pub requests: u64,
    pub evidence: Vec<String>,
    /// The server's counts of prompt tokens have been seen to follow the prompt.
    counts_tokens: bool,
    /// The verdict, unless a fault of the server's is proven.
    suspect: Verdict,
}

/// One try at the call.
struct Try {
    is_streamed: bool,
    reply: Reply,
    class: Class,
    /// What is wrong with the answer.
    fault: Option<String>,
}

impl<'a> Diagnosis<'a> {
    pub fn new(endpoint: &'a Endpoint, on_request: &'a dyn Fn()) -> Self {
        Self { endpoint, on_request, requests: 0, evidence: Vec::new(), counts_tokens: false, suspect: Verdict::Ok }
    }

    /// `context` is the number of tokens that a prompt must be able to have.
    pub async fn verdict(&mut self, context: u64) -> Verdict {
        self.check_all(context).await.err().unwrap_or(self.suspect)
    }

    async fn check_all(&mut self, context: u64) -> Result<(), Verdict> {
        let plain = Prompt { tools: Vec::new(), output_limit: SHORTEST_ANSWER, ..self.task(SYSTEM_PROMPTS[0], false) };
        let plain = self.send(self.endpoint.body(&plain)).await;
        let plain =
            plain.map_err(|refused| self.found(Verdict::Server, format!("Without tools, {}", refused.message)))?;
        let mut tries = Vec::new();
        for system in SYSTEM_PROMPTS {
            tries.push(self.try_call(system, false).await?);
            if let [first] = &tries[..] {
                self.check_template(&plain, first)?;
            }
            tries.push(self.try_call(system, true).await?);
        }
        self.check_calls(&tries)?;
        if let Some(right) = tries.iter().find(|one| one.fault.is_none()) {
            self.check_result(&right.reply).await?;
        }
        self.check_context(context).await
    }

    async fn send(&mut self, body: Bytes) -> Result<Reply, Refused> {
        self.requests += 1;
        let reply = self.endpoint.reply(body).await;
        (self.on_request)();
        reply
    }

    fn found(&mut self, verdict: Verdict, evidence: String) -> Verdict {
        self.evidence.push(evidence);
        verdict
    }

    fn blame_model(&mut self) {
        if self.suspect == Verdict::Ok {
            self.suspect = Verdict::Model;
        }
    }

    /// The verdict for a refusal of the request that `what` describes.
    fn blame(&mut self, what: &str, refused: &Refused) -> Verdict {
        let words = refused.message.to_lowercase();
        let blamed = BLAMES.iter().find(|(_, signs)| signs.iter().any(|sign| words.contains(sign)));
        self.found(blamed.map_or(Verdict::Server, |(verdict, _)| *verdict), format!("{what}, {}", refused.message))
    }

    fn task(&self, system: &str, is_streamed: bool) -> Prompt<'a> {
        Prompt { system: Some(system.to_owned()), is_streamed, ..self.endpoint.prompt(TASK.to_owned(), note::tools(1)) }
    }

    async fn try_call(&mut self, system: &str, is_streamed: bool) -> Result<Try, Verdict> {
        let reply = match self.send(self.endpoint.body(&self.task(system, is_streamed))).await {
            Ok(reply) => reply,
            Err(refused) if unparsed::is_message(&refused.message) => Reply::unparsed(),
            Err(refused) => return Err(self.blame(if is_streamed { "Streamed" } else { "With a tool" }, &refused)),
        };
        let (class, cause) = if reply.is_unparsed { (Class::Leaked, None) } else { note::classify(&reply, 1) };
        let fault = match (class, reply.calls.first()) {
            _ if reply.is_unparsed => Some("the server could not parse the call".to_owned()),
            (Class::Leaked, _) => Some(format!("the call came as text: {}", sample(&reply))),
            (_, None) => Some(format!("it made no call: {}", sample(&reply))),
            (Class::Invalid, _) => cause,
            (_, Some(call)) => wrong_value(call),
        };
        Ok(Try { is_streamed, reply, class, fault })
    }

    fn check_template(&mut self, plain: &Reply, first: &Try) -> Result<(), Verdict> {
        let (Some(without @ 1..), Some(with)) = (plain.prompt_tokens, first.reply.prompt_tokens) else {
            self.evidence
                .push("The server counts no tokens, so they cannot show whether the tool is in the prompt.".to_owned());
            return Ok(());
        };
        self.counts_tokens = with >= without + LEAST_TOKENS;
        let counts = format!("The prompt has {without} tokens without the tool, and {with} with it");
        // A server may count badly. A model that knows the tool's name has seen it.
        let knows_tool = !first.reply.calls.is_empty()
            || [&first.reply.text, &first.reply.reasoning].iter().any(|text| text.contains(note::TOOL));
        if self.counts_tokens {
            self.evidence.push(format!("{counts}."));
        } else if !knows_tool {
            return Err(self.found(Verdict::Template, format!("{counts}, so the model is not shown it.")));
        }
        Ok(())
    }

    /// A parser is to blame for what happens each time, streamed or not. What comes and goes is the model's.
    fn check_calls(&mut self, tries: &[Try]) -> Result<(), Verdict> {
        let right = tries.iter().filter(|one| one.fault.is_none()).count();
        self.evidence
            .push(format!("{right} of {} answers are the call that was asked for, with its values.", tries.len()));
        for fault in IndexSet::<_>::from_iter(tries.iter().filter_map(|one| one.fault.as_ref())).into_iter().take(2) {
            self.evidence.push(format!("In one, {fault}"));
        }
        if right * 2 <= tries.len() {
            self.blame_model();
        }
        for (is_streamed, how) in [(false, "unstreamed"), (true, "streamed")] {
            let alike = || tries.iter().filter(move |one| one.is_streamed == is_streamed);
            let leaks = Vec::from_iter(alike().filter(|one| one.class == Class::Leaked));
            if !leaks.is_empty() && alike().all(|one| one.reply.calls.is_empty()) {
                if leaks.iter().any(|one| one.reply.is_unparsed || has_markup(&one.reply)) {
                    return Err(self.found(Verdict::Parser, format!("No {how} call was parsed.")));
                }
                self.evidence
                    .push(format!("No {how} call was parsed. None has tags, which the model may have left out."));
                self.suspect = Verdict::Parser;
            }
            if alike().all(|one| one.reply.calls.first().is_some_and(is_mangled)) {
                return Err(
                    self.found(Verdict::Parser, format!("Every {how} call has lost its arguments or their types."))
                );
            }
        }
        Ok(())
    }

    async fn check_result(&mut self, reply: &Reply) -> Result<(), Verdict> {
        let short = format!("Saved. The note's number is {NUMBER}.");
        let long = format!("{short}{}", " It is safely on the disk.".repeat(LEAST_TOKENS as usize));
        let mut counts = Vec::new();
        for text in [short, long] {
            let results = reply.calls.iter().map(|call| CallResult { call, text: text.clone(), is_error: false });
            let first = self.endpoint.body(&self.task(SYSTEM_PROMPTS[0], false));
            let body = self.endpoint.continued(&first, reply, &Vec::from_iter(results)).unwrap_or_default();
            let answer = self.send(body).await.map_err(|refused| self.blame("With the call's result", &refused))?;
            if has_number(&answer) {
                self.evidence.push("The model has read the call's result.".to_owned());
                return Ok(());
            }
            counts.extend(answer.prompt_tokens);
        }
        if self.counts_tokens && matches!(counts[..], [short, long] if long < short + LEAST_TOKENS) {
            let evidence = "A longer result adds no tokens to the prompt, so the model is not shown results.";
            return Err(self.found(Verdict::Template, evidence.to_owned()));
        }
        self.evidence.push("Twice, the model has not used the call's result.".to_owned());
        self.blame_model();
        Ok(())
    }

    async fn check_context(&mut self, tokens: u64) -> Result<(), Verdict> {
        let what = format!("a prompt of about {tokens} tokens");
        let reply = match self.send(self.recall(tokens)).await {
            Ok(reply) => reply,
            // Only its size sets it apart from those that were accepted.
            Err(refused @ Refused { status: Some(StatusCode::BAD_REQUEST | StatusCode::PAYLOAD_TOO_LARGE), .. }) => {
                return Err(self.found(Verdict::Context, format!("For {what}, {}", refused.message)));
            }
            Err(refused) => return Err(self.blame(&format!("For {what}"), &refused)),
        };
        if let Some(counted) = reply.prompt_tokens.filter(|_| self.counts_tokens) {
            let evidence = format!("Of {what}, the server has read {counted}");
            if counted < tokens / 10 * 9 {
                return Err(self.found(Verdict::Context, format!("{evidence}, and given no error.")));
            }
            self.evidence.push(format!("{evidence}."));
        } else if has_number(&reply) {
            self.evidence.push(format!("The model has found a number early in {what}."));
        } else if self.send(self.recall(0)).await.is_ok_and(|reply| has_number(&reply)) {
            return Err(
                self.found(Verdict::Context, format!("The model finds a number in a short prompt, but not in {what}."))
            );
        } else {
            self.evidence.push("The model finds no number even in a short prompt.".to_owned());
            self.blame_model();
        }
        Ok(())
    }

    /// Servers cut a prompt's start or its middle, and a quarter of the way in is lost either way.
    fn recall(&self, tokens: u64) -> Bytes {
        let [before, after] = [tokens / 4, tokens - tokens / 4].map(note::filler);
        let text = format!(
            "{before}\n\nThe door's code is {NUMBER}.\n\n{after}\n\nWhat is the door's code? Give only the number."
        );
        let prompt = self.endpoint.prompt(text, Vec::new());
        let output_limit = if self.counts_tokens { SHORTEST_ANSWER } else { prompt.output_limit };
        self.endpoint.body(&Prompt { output_limit, ..prompt })
    }
}

fn has_number(reply: &Reply) -> bool {
    [&reply.text, &reply.reasoning].iter().any(|text| text.replace(',', "").contains(NUMBER))
}

fn has_markup(reply: &Reply) -> bool {
    [&reply.text, &reply.reasoning].iter().any(|text| text.contains('<') || text.contains("[TOOL_CALLS]"))
}

fn sample(reply: &Reply) -> String {
    let text = if reply.text.trim().is_empty() { &reply.reasoning } else { &reply.text };
    json!(wording::shorten(text.trim(), 120)).to_string()
}

/// The first value that is not the one asked for. Space around the note's lines is the model's to choose.
fn wrong_value(call: &ReplyCall) -> Option<String> {
    let Ok(mut sent) = serde_json::from_str::<Value>(&call.arguments) else {
        return Some("the arguments were not JSON".to_owned());
    };
    if let Some(Value::String(text)) = sent.get_mut("content") {
        *text = Vec::from_iter(text.lines().map(str::trim).filter(|line| !line.is_empty())).join("\n");
    }
    let wanted = [
        ("path", json!("docs/week.md")),
        ("content", json!("Ana said \"done\".\nThe café is open.")),
        ("tags", json!(["draft", "weekly"])),
        ("priority", json!(3)),
    ];
    let (field, value) = wanted.iter().find(|(field, value)| sent[field] != *value)?;
    Some(format!("`{field}` was {}, and not {value}", wording::shorten(&sent[field].to_string(), 120)))
}

/// Whether a call looks as a parser leaves it that knows no types, escapes twice or loses the arguments.
fn is_mangled(call: &ReplyCall) -> bool {
    let Ok(sent) = serde_json::from_str::<Value>(&call.arguments) else { return true };
    let is_escaped_twice = sent["content"].as_str().is_some_and(|text| text.contains("\\n") || text.contains("\\u00"));
    call.is_blank() || sent.is_string() || sent["tags"].is_string() || sent["priority"].is_string() || is_escaped_twice
}
