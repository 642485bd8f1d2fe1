//! Where each harness reads its hooks, and what `doctor` sees that turns them off.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::support::{self, BINARY, Sandbox, assert_has, fixture};

const UNTRUSTED: &str = "does not trust this folder";
const OFF: &str = r#"{"disableAllHooks": true}"#;
const ON: &str = r#"{"disableAllHooks": false}"#;

/// A harness with our hook installed. In what it is given, `@` stands for the sandbox.
struct Installed {
    sandbox: Sandbox,
    harness: &'static str,
}

impl Installed {
    fn new(harness: &'static str, flags: &[&str]) -> Self {
        let sandbox = Sandbox::new();
        sandbox.run(&[&["install", harness], flags].concat()).ok();
        Self { sandbox, harness }
    }

    fn rooted(&self, text: &str) -> String {
        text.replace("@/", &self.sandbox.path("").to_string_lossy())
    }

    fn write(&self, name: &str, text: &str) {
        self.sandbox.write(name, self.rooted(text));
    }

    /// Sets the members of `more` in a file that holds the hook.
    fn add(&self, name: &str, more: Value) {
        self.sandbox
            .write(name, support::merged(serde_json::from_str(&self.sandbox.read(name)).unwrap(), more).to_string());
    }

    /// Asserts that `doctor` finds one problem for each of `expected`, and no other.
    #[track_caller]
    fn finds_with(&self, variables: &[(&str, &str)], expected: &[&str]) {
        let mut command = self.sandbox.command(BINARY);
        // A project's hook is looked for on the path.
        command.env("PATH", format!("{}:/usr/bin:/bin", std::path::Path::new(BINARY).parent().unwrap().display()));
        command.args(["doctor", self.harness]).envs(variables.iter().map(|(name, value)| (name, self.rooted(value))));
        let report = support::run(&mut command, "").out;
        let problems: Vec<&str> = report.lines().filter(|line| line.trim_start().starts_with("problem")).collect();
        assert_eq!(problems.len(), expected.len(), "{report}");
        for (problem, part) in problems.iter().zip(expected) {
            assert_has(problem, part);
        }
    }

    #[track_caller]
    fn finds(&self, expected: &[&str]) {
        self.finds_with(&[], expected);
    }
}

/// The records that Codex writes when the user accepts the hooks in a file that holds only ours.
pub fn codex_trust(sandbox: &Sandbox, file: &str) -> String {
    let hooks: Value = serde_json::from_str(&sandbox.read(file)).unwrap();
    let command = &hooks["hooks"]["Stop"][0]["hooks"][0]["command"];
    let record = |event: &str| {
        let matcher = if event.ends_with("stop") { "" } else { r#","matcher":"*""# };
        let hook = format!(r#"{{"async":false,"command":{command},"timeout":600,"type":"command"}}"#);
        let hash = Sha256::digest(format!(r#"{{"event_name":"{event}","hooks":[{hook}]{matcher}}}"#));
        format!("[hooks.state.'{}:{event}:0:0']\ntrusted_hash = 'sha256:{hash:x}'\n", sandbox.path(file).display())
    };
    ["pre_tool_use", "post_tool_use", "subagent_stop", "stop"].map(record).concat()
}

#[test]
fn the_hook_is_installed_where_the_home_variable_says() {
    for (harness, variable, value, file) in [
        ("claude-code", "CLAUDE_CONFIG_DIR", "@/moved", "moved/settings.json"),
        ("codex", "CODEX_HOME", "@/moved", "moved/hooks.json"),
        ("copilot", "COPILOT_HOME", "@/moved", "moved/hooks/toolsplint.json"),
        ("gemini", "GEMINI_CLI_HOME", "@/moved", "moved/.gemini/settings.json"),
        ("qwen-code", "QWEN_HOME", "@/moved", "moved/settings.json"),
        ("qwen-code", "QWEN_HOME", "~/moved", "home/moved/settings.json"),
        ("opencode", "XDG_CONFIG_HOME", "@/moved", "moved/opencode/plugins/toolsplint.js"),
        ("kilo", "XDG_CONFIG_HOME", "@/moved", "moved/kilo/plugins/toolsplint.js"),
    ] {
        let sandbox = Sandbox::new();
        let value = value.replace("@/", &sandbox.path("").to_string_lossy());
        let run = |verb| support::run(sandbox.command(BINARY).args([verb, harness]).env(variable, &value), "");
        run("install").ok();
        assert_has(sandbox.read(file), "toolsplint");
        assert!(sandbox.files("home").iter().all(|name| name.contains("moved")), "{harness}");
        assert_has(run("doctor").out, &sandbox.path(file).to_string_lossy());
    }
}

#[test]
fn a_variable_that_turns_hooks_off_is_named() {
    for (harness, flags, name, value) in [
        ("claude-code", &[][..], "CLAUDE_CODE_SAFE_MODE", "1"),
        ("claude-code", &[], "CLAUDE_CODE_SIMPLE", "1"),
        ("qwen-code", &[], "QWEN_CODE_SAFE_MODE", "true"),
        ("gemini", &[], "GEMINI_CLI_TRUST_WORKSPACE", "false"),
        ("opencode", &[], "OPENCODE_PURE", "1"),
        ("kilo", &[], "KILO_PURE", "true"),
        ("opencode", &["--project"], "OPENCODE_DISABLE_PROJECT_CONFIG", "1"),
    ] {
        let installed = Installed::new(harness, flags);
        installed.finds_with(&[(name, value)], &[name]);
        installed.finds_with(&[(name, "0")], &[]);
    }
    Installed::new("opencode", &[]).finds_with(&[("OPENCODE_DISABLE_PROJECT_CONFIG", "1")], &[]);
}

#[test]
fn a_projects_hook_waits_for_the_harnesses_trust() {
    for (harness, file, trust) in [
        ("claude-code", "home/.claude.json", r#"{"projects": {"@/project": {"hasTrustDialogAccepted": true}}}"#),
        ("copilot", "home/.copilot/config.json", "// Managed.\n{\"trustedFolders\": [\"@/\"]}"),
        ("gemini", "home/.gemini/trustedFolders.json", r#"{"@/": "DO_NOT_TRUST", "@/project/a": "TRUST_PARENT"}"#),
        ("gemini", "home/.gemini/settings.json", r#"{"security": {"folderTrust": {"enabled": false}}}"#),
    ] {
        let installed = Installed::new(harness, &["--project"]);
        installed.finds(&[UNTRUSTED]);
        installed.write(file, trust);
        installed.finds(&[]);
    }
}

#[test]
fn in_claude_code_the_local_file_turns_hooks_back_on_and_the_shared_one_does_not() {
    let claude = Installed::new("claude-code", &[]);
    claude.write(".claude/settings.json", OFF);
    claude.finds(&[]);
    claude.add("home/.claude/settings.json", json!({"disableAllHooks": true}));
    claude.write("project/.claude/settings.json", ON);
    claude.finds(&["home/.claude/settings.json turns the hook off with `disableAllHooks`"]);
    claude.write("project/.claude/settings.local.json", ON);
    claude.finds(&[]);
    claude.write("project/.claude/settings.json", r#"{"enabledPlugins": {"toolsplint@skills-dir": false}}"#);
    claude.finds(&["keeps the plugin from loading"]);
}

#[test]
fn codex_must_trust_each_hook_as_it_is_now() {
    let codex = Installed::new("codex", &[]);
    let trust = codex_trust(&codex.sandbox, "home/.codex/hooks.json");
    codex.write("home/.codex/config.toml", &trust);
    codex.finds(&[]);
    codex.write("home/.codex/config.toml", &trust.replace(":stop:0:0", ":stop:1:0"));
    codex.finds(&["trust the hook on Stop,"]);
    codex.write("home/.codex/config.toml", &trust.replacen("sha256:", "sha256:0", 1));
    codex.finds(&["trust the hook on PreToolUse,"]);
    codex.write("home/.codex/config.toml", &format!("{trust}enabled = false"));
    codex.finds(&["turned off in Codex on Stop"]);
}

#[test]
fn the_hashes_are_those_that_codex_itself_gives() {
    let sandbox = Sandbox::new();
    sandbox.write("hooks.json", fixture("hooks/codex/hooks.json"));
    for from_codex in [
        "ddc039e95e26ec77c4927f90c40d9f8cfc9c86d02381054c88c032d2c0c1e73b",
        "d5d65d1801cb8e54f18b33bc61b482a4971e6f2e004a5ab8dcd8dcf835ca59c2",
        "93589911995a549c09fe6006f91b8fa689d1932ca683cc70b059581c92eacb14",
        "5cd45f5f53fa653638795860b19ec6fe2ea759fa5e56b6ad09e2be0fb2c9bcff",
    ] {
        assert_has(codex_trust(&sandbox, "hooks.json"), from_codex);
    }
}

#[test]
fn codex_reads_a_projects_hooks_and_features_only_if_that_very_project_is_trusted() {
    let codex = Installed::new("codex", &["--project"]);
    let trust = codex_trust(&codex.sandbox, "project/.codex/hooks.json");
    let configure = |own: &str, folder: &str| {
        codex
            .write("home/.codex/config.toml", &format!("{own}\n{trust}[projects.'{folder}']\ntrust_level = 'trusted'"));
    };
    codex.write("project/.codex/config.toml", "features.hooks = true");
    configure("features.codex_hooks = false", codex.sandbox.path("home").parent().unwrap().to_str().unwrap());
    codex.finds(&["`features.codex_hooks`", UNTRUSTED]);
    configure("features.hooks = false", "@/project");
    codex.finds(&[]);
    codex.write("project/.codex/config.toml", "");
    codex.finds(&["`features.hooks`"]);
}

#[test]
fn geminis_system_settings_have_the_last_word_and_its_defaults_the_first() {
    let gemini = Installed::new("gemini", &[]);
    let system = [("GEMINI_CLI_SYSTEM_SETTINGS_PATH", "@/etc/settings.json")];
    gemini.write("etc/system-defaults.json", r#"{"hooksConfig": {"enabled": false}}"#);
    gemini.finds_with(&system, &["system-defaults.json turns the hook off"]);
    gemini.add("home/.gemini/settings.json", json!({"hooksConfig": {"enabled": true, "disabled": ["./guard"]}}));
    gemini.finds_with(&system, &[]);
    gemini.write("etc/settings.json", r#"{"hooksConfig": {"enabled": false}}"#);
    gemini.finds_with(&system, &["etc/settings.json turns the hook off with `hooksConfig.enabled`"]);
}

#[test]
fn gemini_skips_a_hook_on_its_disabled_list_and_every_hook_in_a_distrusted_folder() {
    let gemini = Installed::new("gemini", &[]);
    let settings: Value = serde_json::from_str(&gemini.sandbox.read("home/.gemini/settings.json")).unwrap();
    let command = &settings["hooks"]["BeforeTool"][0]["hooks"][0]["command"];
    gemini.write("project/.gemini/settings.json", &json!({"hooksConfig": {"disabled": [command]}}).to_string());
    gemini.finds(&[]);
    gemini.write("home/.gemini/trustedFolders.json", r#"{"@/": "TRUST_FOLDER"}"#);
    gemini.finds(&["`hooksConfig.disabled`"]);
    gemini.write("home/.gemini/trustedFolders.json", r#"{"@/": "TRUST_FOLDER", "@/project": "DO_NOT_TRUST"}"#);
    gemini.finds(&[UNTRUSTED]);
}

#[test]
fn qwen_code_asks_for_trust_only_if_told_to() {
    let qwen = Installed::new("qwen-code", &["--project"]);
    qwen.write("home/.qwen/settings.json", OFF);
    qwen.finds(&["`disableAllHooks`"]);
    qwen.add("project/.qwen/settings.json", json!({"disableAllHooks": false}));
    qwen.finds(&[]);
    qwen.write("system.json", OFF);
    qwen.finds_with(&[("QWEN_CODE_SYSTEM_SETTINGS_PATH", "@/system.json")], &["system.json turns the hook off"]);
    qwen.write("home/.qwen/settings.json", r#"{"security": {"folderTrust": {"enabled": true}}}"#);
    qwen.finds(&[UNTRUSTED]);
    qwen.write("home/.qwen/trustedFolders.json", r#"{"@/project": "TRUST_FOLDER"}"#);
    qwen.finds(&[]);
}

#[test]
fn copilot_heeds_a_trusted_projects_settings_and_claude_codes_too() {
    let (copilot, trusting) = (Installed::new("copilot", &[]), [("COPILOT_ALLOW_ALL", "true")]);
    copilot.write("project/.claude/settings.json", OFF);
    copilot.finds(&[]);
    copilot.finds_with(&trusting, &[".claude/settings.json turns the hook off"]);
    copilot.write("project/.github/copilot/settings.json", ON);
    copilot.write("home/.copilot/settings.json", OFF);
    copilot.finds_with(&trusting, &[]);
    copilot.finds(&[".copilot/settings.json turns the hook off"]);
}
