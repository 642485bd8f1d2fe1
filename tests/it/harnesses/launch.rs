//! What `run` hands to Hermes, Cline and OpenClaw, and the set-ups that it would spoil.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::support::{self, BINARY, Ran, Sandbox, assert_has};

const PROVIDERS: &str = "home/.cline/data/settings/providers.json";

fn run(sandbox: &Sandbox, script: &str, words: &[&str]) -> Ran {
    let program = format!("bin/{}", words[0]);
    sandbox.write(&program, format!("#!/bin/sh\n{script}\n"));
    fs::set_permissions(sandbox.path(&program), fs::Permissions::from_mode(0o755)).unwrap();
    let mut command = sandbox.command(BINARY);
    command.env("PATH", format!("{}:/usr/bin:/bin", sandbox.path("bin").display()));
    support::run(command.env("HERMES_MANAGED_DIR", sandbox.path("managed")).arg("run").args(words), "")
}

#[test]
fn hermes_is_not_moved_where_it_would_lose_its_key_or_its_managed_settings() {
    let sandbox = Sandbox::new();
    let hermes = |model: Value| {
        let script = format!("[ \"$1\" = config ] && echo '{model}' || cat \"$HERMES_MANAGED_DIR/.env\"");
        run(&sandbox, &script, &["hermes"])
    };
    let local = json!({"provider": "deepseek", "base_url": "http://127.0.0.1:9/v1"});
    assert_has(hermes(local.clone()).ok().out, "DEEPSEEK_BASE_URL=http://127.0.0.1:");
    assert_has(hermes(json!({"provider": "custom", "base_url": "https://api.vendor.invalid"})).err, "model.api_key");
    assert_has(hermes(json!({"provider": "nous"})).err, "cannot be moved");
    sandbox.write("managed/config.yaml", "");
    assert_has(hermes(local).err, "managed settings");
}

#[test]
fn openclaw_is_moved_only_where_the_command_asks_the_model_and_keeps_no_address() {
    let (sandbox, config) = (Sandbox::new(), "home/.openclaw/openclaw.json");
    sandbox.write(config, "{models: {providers: {s: {baseUrl: 'http://127.0.0.1:9/v1'}}}}");
    let openclaw = |line: &str| {
        let script = r#"echo "$OPENCLAW_CONFIG_READONLY $OPENCLAW_STATE_DIR"; cat "$OPENCLAW_CONFIG_PATH""#;
        run(&sandbox, script, &Vec::from_iter(line.split(' ')))
    };
    for command in ["gateway", "--log-level info gateway --port 1 run", "agent -m go --local", "tui --local", "chat"] {
        let out = openclaw(&format!("openclaw {command}")).ok().out;
        assert_has(&out, &format!("1 {}\n{{\"$include\"", sandbox.path("home/.openclaw").display()));
    }
    for command in ["tui", "agent -m go", "gateway --port 1 install", "config set a gateway"] {
        assert_has(openclaw(&format!("openclaw {command}")).err, "`toolsplint run openclaw gateway`");
    }
    assert_has(openclaw("openclaw --dev gateway").err, "another configuration");
    sandbox.write(config, "{models: {providers: {s: {apiKey: 'k'}}}}");
    assert_has(openclaw("openclaw gateway").err, "no `baseUrl`");
}

#[test]
fn clines_copy_holds_no_sign_in_and_is_not_given_to_a_command_that_saves() {
    let sandbox = Sandbox::new();
    let url = "http://127.0.0.1:9/v1";
    let saved = json!({"lastUsedProvider": "own", "providers": {"own": {"settings": {"baseUrl": url, "apiKey": "k"}},
        "cline": {"settings": {"baseUrl": url, "auth": {"refreshToken": "r"}}}}});
    sandbox.write(PROVIDERS, saved.to_string());
    let cline = |words: &[&str]| run(&sandbox, "cat \"${CLINE_PROVIDER_SETTINGS_PATH:-/dev/null}\"", words);
    let copy = cline(&["cline"]).ok().json();
    let own = &copy["providers"]["own"]["settings"];
    assert!(own["apiKey"] == "k" && own["baseUrl"] != url && copy["providers"]["cline"].is_null(), "{copy}");
    assert_eq!(cline(&["cline", "auth"]).ok().out, "");
    assert_has(cline(&["cline", "-P", "cline"]).err, "has a sign-in");
    assert_has(cline(&["cline", "--zen", "go on"]).err, "would not pass the proxy");
    assert_eq!(sandbox.read(PROVIDERS), saved.to_string());
}
