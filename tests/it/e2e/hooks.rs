//! The hook, inside each harness.

use serde_json::json;

use super::rig::Rig;
use crate::support::model::{Turn, call};
use crate::support::{NOTE, assert_has};

const LINK: &str = "[new.md](http://new.md)";

fn linked_write(harness: &str, project: &str) -> Turn {
    match harness {
        "codex" => call("apply_patch", format!("*** Begin Patch\n*** Add File: {LINK}\n+{LINK}\n*** End Patch\n")),
        _ => call("Write", json!({"file_path": format!("{project}/{LINK}"), "content": format!("{LINK}\n")})),
    }
}

#[test]
#[ignore = "needs the real harnesses: tests/e2e.sh"]
fn a_linked_path_and_a_null_are_fixed_run_and_explained() {
    for (harness, read) in [("claude-code", "mcp__fs__read_text_file"), ("codex", "mcp__fs/read_text_file")] {
        let rig = Rig::new(harness, |project| {
            vec![
                linked_write(harness, project),
                call(read, json!({"path": format!("{project}/notes.txt"), "head": null})),
            ]
        });
        let heard = rig.play();
        assert_eq!(rig.file("new.md"), Some(format!("{LINK}\n")), "{harness}");
        assert_has(&heard, "TOKEN-IN-NOTES");
        assert_eq!(heard.matches(NOTE).count(), 2, "{harness}");
        assert_eq!(rig.sandbox.events().len(), 2, "{harness}");
    }
}

#[test]
#[ignore = "needs the real harnesses: tests/e2e.sh"]
fn a_repaired_call_still_needs_its_permission() {
    for harness in ["claude-code", "codex"] {
        let mut rig = Rig::new(harness, |project| vec![linked_write(harness, project)]);
        rig.permitted = false;
        rig.play();
        assert_eq!(rig.sandbox.events()[0]["action"], "rewritten", "{harness}");
        assert_eq!(rig.file("new.md"), None, "{harness}");
    }
}
