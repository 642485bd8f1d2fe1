//! What one conversation waits for must not hold up another.
#![cfg(unix)]

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::process::{Command, Stdio};
use std::time::Duration;

use serde_json::json;

use super::{Api, Proxy};
use crate::support::model::{Model, call, text};
use crate::support::{BINARY, Sandbox, assert_has, merged};

const AT_ONCE: usize = 24;

/// It calls `send`, unless the request is a bystander's.
fn model() -> Model {
    Model::deciding(|request| match request.body["user"].as_str() {
        Some("bystander") => text("Hello."),
        _ => call("send", json!({"to": "a", "key": null})),
    })
}

fn assert_bystander_is_served(proxy: &Proxy) {
    let request = merged(Api::Chat.request(true), json!({"user": "bystander"}));
    assert_eq!(proxy.ask(Api::Chat, &request).text, "Hello.");
}

fn wait_until(is_so: impl Fn() -> bool) {
    for _ in 0..3000 {
        if is_so() {
            return;
        }
        std::thread::sleep(Duration::from_millis(20));
    }
    panic!("it never came about");
}

fn make_pipe(sandbox: &Sandbox, name: &str) {
    assert!(Command::new("mkfifo").arg(sandbox.path(name)).status().unwrap().success());
}

#[test]
fn two_dozen_checks_hold_up_nobody_else() {
    let config = "[tools.send]\ncheck = ['sh', '-c', 'exec 3<pipe; echo >>started; cat <&3']\ncheck_timeout = 120";
    let proxy = Proxy::new(config, model());
    make_pipe(&proxy.sandbox, "ours/pipe");
    proxy.sandbox.write("ours/started", "");
    let pipe = File::options().read(true).write(true).open(proxy.sandbox.path("ours/pipe")).unwrap();
    let request = Api::Chat.request(true).to_string();
    let checked =
        [(); AT_ONCE].map(|()| proxy.open("POST /chat/completions", "connection: close\r\n", request.as_bytes()));
    wait_until(|| proxy.sandbox.read("ours/started").len() == AT_ONCE);
    assert_bystander_is_served(&proxy);
    drop(pipe);
    for stream in checked {
        assert_has(std::io::read_to_string(stream).unwrap(), "\"send\"");
    }
}

#[test]
fn a_log_that_cannot_be_written_for_now_holds_up_only_those_who_write_to_it() {
    let proxy = Proxy::new("", model());
    // A full pipe stands in for a slow disk.
    make_pipe(&proxy.sandbox, "ours/events.jsonl");
    let mut pipe = File::options().read(true).write(true).open(proxy.sandbox.path("ours/events.jsonl")).unwrap();
    let mut filler = Command::new("cat").arg("/dev/zero").stdout(pipe.try_clone().unwrap()).spawn().unwrap();
    pipe.read_exact(&mut [0]).unwrap();
    let request = Api::Chat.request(true).to_string();
    let _waiting = [(); AT_ONCE].map(|()| proxy.open("POST /chat/completions", "", request.as_bytes()));
    wait_until(|| proxy.model.requests().len() == AT_ONCE);
    assert_bystander_is_served(&proxy);
    filler.kill().and_then(|()| filler.wait()).unwrap();
}

#[test]
fn a_stderr_that_nobody_reads_holds_up_nothing() {
    let calls = 400;
    let model = Model::deciding(move |_| {
        Vec::from_iter((0..calls).flat_map(|to| call(&format!("send_{to}"), json!({"to": to}))))
    });
    let sandbox = Sandbox::new();
    let mut command = sandbox.command(BINARY);
    command.args(["proxy", "--listen", "0", "--upstream", &model.url]).stderr(Stdio::piped());
    let mut process = command.spawn().unwrap();
    let mut lines = BufReader::new(process.stderr.take().unwrap()).lines().map(Result::unwrap);
    let address = lines.next().unwrap().split("http://").nth(1).unwrap().split(',').next().unwrap().to_owned();
    let proxy = Proxy { sandbox, model, address, process };
    // A repair is announced once for each tool and conversation.
    let (mut request, schema) = (Api::Chat.request(false), json!({"properties": {"to": {"type": "string"}}}));
    let tool = |to| json!({"type": "function", "function": {"name": format!("send_{to}"), "parameters": schema}});
    request["tools"] = (0..calls).map(tool).collect();
    for user in 0..8 {
        request["user"] = json!(user.to_string());
        assert_eq!(proxy.ask(Api::Chat, &request).calls().len(), calls);
    }
    let reader = std::thread::spawn(move || lines.any(|line| line.contains("while stderr was not being read")));
    wait_until(|| reader.is_finished());
    assert!(reader.join().unwrap());
}

#[test]
fn a_check_that_times_out_takes_its_children_with_it() {
    let config = "[tools.send]\ncheck = ['sh', '-c', 'sleep 100 >pipe & wait']\ncheck_timeout = 1";
    let proxy = Proxy::scripted(config, vec![call("send", json!({"to": "a"}))]);
    make_pipe(&proxy.sandbox, "ours/pipe");
    // The pipe ends when the child does.
    let pipe = proxy.sandbox.path("ours/pipe");
    let reader = std::thread::spawn(move || std::fs::read(pipe).unwrap());
    proxy.ask(Api::Chat, &Api::Chat.request(true));
    assert_has(proxy.last_heard(), "timed out");
    wait_until(|| reader.is_finished());
}
