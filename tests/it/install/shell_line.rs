//! The shell's line, and the way for a client that is none of the harnesses.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use crate::support::{self, BINARY, Ran, Sandbox, assert_has};

const RC: &str = "home/.bashrc";
const LINE: &str = r#"if command -v toolsplint >/dev/null; then eval "$(toolsplint init bash copilot)"; fi"#;

fn with_harnesses() -> Sandbox {
    let sandbox = Sandbox::new();
    for name in ["bin/copilot", "bin/kimi", "bin/claude"] {
        sandbox.write(name, "#!/bin/sh\nprintf '%s|' \"$COPILOT_PROVIDER_BASE_URL\" \"$@\"\nexit 7\n");
        fs::set_permissions(sandbox.path(name), fs::Permissions::from_mode(0o755)).unwrap();
    }
    sandbox
}

fn command(sandbox: &Sandbox, program: &str) -> Command {
    let ours = Path::new(BINARY).parent().unwrap().display();
    let mut command = sandbox.command(program);
    command.env("SHELL", "/bin/bash").env("PATH", format!("{}:{ours}:/usr/bin:/bin", sandbox.path("bin").display()));
    command
}

fn at_terminal(sandbox: &Sandbox, line: &str, answer: &str) -> Ran {
    support::run(command(sandbox, "script").args(["-qec", line, "/dev/null"]), answer)
}

#[test]
fn the_line_needs_a_yes_at_a_terminal() {
    let sandbox = with_harnesses();
    let piped = support::run(command(&sandbox, BINARY).args(["install", "copilot", "claude-code"]), "y\n").ok();
    assert_has(piped.err, LINE);
    assert_has(at_terminal(&sandbox, "toolsplint install copilot", "\n").ok().out, "Add it? [y/N]");
    assert!(!sandbox.path(RC).exists());
}

#[test]
fn uninstall_gives_back_every_byte() {
    for theirs in [&b""[..], b"\n", b"a=1", b"a=1\r\n\r\n", b"# caf\xe9\n", b"\xef\xbb\xbfa=1\n"] {
        let sandbox = with_harnesses();
        sandbox.write("dotfiles/rc", theirs);
        std::os::unix::fs::symlink(sandbox.path("dotfiles/rc"), sandbox.path(RC)).unwrap();
        let bytes = || fs::read(sandbox.path("dotfiles/rc")).unwrap();
        at_terminal(&sandbox, "toolsplint install copilot", "y\n").ok();
        let with_line = bytes();
        assert!(with_line.starts_with(theirs) && String::from_utf8_lossy(&with_line).lines().any(|line| line == LINE));
        at_terminal(&sandbox, "toolsplint install kimi-code", "y\n").ok();
        assert_has(String::from_utf8_lossy(&bytes()), "init bash copilot kimi)");
        sandbox.run(&["uninstall", "--dry-run"]).ok();
        sandbox.run(&["uninstall", "kimi-code"]).ok();
        assert_eq!(bytes(), with_line);
        sandbox.run(&["uninstall"]).ok();
        assert_eq!(bytes(), theirs);
    }
}

#[test]
fn a_file_that_the_line_would_spoil_and_a_line_that_the_user_has_changed_are_left_alone() {
    let sandbox = with_harnesses();
    sandbox.write(RC, "echo a \\\n");
    assert_has(at_terminal(&sandbox, "toolsplint install copilot", "y\n").out, "would run on into ours");
    assert_eq!(sandbox.read(RC), "echo a \\\n");
    let theirs = format!("if true; then\n  {LINE}\nfi\n{LINE}; a=1\n# {LINE}\n");
    sandbox.write(RC, &theirs);
    sandbox.run(&["uninstall"]).ok();
    assert_eq!(sandbox.read(RC), theirs);
}

#[test]
fn the_line_starts_a_harness_behind_the_proxy_or_else_bare_and_keeps_what_the_user_has_defined() {
    let sandbox = with_harnesses();
    let model = support::model::Model::scripted(Vec::new());
    let typed = |before: &str, url: &str| {
        let script = format!("shopt -s expand_aliases\n{before}\n{LINE}\ncopilot 'a b' --help\n");
        support::run(command(&sandbox, "bash").env("COPILOT_PROVIDER_BASE_URL", url), script)
    };
    let ran = typed("alias copilot='copilot -x'", &model.url);
    assert!(ran.out.starts_with("http://127.0.0.1:") && !ran.out.starts_with(&model.url), "{}{}", ran.out, ran.err);
    assert!(ran.out.ends_with("|-x|a b|--help|") && ran.code == 7, "{}", ran.out);
    let ran = typed("", "");
    assert_eq!((ran.out.as_str(), ran.code), ("|a b|--help|", 7));
    assert_has(ran.err, "without the proxy");
    assert_eq!(typed("copilot() { echo mine; }", &model.url).out, "mine\n");
    assert_eq!(sandbox.run(&["init", "bash", "a;b"]).code, 2);
}

#[test]
fn doctor_takes_the_line_in_place_of_a_hook() {
    let sandbox = with_harnesses();
    let doctor = || support::run(command(&sandbox, BINARY).args(["doctor", "copilot"]), "");
    assert_eq!(doctor().code, 1);
    sandbox.write(RC, LINE);
    assert_has(doctor().ok().out, ".bashrc starts it behind the proxy");
}

#[test]
fn any_other_client_is_shown_the_recipe() {
    let sandbox = Sandbox::new();
    for arguments in [&["install", "cursor"][..], &["install"], &["doctor", "goose"]] {
        assert_has(sandbox.run(arguments).err, "toolsplint proxy --upstream URL");
    }
    assert_has(sandbox.run(&["doctor"]).ok().out, "\"Any other client\" in docs/reference/proxy.md");
    assert_has(support::fixture("docs/reference/proxy.md"), "\n## Any other client\n");
}
