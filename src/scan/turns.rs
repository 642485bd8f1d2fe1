//! Finds the stalls and loops of one conversation, by the signs that the doors go by.

use crate::gate::errors::Ending;
use crate::gate::ledger::Streaks;
use crate::gate::{self, SentCall};
use crate::history::events::TurnEvent;
use toolsplint_core::engine::{NOTE_PREFIX, Stall, Tool};

/// A message that has only these words asks for no more than to go on.
const GO_ON: &str = "continue go on ahead keep going carry proceed resume do it please ok okay yes 继续 请继续 继续吧";

#[derive(Default)]
pub struct Turns {
    pub model: Option<String>,
    /// What has been found and not yet counted, each with its model.
    pub found: Vec<(Option<String>, TurnEvent)>,
    reply: Option<Reply>,
    after_stall: AfterStall,
    follows_work: bool,
    streaks: Streaks,
    is_in_loop: bool,
}

/// A response of the model's, as far as it has been read.
#[derive(Default)]
pub struct Reply {
    id: Option<String>,
    model: Option<String>,
    pub text: String,
    pub has_reasoning: bool,
    /// It has been counted from another transcript.
    is_copy: bool,
    has_call: bool,
    has_stopped: bool,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum AfterStall {
    #[default]
    Nothing,
    /// No message has come since, so only a hook or a plugin can have made the model go on.
    Stalled,
    Asked,
    /// The next try is being read.
    Trying,
    /// The user has asked for something else. A harness may send messages of its own ahead of a "continue".
    Diverted,
}

impl Turns {
    /// A response starts, unless `id` is that of the one being read.
    pub fn start_reply(&mut self, id: Option<String>, is_copy: bool) {
        if id.is_none() || self.reply.as_ref().is_some_and(|reply| reply.id != id) {
            self.end_reply();
        }
        self.reply(is_copy).id = id;
    }

    pub fn reply(&mut self, is_copy: bool) -> &mut Reply {
        match self.after_stall {
            AfterStall::Stalled | AfterStall::Asked => {
                self.after_stall = AfterStall::Trying;
                self.find(self.model.clone(), TurnEvent::AskedAgain, is_copy);
            }
            AfterStall::Diverted => self.after_stall = AfterStall::Nothing,
            AfterStall::Nothing | AfterStall::Trying => {}
        }
        self.reply.get_or_insert_with(|| Reply { model: self.model.clone(), is_copy, ..Reply::default() })
    }

    pub fn call(&mut self, is_copy: bool) {
        self.reply(is_copy).has_call = true;
        if std::mem::take(&mut self.after_stall) == AfterStall::Trying {
            self.find(self.model.clone(), TurnEvent::Resumed, is_copy);
        }
    }

    pub fn result(&mut self, tool: &Tool, sent: &SentCall<'_>, output: &str, is_copy: bool) {
        self.reply = None;
        self.follows_work = tool.role().is_some();
        // Our note on a loop is no change in its result.
        let output = output.split(NOTE_PREFIX).next().unwrap_or_default().trim_end();
        let outline = gate::outline(tool, sent, &Ending::Succeeded, Some(output));
        let is_loop = outline.is_some_and(|outline| self.streaks.add(&outline).is_loop);
        if is_loop && !self.is_in_loop {
            self.find(self.model.clone(), TurnEvent::Looped, is_copy);
        }
        self.is_in_loop = is_loop;
    }

    pub fn stop(&mut self) {
        if let Some(reply) = &mut self.reply {
            reply.has_stopped = true;
        }
    }

    /// Not every harness records why a response has ended, but one that is answered has stopped by itself.
    pub fn prompt(&mut self, text: &str) {
        self.stop();
        self.end_reply();
        self.follows_work = false;
        self.streaks = Streaks::default();
        self.after_stall = match self.after_stall {
            AfterStall::Stalled | AfterStall::Diverted if asks_to_go_on(text) => AfterStall::Asked,
            AfterStall::Stalled => AfterStall::Diverted,
            AfterStall::Trying if !asks_to_go_on(text) => AfterStall::Nothing,
            same => same,
        };
    }

    /// A response that is not known to have stopped by itself is no stall.
    pub fn end_reply(&mut self) {
        let Some(reply) = self.reply.take().filter(|reply| reply.has_stopped && !reply.has_call) else { return };
        self.after_stall = AfterStall::Nothing;
        if Stall::of(&reply.text, reply.has_reasoning, std::mem::take(&mut self.follows_work)).is_some() {
            self.after_stall = AfterStall::Stalled;
            self.find(reply.model, TurnEvent::Stalled, reply.is_copy);
        }
    }

    /// The response holds a call as text, which is counted as that.
    pub fn leak(&mut self) {
        if let Some(reply) = &mut self.reply {
            reply.has_call = true;
        }
        self.after_stall = AfterStall::Nothing;
    }

    fn find(&mut self, model: Option<String>, event: TurnEvent, is_copy: bool) {
        if !is_copy {
            self.found.push((model, event));
        }
    }
}

fn asks_to_go_on(text: &str) -> bool {
    let mut words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).peekable();
    text.contains(NOTE_PREFIX)
        || (words.peek().is_some() && words.all(|word| GO_ON.split(' ').any(|known| known.eq_ignore_ascii_case(word))))
}
