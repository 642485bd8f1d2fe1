//! The hook and plugin doors: one event from a harness in, one reply out.

mod registrations;
mod unreported;
mod view;

use std::borrow::Cow;
use std::env;
use std::path::PathBuf;

use super::way_out;
use crate::Folder;
use crate::gate::ledger::Conversation;
use crate::gate::{Action, Agent, Answer, Call, Gate, SentCall};
use crate::harness::settings::Places;
use crate::harness::{Dialect, HookCall, HookEvent, Payload};
use crate::history::events::{ActionTaken, Door, Event, EventOutcome, FailureCause, Log, WayOut};
use crate::registry::Registry;
use crate::registry::config::LeakedCalls;
use crate::store::Home;
use toolsplint_core::engine::{note, wording};
use view::HookView;

/// Set by `toolsplint run` to the harness whose calls pass the proxy, or to `*` if that is not known.
pub const BEHIND_PROXY: &str = "TOOLSPLINT_BEHIND_PROXY";

/// Set to `1` by `toolsplint run --recover`, for the plugin of a harness that is started inside and passes no proxy.
pub const RECOVER: &str = "TOOLSPLINT_RECOVER";

/// All that is known when an event arrives.
struct HookContext<'a> {
    gate: Gate<'a>,
    harness: &'a dyn Dialect,
    payload: &'a Payload<'a>,
}

/// The registry for a payload; `None` if there is nothing for a hook to do.
fn registry(home: &Home, harness: &dyn Dialect, payload: &Payload<'_>) -> Option<(Registry, PathBuf)> {
    if env::var(BEHIND_PROXY).is_ok_and(|name| name == "*" || name == harness.about().name) {
        return None;
    }
    let folder = payload.cwd.clone().or_else(|| env::current_dir().ok()).unwrap_or_default();
    let mut registry = Registry::load(home, Some(harness.about().builtin()), &folder);
    registry.model = payload.model();
    if env::var_os(RECOVER).is_some_and(|value| value == "1") {
        registry.settings.leaked_calls = LeakedCalls::Recover;
    }
    if registry.settings.is_off() {
        return None;
    }
    Some((registry, folder))
}

pub fn answer(home: &Home, harness: &dyn Dialect, payload: &Payload<'_>, event: &HookEvent<'_>) -> Answer {
    let Some((registry, folder)) = registry(home, harness, payload) else { return Answer::default() };
    let is_plugin = matches!(event, HookEvent::PluginCall(_) | HookEvent::PluginText(_));
    let view = HookView { home, registry: &registry, harness, payload, folder: &folder, live: Default::default() };
    let folder = Folder::new(&folder);
    let gate = Gate {
        home,
        registry: &registry,
        conversation: &Conversation::on_file(home, &payload.conversation()),
        harness: harness.about().name,
        door: if is_plugin { Door::Plugin } else { Door::Hook },
        can: &harness.about().can,
        view: &view,
        turn: payload.turn(),
        folder: &folder,
        files: &folder,
    };
    let context = HookContext { gate, harness, payload };
    registrations::once(&context, event, || context.answer(event))
}

/// The denial of a call that could not be judged, if its tool is under contract. With the tool unknown, any may be.
pub fn deny_unjudged(home: &Home, harness: &dyn Dialect, payload: &Payload<'_>, why: &str) -> Option<Action> {
    if !payload.is_before() {
        return None;
    }
    let (registry, _) = registry(home, harness, payload)?;
    let binds = match &payload.tool_name {
        Some(tool) => {
            let entry = registry.entry(tool, None);
            entry.contract.binds() || registry.unreadable_for(&entry).is_some()
        }
        None => registry.has_contracts(),
    };
    if !binds {
        return None;
    }
    let why = wording::printable(why);
    Some(Action::Deny(note(&format!(
        "your call was denied: the tool is under a contract, and the call could not be checked ({why})."
    ))))
}

/// Records a payload that could not be judged, unless the log is turned off.
pub fn record_unjudged(
    home: &Home,
    harness: Option<&dyn Dialect>,
    payload: &Payload<'_>,
    cause: String,
    is_denied: bool,
) {
    let (name, tool) =
        (harness.map_or("unknown", |harness| harness.about().name), payload.tool_name.as_deref().unwrap_or_default());
    let event = Event::new(name, Door::Hook, payload.model().as_deref(), tool, EventOutcome::Unjudged);
    if Registry::load(home, None, payload.cwd.as_deref().unwrap_or(".".as_ref())).settings.keeps_events() {
        let event =
            if is_denied { Event { action: ActionTaken::Denied, ..event }.failed(FailureCause::Denied) } else { event };
        Log::calls(home).append(&Event { cause: Some(cause), ..event });
    }
}

impl HookContext<'_> {
    fn answer(&self, event: &HookEvent<'_>) -> Answer {
        let gate = &self.gate;
        let mut answer = match event {
            HookEvent::Before(call) => gate.before(&known(call, &self.known_name(call)), self.harness.asking(call)),
            HookEvent::Ahead(call) => return gate.repair_wrapped(&known(call, &self.known_name(call))),
            HookEvent::After(calls) => {
                let notes = calls.iter().filter_map(|(call, ending)| {
                    gate.after(
                        &known(call, &self.known_name(call)),
                        ending,
                        self.harness.result(self.payload).as_deref(),
                        self.payload.is_batch(),
                    )
                });
                let action =
                    notes.reduce(|first, second| format!("{first}\n{second}")).map_or(Action::Pass, Action::Note);
                Answer { action, messages: gate.conversation.news(self.missing_plugin()), ..Answer::default() }
            }
            HookEvent::Stop(text) => {
                unreported::record(self);
                self.end_turn(text, Agent::Main)
            }
            HookEvent::Ended(text) => {
                let step =
                    format!("Under `toolsplint run {}`, the model is asked again.", self.harness.about().program);
                let lines = gate.report_turn(text).into_iter().map(|line| format!("{line}. {step}"));
                Answer { messages: lines.collect(), ..Answer::default() }
            }
            HookEvent::SubagentStop(text) => return self.end_turn(text, Agent::Sub),
            HookEvent::PluginCall(call) => return gate.repair_ahead(call.id, &call.sent()),
            HookEvent::PluginText(text) => return gate.recover(text),
        };
        if !matches!(event, HookEvent::Before(_)) {
            answer
                .messages
                .extend(gate.conversation.update(|ledger| std::mem::take(&mut ledger.untold)).unwrap_or_default());
        }
        answer.messages.extend(gate.conversation.news(gate.registry.notices.clone()));
        answer
    }

    fn end_turn(&self, text: &str, agent: Agent) -> Answer {
        let mut answer = self.gate.end_turn(text, agent, self.payload.stop_hook_active == Some(true));
        answer.messages.extend(answer.way_out.and_then(|way_out| self.tell_once(way_out, agent)));
        answer
    }

    /// The message to show now, if any. Harnesses show none from a sub-agent's end, so that waits for its parent's next event.
    fn tell_once(&self, way_out: WayOut, agent: Agent) -> Option<String> {
        let main = Conversation::on_file(self.gate.home, &self.payload.main_conversation());
        let message = way_out::news(way_out, &Gate { conversation: &main, ..self.gate })?;
        if agent == Agent::Sub && main.update(|ledger| ledger.untold.push(message.clone())).is_ok() {
            None
        } else {
            Some(message)
        }
    }

    /// The name that a call's schema and contract go by, where the harness takes several.
    fn known_name<'c>(&self, call: &'c HookCall<'_>) -> Cow<'c, str> {
        let registry = self.gate.registry;
        if let Some(folded) = self.harness.folded_name(&call.name)
            && !registry.knows(&call.name)
            && let Some(name) =
                registry.names().into_iter().find(|name| self.harness.folded_name(name).as_ref() == Some(&folded))
        {
            return name.into();
        }
        Cow::Borrowed(&call.name)
    }

    /// Says so if the plugin is installed, and has not been heard from although calls have been made.
    fn missing_plugin(&self) -> Option<String> {
        let plugin = self.harness.about().watched_plugin.as_ref()?;
        if !self.payload.is_batch() || self.gate.conversation.update(|ledger| ledger.has_plugin).unwrap_or(true) {
            return None;
        }
        let places = Places::new(self.gate.folder.path()).ok()?;
        let folders = [false, true].map(|for_project| self.harness.about().folder_for(&places, for_project));
        if folders.iter().any(|folder| folder.join(plugin.manifest).exists()) {
            Some(plugin.warning.to_owned())
        } else {
            None
        }
    }
}

fn known<'c>(call: &'c HookCall<'_>, name: &'c str) -> Call<'c> {
    Call::new(call.id, SentCall::new(name, &call.arguments))
}
