//! The recipes of `docs/reference/gateways.md`, with the real LiteLLM.

use std::fs::File;
use std::net::{TcpListener, TcpStream};
use std::process::Child;
use std::time::Duration;

use serde_json::json;

use super::rig::{Rig, packages};
use crate::proxy::{APIS, Api, LEAK, Proxy, read_of};
use crate::support::model::{Model, Request, call, respond, text};
use crate::support::{self, BINARY, NOTE, Sandbox, assert_has, fixture};

const TEAM_KEY: &str = "sk-dummy-key-of-the-team-0123456789abcdef";

struct LiteLlm {
    process: Child,
    url: String,
    _sandbox: Sandbox,
}

/// The first block in `language` under a heading.
fn recipe(heading: &str, language: &str) -> String {
    let page = fixture("docs/reference/gateways.md");
    let section = page.split_once(&format!("## {heading}")).unwrap().1;
    section.split_once(&format!("```{language}\n")).unwrap().1.split_once("```").unwrap().0.to_owned()
}

/// LiteLLM also asks for the list of models.
fn posted(model: &Model) -> Vec<Request> {
    model.requests().into_iter().filter(|request| request.head.starts_with("post")).collect()
}

impl LiteLlm {
    fn start(config: &str) -> Self {
        let sandbox = Sandbox::new();
        sandbox.write("project/litellm.yaml", config);
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        let log = File::create(sandbox.path("litellm.log")).unwrap();
        let mut command = sandbox.command(packages().join("litellm/bin/litellm"));
        command.args(["--config", "litellm.yaml", "--host", "127.0.0.1", "--port", &address.port().to_string()]);
        command.envs([("PROVIDER_API_KEY", "provider"), ("LITELLM_MASTER_KEY", TEAM_KEY)]);
        // This version has no telemetry, but would download each of these.
        for table in
            ["MODEL_COST_MAP", "ANTHROPIC_BETA_HEADERS", "AUTOROUTER_PRESETS", "BLOG_POSTS", "POLICY_TEMPLATES"]
        {
            command.env(format!("LITELLM_LOCAL_{table}"), "True");
        }
        let mut process = command.stdout(log.try_clone().unwrap()).stderr(log).spawn().unwrap();
        for _ in 0..3000 {
            if TcpStream::connect(address).is_ok() || process.try_wait().unwrap().is_some() {
                break;
            }
            std::thread::sleep(Duration::from_millis(100));
        }
        let log = sandbox.read("litellm.log");
        let started = Self { process, url: format!("http://{address}"), _sandbox: sandbox };
        assert!(TcpStream::connect(address).is_ok(), "{log}");
        started
    }
}

impl Drop for LiteLlm {
    fn drop(&mut self) {
        self.process.kill().and_then(|()| self.process.wait()).unwrap();
    }
}

#[test]
#[ignore = "needs the real harnesses: tests/e2e.sh"]
fn codex_shows_what_to_do_when_the_provider_has_no_responses_api() {
    let mut rig = Rig::new("codex", |_| vec![]);
    rig.model = Model::raw(|_, _, stream| respond(stream, 404, "text/plain", "404 page not found"));
    let ran = rig.play_after(|| {}, &[BINARY, "run"]);
    let shown = ran.err.lines().find(|line| line.starts_with("ERROR")).expect(&ran.err);
    assert_has(shown, "only Chat Completions, run a bridge such as LiteLLM");
}

#[test]
#[ignore = "needs the real harnesses and LiteLLM: tests/e2e.sh"]
fn codex_reaches_a_provider_that_has_only_chat_completions_through_litellm() {
    let heading = "Codex with a provider";
    let leak = json!({"name": "exec_command", "arguments": {"cmd": "touch leaked"}});
    let patch = "*** Begin Patch\n*** Add File: c\n+x\n*** End Patch";
    let rig = Rig::new("codex", |_| {
        vec![
            call("functions.exec_command", json!({"arguments": {"cmd": "touch a"}})),
            text(&format!("<tool_call>{leak}</tool_call>")),
            call("exec_command", json!({"cmd": "touch b"})),
            call("apply_patch", json!({"content": patch})),
        ]
    });
    let provider = format!("{}/v1", rig.model.url);
    let bridge = LiteLlm::start(&recipe(heading, "yaml").replace("http://127.0.0.1:8000/v1", &provider));
    let configure = || {
        let mut config: toml::Table = rig.sandbox.read("home/.codex/config.toml").parse().unwrap();
        let ours = recipe(heading, "toml").replace("http://127.0.0.1:4000", &bridge.url);
        config.extend(ours.parse::<toml::Table>().unwrap());
        rig.sandbox.write("home/.codex/config.toml", config.to_string());
    };
    let key = format!("LITELLM_MASTER_KEY={TEAM_KEY}");
    let ran = rig.play_after(configure, &["env", &key, BINARY, "run"]).ok();
    let made = ["a", "leaked", "b", "c"].map(|name| rig.file(name).is_some());
    assert_eq!(made, [true, false, true, true], "{}", ran.err);
    assert!(posted(&rig.model).iter().all(|request| request.path == "/v1/chat/completions"));
    assert_has(posted(&rig.model).pop().unwrap().body.to_string(), NOTE);
}

#[test]
#[ignore = "needs LiteLLM: tests/e2e.sh"]
fn behind_a_gateway_the_calls_of_every_kind_of_client_are_repaired() {
    let turns =
        [vec![call("Read", "{'path': 'a.md', limit: null}")], vec![text(LEAK), call("read", json!({"path": "a.md"}))]];
    let proxy = Proxy::scripted("", APIS.iter().flat_map(|_| turns.concat()).collect());
    let config = recipe("Behind a team's LiteLLM gateway", "yaml").replace("127.0.0.1:7433", &proxy.address);
    let gateway = LiteLlm::start(&config);
    for api in APIS {
        for _ in &turns {
            let mut request = support::merged(api.request(true), json!({"model": "deepseek-v4-flash"}));
            if api == Api::Messages {
                request["max_tokens"] = json!(99);
            }
            let mut curl = proxy.sandbox.command("curl");
            curl.args(["-sS", "--fail-with-body", "-m", "120", "-H", "content-type: application/json", "-H"]);
            curl.arg(format!("authorization: Bearer {TEAM_KEY}")).arg(format!("{}/v1{}", gateway.url, api.path()));
            let body = support::run(curl.args(["-d", &request.to_string()]), "").ok().out;
            assert_eq!(api.read(&body).calls(), [read_of("a.md")], "{body}");
        }
    }
    assert_eq!(posted(&proxy.model).len(), 9);
    for request in posted(&proxy.model) {
        assert_eq!(request.path, "/v1/chat/completions");
        assert_has(&request.head, "authorization: bearer provider");
    }
}
