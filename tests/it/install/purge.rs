//! What `uninstall` leaves, and `--purge`.

use crate::support::{self, Ran, Sandbox, assert_has, fixture};

const PROGRAM: &str = "home/.local/bin/toolsplint";

fn used() -> Sandbox {
    let sandbox = Sandbox::beside_programs();
    sandbox.link_programs("home/.local/bin");
    sandbox.write("ours/config.toml", "");
    run(&sandbox, &["install", "claude-code", "codex"]).ok();
    sandbox.feed(&["hook"], fixture("examples/mcp-null.json")).ok();
    sandbox
}

fn run(sandbox: &Sandbox, arguments: &[&str]) -> Ran {
    support::run(sandbox.command(sandbox.path(PROGRAM)).args(arguments), "")
}

#[test]
fn uninstall_names_what_it_leaves_and_purge_removes_that_and_no_more() {
    let sandbox = used();
    sandbox.write("ours/mine.txt", "");
    let said = run(&sandbox, &["uninstall"]).ok().err;
    for left in ["--purge", "config.toml", "events.jsonl", "bin/toolsplint-hook"] {
        assert_has(&said, left);
    }
    let before = sandbox.files("ours");
    assert_has(run(&sandbox, &["uninstall", "--purge", "--dry-run"]).ok().err, "Would remove");
    assert_eq!(sandbox.files("ours"), before);
    run(&sandbox, &["uninstall", "--purge"]).ok();
    assert_eq!([sandbox.files("home"), sandbox.files("ours")].concat(), ["ours/mine.txt"]);
}

#[test]
fn nothing_is_purged_while_a_harness_still_runs_the_hook() {
    let sandbox = used();
    assert_has(run(&sandbox, &["uninstall", "codex", "--purge"]).err, "still installed in Claude Code");
    assert!(sandbox.path(PROGRAM).exists() && sandbox.path("ours/config.toml").exists());
}

#[test]
fn a_program_that_the_installer_did_not_put_in_place_stays() {
    let sandbox = used();
    assert_has(sandbox.run(&["uninstall", "--purge"]).ok().err, "remove it the way that you installed it");
    assert!(sandbox.path(PROGRAM).exists() && !sandbox.path("ours").exists());
}
