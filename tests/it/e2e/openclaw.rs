//! OpenClaw's gateway and its local agent, under `toolsplint run`.

use serde_json::json;

use super::rig::Rig;
use crate::support::model::call;
use crate::support::{self, BINARY, assert_has};

/// Starts the command that it is given as the gateway, and sends that one message.
const WITH_CLIENT: &str = r#"
"$@" >../gateway.log 2>&1 &
until grep -q '\[gateway\] ready' ../gateway.log; do kill -0 $! || break; sleep 1; done
openclaw agent --agent main -m go
kill $!; wait; cat ../gateway.log >&2"#;

#[test]
#[ignore = "needs the real harnesses: tests/e2e.sh"]
fn the_gateway_is_moved_for_one_run_and_a_thrown_error_is_a_failure() {
    let mut rig = Rig::new("openclaw", |project| {
        vec![call("exec", json!({"cmd": format!("touch {project}/a")})), call("read", json!({"path": "missing.txt"}))]
    });
    rig.line = Some("openclaw gateway");
    let ran = rig.play_after(|| (), &["sh", "-c", WITH_CLIENT, "sh", BINARY, "run"]);
    assert_has(ran.err, "1 of 2 calls repaired");
    assert!(rig.file("a").is_some());
    assert_has(rig.toolsplint(&["log"]).ok().out, "failed: missing path");
    rig.assert_paired();

    // The proxy is gone now, and OpenClaw must not have kept its address.
    let (asked, mut bare) = (rig.model.requests().len(), rig.command("timeout"));
    bare.args("600 openclaw agent --local --agent main -m go".split(' ')).env("OPENCLAW_NO_AUTO_UPDATE", "1");
    support::run(&mut bare, "").ok();
    assert!(rig.model.requests().len() > asked);
}

#[test]
#[ignore = "needs the real harnesses: tests/e2e.sh"]
fn a_local_agent_passes_the_proxy_although_its_catalog_has_the_real_address() {
    let mut rig = Rig::new("openclaw", |project| vec![call("exec", json!({"cmd": format!("touch {project}/a")}))]);
    rig.line = Some("openclaw agent --local --agent main -m go");
    let provider = json!({"baseUrl": format!("{}/v1", rig.model.url), "api": "openai-completions", "apiKey": "dummy",
        "models": [{"id": "deepseek-v4-flash"}]});
    rig.sandbox
        .write("home/.openclaw/agents/main/agent/models.json", json!({"providers": {"s": provider}}).to_string());
    assert_has(rig.play_after(|| (), &[BINARY, "run"]).ok().err, "1 of 1 call repaired");
    assert!(rig.file("a").is_some());
}
