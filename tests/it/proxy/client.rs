//! A client of each API that puts a response together naively, and fails on one that is not well-formed.

use serde_json::{Value, json};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Api {
    Chat,
    Messages,
    Responses,
}

pub const APIS: [Api; 3] = [Api::Chat, Api::Messages, Api::Responses];

#[derive(Debug, Default, PartialEq)]
pub struct Seen {
    pub text: String,
    /// Each call's id, name and arguments. A namespace comes before the name, with a slash.
    pub raw_calls: Vec<[String; 3]>,
    /// `calls`, `text` or `cut`.
    pub stop: &'static str,
    pub error: Option<String>,
}

impl Seen {
    /// Arguments that are no JSON are given as a string.
    pub fn calls(&self) -> Vec<(String, Value)> {
        let parsed = |[_, name, text]: &[String; 3]| (name.clone(), serde_json::from_str(text).unwrap_or(json!(text)));
        self.raw_calls.iter().map(parsed).collect()
    }
}

pub fn events(body: &str) -> Vec<Value> {
    let data = body.lines().filter_map(|line| line.strip_prefix("data: ")).filter(|data| *data != "[DONE]");
    data.map(|data| serde_json::from_str(data).unwrap_or_else(|_| panic!("not JSON: {data}"))).collect()
}

fn text(value: &Value) -> String {
    value
        .as_str()
        .map_or_else(|| if value.is_null() { String::new() } else { panic!("no string: {value}") }, str::to_owned)
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn stop(reason: &Value) -> &'static str {
    match reason.as_str() {
        Some("tool_calls" | "tool_use") => "calls",
        Some("length" | "max_tokens") => "cut",
        Some(_) => "text",
        None => "",
    }
}

impl Api {
    pub fn path(self) -> &'static str {
        ["/chat/completions", "/messages", "/responses"][self as usize]
    }

    pub fn history_key(self) -> &'static str {
        if self == Self::Responses { "input" } else { "messages" }
    }

    pub fn tool(self, name: &str, schema: Value) -> Value {
        match self {
            Self::Chat => json!({"type": "function", "function": {"name": name, "parameters": schema}}),
            Self::Messages => json!({"name": name, "input_schema": schema}),
            Self::Responses => json!({"type": "function", "name": name, "parameters": schema}),
        }
    }

    pub fn request(self, is_streamed: bool) -> Value {
        let string = json!({"type": "string"});
        let read = json!({"type": "object", "required": ["path"], "properties": {"path": string, "limit": {"type": "integer"}}});
        let send = json!({"type": "object", "required": ["to"], "properties": {"to": string, "key": string}});
        let tools = [self.tool("read", read), self.tool("send", send)];
        json!({"model": "m", "stream": is_streamed, "tools": tools, self.history_key(): [{"role": "user", "content": "go"}]})
    }

    /// Adds a call and its result to a request's history.
    pub fn answer(self, request: &mut Value, [id, name, arguments]: &[String; 3], result: &str) {
        let items = match self {
            Self::Chat => json!([
                {"role": "assistant", "tool_calls": [{"id": id, "type": "function", "function": {"name": name, "arguments": arguments}}]},
                {"role": "tool", "tool_call_id": id, "content": result}]),
            Self::Messages => json!([
                {"role": "assistant", "content": [{"type": "tool_use", "id": id, "name": name, "input": serde_json::from_str(arguments).unwrap_or(json!({}))}]},
                {"role": "user", "content": [{"type": "tool_result", "tool_use_id": id, "is_error": result.starts_with("Error"),
                    "content": [{"type": "text", "text": result}]}]}]),
            Self::Responses => json!([
                {"type": "function_call", "call_id": id, "name": name, "arguments": arguments},
                {"type": "function_call_output", "call_id": id, "output": result}]),
        };
        request[self.history_key()].as_array_mut().unwrap().extend_from_slice(list(&items));
    }

    pub fn read(self, body: &str) -> Seen {
        let mut seen = Seen::default();
        let mut events = serde_json::from_str(body).map_or_else(|_| events(body), |whole| vec![whole]);
        seen.error = events.pop_if(|last| !last["error"].is_null()).map(|last| last["error"].to_string());
        match self {
            Self::Chat => chat(&events, &mut seen),
            Self::Messages => messages(&events, &mut seen),
            Self::Responses => responses(&events, &mut seen),
        }
        assert!(seen.error.is_some() == seen.stop.is_empty(), "it must end in one way: {body}");
        assert!(seen.raw_calls.iter().all(|[id, name, _]| !id.is_empty() && !name.is_empty()), "{body}");
        seen
    }
}

fn chat(events: &[Value], seen: &mut Seen) {
    let mut role = String::new();
    for (event, choice) in events.iter().filter_map(|event| Some((event, event["choices"].get(0)?))) {
        assert_eq!((&event["id"], seen.stop), (&events[0]["id"], ""));
        let is_whole = choice["message"].is_object();
        let delta = &choice[if is_whole { "message" } else { "delta" }];
        (role, seen.stop) = (role + &text(&delta["role"]), stop(&choice["finish_reason"]));
        match &delta["content"] {
            Value::Array(parts) => seen.text.extend(parts.iter().map(|part| text(&part["text"]))),
            content => seen.text += &text(content),
        }
        for call in list(&delta["tool_calls"]) {
            let index = if is_whole { seen.raw_calls.len() } else { call["index"].as_u64().unwrap() as usize };
            seen.raw_calls.extend((index == seen.raw_calls.len()).then(Default::default));
            let pieces = [&call["id"], &call["function"]["name"], &call["function"]["arguments"]];
            seen.raw_calls[index].iter_mut().zip(pieces).for_each(|(all, piece)| *all += &text(piece));
        }
    }
    assert!(role == "assistant" || role.is_empty(), "{role}");
}

fn messages(events: &[Value], seen: &mut Seen) {
    let (mut blocks, mut open): (Vec<Value>, Vec<usize>) = Default::default();
    for (position, event) in events.iter().enumerate() {
        let index = event["index"].as_u64().unwrap_or_default() as usize;
        match event["type"].as_str().unwrap() {
            "message" => {
                let spelled = |block: &Value| json!({"partial_json": block["input"].as_str().map_or(block["input"].to_string(), str::to_owned)});
                blocks.extend(
                    list(&event["content"]).iter().map(|block| crate::support::merged(block.clone(), spelled(block))),
                );
                seen.stop = stop(&event["stop_reason"]);
            }
            "message_start" => assert_eq!(position, 0),
            "content_block_start" => {
                assert_eq!(index, blocks.len());
                blocks.push(event["content_block"].clone());
                open.push(index);
            }
            "content_block_delta" => {
                assert!(open.contains(&index));
                for key in ["text", "partial_json"] {
                    blocks[index][key] = json!(text(&blocks[index][key]) + &text(&event["delta"][key]));
                }
            }
            "content_block_stop" => drop(open.remove(open.iter().position(|one| *one == index).unwrap())),
            "message_delta" => assert_eq!(std::mem::replace(&mut seen.stop, stop(&event["delta"]["stop_reason"])), ""),
            "message_stop" => assert_eq!((position + 1, open.len()), (events.len(), 0)),
            _ => {}
        }
    }
    for block in blocks {
        assert!(block["type"] != "text" || block["text"] != "", "an empty text cannot be sent back");
        seen.text += &text(&block["text"]);
        seen.raw_calls
            .extend((block["type"] == "tool_use").then(|| ["id", "name", "partial_json"].map(|key| text(&block[key]))));
    }
}

fn responses(events: &[Value], seen: &mut Seen) {
    let (mut added, mut done, mut streamed) = (0, Vec::new(), String::new());
    for (position, event) in events.iter().enumerate() {
        assert!(event["output_index"].as_u64().is_none_or(|index| index <= added));
        match event["type"].as_str() {
            Some("response.created") => assert_eq!(position, 0),
            Some("response.output_item.added") => {
                assert_eq!(event["output_index"].as_u64().unwrap_or(added), added);
                added += 1;
            }
            Some("response.output_text.delta") => streamed += &text(&event["delta"]),
            Some("response.output_item.done") => done.push(event["item"].clone()),
            Some("response.completed" | "response.incomplete") => {
                let response = &event["response"];
                assert_eq!((position + 1, added as usize), (events.len(), done.len()));
                assert_eq!((list(&response["output"]), &response["id"]), (&done[..], &events[0]["response"]["id"]));
                seen.stop = if response["status"] == "incomplete" { "cut" } else { "text" };
            }
            None => {
                (done, seen.stop) =
                    (list(&event["output"]).to_vec(), if event["status"] == "incomplete" { "cut" } else { "text" })
            }
            Some(_) => {}
        }
    }
    for item in &done {
        seen.text.extend(
            list(&item["content"]).iter().filter(|_| item["type"] == "message").map(|part| text(&part["text"])),
        );
        let name =
            [&item["namespace"], &item["name"]].into_iter().filter_map(Value::as_str).collect::<Vec<_>>().join("/");
        match item["type"].as_str().unwrap() {
            "function_call" => seen.raw_calls.push([text(&item["call_id"]), name, text(&item["arguments"])]),
            "custom_tool_call" => seen.raw_calls.push([text(&item["call_id"]), name, text(&item["input"])]),
            "tool_search_call" => {
                seen.raw_calls.push([text(&item["call_id"]), "(search)".into(), item["arguments"].to_string()])
            }
            _ => {}
        }
    }
    match seen.error {
        Some(_) => seen.text = streamed,
        None => assert!(added == 0 || streamed == seen.text, "{streamed:?} was streamed for {:?}", seen.text),
    }
    seen.stop = if seen.stop == "text" && !seen.raw_calls.is_empty() { "calls" } else { seen.stop };
}
