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
use support::{Sandbox, start_proxy};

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
            let path = head.split(' ').nth(1).unwrap().to_owned();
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

/// A conversation of about `size` bytes in tool calls and results of source code.
fn request(size: usize, tools: usize) -> String {
    let schema = json!({"type": "object", "properties": {"n": {"type": "integer", "description": "A number."}, "path": {"type": "string"}}});
    let tool = |number| json!({"type": "function", "function": {"name": format!("tool_{number}"), "description": "It does a thing. ".repeat(20), "parameters": schema}});
    let step = |number: usize| {
        let (id, function) = (
            format!("call_{number}"),
            json!({"name": "tool_1", "arguments": json!({"path": "src/a.rs", "n": number}).to_string()}),
        );
        [
            json!({"role": "assistant", "tool_calls": [{"id": id, "type": "function", "function": function}]}),
            json!({"role": "tool", "tool_call_id": id, "content": "    let name = format!(\"{a}\", b);\n".repeat(50)}),
        ]
    };
    let messages = [json!({"role": "user", "content": "go"})].into_iter().chain((0..size / 2100).flat_map(step));
    json!({"model": "m", "stream": true, "tools": Value::from_iter((0..tools).map(tool)), "messages": Value::from_iter(messages)}).to_string()
}

fn message(number: usize, body: &str) -> String {
    format!(
        "POST /chat/completions?{number} HTTP/1.1\r\nhost: localhost\r\nconnection: close\r\ncontent-length: {}\r\n\r\n{body}",
        body.len()
    )
}

fn send(address: &str, message: &str) -> BufReader<TcpStream> {
    let mut stream = TcpStream::connect(address).unwrap();
    stream.set_nodelay(true).and_then(|()| stream.write_all(message.as_bytes())).unwrap();
    BufReader::new(stream)
}

fn first_byte() {
    let (sandbox, direct, body) = (Sandbox::new(), upstream(Arc::new(Barrier::new(1))), request(1_000_000, 100));
    let (mut proxy, address) = start_proxy(&sandbox, &["--upstream", &format!("http://{direct}")]);
    let (message, mut times) = (message(7, &body), [(); 3].map(|()| Vec::new()));
    for _ in 0..200 {
        for (address, times) in [&direct, &address].into_iter().zip(&mut times) {
            let start = Instant::now();
            let mut lines = send(address, &message).lines().map(Result::unwrap);
            assert!(lines.any(|line| line.contains("<7>")));
            times.push(start.elapsed());
            assert!(lines.any(|line| line.contains("[DONE]")));
        }
        let start = Instant::now();
        let parsed: Value = serde_json::from_str(&body).unwrap();
        times[2].push(start.elapsed());
        assert!(parsed.is_object());
    }
    let [direct, proxied, parse] = times.map(|times| median_ms(&times));
    println!("first text byte of a {} KB request: {direct:.2} ms direct, {proxied:.2} ms proxied", body.len() / 1000);
    println!("added: {:.2}× the {parse:.2} ms that serde_json takes to parse it", (proxied - direct) / parse);
    proxy.kill().and_then(|()| proxy.wait()).unwrap();
}

fn many_streams() {
    let (sandbox, direct, body) = (Sandbox::new(), upstream(Arc::new(Barrier::new(AT_ONCE))), request(20_000, 10));
    let (mut proxy, address) = start_proxy(&sandbox, &["--upstream", &format!("http://{direct}")]);
    let memory = |field: &str| {
        let status = std::fs::read_to_string(format!("/proc/{}/status", proxy.id())).unwrap();
        status.split_once(field).unwrap().1.split_whitespace().next().unwrap().parse::<f64>().unwrap() * 1024.0 / 1e6
    };
    let start = Instant::now();
    for wave in 1..=WAVES {
        let open = Vec::from_iter(
            (wave * AT_ONCE..).take(AT_ONCE).map(|number| (number, send(&address, &message(number, &body)))),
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
    first_byte();
    many_streams();
}
