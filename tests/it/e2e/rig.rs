//! Starts a real harness with an empty home, a dummy key and a scripted model.

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use serde_json::{Value, json};

use crate::support::model::{Model, Turn};
use crate::support::{self, BINARY, Ran, Sandbox};

const MODEL: &str = "deepseek-v4-flash";

pub struct Rig {
    pub sandbox: Sandbox,
    pub model: Model,
    harness: &'static str,
    /// The folder that the harness was installed in, which names the version too.
    package: &'static str,
    /// Without it, writing and running need an approval that nobody gives.
    pub permitted: bool,
    /// A command line in place of the usual one.
    pub line: Option<&'static str>,
    /// MCP servers by name, each a command line.
    pub servers: Vec<(&'static str, Vec<String>)>,
}

pub fn packages() -> PathBuf {
    let routes = fs::read_to_string("/proc/self/net/route").unwrap();
    assert!(routes.lines().count() <= 1, "a harness may only run with no network but loopback: use tests/e2e.sh");
    env::var_os("TOOLSPLINT_HARNESSES").expect("use tests/e2e.sh").into()
}

pub fn node() -> String {
    packages().join("node22/bin/node").display().to_string()
}

impl Rig {
    /// `script` is given the project's folder.
    pub fn new(package: &'static str, script: impl FnOnce(&str) -> Vec<Turn>) -> Self {
        // Codex's sandbox treats the system's temporary folder specially.
        let sandbox = Sandbox::within(&packages());
        let project = sandbox.path("project").display().to_string();
        sandbox.write("project/notes.txt", "TOKEN-IN-NOTES\n");
        sandbox.write("tmp/keep", "");
        support::run(sandbox.command("git").args(["init", "-q"]), "").ok();
        let server = packages().join("mcp/node_modules/@modelcontextprotocol/server-filesystem/dist/index.js");
        let servers = vec![("fs", vec![node(), server.display().to_string(), project.clone()])];
        let harness = if package.starts_with("claude-code") { "claude-code" } else { package };
        Self {
            model: Model::scripted(script(&project)),
            sandbox,
            harness,
            package,
            permitted: true,
            line: None,
            servers,
        }
    }

    pub fn command(&self, program: &str) -> Command {
        let modules = packages().join(self.package).join("node_modules");
        let native =
            fs::read_dir(modules.join("@anthropic-ai")).into_iter().flatten().map(|entry| entry.unwrap().path());
        let folders = native.filter(|folder| folder.join("claude").exists()).take(1).chain([
            modules.join("@kilocode/cli-linux-x64/bin"),
            modules.join(".bin"),
            modules.with_file_name("bin"),
            packages().join(if matches!(self.harness, "dsh" | "openclaw") { "node24/bin" } else { "node22/bin" }),
        ]);
        let mut command = self.sandbox.command(program);
        command.env("PATH", env::join_paths(folders.chain(["/usr/bin".into(), "/bin".into()])).unwrap());
        command.env("TMPDIR", self.sandbox.path("tmp")).envs([
            ("TERM", "dumb"),
            ("NO_COLOR", "1"),
            ("DO_NOT_TRACK", "1"),
        ]);
        command
    }

    pub fn toolsplint(&self, arguments: &[&str]) -> Ran {
        support::run(self.command(BINARY).args(arguments), "")
    }

    /// Installs the hooks and plays the script. Returns what the model was sent.
    pub fn play(&self) -> String {
        self.play_after(|| drop(self.toolsplint(&["install", self.harness]).ok()), &[]);
        self.model.heard()
    }

    /// Writes the harness's settings, runs `prepare`, and then runs the harness behind `wrapper`.
    pub fn play_after(&self, prepare: impl FnOnce(), wrapper: &[&str]) -> Ran {
        let (variables, line) = self.configure();
        prepare();
        let mut command = self.command("timeout");
        command
            .arg(if self.harness == "openclaw" { "600" } else { "120" })
            .args(wrapper)
            .args(self.line.unwrap_or(&line).split(' '))
            .envs(variables.as_object().unwrap().iter().map(|(name, value)| (name, value.as_str().unwrap())));
        let ran = support::run(&mut command, "");
        assert!(ran.code != 124 && !self.model.requests().is_empty(), "{}{}", ran.out, ran.err);
        ran
    }

    /// Strict providers refuse a history of Chat Completions in which anything stands between a call and its result.
    pub fn assert_paired(&self) {
        for request in self.model.requests() {
            let mut waiting = 0;
            for message in request.body["messages"].as_array().into_iter().flatten() {
                assert_eq!(message["role"] == "tool", waiting > 0, "{message}");
                waiting = if waiting > 0 { waiting - 1 } else { message["tool_calls"].as_array().map_or(0, Vec::len) };
            }
            assert_eq!(waiting, 0);
        }
    }

    pub fn file(&self, name: &str) -> Option<String> {
        fs::read_to_string(self.sandbox.path("project").join(name)).ok()
    }

    fn servers(&self, entry: impl Fn(&[String]) -> Value) -> Value {
        self.servers.iter().map(|(name, line)| (*name, entry(line))).collect()
    }

    /// The environment and the command line.
    fn configure(&self) -> (Value, String) {
        let (url, write) = (&self.model.url, |name: &str, value: Value| {
            self.sandbox.write(&format!("home/{name}"), value.to_string())
        });
        let servers = self.servers(|line| json!({"command": line[0], "args": line[1..]}));
        match self.harness {
            "claude-code" => {
                write(".claude.json", json!({"mcpServers": servers}));
                let allowed =
                    if self.permitted { " --allowedTools Bash,Read,Write,Edit,Agent,mcp__fs,mcp__chat" } else { "" };
                let variables = json!({"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": "dummy", "CLAUDE_CODE_MAX_RETRIES": "0",
                    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1", "CLAUDE_CODE_TMPDIR": self.sandbox.path("tmp")});
                (
                    variables,
                    format!(
                        "claude -p go --model {MODEL} --permission-mode default --output-format stream-json --verbose{allowed}"
                    ),
                )
            }
            "codex" => {
                write(
                    ".codex/models.json",
                    json!({"models": [{"slug": MODEL, "display_name": MODEL, "description": "", "base_instructions": "Code.",
                    "supported_reasoning_levels": [], "shell_type": "shell_command", "apply_patch_tool_type": "freeform", "visibility": "list",
                    "supported_in_api": true, "priority": 1, "support_verbosity": false, "truncation_policy": {"mode": "tokens", "limit": 9000},
                    "supports_parallel_tool_calls": true, "context_window": 99000, "experimental_supported_tools": [], "input_modalities": ["text"]}]}),
                );
                let servers = self.servers(|line| json!({"command": line[0], "args": line[1..], "required": true, "default_tools_approval_mode": "approve"}));
                let provider = json!({"name": "s", "base_url": format!("{url}/v1"), "env_key": "KEY", "request_max_retries": 0, "stream_max_retries": 0});
                let config = json!({"model": MODEL, "model_provider": "s", "model_catalog_json": self.sandbox.path("home/.codex/models.json"),
                    "analytics": {"enabled": false}, "model_providers": {"s": provider}, "mcp_servers": servers});
                self.sandbox.write("home/.codex/config.toml", toml::to_string(&config).unwrap());
                let sandbox = if self.permitted { "workspace-write" } else { "read-only" };
                (json!({"KEY": "dummy"}), format!("codex exec --dangerously-bypass-hook-trust -s {sandbox} go"))
            }
            name @ ("opencode" | "kilo") => {
                let provider = json!({"npm": "@ai-sdk/openai-compatible", "models": {MODEL: {}}, "options": {"baseURL": format!("{url}/v1"), "apiKey": "dummy"}});
                write(
                    &format!(".config/{name}/{name}.json"),
                    json!({"model": format!("s/{MODEL}"), "provider": {"s": provider}, "enabled_providers": ["s"],
                    "permission": {"*": "allow"}, "snapshot": false, "mcp": self.servers(|line| json!({"type": "local", "command": line}))}),
                );
                let off = ["AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS"]
                    .map(|part| (format!("{}_DISABLE_{part}", name.to_uppercase()), "1"));
                (
                    support::merged(
                        Value::from_iter(off),
                        json!({"npm_config_offline": "true", "npm_config_fetch_retries": "0", "KILO_TELEMETRY_LEVEL": "off"}),
                    ),
                    format!("{name} run --title t go"),
                )
            }
            "hermes" => {
                let model = json!({"provider": "custom", "default": MODEL, "base_url": format!("{url}/v1"), "api_key": "dummy-key", "context_length": 99000});
                write(
                    ".hermes/config.yaml",
                    json!({"model": model, "security": {"tirith_enabled": false, "allow_lazy_installs": false}}),
                );
                (json!({}), "hermes --yolo -t terminal,file -z go".into())
            }
            "cline" => {
                let id = "openai-compatible";
                let settings =
                    json!({"provider": id, "model": MODEL, "baseUrl": format!("{url}/v1"), "apiKey": "dummy-key"});
                let providers = json!({id: {"settings": settings, "updatedAt": "2026-01-01T00:00:00.000Z"}});
                write(
                    ".cline/data/settings/providers.json",
                    json!({"version": 1, "lastUsedProvider": id, "providers": providers}),
                );
                (
                    json!({"CLINE_NO_AUTO_UPDATE": "1", "CLINE_TELEMETRY_DISABLED": "1"}),
                    "cline --act --retries 20 go\tnow".into(),
                )
            }
            "copilot" => {
                write(".copilot/config.json", json!({"trustedFolders": [self.sandbox.path("project")]}));
                let variables = json!({"COPILOT_PROVIDER_BASE_URL": format!("{url}/v1"), "COPILOT_PROVIDER_API_KEY": "dummy", "COPILOT_MODEL": MODEL,
                    "COPILOT_OFFLINE": "true", "COPILOT_AUTO_UPDATE": "false"});
                (variables, "copilot -p go --allow-all-tools".into())
            }
            "qwen-code" => {
                write(
                    ".qwen/settings.json",
                    json!({"security": {"auth": {"selectedType": "openai"}}, "general": {"enableAutoUpdate": false},
                    "privacy": {"usageStatisticsEnabled": false}, "memory": {"enableManagedAutoMemory": false}}),
                );
                (
                    json!({"OPENAI_BASE_URL": format!("{url}/v1"), "OPENAI_API_KEY": "dummy", "OPENAI_MODEL": MODEL}),
                    "qwen --approval-mode yolo -p go".into(),
                )
            }
            "gemini" => {
                write(
                    ".gemini/settings.json",
                    json!({"security": {"auth": {"selectedType": "gemini-api-key"}}, "general": {"enableAutoUpdate": false},
                    "privacy": {"usageStatisticsEnabled": false}}),
                );
                let variables = json!({"GOOGLE_GEMINI_BASE_URL": url, "GEMINI_API_KEY": "dummy", "GEMINI_CLI_TRUST_WORKSPACE": "true"});
                (variables, "gemini -m gemini-2.5-flash --approval-mode yolo -p go".into())
            }
            "dsh" => (
                json!({"DEEPSEEK_BASE_URL": url, "DEEPSEEK_API_KEY": "dummy", "DSH_TELEMETRY_DISABLED": "1"}),
                "dsh --profile headless go".into(),
            ),
            "openclaw" => {
                let provider = json!({"baseUrl": format!("{url}/v1"), "api": "openai-completions", "apiKey": "dummy", "models": [{"id": MODEL, "name": MODEL}]});
                let config = format!(
                    "// JSON5\n{{gateway: {{mode: 'local', auth: {{mode: 'token', token: 'dummy'}}}}, agents: {{defaults: {{model: 's/{MODEL}'}}}}, models: {{providers: {{s: {provider}}}}},}}"
                );
                self.sandbox.write("home/.openclaw/openclaw.json", config);
                (json!({"OPENCLAW_NO_AUTO_UPDATE": "1"}), "openclaw agent exec go --code-mode direct".into())
            }
            "pi" => {
                let provider = json!({"baseUrl": format!("{url}/v1"), "api": "openai-completions", "apiKey": "dummy", "models": [{"id": MODEL}]});
                write(".pi/agent/models.json", json!({"providers": {"s": provider}}));
                write(".pi/agent/mcp.json", json!({"mcpServers": servers}));
                (json!({"PI_OFFLINE": "1"}), format!("pi --model {MODEL} -p go"))
            }
            "kimi-code" => {
                write(".kimi-code/mcp.json", json!({"mcpServers": servers}));
                let config = json!({"default_model": "m", "models": {"m": {"provider": "s", "model": MODEL, "max_context_size": 99000}},
                    "providers": {"s": {"type": "openai", "base_url": format!("{url}/v1"), "api_key": "dummy"}}});
                self.sandbox.write("home/.kimi-code/config.toml", toml::to_string(&config).unwrap());
                (json!({"KIMI_CODE_NO_AUTO_UPDATE": "1", "KIMI_DISABLE_TELEMETRY": "1"}), "kimi -m m -p go".into())
            }
            other => panic!("no way to start {other}"),
        }
    }
}
