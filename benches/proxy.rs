//! What the proxy adds to a large request, and how it bears many streams: `cargo bench --bench proxy`. Linux only.

mod common;
#[allow(dead_code)]
#[path = "../tests/it/support/mod.rs"]
mod support;

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Barrier};
use std::thread;
use std::time::Instant;

use serde_json::{Value, json};

use common::median_ms;
use support::model::{Request, call, read_body, read_head, render, text};
use support::{Sandbox, merged, start_proxy};

const CHAT: &str = "/chat/completions";
const AT_ONCE: usize = 200;
const WAVES: usize = 50;

/// A model that reads no request, and answers the one to `…?N` with text and a faulty call that both hold `N`. It
/// holds back the end of each stream until `together` has them all open.
fn upstream(together: Arc<Barrier>) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    let serve = move |stream: TcpStream| {
        stream.set_nodelay(true).unwrap();
        let mut reader = BufReader::new(&stream);
        while let Some(head) = read_head(&mut reader) {
            read_body(&mut reader, &head.to_lowercase());
            let (path, is_last) = (head.split(' ').nth(1).unwrap().to_owned(), head.contains("connection: close"));
            let number: usize = path.split('?').nth(1).unwrap().parse().unwrap();
            let turn = [text(&format!("<{number}>")), call("tool_0", json!({"n": number.to_string()}))].concat();
            let body =
                render(&Request { path, head, bytes: Vec::new(), body: json!({"stream": true}) }, number, &turn).1;
            let (start, end) = body.split_at(body.len() - 100);
            let head =
                format!("HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ncontent-length: {}\r\n\r\n", body.len());
            (&stream).write_all((head + start).as_bytes()).unwrap();
            together.wait();
            (&stream).write_all(end.as_bytes()).unwrap();
            if is_last {
                break;
            }
        }
    };
    thread::spawn(move || {
        listener
            .incoming()
            .flatten()
            .map(|stream| (stream, serve.clone()))
            .for_each(|(stream, serve)| drop(thread::spawn(move || serve(stream))))
    });
    address
}

/// A request to the API at `path`: a conversation of about `size` bytes in tool calls and results of source code.
fn request(path: &str, size: usize, tools: usize) -> String {
    let schema = json!({"type": "object", "properties": {"n": {"type": "integer", "description": "A number."}, "path": {"type": "string"}}});
    let (about, code) = ("It does a thing. ".repeat(20), "    let name = format!(\"{a}\", b);\n".repeat(50));
    let tool = |number| match format!("tool_{number}") {
        name if path == "/messages" => json!({"name": name, "description": about, "input_schema": schema}),
        name if path == "/responses" => {
            json!({"type": "function", "name": name, "description": about, "parameters": schema})
        }
        name => json!({"type": "function", "function": {"name": name, "description": about, "parameters": schema}}),
    };
    let step = |number: usize| {
        let (id, input) = (format!("call_{number}"), json!({"path": "src/a.rs", "n": number}));
        let function = json!({"name": "tool_1", "arguments": input.to_string()});
        match path {
            "/messages" => [
                json!({"role": "assistant", "content": [{"type": "tool_use", "id": id, "name": "tool_1", "input": input}]}),
                json!({"role": "user", "content": [{"type": "tool_result", "tool_use_id": id, "content": code}]}),
            ],
            "/responses" => [
                merged(function, json!({"type": "function_call", "call_id": id})),
                json!({"type": "function_call_output", "call_id": id, "output": code}),
            ],
            _ => [
                json!({"role": "assistant", "tool_calls": [{"id": id, "type": "function", "function": function}]}),
                json!({"role": "tool", "tool_call_id": id, "content": code}),
            ],
        }
    };
    let history = [json!({"role": "user", "content": "go"})].into_iter().chain((0..size / 2100).flat_map(step));
    let key = if path == "/responses" { "input" } else { "messages" };
    json!({"model": "m", "stream": true, "tools": Value::from_iter((0..tools).map(tool)), key: Value::from_iter(history)}).to_string()
}

fn message(path: &str, number: usize, body: &str) -> String {
    format!(
        "POST {path}?{number} HTTP/1.1\r\nhost: localhost\r\nconnection: close\r\ncontent-length: {}\r\n\r\n{body}",
        body.len()
    )
}

fn send(address: &str, message: &str) -> BufReader<TcpStream> {
    let mut stream = TcpStream::connect(address).unwrap();
    stream.set_nodelay(true).and_then(|()| stream.write_all(message.as_bytes())).unwrap();
    BufReader::new(stream)
}

fn first_byte(path: &str) {
    let (sandbox, direct, body) = (Sandbox::new(), upstream(Arc::new(Barrier::new(1))), request(path, 1_000_000, 100));
    let (mut proxy, address) = start_proxy(&sandbox, &["--upstream", &format!("http://{direct}")]);
    let (message, mut times) = (message(path, 7, &body), [(); 3].map(|()| Vec::new()));
    for _ in 0..200 {
        for (address, times) in [&direct, &address].into_iter().zip(&mut times) {
            let start = Instant::now();
            let mut lines = send(address, &message).lines().map(Result::unwrap);
            assert!(lines.any(|line| line.contains("<7>")));
            times.push(start.elapsed());
            assert!(lines.filter(|line| line.contains("tool_0")).count() > 0);
        }
        let start = Instant::now();
        let parsed: Value = serde_json::from_str(&body).unwrap();
        times[2].push(start.elapsed());
        assert!(parsed.is_object());
    }
    let [direct, proxied, parse] = times.map(|times| median_ms(&times));
    println!(
        "{path}, first text byte of a {} KB request: {direct:.2} ms direct, {proxied:.2} ms proxied",
        body.len() / 1000
    );
    println!("added: {:.2}× the {parse:.2} ms that serde_json takes to parse it", (proxied - direct) / parse);
    proxy.kill().and_then(|()| proxy.wait()).unwrap();
}

fn many_streams() {
    let (sandbox, direct, body) =
        (Sandbox::new(), upstream(Arc::new(Barrier::new(AT_ONCE))), request(CHAT, 20_000, 10));
    let (mut proxy, address) = start_proxy(&sandbox, &["--upstream", &format!("http://{direct}")]);
    let memory = |field: &str| {
        let status = std::fs::read_to_string(format!("/proc/{}/status", proxy.id())).unwrap();
        status.split_once(field).unwrap().1.split_whitespace().next().unwrap().parse::<f64>().unwrap() * 1024.0 / 1e6
    };
    let start = Instant::now();
    for wave in 1..=WAVES {
        let open = Vec::from_iter(
            (wave * AT_ONCE..).take(AT_ONCE).map(|number| (number, send(&address, &message(CHAT, number, &body)))),
        );
        for (number, mut reader) in open {
            let head = read_head(&mut reader).unwrap();
            let body = String::from_utf8(read_body(&mut reader, &head).unwrap()).unwrap();
            let own = [format!("<{number}>"), format!(r#"{{\"n\":{number}}}"#), "[DONE]".to_owned()];
            assert!(own.iter().all(|part| body.matches(part).count() == 1), "stream {number} is lost or mixed: {body}");
        }
        if wave % 10 == 0 {
            println!("after {:>5} streams, {AT_ONCE} at once: {:.1} MB", wave * AT_ONCE, memory("VmRSS:"));
        }
    }
    println!("none lost or mixed; peak {:.1} MB; {:.1} s", memory("VmHWM:"), start.elapsed().as_secs_f64());
    proxy.kill().and_then(|()| proxy.wait()).unwrap();
}

fn main() {
    [CHAT, "/messages", "/responses"].into_iter().for_each(first_byte);
    many_streams();
}
