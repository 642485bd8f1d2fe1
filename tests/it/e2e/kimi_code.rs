//! Kimi Code, behind `toolsplint run` and with the hook.

use serde_json::json;

use super::rig::Rig;
use crate::support::model::call;
use crate::support::{BINARY, NOTE, assert_has, fixture};

const CONFIG: &str = "home/.kimi-code/config.toml";

fn register_hook(rig: &Rig) {
    let hooks = fixture("hooks/kimi-code/config.toml").replace("toolsplint hook", &format!("'{BINARY}' hook"));
    rig.sandbox.write(CONFIG, rig.sandbox.read(CONFIG) + &hooks);
}

#[test]
#[ignore = "needs the real harnesses: tests/e2e.sh"]
fn the_hook_stops_a_linked_path_and_a_denied_call_and_says_why() {
    let rig = Rig::new("kimi-code", |_| {
        vec![
            call("Write", json!({"path": "[new.md](http://new.md)", "content": "x"})),
            call("Bash", json!({"command": "touch secret"})),
            call("Bash", json!({"command": "touch allowed"})),
        ]
    });
    let deny = "[tools.Bash]\ndeny = [{ field = 'command', matches = 'secret', reason = 'Ask a person.' }]";
    rig.sandbox.write("ours/config.toml", deny);
    rig.play_after(|| register_hook(&rig), &[]).ok();
    assert_eq!(rig.model.heard().matches(NOTE).count(), 2);
    assert_has(rig.model.heard(), "Ask a person.");
    assert!(!rig.sandbox.path("project/[new.md](http:").exists());
    assert_eq!(["secret", "allowed"].map(|name| rig.file(name).is_some()), [false, true]);
}

#[cfg(feature = "proxy")]
#[test]
#[ignore = "needs the real harnesses: tests/e2e.sh"]
fn run_moves_a_configured_model_and_changes_neither_its_requests_nor_its_file() {
    let bare = Rig::new("kimi-code", |_| Vec::new());
    bare.play_after(|| (), &[]).ok();
    let rig = Rig::new("kimi-code", |_| {
        let miss = json!({"path": "a.py", "old_string": "x = 1\nprint(describe(something))", "new_string": "x"});
        vec![call("functions.Bash", "{'cmd': 'touch a'}"), call("Read", json!({"path": "a.py"})), call("Edit", miss)]
    });
    rig.sandbox.write("project/a.py", "x = 1\ny = 2\n");
    let mut config = String::new();
    let prepare = || {
        register_hook(&rig);
        config = rig.sandbox.read(CONFIG);
    };
    assert_has(rig.play_after(prepare, &[BINARY, "run"]).ok().err, "1 of 3 calls repaired");
    assert!(rig.file("a").is_some());
    assert_has(rig.model.heard(), "2|y = 2");
    assert_eq!((rig.sandbox.events().len(), rig.sandbox.read(CONFIG)), (3, config));

    let [bare, moved] = [&bare, &rig].map(|rig| rig.model.requests().remove(0));
    assert_has(moved.head, "authorization: bearer dummy");
    for (key, value) in moved.body.as_object().unwrap() {
        // These name the session, or its folder.
        if !["messages", "prompt_cache_key", "tools"].contains(&key.as_str()) {
            assert_eq!(value, &bare.body[key], "{key}");
        }
    }
}

#[cfg(feature = "proxy")]
#[test]
#[ignore = "needs the real harnesses: tests/e2e.sh"]
fn run_takes_a_model_from_the_environment_and_refuses_one_that_it_cannot_move() {
    let rig = Rig::new("kimi-code", |_| vec![call("Bash", json!({"cmd": "touch a"}))]);
    let mut command = rig.command(BINARY);
    command.args(["run", "kimi", "-p", "go"]).env("KIMI_MODEL_BASE_URL", format!("{}/v1", rig.model.url));
    command.envs([("KIMI_MODEL_NAME", "m"), ("KIMI_MODEL_API_KEY", "dummy")]);
    command.envs([("KIMI_CODE_NO_AUTO_UPDATE", "1"), ("KIMI_DISABLE_TELEMETRY", "1")]);
    assert_has(crate::support::run(&mut command, "").ok().err, "1 of 1 call repaired");

    let provider = json!({"type": "kimi", "base_url": rig.model.url, "oauth": {"storage": "file", "key": "k"}});
    let config =
        json!({"default_model": "m", "models": {"m": {"provider": "p", "model": "m"}}, "providers": {"p": provider}});
    rig.sandbox.write(CONFIG, toml::to_string(&config).unwrap());
    assert_has(rig.toolsplint(&["run", "kimi"]).err, "cannot be moved for one run, since it has `oauth`");
}

#[cfg(feature = "proxy")]
#[test]
#[ignore = "needs the real harnesses: tests/e2e.sh"]
fn a_resumed_session_goes_through_the_proxy_too() {
    let rig =
        Rig::new("kimi-code", |_| vec![crate::support::model::text("Hello."), call("Bash", json!({"cmd": "touch a"}))]);
    rig.play_after(|| (), &[]).ok();
    let mut command = rig.command(BINARY);
    command.args(["run", "kimi", "--continue", "-p", "go"]);
    command.envs([("KIMI_CODE_NO_AUTO_UPDATE", "1"), ("KIMI_DISABLE_TELEMETRY", "1")]);
    assert_has(crate::support::run(&mut command, "").ok().err, "1 of 1 call repaired");
    assert_has(rig.model.heard(), "Hello.");
}
