//! `scan --suggest`, from what a bare harness has written to the repair in its next conversation.

use serde_json::json;

use super::rig::Rig;
use crate::support::assert_has;
use crate::support::model::call;

#[test]
#[ignore = "needs the real harnesses: tests/e2e.sh"]
fn a_habit_in_one_conversation_is_repaired_in_the_next() {
    for (harness, tool) in [("codex", "mcp__fs/create_directory"), ("claude-code", "mcp__fs__create_directory")] {
        let create = |key: &str, project: &str, name: &str| call(tool, json!({key: format!("{project}/{name}")}));
        let bare = Rig::new(harness, |project| {
            ["a", "b", "c"].iter().flat_map(|name| ["spot", "path"].map(|key| create(key, project, name))).collect()
        });
        bare.play_after(|| (), &[]);
        let suggested = bare.toolsplint(&["scan", "--suggest"]).ok();
        assert_has(&suggested.out, "field = \"spot\"");

        let installed = Rig::new(harness, |project| vec![create("spot", project, "d")]);
        installed.sandbox.write("ours/config.toml", &suggested.out);
        installed.play();
        assert!(installed.sandbox.path("project/d").is_dir(), "{harness}: {}", suggested.out);
    }
}

#[cfg(feature = "proxy")]
#[test]
#[ignore = "needs the real harnesses: tests/e2e.sh"]
fn a_name_that_codex_has_refused_is_repaired_behind_the_proxy() {
    let create = |tool: &str, project: &str, name: &str| call(tool, json!({"path": format!("{project}/{name}")}));
    let bare = Rig::new("codex", |project| {
        let tries = |name: &&str| ["new_folder", "mcp__fs/create_directory"].map(|tool| create(tool, project, name));
        ["a", "b", "c"].iter().flat_map(tries).collect()
    });
    bare.play_after(|| (), &[]);
    let suggested = bare.toolsplint(&["scan", "--suggest"]).ok();
    assert_has(&suggested.out, "needs the proxy");

    let proxied = Rig::new("codex", |project| vec![create("new_folder", project, "d")]);
    proxied.sandbox.write("ours/config.toml", &suggested.out);
    proxied.play_after(|| (), &[crate::support::BINARY, "run"]);
    assert!(proxied.sandbox.path("project/d").is_dir(), "{}", suggested.out);
}
