//! What an adapter does with a response that has made no call.

use crate::leak::{self, Leak};
use crate::stall::Stall;
use crate::{Judgement, ToolSet};

/// A response with no call, which has stopped normally although tools were on offer.
pub struct Reply {
    pub text: String,
    pub has_reasoning: bool,
    /// The tool whose result it answers, if it answers one.
    pub last_tool: Option<String>,
    /// The agent has set the form of the answer, so its words announce nothing.
    pub is_shaped: bool,
}

/// With neither calls nor a note, the response stands.
#[derive(Default)]
pub struct Next {
    /// These are to run, and `text` is what the response says without their markup.
    pub calls: Vec<Judgement>,
    pub text: String,
    /// The model is to be asked again, with this as the user's message.
    pub note: Option<String>,
    /// To be passed in with the response to that.
    pub tries: u8,
}

/// Each fault has one try, and so one bit.
const LEAK: u8 = 1;
const ANNOUNCEMENT: u8 = 2;
const EMPTY_REPLY: u8 = 4;

/// `tries` is 0 for the first response to a request. If `recovers`, a call that came as text is run.
pub fn after_reply(set: &ToolSet, reply: &Reply, recovers: bool, tries: u8) -> Next {
    let ask = |fault: u8, note: String| {
        if tries & fault == 0 {
            Next { note: Some(note), tries: tries | fault, ..Next::default() }
        } else {
            Next::default()
        }
    };
    if set.tools.by_name.is_empty() {
        return Next::default();
    }
    match leak::find(&reply.text, &set.tools, set.options()) {
        Some((Leak::Calls(calls), start)) if recovers => {
            let calls = calls.into_iter().map(|call| set.judgement(call)).collect();
            return Next { calls, text: reply.text[..start].trim_end().to_owned(), ..Next::default() };
        }
        Some((leak, _)) => return ask(LEAK, leak.retry_note()),
        None => {}
    }
    let last_tool = reply.last_tool.as_ref().and_then(|name| set.tools.by_name.get(name));
    let follows_work = last_tool.is_some_and(|tool| tool.role().is_some());
    match Stall::of(&reply.text, reply.has_reasoning, follows_work) {
        Some(stall) if !reply.is_shaped => {
            ask(if stall == Stall::Announcement { ANNOUNCEMENT } else { EMPTY_REPLY }, stall.note())
        }
        _ => Next::default(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LEAKED: &str = r#"Let me look. <tool_call>{"name": "read", "arguments": {"path": "a"}}</tool_call>"#;

    fn next(text: &str, last_tool: Option<&str>, recovers: bool, tries: u8) -> Next {
        let definitions = r#"[{"name": "read", "parameters": {"properties": {"path": {"type": "string"}}}},
            {"name": "send", "parameters": {}}]"#;
        let last_tool = last_tool.map(str::to_owned);
        let reply = Reply { text: text.to_owned(), has_reasoning: false, last_tool, is_shaped: false };
        after_reply(&crate::binding::tools(definitions, None, None, true).unwrap(), &reply, recovers, tries)
    }

    #[test]
    fn each_fault_is_asked_about_once() {
        for text in [LEAKED, "Now let me fix it:", ""] {
            let first = next(text, Some("read"), false, 0);
            assert!(first.note.is_some() && first.calls.is_empty(), "{text}");
            assert_eq!(next(text, Some("read"), false, first.tries).note, None, "{text}");
        }
    }

    #[test]
    fn an_answer_stands_and_so_does_silence_after_a_message_was_sent() {
        assert_eq!([next("It is high tide.", None, true, 0).note, next("", Some("send"), true, 0).note], [None, None]);
    }

    #[test]
    fn a_recovered_call_leaves_the_words_before_it() {
        let Next { calls, text, note, .. } = next(LEAKED, None, true, 0);
        assert_eq!(
            (calls[0].arguments.as_deref(), text.as_str(), note),
            (Some(r#"{"path":"a"}"#), "Let me look.", None)
        );
    }
}
