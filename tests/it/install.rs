//! `toolsplint install` and `uninstall`.

mod dsh;
mod packaged;
mod project;
mod purge;
#[cfg(all(target_os = "linux", feature = "proxy"))]
mod shell_line;

use serde_json::{Value, json};

use crate::harnesses::obstacles::codex_trust;
use crate::support::{self, BINARY, HARNESSES, HOOK, Sandbox, assert_has, fixture, rewritten};

const SETTINGS: &str = "home/.claude/settings.json";
const THEIRS: &str = "\u{feff}{\r\n\t// mine\r\n\t\"z\": 1.50,\r\n\t\"hooks\": {\"PreToolUse\": [{\"hooks\": [{\"command\": \"guard\"}]}]}\r\n}";

fn commands(settings: &str) -> Vec<String> {
    let settings: Value = serde_json::from_str(&settings.replace('\u{feff}', "").replace("// mine", "")).unwrap();
    let groups = settings["hooks"]["PreToolUse"].as_array().unwrap();
    groups.iter().map(|group| group["hooks"][0]["command"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn install_appends_keeps_all_else_and_changes_nothing_the_second_time() {
    let sandbox = Sandbox::new();
    sandbox.write(SETTINGS, THEIRS);
    sandbox.run(&["install", "claude-code"]).ok();
    let installed = sandbox.read(SETTINGS);
    let hook = format!("{} claude-code", shlex::try_quote(HOOK).unwrap());
    assert_eq!(commands(&installed), ["guard".to_owned(), hook]);
    assert!(installed.starts_with("\u{feff}{\r\n\t// mine\r\n\t\"z\": 1.50,\r\n"));
    assert!(!installed.replace("\r\n", "").contains('\n'));
    sandbox.run(&["install", "claude-code"]).ok();
    assert_eq!(sandbox.read(SETTINGS), installed);
}

#[test]
fn uninstall_gives_back_the_original_bytes_or_no_file() {
    let sandbox = Sandbox::new();
    for original in [THEIRS, "{}", "", "{\"hooks\": {}}\n"] {
        sandbox.write(SETTINGS, original);
        sandbox.run(&["install", "claude-code", "codex"]).ok();
        sandbox.run(&["uninstall", "claude-code", "codex"]).ok();
        assert_eq!((sandbox.read(SETTINGS).as_str(), sandbox.files("home")), (original, vec![SETTINGS.to_owned()]));
    }
}

#[test]
fn uninstall_keeps_what_the_user_has_changed_since() {
    let sandbox = Sandbox::new();
    sandbox.write(SETTINGS, THEIRS);
    sandbox.run(&["install", "claude-code"]).ok();
    sandbox.write(SETTINGS, sandbox.read(SETTINGS).replace("1.50", "2.50"));
    sandbox.run(&["uninstall", "claude-code"]).ok();
    let left = sandbox.read(SETTINGS);
    assert_eq!(commands(&left), ["guard"]);
    assert!(left.contains("2.50") && !left.contains("toolsplint") && left.matches("hooks").count() == 2, "{left}");
}

#[test]
fn settings_that_cannot_be_edited_are_named_and_left_alone() {
    for (text, cause) in
        [("{\n\"a\": 1\n\"b\": 2}", "line 2"), ("[]", "JSON object"), ("{\"hooks\": []}", "not an object")]
    {
        let sandbox = Sandbox::new();
        sandbox.write(SETTINGS, text);
        let ran = sandbox.run(&["install", "claude-code"]);
        assert_eq!((ran.code, sandbox.read(SETTINGS).as_str(), sandbox.files("home").len()), (1, text, 1));
        assert_has(&ran.err, "settings.json was left alone");
        assert_has(&ran.err, cause);
    }
}

#[cfg(unix)]
#[test]
fn a_linked_file_stays_a_link_and_keeps_its_mode() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let sandbox = Sandbox::new();
    sandbox.write("dotfiles/settings.json", "{}");
    sandbox.write("home/.claude/keep", "");
    std::fs::set_permissions(sandbox.path("dotfiles/settings.json"), PermissionsExt::from_mode(0o640)).unwrap();
    symlink("../../dotfiles/settings.json", sandbox.path(SETTINGS)).unwrap();
    sandbox.run(&["install", "claude-code"]).ok();
    assert!(sandbox.path(SETTINGS).is_symlink());
    assert_has(sandbox.read("dotfiles/settings.json"), "hook claude-code");
    assert_eq!(sandbox.path(SETTINGS).metadata().unwrap().permissions().mode() & 0o777, 0o640);
}

#[cfg(unix)]
#[test]
fn a_binary_path_with_spaces_and_quotes_works_and_replaces_an_earlier_one() {
    let sandbox = Sandbox::new();
    let odd = sandbox.path("it's a \"$dir\"/toolsplint");
    support::run(sandbox.command("install").arg("-D").arg(BINARY).arg(&odd), "").ok();
    sandbox.run(&["install", "claude-code"]).ok();
    support::run(sandbox.command(&odd).args(["install", "claude-code"]), "").ok();
    let [command] = &commands(&sandbox.read(SETTINGS))[..] else { panic!("not one hook") };
    assert_has(command, "$dir");
    let reply =
        support::run(sandbox.command("sh").args(["-c", command]), fixture("examples/mcp-null.json")).ok().json();
    assert_eq!(rewritten(&reply), &json!({"path": "/p/notes.md"}));
}

#[test]
fn every_harness_installs_works_and_leaves_no_trace() {
    // Codex has yet to trust the hook, and five harnesses the project's folder.
    for (scope, problems) in [(&[][..], 1), (&["--project"], 6)] {
        let sandbox = Sandbox::new();
        sandbox.run(&[&["install"], &HARNESSES[..], scope].concat()).ok();
        let mut doctor = sandbox.command(BINARY);
        let report = support::run(doctor.arg("doctor").args(HARNESSES).env("PATH", project::path_with_us()), "").out;
        assert_eq!(
            (report.matches("repairs a test call").count(), report.matches("problem").count()),
            (HARNESSES.len(), problems),
            "{report}"
        );
        sandbox.run(&[&["uninstall"], scope].concat()).ok();
        assert_eq!([sandbox.files("home"), sandbox.files("project")].concat(), Vec::<String>::new());
    }
}

#[test]
fn with_no_name_the_harnesses_that_are_present_are_found() {
    let sandbox = Sandbox::new();
    assert_has(sandbox.run(&["install"]).err, "found no agent harness");
    sandbox.write("home/.gemini/keep", "");
    sandbox.write("elsewhere/keep", "");
    let ran =
        support::run(sandbox.command(BINARY).arg("install").env("CODEX_HOME", sandbox.path("elsewhere")), "").ok();
    assert_has(ran.err, "Hooks need review");
    assert_has(sandbox.read("elsewhere/hooks.json"), "hook codex");
    assert_eq!(sandbox.files("home").len(), 2);
}

#[test]
fn a_dry_run_shows_a_diff_and_writes_nothing() {
    let sandbox = Sandbox::new();
    assert_has(sandbox.run(&["install", "codex", "--dry-run"]).ok().out, "+++ ");
    assert!(sandbox.files("home").is_empty());

    sandbox.write(SETTINGS, "{\n  \"apiKey\": \"secret\",\n  \"hooks\": {}\n}\n");
    let diff = sandbox.run(&["install", "claude-code", "--dry-run"]).ok().out;
    assert_has(&diff, "\n@@ -3 +3,");
    assert_has(&diff, "\n-  \"hooks\": {}\n+  \"hooks\": {\n");
    assert!(!diff.contains("secret"), "{diff}");
}

#[test]
fn a_file_that_only_has_the_name_of_ours_is_left_alone() {
    let (sandbox, path) = (Sandbox::new(), "home/.config/opencode/plugins/toolsplint.js");
    sandbox.write(path, "// mine");
    assert_has(sandbox.run(&["install", "opencode"]).err, "it is not toolsplint's");
    sandbox.run(&["uninstall", "opencode"]).ok();
    assert_eq!(sandbox.read(path), "// mine");
}

#[test]
fn doctor_says_when_it_has_nowhere_to_write() {
    let sandbox = Sandbox::new();
    sandbox.write("file", "");
    let ran = support::run(sandbox.command(BINARY).arg("doctor").env("TOOLSPLINT_HOME", sandbox.path("file/x")), "");
    assert_has(ran.out, "fix: make the folder writable");
}

#[test]
fn doctor_names_each_problem_with_its_fix() {
    let sandbox = Sandbox::new();
    let finds = |fix: &str| {
        let ran = sandbox.run(&["doctor"]);
        assert_eq!(ran.code, 1);
        assert_has(ran.out, fix);
    };
    sandbox.write("home/.codex/config.toml", "[mcp_servers.db]\ncommand = 'db'");
    finds("fix: run `toolsplint install codex`");
    finds("fix: run `toolsplint learn`");
    sandbox.run(&["install"]).ok();
    finds("accept \"Hooks need review\"");
    sandbox.write("home/.codex/config.toml", codex_trust(&sandbox, "home/.codex/hooks.json"));
    sandbox.run(&["doctor"]).ok();
    assert!(sandbox.events().is_empty());
    sandbox.write("project/.toolsplint.toml", "");
    finds("toolsplint trust");
    sandbox
        .write("home/.codex/hooks.json", sandbox.read("home/.codex/hooks.json").replace(HOOK, "/gone/toolsplint-hook"));
    finds("cannot run /gone/toolsplint");
}

#[test]
fn doctor_gives_the_same_findings_as_json() {
    let sandbox = Sandbox::new();
    let ran = sandbox.run(&["doctor", "gemini", "--json"]);
    let finding = json!({"harness": "gemini", "status": "problem", "text": "the hook is not registered", "fix": "run `toolsplint install gemini`"});
    assert_eq!((ran.code, &ran.json()["ok"], &ran.json()["findings"][1]), (1, &json!(false), &finding));
    sandbox.run(&["install", "gemini"]).ok();
    let report = sandbox.run(&["doctor", "gemini", "--json"]).ok().json();
    assert_eq!((&report["ok"], &report["harnesses"]), (&json!(true), &json!([{"name": "gemini", "version": null}])));
}

#[test]
fn a_command_that_the_user_has_chained_to_ours_is_never_lost() {
    let sandbox = Sandbox::new();
    let chained = THEIRS.replace("guard", "toolsplint hook claude-code && guard");
    sandbox.write(SETTINGS, &chained);
    for command in ["install", "uninstall"] {
        assert_has(sandbox.run(&[command, "claude-code"]).err, "give that command a hook of its own");
        assert_eq!(sandbox.read(SETTINGS), chained);
    }
}
