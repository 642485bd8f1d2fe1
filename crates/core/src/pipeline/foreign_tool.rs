//! A call to a tool that is not on offer, for which one that is can stand in.

use super::tool_name::{self, servers};
use crate::change::Change;
use crate::json::{Json, Object};
use crate::only::only;
use crate::outcome::{Cause, Outcome, Refusal};
use crate::role::arguments::{self, Slots, remarks, search};
use crate::role::{Job, Role, Slot, known};
use crate::tool::{Options, Tool, Toolbox};
use crate::{names, patch, rule, syntax};

pub struct ForeignCall<'a> {
    pub tools: &'a dyn Toolbox,
    pub name: &'a str,
    pub arguments: &'a str,
    pub earlier: &'a [Change],
    pub options: Options<'a>,
}

/// What a call to a well-known tool asks for.
struct Request {
    job: Job,
    /// `None` if the call asks for something that no other tool does, such as `undo_edit`.
    arguments: Option<Object>,
    must_be_new: bool,
}

impl ForeignCall<'_> {
    /// The call as one to an offered tool, or a refusal that names the tool to use. `None` if no tool comes into question.
    pub fn outcome(&self) -> Option<Outcome> {
        if self.tools.is_turned_off(self.name) {
            return None;
        }
        if let Some((one, other)) = tool_name::two_spellings(self.tools, self.name, self.arguments) {
            return Some(servers::two_readings(self.name, &one, &other));
        }
        let Some(request) = self.request() else { return self.with_prefix() };
        let offered: Vec<_> = self.tools.names().iter().filter_map(|name| self.tools.get(name)).collect();
        let mut built_in = Vec::from_iter(offered.iter().filter(|tool| !servers::may_own(self.tools, tool)));
        // Goose has only servers, so there `text_editor` is no tool that has been turned off.
        if built_in.is_empty()
            && request.job.only_reads()
            && let Some(outcome) = self.with_prefix()
        {
            return Some(outcome);
        }
        built_in.retain(|tool| tool.has_job(request.job));
        if built_in.iter().any(|tool| tool.hints.job.is_some()) {
            built_in.retain(|tool| tool.hints.job.is_some());
        }
        // A server's tool may be on another machine or outside the sandbox, so only the model may choose it.
        match (built_in.first(), servers::namesake(self.tools, self.bare_name())) {
            (Some(tool), Some(namesake)) => Some(servers::two_readings(self.name, &tool.name, &namesake)),
            (Some(tool), None) => {
                let translated = only(&built_in).and_then(|tool| self.translated(&request, tool));
                Some(translated.unwrap_or_else(|| self.refusal(&tool.name)))
            }
            (None, namesake) => Some(self.refusal(&namesake?)),
        }
    }

    fn bare_name(&self) -> &str {
        self.name.strip_prefix("functions.").unwrap_or(self.name)
    }

    fn refusal(&self, nearest: &str) -> Outcome {
        Outcome::Invalid(Refusal::new(self.name, Cause::UnknownTool { nearest: Some(nearest.to_owned()) }))
    }

    /// The one tool whose name is this one behind a server's, if the arguments fit it.
    fn with_prefix(&self) -> Option<Outcome> {
        let tool = self.tools.get(&only(servers::ending_in(self.tools, self.name))?)?;
        if !servers::only_adds_server(self.tools, &tool, self.name) || !tool.allows(rule::TOOL_NAME) {
            return None;
        }
        let outcome = self.sent_to(&tool, self.arguments, Change::of_name(rule::TOOL_NAME, self.name, &tool.name));
        let fits = tool.usable_schema().is_some() && is_repaired_or_missed(&outcome);
        Some(if fits { outcome } else { self.refusal(&tool.name) })
    }

    fn sent_to(&self, tool: &Tool, arguments: &str, change: Change) -> Outcome {
        super::repair(tool, arguments, &[self.earlier, &[change]].concat(), self.options)
    }

    fn request(&self) -> Option<Request> {
        let name = self.bare_name();
        let mut sent = syntax::strict(self.arguments).unwrap_or_default();
        let (job, action) = match known::job_of(name) {
            Some(job) => (Some(job), name.to_owned()),
            None if !known::is_editor(name) => return None,
            None => match sent.remove("command") {
                Some(Json::String(command)) => (known::job_of_editor_command(&command), command),
                Some(_) => (None, String::new()),
                None => (Some(Job::Edit), String::new()),
            },
        };
        let patch = match job {
            Some(Job::Shell) => patch::in_argv(sent.list("command")),
            Some(Job::Patch) if sent == Json::Null => Some(self.arguments),
            _ => None,
        };
        if let Some(patch) = patch.map(Json::from) {
            let mut arguments = sent.as_object().cloned().unwrap_or_default();
            arguments.insert("command".to_owned(), patch);
            return Some(Request { job: Job::Patch, arguments: Some(arguments), must_be_new: false });
        }
        let arguments = if job.is_none() || known::is_in_doubt(name, &sent) { None } else { sent.as_object().cloned() };
        Some(Request { job: job.unwrap_or(Job::Edit), arguments, must_be_new: names::among(known::CREATORS, &action) })
    }

    fn translated(&self, request: &Request, tool: &Tool) -> Option<Outcome> {
        let role = tool.role()?;
        let is_allowed = |change: &Change| tool.allows(change.rule);
        let change = Change::of_name(rule::FOREIGN_TOOL, self.name, &tool.name);
        let takes_argv = role.field(Slot::Command).and_then(|key| tool.property(key)?.text("type")) == Some("array");
        if !is_allowed(&change) || !self.earlier.iter().all(is_allowed) || takes_argv {
            return None;
        }
        let mut sent = request.arguments.clone()?;
        if role.job == Job::Search {
            sent = search::with_defaults(self.bare_name(), &sent, tool)?;
        }
        let arguments = Json::from(self.arguments_for(&sent, tool, &role)?);
        let outcome = self.sent_to(tool, &arguments.to_string(), change);
        let is_new = || Some(self.options.files.is_absent(role.text(Slot::Path, outcome.input()?)?));
        if request.must_be_new && is_new() != Some(true) {
            return None;
        }
        if is_repaired_or_missed(&outcome) { Some(outcome) } else { None }
    }

    /// `sent` as `tool` takes it, if every argument has a place.
    fn arguments_for(&self, sent: &Object, tool: &Tool, role: &Role) -> Option<Object> {
        let (mut slots, mut as_they_are, mut remark) = (Slots::new(), Object::default(), None);
        let all = Json::from(sent.clone());
        let counts_lines =
            [Slot::FirstLine, Slot::SkippedLines, Slot::LineRange].iter().any(|slot| role.fields.contains_key(slot));
        let offset_unit = if counts_lines { known::unit_of(self.name, &all, "offset") } else { None };
        // An `offset` whose base is not known goes as it is, with its `limit`. At worst the read is off by a line.
        let keeps_paging = sent.contains_key("offset") && offset_unit.is_none();
        for (key, value) in sent {
            let is_declared = tool.property(key).is_some();
            let in_slot = match key.as_str() {
                _ if arguments::asks_for_nothing(key, sent) => continue,
                "offset" | "limit" if keeps_paging => None,
                "offset" => offset_unit.map(|slot| (slot, value.clone())),
                "timeout" => match known::unit_of(self.name, &all, key) {
                    Some(unit) if arguments::looks_like(unit, value) => Some((unit, value.clone())),
                    _ => return None,
                },
                _ => arguments::slot_and_value(role.job, key, value),
            };
            match in_slot {
                Some((slot, _)) if slots.contains_key(&slot) => return None,
                Some((slot, value)) => drop(slots.insert(slot, value)),
                None if is_declared && !is_in_slot(role, key) => drop(as_they_are.insert(key.clone(), value.clone())),
                None if remarks::is_needless(role.job, key, sent) => remark = Some(value),
                None => return None,
            }
        }
        let mut written = arguments::write(role, slots)?;
        if as_they_are.keys().any(|key| written.contains_key(key)) {
            return None;
        }
        written.extend(as_they_are);
        if let Some(remark) = remark
            && let Some(key) = tool.required().find(|key| remarks::is_key(key))
        {
            written.entry(key.to_owned()).or_insert_with(|| remark.clone());
        }
        let is_whole = |slot: Slot| role.field(slot).is_none_or(|key| written.contains_key(key));
        let texts = [Slot::Content, Slot::Command, Slot::Patch, Slot::Pattern];
        let has_edit = if role.fields.contains_key(&Slot::Edits) { is_whole(Slot::Edits) } else { is_whole(Slot::Old) };
        if texts.into_iter().all(is_whole) && has_edit { Some(written) } else { None }
    }
}

/// Whether the key's value would have been converted, had it been understood. Paging is not.
fn is_in_slot(role: &Role, key: &str) -> bool {
    role.fields.range(..Slot::FirstLine).any(|(_, field)| field == key)
}

/// An edit that misses has still found its tool, and its note is the more useful one.
fn is_repaired_or_missed(outcome: &Outcome) -> bool {
    matches!(outcome, Outcome::Repaired(_) | Outcome::Invalid(Refusal { cause: Cause::MissedEdit(_), .. }))
}
