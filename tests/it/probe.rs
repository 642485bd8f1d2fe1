mod diagnose;
mod tasks;

use std::process::{Command, Stdio};
use std::sync::{Mutex, mpsc};

use serde_json::{Value, json};

use crate::support::model::{Model, Turn, call, respond, text};
use crate::support::{self, BINARY, Ran, Sandbox, assert_has};

fn good() -> Turn {
    call("save_note", json!({"path": "a.md", "content": "x", "tags": ["a"]}))
}

fn command(sandbox: &Sandbox, model: &Model, more: &str) -> Command {
    let mut command = sandbox.command(BINARY);
    command
        .args(["probe", "--model", "m", "--upstream", &model.url])
        .args(more.split(' '))
        .env("TOOLSPLINT_API_KEY", "SECRET");
    command
}

fn probe(model: &Model, more: &str) -> Ran {
    support::run(&mut command(&Sandbox::new(), model, more), "")
}

#[test]
fn a_fault_that_needs_a_large_streamed_prompt_is_found_on_each_api_and_none_in_a_clean_model() {
    for api in ["chat", "messages", "responses"] {
        let line = format!("--api {api} --sizes 100,1k,3k --tools 1,3 --samples 2 --yes");
        let faulty = Model::deciding(|request| match request.bytes.len() > 8000 && request.body["stream"] == true {
            true => text("<tool_call>{\"name\": \"save_note\", \"arguments\": {}}</tool_call>"),
            false => good(),
        });
        let out = probe(&faulty, &line).ok().out;
        assert_has(&out, "Calls are worse from 3000 tokens, streamed:\n");
        assert!(out.lines().all(|line| line.len() <= 80), "{out}");
        assert_has(&faulty.requests()[0].head, "bearer secret");
        let clean = probe(&Model::deciding(|_| good()), &format!("{line} --json")).ok().json();
        assert_eq!((&clean["finding"], &clean["cells"][23]["valid"]["count"]), (&Value::Null, &json!(2)));
    }
}

#[test]
fn each_kind_of_answer_has_its_share() {
    let turns = vec![
        good(),
        call("save_note", json!({"path": "a", "content": "x", "tags": "a"})),
        call("save_note", "{"),
        text("No."),
    ];
    let ran =
        probe(&Model::scripted(turns), "--sizes 10 --tools 1 --streaming yes --required no --samples 4 --yes --json")
            .ok();
    let shares = ["valid", "repaired", "leaked", "invalid", "missing"]
        .map(|class| ran.json()["cells"][0][class]["share"].clone());
    assert_eq!(shares, [0.25, 0.25, 0.0, 0.25, 0.25]);
}

#[test]
fn each_invalid_answer_has_its_cause() {
    let turns =
        || vec![call("save_note", json!({"path": "a", "content": "x"})), call("save_note", "{"), call("frob", "{}")];
    let line = "--sizes 10 --tools 1 --streaming no --required no --samples 3 --yes";
    let causes = json!({"arguments: `tags` does not fit the schema": 1, "arguments: cut off": 1, "unknown tool": 1});
    assert_eq!(probe(&Model::scripted(turns()), &format!("{line} --json")).ok().json()["cells"][0]["causes"], causes);
    assert_has(probe(&Model::scripted(turns()), line).ok().out, "1  unknown tool");
}

#[test]
fn nothing_is_sent_without_a_yes_and_a_refused_key_ends_the_run_unshown() {
    let model = Model::raw(|_, _, stream| respond(stream, 401, "application/json", "bad key SECRET"));
    let unconfirmed = probe(&model, "--samples 3");
    assert_has(&unconfirmed.err, "48 requests, with about");
    assert_eq!((unconfirmed.code, model.requests().len()), (1, 0));
    let refused = probe(&model, "--yes --jobs 1");
    assert_eq!((refused.code, model.requests().len(), refused.err.contains("SECRET")), (1, 1, false));
    assert_has(refused.err, "401");
}

#[test]
#[cfg(unix)]
fn an_interrupted_run_keeps_its_results() {
    let ((stalled, has_stalled), sandbox) = (mpsc::channel(), Sandbox::new());
    let stalled = Mutex::new(stalled);
    let model = Model::raw(move |request, number, stream| match support::model::render(request, number, &good()) {
        (kind, body) if number <= 3 => respond(stream, 200, kind, &body),
        _ => stalled.lock().unwrap().send(stream.try_clone().unwrap()).unwrap(),
    });
    let child = command(&sandbox, &model, "--yes --jobs 1 --json")
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let _open = has_stalled.recv().unwrap();
    Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap();
    let output = child.wait_with_output().unwrap();
    let results: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(
        (output.status.code(), &results["complete"], results["cells"].as_array().unwrap().len()),
        (Some(130), &json!(false), 3)
    );
    assert_eq!(sandbox.read(&sandbox.files("ours/probes")[0]).lines().count(), 3);
}

#[test]
fn a_vendors_key_goes_only_where_its_base_url_points() {
    for (api, vendor, other) in [("chat", "OPENAI", "ANTHROPIC"), ("messages", "ANTHROPIC", "OPENAI")] {
        for (pointed, path, is_sent) in [(other, "", false), (vendor, "/another", false), (vendor, "/", true)] {
            let (model, sandbox) = (Model::deciding(|_| good()), Sandbox::new());
            let line = format!("--api {api} --sizes 100 --tools 1 --samples 1 --yes");
            let mut probe = command(&sandbox, &model, &line);
            probe
                .env_remove("TOOLSPLINT_API_KEY")
                .envs([("OPENAI_API_KEY", "secret"), ("ANTHROPIC_API_KEY", "secret")]);
            support::run(probe.env(format!("{pointed}_BASE_URL"), format!("{}{path}", model.url)), "").ok();
            assert_eq!(model.requests()[0].head.contains("secret"), is_sent, "{api} {pointed} {path}");
        }
    }
}
