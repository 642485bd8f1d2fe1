//! Servers of one name in several projects.

use serde_json::{Value, json};

use super::transports::{answer, page};
use crate::support::model::Model;
use crate::support::{self, BINARY, Sandbox, before, merged, rewritten};

/// A table with the server `db`, whose one tool takes an `n` of this type.
fn db(tool: &'static str, kind: &'static str) -> Value {
    let server = Model::raw(move |request, _, stream| answer(request, stream, page(tool, kind, None)));
    json!({"mcpServers": {"db": {"url": server.url}}})
}

fn run_in(sandbox: &Sandbox, folder: &str, arguments: &[&str]) -> String {
    std::fs::create_dir_all(sandbox.path(folder)).unwrap();
    support::run(sandbox.command(BINARY).args(arguments).current_dir(sandbox.path(folder)), "").ok().out
}

/// What the hook makes of `"5"` in a call from `folder`; null if it leaves it.
fn repaired(sandbox: &Sandbox, folder: &str, tool: &str) -> Value {
    let call = before(&format!("mcp__db__{tool}"), json!({"n": "5"}));
    rewritten(&sandbox.hook(&merged(call, json!({"cwd": sandbox.path(folder), "session_id": folder}))))["n"].clone()
}

#[test]
fn two_projects_servers_of_one_name_do_not_share_schemas() {
    let sandbox = Sandbox::new();
    sandbox.write("a/.mcp.json", db("t", "integer").to_string());
    sandbox.write(
        "home/.claude.json",
        json!({"projects": {sandbox.path("b").to_str().unwrap(): db("t", "array")}}).to_string(),
    );
    run_in(&sandbox, "a/src", &["learn", "--project", "--harness", "claude-code"]);
    run_in(&sandbox, "b", &["learn"]);
    let found = ["a", "a/src", "b", "project"].map(|folder| repaired(&sandbox, folder, "t"));
    assert_eq!(found, [json!(5), json!(5), json!(["5"]), Value::Null]);
}

#[test]
fn a_projects_server_hides_the_users_for_as_long_as_it_is_there() {
    let sandbox = Sandbox::new();
    sandbox.write("home/.claude.json", db("users", "integer").to_string());
    sandbox.write("project/.mcp.json", db("projects", "array").to_string());
    let here = || ["users", "projects"].map(|tool| repaired(&sandbox, "project", tool));

    sandbox.run(&["learn"]).ok();
    assert_eq!((here(), repaired(&sandbox, "home", "users")), ([Value::Null, Value::Null], json!(5)));
    sandbox.run(&["learn", "--project"]).ok();
    assert_eq!(here(), [Value::Null, json!(["5"])]);
    let listed = run_in(&sandbox, "project", &["tools", "--harness", "claude-code"]);
    assert!(listed.contains("mcp__db__projects") && !listed.contains("mcp__db__users"), "{listed}");

    sandbox.write("project/.mcp.json", "{}");
    sandbox.run(&["learn"]).ok();
    assert_eq!(here(), [json!(5), Value::Null]);
}

#[test]
fn a_list_that_is_imported_for_a_projects_server_stays_in_that_project() {
    let sandbox = Sandbox::new();
    sandbox.write("project/.mcp.json", json!({"mcpServers": {"db": {"command": "db"}}}).to_string());
    sandbox.write("project/list.json", page("t", "integer", None).to_string());
    sandbox.run(&["learn", "--from", "list.json", "--server", "db"]).ok();
    assert_eq!(["project", "home"].map(|folder| repaired(&sandbox, folder, "t")), [json!(5), Value::Null]);
    assert!(!run_in(&sandbox, "home", &["tools"]).contains("mcp__db__t"));
}
