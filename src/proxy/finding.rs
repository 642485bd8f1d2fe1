//! What is made of a whole reply: whether the model is asked again, and else what the client is sent.

use super::again::{Again, Tries, spend};
use super::json::object;
use super::notes::Past;
use super::prompt::{Choice, Prompt};
use super::reply::{Call, Edit, Reply, Stop};
use crate::contract::{self, journal::State};
use crate::events::{Done, Event, Stage, Verdict};
use crate::gate::{self, Action, Ruling, Sent};
use crate::registry::config::{LeakedCalls, Mode};
use crate::repair::leak::{self, Leak};
use crate::repair::syntax::Unreadable;
use crate::repair::{Cause, Outcome, Refusal, note, wording};

/// What the log calls the repair of a call that only the server had spoiled.
const WIRE_FORMAT: &str = "wire_format";
const MOST_REFUSALS: u8 = 2;

struct Judged {
    slot: usize,
    call: Call,
    /// The flat name that it was sent under.
    name: String,
    ruling: Ruling,
}

impl Judged {
    fn sent(&self) -> Sent<'_> {
        Sent { name: &self.name, arguments: &self.call.arguments }
    }

    fn denial(&self) -> Option<&String> {
        if let Action::Deny(note) = &self.ruling.action { Some(note) } else { None }
    }
}

pub struct Finding<'a> {
    prompt: &'a Prompt,
    reply: &'a Reply,
    calls: Vec<Judged>,
    /// A call that is only text, and stays so.
    leak: Option<Leak>,
    /// The length of the markup at the end of the text, and whether its calls have been made real.
    markup: usize,
    is_recovered: bool,
    /// The tools of which one had to be called, and none was.
    missing: Option<Vec<String>>,
    is_admitted: bool,
    /// The model that has answered, if it is not the one that the client asked.
    fallback: Option<String>,
}

impl<'a> Finding<'a> {
    /// `leak` is what the text ends with, and the length of its markup.
    pub fn of(prompt: &'a Prompt, reply: &'a Reply, leak: Option<(Leak, usize)>) -> Self {
        let (gate, settings) = (prompt.gate(), &prompt.registry.settings);
        let is_finished = reply.stop != Some(Stop::Cut) && !reply.has_foreign_call;
        let sent: Vec<_> = reply.calls.iter().enumerate().filter(|(_, call)| !call.is_echo).collect();
        let in_reasoning = || {
            let is_silent = sent.is_empty() && reply.text.trim().is_empty() && prompt.looks_for_leaks();
            let exists = gate::exists_in(gate.folder);
            let found = is_silent.then(|| {
                leak::find(&reply.reasoning, &prompt.tools.offer(&prompt.registry), settings.options(&exists))
            });
            found.flatten().filter(|leak| matches!(leak, Leak::Calls(_))).map(|leak| (leak, 0))
        };
        // Beside real calls, markup counts only as the arguments that those have lost.
        let stands_for_calls = |leak: &Leak| match leak {
            _ if sent.is_empty() => true,
            Leak::Calls(calls) if calls.len() == sent.len() => calls.iter().zip(&sent).all(|(leaked, (_, call))| {
                matches!(call.arguments.trim(), "" | "{}")
                    && !leaked.input.is_empty()
                    && leaked.name == prompt.flat(call)
            }),
            _ => false,
        };
        let (leak, markup) =
            leak.or_else(in_reasoning).filter(|(leak, _)| is_finished && stands_for_calls(leak)).unzip();
        let mut finding = Self {
            prompt,
            reply,
            leak,
            calls: Vec::new(),
            markup: markup.unwrap_or(0),
            is_recovered: false,
            missing: None,
            is_admitted: false,
            fallback: None,
        };
        let recovers = settings.leaked_calls == LeakedCalls::Recover && settings.mode == Mode::Repair;
        if let Some(Leak::Calls(leaked)) = finding.leak.take_if(|leak| recovers && matches!(leak, Leak::Calls(_))) {
            finding.is_recovered = true;
            for (position, repaired) in leaked.into_iter().enumerate() {
                let fresh = || (reply.calls.len() + position, Call::new(&repaired.name, String::new()));
                let (slot, call) = sent.get(position).map_or_else(fresh, |(slot, call)| (*slot, (*call).clone()));
                let call = prompt.tools.readdressed(&call, &repaired.name, &repaired.input);
                finding.add(slot, call, Outcome::Repaired(repaired));
            }
        } else {
            sent.iter().for_each(|(slot, call)| finding.add(*slot, (*call).clone(), finding.outcome(*slot, call)));
        }
        finding.missing = finding.missing_tools().filter(|_| is_finished && finding.calls.is_empty());
        finding
    }

    fn outcome(&self, slot: usize, call: &Call) -> Outcome {
        let (prompt, name) = (self.prompt, self.prompt.flat(call));
        let sent = Sent { name: &name, arguments: &call.arguments };
        let outcome = prompt.gate().judge(sent, |options| prompt.tools.judge(&prompt.registry, call, options));
        let refused = |why| Outcome::Invalid(Refusal::new(outcome.name(&name), Cause::Syntax(why)));
        let is_cut = self.reply.stop == Some(Stop::Cut);
        match &outcome {
            _ if self.reply.is_garbled => refused(Unreadable::LoneSurrogate),
            // What is missing may be what would have made it right as it stands.
            Outcome::Repaired(_) if is_cut => refused(Unreadable::CutOff),
            Outcome::Invalid(_) if is_cut && slot + 1 == self.reply.calls.len() => refused(Unreadable::CutOff),
            _ => outcome,
        }
    }

    fn add(&mut self, slot: usize, call: Call, outcome: Outcome) {
        let name = self.prompt.flat(&call);
        let entry = self.prompt.tools.offer(&self.prompt.registry).entry(outcome.name(&name));
        let ruling = self.prompt.gate().rule(Sent { name: &name, arguments: &call.arguments }, entry, outcome, true);
        self.calls.push(Judged { slot, call, name, ruling });
    }

    fn missing_tools(&self) -> Option<Vec<String>> {
        let (prompt, settings) = (self.prompt, &self.prompt.registry.settings);
        // A request that does not offer the tool, such as one for a title, is not the agent's turn.
        let is_offered = prompt.tools.defers || prompt.tools.names().any(|name| settings.is_required(name));
        match &prompt.choice {
            Choice::NoCall => None,
            Choice::Call(tools) if settings.mode.acts() => Some(tools.clone()),
            _ => settings.unmet(&prompt.called).filter(|_| is_offered).map(<[_]>::to_vec),
        }
    }

    /// What to ask the model, if it is to be asked again.
    pub fn again(&mut self, tries: &mut Tries) -> Option<Again> {
        let (prompt, settings) = (self.prompt, &self.prompt.registry.settings);
        self.fallback = settings.retry.fallback_model.clone().filter(|_| tries.fallback > 0);
        let is_invalid = |call: &Judged| {
            matches!((&call.ruling.outcome, &call.ruling.action), (Outcome::Invalid(_), Action::Note(_)))
        };
        let may_leak_again =
            |leak: &&Leak| settings.mode.acts() && !prompt.registry.entry(leak.name(), None).contract.is_forbidden;
        let with_note = |note: String, model| Some(self.asking(Some(note), model));
        if let Some(leak) = self.leak.as_ref().filter(may_leak_again).filter(|_| spend(&mut tries.leak, 1)) {
            return with_note(leak.retry_note(), None);
        }
        if let Some(tools) = self.missing.as_ref().filter(|_| !tries.met_policy) {
            let is_last = !spend(&mut tries.required_tool, settings.required_tries());
            let model = settings.retry.fallback_model.clone().filter(|_| is_last && spend(&mut tries.fallback, 1));
            return if is_last && model.is_none() { None } else { with_note(contract::required_note(tools), model) };
        }
        let most = settings.retry.invalid_arguments.unwrap_or(0);
        if !self.is_denied() && self.calls.iter().any(is_invalid) && spend(&mut tries.invalid_arguments, most) {
            return Some(self.asking(None, None));
        }
        self.admit();
        tries.met_policy |= self.calls.iter().any(|call| call.ruling.is_policy);
        (self.is_denied() && spend(&mut tries.refusal, MOST_REFUSALS)).then(|| self.asking(None, None))
    }

    fn asking(&self, said: Option<String>, model: Option<String>) -> Again {
        let result = |judged: &'_ Judged| match &judged.ruling.action {
            Action::Deny(note) | Action::Note(note) => note.clone(),
            _ => note(
                "this call was not run, because another that came with it was refused. Send it again if you still need it.",
            ),
        };
        let results: Vec<_> = self.calls.iter().map(|judged| (&judged.call, result(judged))).collect();
        let mut items = self.prompt.api.turn(self.reply, if said.is_some() { &[] } else { &results });
        items.extend(said.map(|note| object! { "role": "user", "content": note }));
        Again { items, members: Vec::from_iter(model.map(|model| ("model", model.into()))) }
    }

    fn is_denied(&self) -> bool {
        self.calls.iter().any(|call| call.denial().is_some())
    }

    /// Enters the calls with side effects into the journal: all of them, or none.
    fn admit(&mut self) {
        if std::mem::replace(&mut self.is_admitted, true) || self.is_denied() {
            return;
        }
        let gate = self.prompt.gate();
        for position in 0..self.calls.len() {
            let (earlier, [judged, ..]) = self.calls.split_at_mut(position) else { return };
            let is_twin = |other: &Judged| other.ruling.is_twin_of(&judged.ruling);
            if judged.ruling.entry.contract.side_effect && earlier.iter().any(is_twin) {
                judged.call.is_echo = true;
                continue;
            }
            gate.admit(&mut judged.ruling, true);
            if judged.denial().is_some() {
                let admitted =
                    earlier.iter().filter_map(|call| Some((&call.ruling.entry, call.ruling.outcome.input()?)));
                return admitted.for_each(|(entry, input)| gate.conclude(entry, input, State::Failed));
            }
        }
    }

    /// Records the calls, and tells the user. `is_withheld` says that none of them reaches the client.
    pub fn record(&self, is_withheld: bool) {
        let (prompt, gate) = (self.prompt, self.prompt.gate());
        let record =
            |event: Event| prompt.record(Event { model: self.fallback.clone().or(event.model), ..event }, self.reply);
        for judged in &self.calls {
            let mut event = gate.event(judged.sent(), &judged.ruling);
            if judged.call.is_irregular && !self.is_recovered && event.outcome <= Verdict::Repaired {
                event.repairs.insert(0, WIRE_FORMAT.to_owned());
                (event.outcome, event.fault) = (Verdict::Repaired, Some(Stage::Parser));
                event.action =
                    if event.action == Done::Passed && self.mends_wire() { Done::Rewritten } else { event.action };
            }
            event.action = if is_withheld || judged.call.is_echo { Done::Denied } else { event.action };
            event.captured = if self.is_recovered { gate.captured(&self.reply.text) } else { event.captured };
            record(event);
            let line = gate.user_line(&judged.ruling).filter(|_| !is_withheld || judged.denial().is_some());
            line.iter().for_each(|line| prompt.proxy.tell(line));
            judged.ruling.entry.mistakes.iter().for_each(|mistake| prompt.proxy.warn(&mistake.to_string()));
        }
        let action = if is_withheld { Done::Denied } else { Done::Passed };
        if let Some(leak) = &self.leak {
            let raw = if self.markup == 0 { &self.reply.reasoning } else { &self.reply.text };
            record(gate.leak_event(leak, raw, action));
            let then = if is_withheld { ", so the model was asked again" } else { "" };
            if !prompt.registry.settings.quiet {
                prompt
                    .proxy
                    .tell(&format!("a call to {} arrived as text and was not run{then}", wording::name(leak.name())));
            }
        } else if self.missing.is_some() {
            record(Event { action, ..gate.new_event("", Verdict::Missing) });
        }
    }

    /// The length of the markup that the client is not to see, if the model is asked again.
    pub fn markup(&self) -> usize {
        self.markup
    }

    /// Under a contract, the client has to be sent the very calls that were judged.
    fn mends_wire(&self) -> bool {
        let is_sound = self.reply.stop != Some(Stop::Cut) && !self.reply.is_garbled;
        self.prompt.registry.has_contracts() || (self.prompt.registry.settings.mode.acts() && is_sound)
    }

    /// Makes the finding final. Returns how the reply is to be changed, if at all. `id` is the client's for it.
    pub fn deliver(mut self, id: Option<&str>) -> Option<Edit> {
        self.admit();
        let (prompt, reply, is_denied) = (self.prompt, self.reply, self.is_denied());
        self.record(is_denied);
        let mut edit = Edit { markup: if self.is_recovered { self.markup } else { 0 }, ..Edit::default() };
        edit.calls.resize(self.calls.last().map_or(0, |last| last.slot + 1).max(reply.calls.len()), None);
        let mut is_changed =
            is_denied || (self.mends_wire() && reply.calls.iter().any(|call| call.is_irregular || call.is_echo));
        let mut made = Vec::new();
        for Judged { slot, call, name, ruling } in self.calls.iter().filter(|judged| !is_denied && !judged.call.is_echo)
        {
            let (call, name, note) = match &ruling.action {
                Action::Rewrite { input, note } => {
                    is_changed = true;
                    let name = &ruling.entry.tool.name;
                    (prompt.tools.readdressed(call, name, input), name, note.clone())
                }
                Action::Note(note) => (call.clone(), name, Some(note.clone())),
                _ => (call.clone(), name, None),
            };
            made.push(Past { id: call.id.clone(), name: name.clone(), arguments: call.arguments.clone(), note });
            edit.calls[*slot] = Some(call);
        }
        is_changed |= made.len() < self.calls.len();
        let unmet = self.missing.as_deref().map(contract::unmet_message).inspect(|message| prompt.proxy.tell(message));
        let denials = Vec::from_iter(self.calls.iter().filter_map(Judged::denial).cloned()).join("\n");
        edit.text = unmet.map(|message| format!("toolsplint: {message}.")).or(is_denied.then_some(denials));
        edit.stop = self.stop(made.is_empty()).filter(|stop| Some(*stop) != reply.stop);
        is_changed |= edit.text.is_some() || (edit.stop.is_some() && prompt.registry.settings.mode.acts());
        prompt.remember(made, id, reply);
        is_changed.then_some(edit)
    }

    /// The reason for stopping that fits what the client is sent.
    fn stop(&self, has_no_call: bool) -> Option<Stop> {
        let is_cut_off = |judged: &Judged| {
            matches!(judged.ruling.outcome, Outcome::Invalid(Refusal { cause: Cause::Syntax(Unreadable::CutOff), .. }))
        };
        match self.reply.stop {
            Some(Stop::Cut) => None,
            _ if self.reply.has_foreign_call || (self.reply.is_garbled && !self.is_denied()) => None,
            None if self.calls.is_empty() && self.missing.is_none() => None,
            _ if has_no_call => Some(Stop::Text),
            _ if self.prompt.api.labels_cuts() && self.calls.last().is_some_and(is_cut_off) => Some(Stop::Cut),
            _ => Some(Stop::Calls),
        }
    }
}
