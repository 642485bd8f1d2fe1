//! Which servers each harness's settings start, with what, and under which names.

use serde_json::{Value, json};

use crate::support::{self, BINARY, Ran, Sandbox, assert_has};

/// Notes its arguments, and offers three tools.
const SERVER: &str = r#"echo "$*${EXTRA+ $EXTRA}" >> "$HOME/started"
tool() { printf '{"name": "%s", "inputSchema": {}}' "$1"; }
read -r hello; echo '{"id": 1, "result": {}}'; read -r ready; read -r list
long=long_name_long_name_long_name_long_name_long_name_long_name_long_name_
echo "{\"id\": 2, \"result\": {\"tools\": [$(tool zq.b-c), $(tool zq_ok), $(tool zq$long)]}}""#;

fn entry(arguments: &str) -> Value {
    json!({"command": "sh", "args": ["../server.sh", arguments]})
}

/// A table of servers, each of which notes its own name.
fn named(names: &[&str]) -> Value {
    names.iter().map(|name| (*name, entry(name))).collect()
}

/// In the files' text, `@/` stands for the sandbox.
fn with_files(files: &[(&str, Value)]) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("server.sh", SERVER);
    for (name, content) in files {
        let text = match content {
            Value::String(text) => text.clone(),
            _ if name.ends_with(".toml") => toml::to_string(content).unwrap(),
            _ => content.to_string(),
        };
        sandbox.write(name, text.replace("@/", &sandbox.path("").to_string_lossy()));
    }
    sandbox
}

fn learn(sandbox: &Sandbox, arguments: &[&str]) -> Ran {
    let variables = [("SET", "set"), ("EMPTY", "")];
    support::run(sandbox.command(BINARY).arg("learn").args(arguments).envs(variables), "")
}

/// What the servers have noted since this was last asked.
fn started(sandbox: &Sandbox) -> Vec<String> {
    let text = std::fs::read_to_string(sandbox.path("home/started")).unwrap_or_default();
    sandbox.write("home/started", "");
    let mut lines: Vec<_> =
        text.replace(&*sandbox.path("").to_string_lossy(), "@/").lines().map(str::to_owned).collect();
    lines.sort();
    lines
}

#[track_caller]
fn starts_only_on(harness: &str, files: &[(&str, Value)]) {
    let sandbox = with_files(files);
    let report = sandbox.run(&["doctor", harness]).out;
    assert_eq!(report.matches("the MCP server").count(), 1, "{report}");
    learn(&sandbox, &["--project", "--harness", harness]).ok();
    assert_eq!(started(&sandbox), ["on"], "{harness}");
}

#[test]
fn claude_code_has_five_ways_to_turn_a_server_off() {
    let state = json!({"disabledMcpServers": ["a", "p"], "disabledMcpjsonServers": ["q"]});
    starts_only_on(
        "claude-code",
        &[
            ("home/.claude.json", json!({"mcpServers": named(&["on", "a", "b", "c"]), "projects": {"@/main": state}})),
            ("project/.git", json!("gitdir: @/main/.git/worktrees/project\n")),
            ("project/.mcp.json", json!({"mcpServers": named(&["p", "q", "r"])})),
            ("project/.claude/settings.local.json", json!({"disabledMcpjsonServers": ["r"]})),
            (
                "home/.claude/settings.json",
                json!({"deniedMcpServers": [{"serverCommand": ["sh", "../server.sh", "b"]}]}),
            ),
            (
                "home/.claude/remote-settings.json",
                json!({"allowedMcpServers": (["on", "a", "b", "p", "q", "r"].map(|name| json!({"serverName": name})))}),
            ),
        ],
    );
}

#[test]
fn a_project_turns_off_a_users_server() {
    for (harness, key, user, project) in [
        ("codex", "mcp_servers", "home/.codex/config.toml", "project/.codex/config.toml"),
        ("opencode", "mcp", "home/.config/opencode/opencode.json", "project/opencode.jsonc"),
        ("opencode", "mcp", "home/.config/opencode/config.json", "project/.opencode/opencode.json"),
        ("kilo", "mcp", "home/.config/kilo/kilo.json", "project/.kilocode/opencode.json"),
    ] {
        let off = json!({key: {"a": {"enabled": false}, "on": {"enabled": true}}});
        starts_only_on(harness, &[(user, json!({key: named(&["on", "a"])})), (project, off)]);
    }
}

#[test]
fn lists_of_names_turn_servers_off() {
    let servers = named(&["on", "a", "B", "c"]);
    starts_only_on(
        "copilot",
        &[
            ("home/.copilot/mcp-config.json", json!({"mcpServers": servers})),
            ("home/.copilot/settings.json", json!({"disabledMcpServers": ["a", "B"]})),
            ("project/.github/copilot/settings.json", json!({"disabledMcpServers": ["c"]})),
        ],
    );
    starts_only_on(
        "gemini",
        &[
            ("home/.gemini/settings.json", json!({"mcpServers": servers, "mcp": {"allowed": ["on", "a", "b"]}})),
            ("project/.gemini/settings.json", json!({"mcp": {"excluded": ["a"], "allowed": ["on", "a", "b", "c"]}})),
            ("home/.gemini/mcp-server-enablement.json", json!({"b": {"enabled": false}})),
        ],
    );
    starts_only_on(
        "qwen-code",
        &[
            ("home/.qwen/settings.json", json!({"mcpServers": servers, "mcp": {"allowed": ["o*"], "excluded": ["B"]}})),
            ("project/.qwen/settings.json", json!({"mcp": {"allowed": ["a", "B"], "excluded": ["a*"]}})),
            ("project/.mcp.json", json!({"mcpServers": named(&["other"])})),
            ("home/.qwen/mcpApprovals.json", json!({"@/project": {"other": {"status": "rejected"}}})),
        ],
    );
}

#[test]
fn a_broken_file_stops_every_server_only_if_it_could_turn_one_off() {
    for (file, expected) in [("project/.claude/settings.json", &[][..]), ("project/.mcp.json", &["on"])] {
        let sandbox = with_files(&[("home/.claude.json", json!({"mcpServers": named(&["on"])})), (file, json!("{"))]);
        let ran = learn(&sandbox, &[]);
        assert_eq!((ran.code, ran.err.matches(file).count()), (1, 1), "{}", ran.err);
        assert_eq!(started(&sandbox), expected);
    }
}

#[test]
fn a_project_changes_a_users_server_only_when_asked_for() {
    let sandbox = with_files(&[
        ("home/.codex/config.toml", json!({"mcp_servers": named(&["a"])})),
        ("project/.codex/config.toml", json!({"mcp_servers": {"a": {"env": {"EXTRA": "project"}}}})),
        ("home/.claude.json", json!({"mcpServers": named(&["b"])})),
        ("project/.claude/settings.json", json!({"env": {"EXTRA": "project"}})),
    ]);
    learn(&sandbox, &[]).ok();
    assert_eq!(started(&sandbox), ["a", "b"]);
    learn(&sandbox, &["--project"]).ok();
    assert_eq!(started(&sandbox), ["a", "a project", "b"]);
}

const USER_FILES: [(&str, &str, &str); 6] = [
    ("claude-code", "home/.claude.json", "mcpServers"),
    ("codex", "home/.codex/config.toml", "mcp_servers"),
    ("copilot", "home/.copilot/mcp-config.json", "mcpServers"),
    ("gemini", "home/.gemini/settings.json", "mcpServers"),
    ("qwen-code", "home/.qwen/settings.json", "mcpServers"),
    ("opencode", "home/.config/opencode/opencode.json", "mcp"),
];

#[test]
fn variables_are_filled_in_as_each_harness_does() {
    let written = "$SET ${SET} ${UNSET} ${UNSET:-d} [${EMPTY:-d}] {env:SET}[{env:UNSET}]";
    let expected = [
        "$SET set ${UNSET} d [] {env:SET}[{env:UNSET}]",
        written,
        "set set ${UNSET} d [] {env:SET}[{env:UNSET}]",
        "set set ${UNSET} d [d] {env:SET}[{env:UNSET}]",
        "set set ${UNSET} ${UNSET:-d} [${EMPTY:-d}] {env:SET}[{env:UNSET}]",
        "$SET ${SET} ${UNSET} ${UNSET:-d} [${EMPTY:-d}] set[]",
    ];
    for ((harness, file, key), expected) in USER_FILES.into_iter().zip(expected) {
        let sandbox = with_files(&[(file, json!({key: {"s": entry(written)}}))]);
        learn(&sandbox, &["--harness", harness]).ok();
        assert_eq!(started(&sandbox), [expected], "{harness}");
    }
}

#[test]
fn values_come_from_files_where_the_harness_looks_there() {
    let sandbox = with_files(&[
        (
            "home/.config/opencode/opencode.json",
            json!({"mcp": {"s": entry("{file:keys/a} {file:~/b}"), "t": entry("{file:gone}")}}),
        ),
        ("home/.config/opencode/keys/a", json!("first\n")),
        ("home/b", json!("second")),
        ("home/.gemini/settings.json", json!({"mcpServers": {"s": entry("$KEY")}})),
        ("home/.gemini/.env", json!("KEY=user")),
        ("project/.env", json!("KEY=project")),
    ]);
    assert_has(learn(&sandbox, &[]).err, "gone, which does not exist");
    assert_eq!(started(&sandbox), ["first second", "user"]);
}

#[test]
fn codex_passes_on_only_the_variables_that_are_named() {
    let servers = json!({"a": entry("a"), "b": support::merged(entry("b"), json!({"env_vars": ["EXTRA"]}))});
    let sandbox = with_files(&[("home/.codex/config.toml", json!({"mcp_servers": servers}))]);
    support::run(sandbox.command(BINARY).arg("learn").env("EXTRA", "secret"), "").ok();
    assert_eq!(started(&sandbox), ["a", "b secret"]);
}

#[test]
fn tools_are_named_as_each_harness_names_them() {
    let long = "long_name_".repeat(7);
    let expected = [
        ["mcp__my_s__zq_b-c", "mcp__my_s__zq_ok", &format!("mcp__my_s__zq{long}")],
        ["mcp__my_s__zq_b_c", "mcp__my_s__zq_ok", &format!("mcp__my_s__zq{long}")],
        ["my-s-zq-b-c", "my-s-zq_ok", &format!("my-s-zq{}", &long[..57])],
        ["mcp_my.s_zq.b-c", "mcp_my.s_zq_ok", "mcp_my.s_zqlong_name_long_name...long_name_long_name_long_name_"],
        [
            "mcp__my_s__zq_b-c_150ms9f",
            "mcp__my_s__zq_ok_0e8li0q",
            "mcp__my_s__zqlong_name_long_name_long_name_long_name_lo_0th6dte",
        ],
        ["my_s_zq_b-c", "my_s_zq_ok", &format!("my_s_zq{long}")],
    ];
    for ((harness, file, key), expected) in USER_FILES.into_iter().zip(expected) {
        let sandbox = with_files(&[(file, json!({key: named(&["my.s"])}))]);
        learn(&sandbox, &["--harness", harness]).ok();
        let listed = sandbox.run(&["tools", "--harness", harness]).ok().out;
        assert_eq!(Vec::from_iter(listed.split_whitespace().filter(|word| word.contains("zq"))), expected);
    }
}

#[test]
fn the_servers_of_claude_codes_plugins_are_found() {
    let copies = ["on", "off", "unlisted", "team"]
        .map(|name| (format!("{name}@m"), json!([{"installPath": format!("@/{name}")}])));
    let own =
        json!({"enabledPlugins": {"on@m": true, "off@m": true}, "pluginConfigs": {"on@m": {"options": {"level": 3}}}});
    let sandbox = with_files(&[
        ("home/.claude/plugins/installed_plugins.json", json!({"version": 2, "plugins": Value::from_iter(copies)})),
        ("home/.claude/settings.json", own),
        ("project/.claude/settings.json", json!({"enabledPlugins": {"off@m": false, "team@m": true}})),
        ("home/.claude.json", json!({"projects": {"@/project": {"disabledMcpServers": ["plugin:on:no"]}}})),
        (
            "on/.mcp.json",
            json!({"mcpServers": {"s": entry("${CLAUDE_PLUGIN_ROOT} ${user_config.level}"), "no": entry("no")}}),
        ),
        ("off/.mcp.json", named(&["off"])),
        ("unlisted/.mcp.json", named(&["unlisted"])),
        ("team/.mcp.json", named(&["team"])),
        (
            "home/.claude/skills/x/.claude-plugin/plugin.json",
            json!({"name": "sk.p", "mcpServers": [named(&["inline"]), "./more.json"]}),
        ),
        ("home/.claude/skills/x/more.json", json!({"mcpServers": {"more": entry("${CLAUDE_PLUGIN_DATA}")}})),
    ]);
    assert_has(learn(&sandbox, &[]).ok().err, "the project names them: plugin:team:team");
    assert_eq!(started(&sandbox), ["@/home/.claude/plugins/data/sk-p-skills-dir", "@/on 3", "inline"]);
    for tool in ["mcp__plugin_on_s__zq_ok", "mcp__plugin_sk_p_inline__zq_ok"] {
        sandbox.run(&["tools", tool]).ok();
    }
}

#[test]
fn a_server_has_time_to_end_and_is_asked_before_it_is_killed() {
    let ending = |script: &str| json!({"command": "sh", "args": ["-c", format!(". ../server.sh; {script}")]});
    let servers = json!({
        "slow": ending("cat >/dev/null; exec >&-; sleep 0.7; touch by-input"),
        "deaf": ending("trap 'sleep 0.2; touch by-signal; exit' TERM; sleep 60 & wait"),
        "stubborn": ending("trap '' TERM; echo $$ > stubborn; exec sleep 60"),
    });
    let sandbox = with_files(&[("home/.claude.json", json!({"mcpServers": servers}))]);
    learn(&sandbox, &[]).ok();
    assert!(sandbox.path("project/by-input").exists() && sandbox.path("project/by-signal").exists());
    let state = std::fs::read_to_string(format!("/proc/{}/stat", sandbox.read("project/stubborn").trim()));
    assert!(!state.unwrap_or_default().contains(") S "));
}
