//! OpenClaw and DeepSeek Harness, under `toolsplint run`.

use serde_json::json;

use super::rig::Rig;
use crate::support::model::call;
use crate::support::{BINARY, NOTE, assert_has, fixture};

#[test]
#[ignore = "needs the real harnesses: tests/e2e.sh"]
fn a_call_is_repaired_and_each_result_follows_its_call() {
    for (harness, shell) in [("dsh", "bash"), ("openclaw", "exec")] {
        let described = if harness == "dsh" { r#", "description": "d""# } else { "" };
        let rig = Rig::new(harness, |_| {
            vec![
                call(shell, format!(r#"{{"cmd": "touch a"{described},}}"#)),
                call("read", json!({"filePath": "notes.txt"})),
            ]
        });
        let ran = rig.play_after(|| (), &[BINARY, "run"]).ok();
        assert_has(ran.err, "2 of 2 calls repaired");
        assert_has(rig.toolsplint(&["doctor", harness]).ok().out, "a call last came through the proxy");
        assert!(rig.file("a").is_some(), "{harness}");
        let heard = rig.model.heard();
        assert_has(&heard, "TOKEN-IN-NOTES");
        assert_eq!(heard.matches(NOTE).count(), 2, "{harness}");
        rig.assert_paired();
        let declared: toml::Table = fixture(&format!("hooks/{harness}/tools.toml")).parse().unwrap();
        for name in declared["tools"].as_table().unwrap().keys() {
            assert_has(&heard, &format!(r#""name":"{name}""#));
        }
    }
}
