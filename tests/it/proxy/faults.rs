//! Upstreams and clients that fail, and requests that have no business here.

use std::io::{BufRead, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Mutex, mpsc};

use serde_json::json;

use super::{APIS, Api, Proxy, everywhere, read_of};
use crate::support::model::{Model, Request, Turn, call, render, respond, text};
use crate::support::{Sandbox, assert_has};

fn turn() -> Turn {
    [text("Reading it.\n"), call("read", json!({"path": "a-long-name-in-pieces.md"}))].concat()
}

/// Starts the stream of `turn()`, stops in the middle of its call, and returns the rest.
fn start(request: &Request, stream: &mut TcpStream) -> String {
    let mut body = render(request, 1, &turn()).1;
    let rest = body.split_off(body.find("-long-na").unwrap());
    write!(stream, "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\nconnection: close\r\n\r\n{body}").unwrap();
    rest
}

pub fn read_until(reader: &mut impl BufRead, part: &str) -> String {
    let mut seen = String::new();
    while !seen.contains(part) {
        assert!(reader.read_line(&mut seen).unwrap() > 0, "{part:?} never came: {seen}");
    }
    seen
}

#[test]
fn text_arrives_while_a_call_is_held_with_keep_alives_and_a_hang_up_cancels_the_upstream() {
    std::thread::scope(|scope| {
        for (api, sign) in APIS.into_iter().zip(["\"delta\":{}", "event: ping", "data: {\"type\":\"keepalive\""]) {
            scope.spawn(move || {
                let (closed, was_closed) = mpsc::channel();
                let closed = Mutex::new(closed);
                let proxy = Proxy::new(
                    "",
                    Model::raw(move |request, _, stream| {
                        start(request, stream);
                        closed.lock().unwrap().send(stream.read(&mut [0]).unwrap_or(0)).unwrap();
                    }),
                );
                let mut reader =
                    proxy.open(&format!("POST {}", api.path()), "", api.request(true).to_string().as_bytes());
                let seen = read_until(&mut reader, sign);
                assert!(seen.contains("Reading i") && !seen.contains("path"), "{seen}");
                drop(reader);
                assert_eq!(was_closed.recv_timeout(std::time::Duration::from_secs(60)), Ok(0));
            });
        }
    });
}

#[test]
fn a_whole_call_waits_with_keep_alives_while_the_next_trickles_in() {
    std::thread::scope(|scope| {
        for (api, sign) in [(Api::Messages, "event: ping"), (Api::Responses, "event: keepalive")] {
            scope.spawn(move || {
                let model = Model::raw(|request, _, stream| {
                    let body = render(request, 1, &[turn(), call("read", json!({"path": "~~~~"}))].concat()).1;
                    let start = &body[..body.find('~').unwrap()];
                    write!(stream, "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\n\r\n{start}").unwrap();
                    while stream.write_all(b"~").is_ok() {
                        std::thread::sleep(std::time::Duration::from_millis(50));
                    }
                });
                let proxy = Proxy::new("", model);
                let mut reader =
                    proxy.open(&format!("POST {}", api.path()), "", api.request(true).to_string().as_bytes());
                let seen = read_until(&mut reader, sign);
                assert!(seen.contains("Reading i") && !seen.contains("path"), "{seen}");
            });
        }
    });
}

#[test]
fn a_stream_that_is_cut_ends_in_the_apis_own_error_with_no_half_call() {
    for api in APIS {
        let proxy = Proxy::new("", Model::raw(|request, _, stream| drop(start(request, stream))));
        let body = proxy.post(api, &api.request(true)).body;
        let seen = api.read(&body);
        assert_eq!((seen.text.as_str(), body.contains("path")), ("Reading it.\n", false));
        assert_has(seen.error.unwrap(), "toolsplint: the upstream's stream ended");
        assert_eq!(proxy.sandbox.events()[0]["cause"], "temporary");
    }
}

#[test]
fn a_broken_stream_is_asked_for_again_without_streaming_and_no_text_comes_twice() {
    for api in APIS {
        let model = Model::raw(|request, number, stream| match number {
            1 => drop(start(request, stream)),
            _ => respond(stream, 200, "application/json", &render(request, number, &turn()).1),
        });
        let proxy = Proxy::new("retry.broken_stream = 1", model);
        let seen = proxy.ask(api, &api.request(true));
        assert_eq!((seen.text.as_str(), seen.calls()), ("Reading it.\n", vec![read_of("a-long-name-in-pieces.md")]));
        assert_eq!(proxy.last_heard()["stream"], false);
    }
}

#[test]
fn the_upstreams_own_error_in_a_stream_is_passed_on_in_place_of_the_call() {
    let error = r#"data: {"type":"error","error":{"type":"rate_limit_error","message":"later"}}"#;
    for api in APIS {
        let proxy = Proxy::new(
            "",
            Model::raw(move |request, _, stream| {
                let rest = start(request, stream);
                write!(stream, "{}\n\n{error}\n\n", rest.split("\n\n").next().unwrap()).unwrap();
            }),
        );
        let body = proxy.post(api, &api.request(true)).body;
        assert_has(api.read(&body).error.unwrap(), "later");
        assert_eq!((body.contains("path"), &proxy.sandbox.events()[0]["cause"]), (false, &json!("rate_limit")));
    }
}

#[test]
fn an_upstream_that_is_down_or_silent_gives_an_error_that_shows_no_key() {
    everywhere(|api, request| {
        let silent = TcpListener::bind("127.0.0.1:0").unwrap();
        let upstream = format!("http://user:SECRET@{}/v1?key=SECRET", silent.local_addr().unwrap());
        let proxy = Proxy::with("", Model::scripted(vec![]), &["--upstream", &upstream, "--timeout", "1"]);
        assert_eq!(proxy.post(api, &request).status, 504);
        drop(silent);
        let answer = proxy.post(api, &request);
        assert_has(api.read(&answer.body).error.unwrap(), "cannot reach http://127.0.0.1");
        assert_eq!((answer.status, answer.body.contains("\"type\":\"error\"")), (502, api == Api::Messages));
        assert!(!(answer.body + &proxy.sandbox.read("ours/events.jsonl")).contains("SECRET"));
    });
}

#[test]
fn statuses_headers_and_other_paths_pass_through_and_no_redirect_is_followed() {
    let proxy = Proxy::new(
        "",
        Model::raw(|request, _, stream| {
            let status = request.path.rsplit('=').next().unwrap();
            write!(stream, "HTTP/1.1 {status} X\r\nlocation: /v1/moved\r\nretry-after: 7\r\nconnection: close\r\ncontent-length: 2\r\n\r\nno").unwrap();
        }),
    );
    for (line, status) in
        [("GET /models", 200), ("POST /messages", 429), ("POST /responses", 401), ("POST /chat/completions", 307)]
    {
        let answer = proxy.send(&format!("{line}?s={status}"), "", "{}");
        assert_eq!((answer.status, answer.body.as_str(), answer.head.contains("retry-after: 7")), (status, "no", true));
    }
    assert_eq!(proxy.model.requests().len(), 4);
    assert_eq!(
        Vec::from_iter(proxy.sandbox.events().iter().map(|event| event["cause"].clone())),
        ["rate_limit", "authentication", "bad_request"]
    );
}

#[test]
fn compressed_bodies_are_repaired_too() {
    let gzip = |text: &str| {
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        encoder.write_all(text.as_bytes()).and_then(|()| encoder.finish()).unwrap()
    };
    let proxy = Proxy::new(
        "",
        Model::raw(move |request, number, stream| {
            let (kind, body) = render(request, number, &call("read", json!({"path": "a", "limit": null})));
            let head = format!(
                "HTTP/1.1 200 OK\r\ncontent-type: {kind}\r\ncontent-encoding: gzip\r\nconnection: close\r\n\r\n"
            );
            stream.write_all(&[head.into_bytes(), gzip(&body)].concat()).unwrap();
        }),
    );
    let answer =
        proxy.send("POST /messages", "content-encoding: gzip\r\n", gzip(&Api::Messages.request(true).to_string()));
    assert_eq!((Api::Messages.read(&answer.body).calls(), answer.head.contains("gzip")), (vec![read_of("a")], false));
}

#[test]
fn web_pages_huge_bodies_and_paths_outside_the_upstream_are_turned_away() {
    let proxy = Proxy::scripted("", vec![]);
    let cases = [
        ("POST /messages", "origin: https://page.example\r\n", 403),
        ("POST /messages", "origin: null\r\n", 403),
        ("GET /_toolsplint/metrics", "host: page.example\r\n", 403),
        ("GET /%2e%2e/admin", "", 403),
        ("POST /messages", "content-length: 67108865\r\n", 413),
        ("GET /responses", "upgrade: websocket\r\n", 426),
    ];
    cases.iter().for_each(|(line, headers, status)| {
        assert_eq!(proxy.send(line, headers, "").status, *status, "{line} {headers}")
    });
    assert_eq!(proxy.send("POST /messages", "", vec![b' '; 65 << 20]).status, 413);
    assert_eq!(proxy.model.requests().len(), 0);
}

#[test]
fn a_wrong_address_is_named_before_anything_listens() {
    let cases = [
        ("http://127.0.0.1:9", "0.0.0.0:0", "--allow-remote"),
        ("localhost:9", "0", "must start with http"),
        ("http://127.0.0.1:9", "here", "no address"),
    ];
    for (upstream, listen, said) in cases {
        let ran = Sandbox::new().run(&["proxy", "--upstream", upstream, "--listen", listen]);
        assert_eq!(ran.code, 1);
        assert_has(ran.err, said);
    }
}
