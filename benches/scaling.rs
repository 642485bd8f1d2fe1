//! What ten times the input costs the hook and the proxy: `cargo bench --bench scaling`.

mod common;
#[allow(dead_code)]
#[path = "../tests/it/support/mod.rs"]
mod support;

use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use common::{Subject, median_ms};
use support::model::{Model, text};
use support::{BINARY, Sandbox, before};

const ROUNDS: usize = 9;
/// Starts of calls that never end, each of which could make a reader go over the rest of the text again.
const HOSTILE: [&str; 5] = ["<tool_call>\n", "{\"name\":", "bash(", "<function=t><parameter=a>", "["];
const REPEATS: [usize; 2] = [2_000, 20_000];
/// It follows the repeats, so that a hook that has read nothing cannot look fast.
const LAST_CALL: &str = "\n<tool_call>{\"name\": \"bash\", \"arguments\": {}}</tool_call>";

fn main() {
    arguments();
    for piece in HOSTILE {
        stop_hook(piece);
    }
    for piece in HOSTILE {
        streamed(piece);
    }
}

fn arguments() {
    let sandbox = Sandbox::new();
    let branch = |kind: &str| json!({"type": "object", "required": ["kind"], "properties": {"kind": {"const": kind}, "n": {"type": "integer"}, "next": {"$ref": "#/$defs/node"}}});
    let item = json!({"type": "object", "properties": {"n": {"type": "integer"}}});
    let properties = json!({"path": {"type": "string"}, "content": {"type": "string"}, "limit": {"type": "integer"},
        "items": {"type": "array", "items": item}, "map": {"type": "object", "additionalProperties": {"type": "integer"}}, "tree": {"$ref": "#/$defs/node"}});
    let schema =
        json!({"type": "object", "properties": properties, "$defs": {"node": {"anyOf": [branch("a"), branch("b")]}}});
    sandbox.write("project/tools.json", json!([{"name": "mcp__a__b", "inputSchema": schema}]).to_string());
    sandbox.run(&["learn", "--from", "tools.json"]).ok();

    type Input = fn(usize) -> Value;
    let inputs: [(&str, usize, Input); 5] = [
        ("a long file", 2_000_000, |size| json!({"content": "a line\n".repeat(size / 7), "limit": "1"})),
        ("many keys", 5_000, |size| json!({"map": Value::from_iter((0..size).map(|key| (format!("key{key}"), "1")))})),
        ("many faulty items", 5_000, |size| json!({"items": vec![json!({"n": "1"}); size]})),
        (
            "nested unions",
            12,
            |size| json!({"tree": (0..size).fold(json!({"kind": "b", "n": "1"}), |next, _| json!({"kind": "b", "next": next}))}),
        ),
        ("a path of brackets", 100_000, |size| json!({"path": "[a](".repeat(size / 4), "limit": "1"})),
    ];
    for (name, size, input) in inputs {
        let sizes = [size, 10 * size];
        let pair = sizes.map(|size| {
            let payload = before("mcp__a__b", input(size)).to_string();
            Subject::new(&size.to_string(), &sandbox, &[BINARY, "hook"], &payload, "updatedInput")
        });
        compare(name, sizes, pair);
    }
}

fn stop_hook(piece: &str) {
    // Nothing is counted in this mode, so every run does the same work.
    let sandbox = Sandbox::with_config("mode = 'observe'");
    let pair = REPEATS.map(|repeats| {
        let payload = json!({"hook_event_name": "Stop", "last_assistant_message": piece.repeat(repeats) + LAST_CALL});
        Subject::new(&repeats.to_string(), &sandbox, &[BINARY, "hook", "opencode"], &payload.to_string(), "")
    });
    assert_eq!(sandbox.events().len(), pair.len(), "the hook has not noticed the call after {piece:?}");
    compare(&format!("Stop: {}", piece.trim_end()), REPEATS, pair);
}

fn compare(name: &str, [size, more]: [usize; 2], mut pair: [Subject; 2]) {
    for _ in 0..ROUNDS {
        pair.iter_mut().for_each(Subject::run);
    }
    let [(time, memory), (more_time, more_memory)] =
        pair.each_mut().map(|subject| (median_ms(&subject.times), subject.peak_mb()));
    println!(
        "{name:<32} {size:>8} → {more:>9}: {more_time:>7.1} ms, {:>4.1}×; {more_memory:>5.1} MB, {:>4.1}×",
        more_time / time,
        more_memory / memory
    );
}

/// The scripted model streams nine characters at a time.
fn streamed(piece: &'static str) {
    let model = Model::deciding(move |request| text(&piece.repeat(request.body["seed"].as_u64().unwrap() as usize)));
    let sandbox = Sandbox::new();
    let (mut proxy, address) = support::start_proxy(&sandbox, &["--upstream", &model.url]);
    let mut times = [Vec::new(), Vec::new()];
    for _ in 0..ROUNDS {
        for (repeats, times) in REPEATS.into_iter().zip(&mut times) {
            times.push(time_response(&address, repeats));
        }
    }
    proxy.kill().and_then(|()| proxy.wait()).unwrap();
    let ([size, more], [time, more_time]) = (REPEATS, times.map(|times| median_ms(&times)));
    let name = format!("Proxy: {}", piece.trim_end());
    println!("{name:<32} {size:>8} → {more:>9}: {more_time:>7.1} ms, {:>4.1}×", more_time / time);
}

fn time_response(address: &str, repeats: usize) -> Duration {
    let tool = json!({"type": "function", "function": {"name": "bash", "parameters": {"type": "object"}}});
    let messages = json!([{"role": "user", "content": "go"}]);
    let body =
        json!({"model": "m", "stream": true, "seed": repeats, "tools": [tool], "messages": messages}).to_string();
    let head = "POST /chat/completions HTTP/1.1\r\nhost: localhost\r\nconnection: close";
    let (start, mut response) = (Instant::now(), String::new());
    let mut stream = TcpStream::connect(address).unwrap();
    stream.write_all(format!("{head}\r\ncontent-length: {}\r\n\r\n{body}", body.len()).as_bytes()).unwrap();
    stream.read_to_string(&mut response).unwrap();
    assert!(response.len() > repeats && response.contains("[DONE]"), "{response:.300}");
    start.elapsed()
}
