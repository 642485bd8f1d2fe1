//! Pairs each failed call with the same model's next successful try.

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};

use anyhow::Result;

use super::FEWEST;
use super::difference;
use super::habit::{Habit, Slip};
use super::retry::{self, Retry};
use crate::gate::SentCall;
use crate::gate::errors::Ending;
use crate::history::events::FailureCause;
use crate::scan::replay::{Scene, Visitor};
use crate::store::fingerprint;
use toolsplint_core::engine::{FieldPath, Json, Segment, Tool, names, syntax};

/// A call that comes more turns than this after a failure is no second try.
const MOST_TURNS: usize = 10;
const MOST_WAITING: usize = 64;
const LARGEST_CALL: usize = 1 << 20;
const MOST_HABITS_IN_A_CALL: usize = 8;

/// How servers and hooks say no. A call that is also faulty is counted under its fault, but was refused all the same.
const REFUSALS: [&str; 13] = [
    "denied",
    "permission",
    "forbidden",
    "unauthori",
    "not authori",
    "not approved",
    "blocked",
    "by policy",
    "by user",
    "by the user",
    "user rejected",
    "user cancel",
    "interrupted",
];

#[derive(Default)]
pub struct Evidence {
    pub calls: u64,
    pub(super) retries: Vec<Retry>,
    /// Every difference that was seen, even once, and even if no rule could be written for it.
    pub(super) seen: BTreeSet<Habit>,
    /// The tools and fields for which one text turned out to be several items.
    pub(super) split: BTreeSet<(String, Vec<String>)>,
    conversation: usize,
    turn: usize,
    turn_id: String,
    waiting: VecDeque<FailedCall>,
    /// How often each success has ended a retry in this conversation, since some servers give every call the same id.
    successes: HashMap<String, usize>,
}

struct FailedCall {
    model: Option<String>,
    name: String,
    arguments: String,
    input: Json,
    is_unknown_tool: bool,
    needs_proxy: bool,
    turn: usize,
    /// The tools that have since been called with success, and the last turn in which each may still have the try.
    tried: HashMap<String, usize>,
}

impl Visitor for Evidence {
    fn start_conversation(&mut self) {
        self.conversation += 1;
        self.waiting.clear();
        self.successes.clear();
    }

    fn start_turn(&mut self, first_call_id: &str) {
        self.turn += 1;
        first_call_id.clone_into(&mut self.turn_id);
        self.waiting.retain(|failed| self.turn - failed.turn <= MOST_TURNS);
    }

    fn call(&mut self, scene: Scene<'_>, call: &SentCall<'_>, ending: Option<&Ending>) -> Result<()> {
        self.calls += 1;
        match ending {
            _ if call.is_free_text || call.arguments.len() > LARGEST_CALL => {}
            Some(ending) if is_success(ending) => self.add_success(scene, call),
            Some(ending) => self.add_failure(scene, call, ending),
            None => {}
        }
        Ok(())
    }
}

impl Evidence {
    /// The differences that have come often enough.
    pub(super) fn habits(&self) -> BTreeSet<Habit> {
        let mut successes: BTreeMap<&Habit, BTreeSet<&str>> = BTreeMap::new();
        for retry in &self.retries {
            for habit in &retry.habits {
                successes.entry(habit).or_default().insert(&retry.success);
            }
        }
        successes.retain(|_, successes| successes.len() >= FEWEST);
        successes.into_keys().cloned().collect()
    }

    fn add_failure(&mut self, scene: Scene<'_>, call: &SentCall<'_>, ending: &Ending) {
        let Some(cause) = scene.failure_cause(call, ending) else { return };
        let Ok(input) = syntax::strict(call.arguments) else { return };
        if matches!(cause, FailureCause::Denied | FailureCause::StaleEdit) || is_refusal(ending) {
            return;
        }
        let is_hidden_shell = scene.harness.is_some_and(|harness| harness.about.renames(call.name));
        let misses_hook = is_hidden_shell || matches!(ending, Ending::Rejected(_));
        if self.waiting.len() == MOST_WAITING {
            self.waiting.pop_front();
        }
        self.waiting.push_back(FailedCall {
            model: scene.model.map(str::to_lowercase),
            name: call.name.to_owned(),
            arguments: call.arguments.to_owned(),
            input,
            is_unknown_tool: cause == FailureCause::UnknownTool,
            needs_proxy: misses_hook && !scene.harness.is_some_and(|harness| harness.about.has_early_plugin),
            turn: self.turn,
            tried: HashMap::new(),
        });
    }

    fn add_success(&mut self, scene: Scene<'_>, call: &SentCall<'_>) {
        let (model, turn) = (scene.model.map(str::to_lowercase), self.turn);
        let may_be_tried = |failed: &FailedCall| {
            failed.model == model
                && failed.turn < turn
                && (failed.name == call.name || failed.is_unknown_tool)
                && failed.tried.get(call.name).is_none_or(|last| turn <= *last)
        };
        if !self.waiting.iter().any(may_be_tried) {
            return;
        }
        let Ok(input) = syntax::strict(call.arguments) else { return };
        let (mut waiting, mut success) = (std::mem::take(&mut self.waiting), None);
        for failed in waiting.iter_mut().filter(|failed| may_be_tried(failed)) {
            let Some(differences) = difference::between(&failed.input, &input, &FieldPath::default()) else {
                let fields = difference::split_fields(&failed.input, &input);
                self.split.extend(fields.iter().map(|at| (call.name.to_owned(), keys(at))));
                continue;
            };
            // A call to an unknown tool waits on. If another tool gets the same values too, either may have been meant.
            failed.tried.insert(call.name.to_owned(), 0);
            let success = success.get_or_insert_with(|| self.mark(call));
            self.add_retry(scene, failed, call, &differences, success);
        }
        // A success that is no try at anything has changed a value. One of its siblings may still be the try.
        if success.is_none() {
            for failed in waiting.iter_mut().filter(|failed| may_be_tried(failed)) {
                failed.tried.insert(call.name.to_owned(), turn);
            }
        }
        self.waiting = waiting;
    }

    /// What a success is known by. A copy of a conversation may have other times, but it keeps the ids.
    fn mark(&mut self, success: &SentCall<'_>) -> String {
        let mark = fingerprint(&[&self.turn_id, &success.fingerprint()]);
        let times = self.successes.entry(mark.clone()).or_default();
        *times += 1;
        format!("{mark}{times}")
    }

    fn add_retry(
        &mut self,
        scene: Scene<'_>,
        failed: &FailedCall,
        success: &SentCall<'_>,
        differences: &[difference::Difference],
        mark: &str,
    ) {
        let habit = |model, field, slip| Habit { tool: success.name.to_owned(), model, field, slip };
        let mut habits = BTreeSet::new();
        if failed.name != success.name {
            // With no values to compare, any tool that takes none would fit.
            if failed.input.is_empty() {
                return;
            }
            habits.insert(habit(None, Vec::new(), Slip::ToolName(failed.name.clone())));
        }
        habits.extend(differences.iter().map(|(at, slip)| habit(failed.model.clone(), keys(at), slip.clone())));
        if habits.is_empty() || habits.len() > MOST_HABITS_IN_A_CALL {
            return;
        }
        self.seen.extend(habits.iter().cloned());
        let tool = scene.tools.entry(success.name).tool;
        if !habits.iter().all(Habit::can_be_written) || !differences.iter().all(|(at, _)| is_field(&tool, at)) {
            return;
        }
        self.retries.push(Retry {
            success: mark.to_owned(),
            conversation: self.conversation,
            model: failed.model.clone(),
            needed: retry::needed(scene.tools, &SentCall::new(&failed.name, &failed.arguments), success, &habits),
            habits,
            needs_proxy: failed.needs_proxy,
        });
    }
}

pub(super) fn is_success(ending: &Ending) -> bool {
    match ending {
        Ending::Succeeded => true,
        Ending::Unmarked(result) => !Ending::is_complaint(result),
        Ending::Failed(_) | Ending::Rejected(_) | Ending::Over(_) => false,
    }
}

fn is_refusal(ending: &Ending) -> bool {
    let error = ending.error().unwrap_or_default();
    let start = error[..error.floor_char_boundary(600)].to_lowercase();
    REFUSALS.iter().any(|word| start.contains(word))
}

/// Whether each key on the way to `at` names a field. The keys of a map, such as `env`, are the user's values.
fn is_field(tool: &Tool, at: &FieldPath) -> bool {
    if let Some(schema) = &tool.schema {
        return schema.has_field(&keys(at));
    }
    // With no schema, the keys of the call are taken for fields, and those of a list's items or a group of options.
    let mut holder = FieldPath::default();
    for step in at.segments() {
        holder = match step {
            Segment::Index(index) => holder.index(*index),
            Segment::Key(key) if holder.is_root() || holds_fields(&holder) => holder.key(key),
            Segment::Key(_) => return false,
        };
    }
    true
}

fn holds_fields(holder: &FieldPath) -> bool {
    let name = holder.field();
    if holder.is_item() { !names::is_data(name) } else { names::holds_arguments(name) }
}

fn keys(at: &FieldPath) -> Vec<String> {
    at.keys().map(str::to_owned).collect()
}
