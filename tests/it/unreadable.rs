//! Files that are there and cannot be read, through the hook.

use serde_json::{Value, json};

use crate::support::{self, BINARY, Sandbox, assert_has, before, denial};

const DENY: &str = "[tools.mcp__m__send]\ndeny = [{ field = 'to', matches = 'rival' }]";

/// A link to itself cannot be read even by root.
fn spoil(sandbox: &Sandbox, name: &str) {
    let path = sandbox.path(name);
    std::fs::remove_file(&path).and_then(|()| std::os::unix::fs::symlink(&path, &path)).unwrap();
}

fn harmless() -> Value {
    before("mcp__m__send", json!({"to": "friend"}))
}

#[test]
fn a_call_is_stopped_when_a_file_that_could_deny_it_cannot_be_read() {
    for name in [
        "ours/config.toml",
        "ours/trust.json",
        "ours/send.json",
        "ours/learned/imported/mcp__m__send.json",
        "project/.toolsplint.toml",
    ] {
        let sandbox = Sandbox::with_config("tools.mcp__m__send.schema_file = 'send.json'");
        sandbox.write("ours/send.json", "{}");
        sandbox.write("project/.toolsplint.toml", DENY);
        sandbox.write("project/list.json", r#"[{"name": "mcp__m__send", "input_schema": {"type": "object"}}]"#);
        sandbox.run(&["learn", "--from", "list.json"]).ok();
        sandbox.run(&["trust"]).ok();
        assert_eq!(sandbox.hook(&harmless()), Value::Null);
        spoil(&sandbox, name);
        assert_has(denial(&sandbox.hook(&harmless())).expect(name), name);
        let mut observing = sandbox.command(BINARY);
        observing.arg("hook").env("TOOLSPLINT_MODE", "observe");
        assert_eq!(denial(&support::run(&mut observing, harmless().to_string()).json()), None, "{name}");
    }
}

#[test]
fn what_nobody_has_trusted_stops_no_call_by_being_unreadable() {
    for name in ["project/.toolsplint.toml", "project/send.json"] {
        let sandbox = Sandbox::new();
        sandbox.write("project/.toolsplint.toml", "tools.mcp__m__send.schema_file = 'send.json'");
        sandbox.write("project/send.json", "{}");
        spoil(&sandbox, name);
        let reply = sandbox.hook(&harmless());
        assert_eq!(denial(&reply), None);
        assert_has(&reply["systemMessage"], "cannot read");
    }
}
