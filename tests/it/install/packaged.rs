//! `install`, run from where `uvx` and `npx` put the programs.

use std::fs;

use serde_json::{Value, json};

use crate::support::{self, Sandbox, assert_has, fixture, rewritten};

#[test]
fn the_registered_hook_outlives_the_cache_and_doctor_sees_when_it_is_stale() {
    for folder in ["cache/environment/bin", "cache/node_modules/toolsplint-linux/bin"] {
        let sandbox = Sandbox::beside_programs();
        sandbox.write("cache/environment/pyvenv.cfg", "");
        sandbox.link_programs(folder);
        let run = |command| {
            support::run(sandbox.command(sandbox.path(folder).join("toolsplint")).args([command, "gemini"]), "")
        };
        run("install").ok();
        run("doctor").ok();
        sandbox.write("ours/bin/toolsplint-hook", "an earlier version");
        assert_has(run("doctor").out, "is not the hook of this package");
        run("install").ok();

        fs::remove_dir_all(sandbox.path("cache")).unwrap();
        let settings: Value = serde_json::from_str(&sandbox.read("home/.gemini/settings.json")).unwrap();
        let command = settings["hooks"]["BeforeTool"][0]["hooks"][0]["command"].as_str().unwrap();
        let command = command.replace(" gemini", " claude-code");
        let reply = support::run(sandbox.command("sh").args(["-c", &command]), fixture("examples/mcp-null.json"));
        assert_eq!(rewritten(&reply.ok().json()), &json!({"path": "/p/notes.md"}));
    }
}
