//! Everything under `examples/` does what it is there to show.

use serde_json::{Value, json};

use crate::support::{Sandbox, fixture, repository, rewritten};

#[test]
fn every_payload_gets_the_reply_that_it_shows() {
    let expected = json!({
        "auto-link.json": {"file_path": "/p/notes.md", "content": "See [the plan](http://plan.md).\n"},
        "mcp-null.json": {"path": "/p/notes.md"},
        "codex-patch.json": {"command": "*** Begin Patch\n*** Add File: notes.md\n+hello\n*** End Patch\n"},
        "valid.json": null,
    });
    let names = std::fs::read_dir(repository("examples"))
        .unwrap()
        .map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let reply = |name: &str| Sandbox::new().feed(&["hook"], fixture(&format!("examples/{name}"))).ok().json();
    let replies =
        names.filter(|name| name.ends_with(".json")).map(|name| (name.clone(), rewritten(&reply(&name)).clone()));
    assert_eq!(Value::from_iter(replies), expected);
}

#[test]
fn the_project_file_repairs_its_call_once_trusted() {
    let sandbox = Sandbox::new();
    sandbox.write("project/.toolsplint.toml", fixture("examples/project/.toolsplint.toml"));
    sandbox.run(&["check"]).ok();
    sandbox.run(&["trust"]).ok();
    let reply = sandbox.feed(&["hook"], fixture("examples/project/read-file.json")).ok().json();
    assert_eq!(rewritten(&reply), &json!({"absolutePath": "/p/notes.md", "limit": 30, "offset": 0}));
    let offset_alone =
        sandbox.feed(&["repair", "--tool-name", "readFile"], r#"{"absolutePath":"a","offset":9}"#).ok().json();
    assert_eq!(offset_alone["output"], json!({"absolutePath": "a", "offset": 9, "limit": 2000}));
}
