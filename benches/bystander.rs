//! The longest gap in one stream while the proxy has trouble with others: `cargo bench --bench bystander`. Unix only.

mod common;
#[allow(dead_code)]
#[path = "../tests/it/support/mod.rs"]
mod support;

use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::process::{Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use serde_json::json;

use common::chat;
use support::model::{Model, Request, call, render, respond};
use support::{BINARY, Sandbox, assert_has};

/// The bystander's model sends a word this often.
const PACE: Duration = Duration::from_millis(5);
const OTHERS: usize = 24;
const STALL: Duration = Duration::from_secs(2);

/// What each of the other conversations is answered: so many calls, each with so many items to repair.
#[derive(Clone, Copy)]
struct Load {
    calls: usize,
    items: usize,
}

fn main() {
    let light = Load { calls: 1, items: 1 };
    longest_gap("no trouble", &Sandbox::new(), light, || thread::sleep(STALL));
    longest_gap("judging large calls", &Sandbox::new(), Load { calls: 1, items: 5_000 }, || {});
    longest_gap("a `check` of 2 s for each", &Sandbox::with_config("tools.send.check = ['sleep', '2']"), light, || {});
    // Nobody reads it in any row, but only here does it fill up.
    longest_gap("a stderr that nobody reads", &Sandbox::new(), Load { calls: 150, items: 1 }, || {});

    // A pipe that fills up, and is read only later, stands in for a slow disk.
    let sandbox = Sandbox::with_config("");
    let path = sandbox.path("ours/events.jsonl");
    assert!(Command::new("mkfifo").arg(&path).status().unwrap().success());
    let mut log = File::options().read(true).write(true).open(path).unwrap();
    longest_gap("a disk that stalls for 2 s", &sandbox, Load { calls: 20, items: 1 }, || {
        thread::sleep(STALL);
        thread::spawn(move || io::copy(&mut log, &mut io::sink()));
    });
}

fn model(load: Load) -> Model {
    let turn = vec![call("send", json!({"items": vec!["1"; load.items]})); load.calls].concat();
    let request = json!({"stream": true});
    let request = Request { path: "/completions".into(), head: String::new(), bytes: Vec::new(), body: request };
    let (kind, calls) = render(&request, 1, &turn);
    Model::raw(move |request, _, stream| {
        if request.body["user"] != "bystander" {
            return respond(stream, 200, kind, &calls);
        }
        write!(stream, "HTTP/1.1 200 OK\r\ncontent-type: {kind}\r\nconnection: close\r\n\r\n").unwrap();
        let frame = format!("data: {}\n\n", json!({"id": "b", "choices": [{"delta": {"content": "word "}}]}));
        while stream.write_all(frame.as_bytes()).is_ok() {
            thread::sleep(PACE);
        }
    })
}

fn request(user: &str) -> String {
    let schema = json!({"type": "object", "properties": {"items": {"type": "array", "items": {"type": "integer"}}}});
    let tool = json!({"type": "function", "function": {"name": "send", "parameters": schema}});
    json!({"model": "m", "stream": true, "user": user, "tools": [tool], "messages": []}).to_string()
}

/// Follows the bystander's stream until the others have their answers. `meanwhile` runs once they have all asked.
fn longest_gap(name: &str, sandbox: &Sandbox, load: Load, meanwhile: impl FnOnce() + Send) {
    let model = model(load);
    let mut command = sandbox.command(BINARY);
    let mut proxy =
        command.args(["proxy", "--listen", "0", "--upstream", &model.url]).stderr(Stdio::piped()).spawn().unwrap();
    let ready = BufReader::new(proxy.stderr.as_mut().unwrap()).lines().next().unwrap().unwrap();
    let address = ready.split("http://").nth(1).unwrap().split(',').next().unwrap();
    let lines = BufReader::new(chat(address, &request("bystander"))).lines();
    let mut words = lines.map(Result::unwrap).filter(|line| line.contains("word"));
    words.next().unwrap();
    let (start, mut longest) = (Instant::now(), Duration::ZERO);
    thread::scope(|scope| {
        let others = scope.spawn(|| {
            let streams = Vec::from_iter((0..OTHERS).map(|number| chat(address, &request(&number.to_string()))));
            meanwhile();
            for stream in streams {
                assert_has(io::read_to_string(stream).unwrap(), r#"{\"items\":[1"#);
            }
        });
        let mut last = start;
        while !others.is_finished() {
            words.next().unwrap();
            longest = longest.max(last.elapsed());
            last = Instant::now();
        }
    });
    let (gap, whole) = (longest.as_secs_f64() * 1000.0, start.elapsed().as_secs_f64());
    println!("{name:<28} longest gap {gap:>7.1} ms, at a pace of {PACE:?}; the {OTHERS} others took {whole:.1} s");
    proxy.kill().and_then(|()| proxy.wait()).unwrap();
}
