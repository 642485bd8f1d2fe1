//! Redirects, cursors and the older HTTP transport.

use std::io::Write;
use std::net::TcpStream;
use std::sync::Mutex;

use serde_json::{Value, json};

use super::{is_learned, server};
use crate::support::model::{Model, Request, respond};
use crate::support::{Ran, Sandbox, assert_has};

fn learn(entry: Value) -> (Sandbox, Ran) {
    let sandbox = Sandbox::new();
    sandbox.write("home/.claude.json", json!({"mcpServers": {"s": entry}}).to_string());
    let ran = sandbox.run(&["learn"]);
    (sandbox, ran)
}

fn learns(entry: Value, tool: &str) -> bool {
    let (sandbox, ran) = learn(entry);
    ran.ok();
    is_learned(&sandbox, |call| call, &format!("mcp__s__{tool}"))
}

pub fn page(tool: &str, kind: &str, next: Option<&str>) -> Value {
    let tool = json!({"name": tool, "inputSchema": {"properties": {"n": {"type": kind}}}});
    json!({"result": {"tools": [tool], "nextCursor": next}})
}

pub fn answer(request: &Request, stream: &mut TcpStream, mut message: Value) {
    message["id"] = request.body["id"].clone();
    respond(stream, 200, "application/json", &message.to_string());
}

#[test]
fn a_redirect_is_followed_within_one_origin() {
    for status in [301, 307, 308] {
        let server = Model::raw(move |request, _, stream| match request.path.as_str() {
            "/mcp/" if request.head.contains("x-key: k") => answer(request, stream, page("t", "integer", None)),
            _ => respond(stream, status, "text/plain\r\nlocation: /mcp/", ""),
        });
        assert!(learns(json!({"url": format!("{}/mcp", server.url), "headers": {"x-key": "k"}}), "t"));
        assert_has(learn(json!({"url": server.url})).1.err, "redirects again and again");
    }
}

#[test]
fn neither_a_redirect_nor_a_stream_leads_to_another_origin() {
    let other = server();
    let address = other.url.clone();
    let first = Model::raw(move |request, _, stream| match request.body {
        Value::Null => respond(stream, 200, "text/event-stream", &format!("event: endpoint\ndata: {address}\n\n")),
        _ => respond(stream, 307, &format!("text/plain\r\nlocation: {address}"), ""),
    });
    for kind in ["http", "sse"] {
        assert_has(learn(json!({"type": kind, "url": first.url})).1.err, &format!("another origin, {}", other.url));
    }
    assert!(other.requests().is_empty());
}

#[test]
fn an_empty_cursor_is_followed_and_may_also_mean_the_end() {
    let first = page("first", "integer", Some(""));
    let refusal = json!({"error": {"code": -32602, "message": "bad cursor"}});
    for (second, tool) in [(page("second", "integer", None), "second"), (first.clone(), "first"), (refusal, "first")] {
        let first = first.clone();
        let server = Model::raw(move |request, _, stream| {
            answer(request, stream, if request.body["params"]["cursor"] == "" { &second } else { &first }.clone());
        });
        assert!(learns(json!({"url": server.url}), tool));
    }
}

#[test]
fn cursors_that_go_round_are_an_error() {
    let server = Model::raw(|request, _, stream| {
        let next = if request.body["params"]["cursor"] == "a" { "b" } else { "a" };
        answer(request, stream, page("t", "integer", Some(next)));
    });
    assert_has(learn(json!({"url": server.url})).1.err, "the same page of tools again and again");
}

#[test]
fn the_older_transport_is_spoken_whether_or_not_the_entry_says_so() {
    let events = Mutex::new(None);
    let server = Model::raw(move |request, _, stream| {
        let mut events = events.lock().unwrap();
        if request.head.starts_with("get") {
            let head = "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\n\r\n";
            write!(stream, "{head}: hello\r\n\r\nevent: endpoint\r\ndata: /post?id=1\r\n\r\n").unwrap();
            *events = stream.try_clone().ok();
        } else if request.path == "/post?id=1" {
            let mut message = page("t", "integer", None);
            message["id"] = request.body["id"].clone();
            write!(events.as_ref().unwrap(), "event: message\ndata: {message}\n\n").unwrap();
            respond(stream, 202, "text/plain", "Accepted");
        } else {
            respond(stream, 405, "application/json", r#"{"detail": "Method Not Allowed"}"#);
        }
    });
    assert!(learns(json!({"type": "sse", "url": server.url}), "t"));
    assert!(learns(json!({"url": server.url}), "t"));
}

#[test]
fn an_address_that_speaks_neither_transport_is_pointed_to_from() {
    let server = Model::raw(|_, _, stream| respond(stream, 404, "text/html", "<p>Not found"));
    assert_has(learn(json!({"url": server.url})).1.err, "--from");
}
