//! `toolsplint repair`.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use serde_json::json;

use crate::support::{BINARY, Sandbox, assert_has, lines};

const SCHEMA: &str =
    r#"{"type":"object","required":["paths"],"properties":{"paths":{"type":"array","items":{"type":"string"}}}}"#;

#[test]
fn the_answer_and_the_status_tell_valid_repaired_invalid_and_misuse_apart() {
    let sandbox = Sandbox::new();
    sandbox.write("project/s.json", format!("\u{feff}{SCHEMA}\r\n"));
    let repair =
        |input: &str| sandbox.run(&["repair", "--tool-name", "read_many", "--schema-path", "s.json", "--input", input]);
    assert_eq!(
        repair(r#"{"paths":"[\"a\",\"b\"]"}"#).ok().json(),
        json!({"outcome": "repaired", "repaired": true, "name": "read_many", "output": {"paths": ["a", "b"]},
            "repairs_applied": ["json_array_parse"], "telemetry": "tool_input_repaired:read_many",
            "note": "Note from toolsplint: in your call to `read_many`, `paths` was a string of JSON and was read as a list. Send it that way next time."})
    );
    assert_eq!(repair(r#"{"paths":[]}"#).ok().json()["telemetry"], json!(null));
    let invalid = repair("{}");
    assert_eq!((invalid.code, &invalid.json()["telemetry"]), (1, &json!("tool_input_invalid:read_many")));
    let misuse = sandbox.run(&["repair", "--tool-name", "t", "--schema-path", "nowhere.json"]);
    assert_eq!(misuse.code, 2);
    assert_has(misuse.err, "nowhere.json");
}

#[test]
fn the_schema_may_come_in_a_whole_definition_or_a_list_of_them() {
    let (sandbox, schema) = (Sandbox::new(), serde_json::from_str::<serde_json::Value>(SCHEMA).unwrap());
    let repair = |definition: serde_json::Value| {
        sandbox.write("project/s.json", definition.to_string());
        sandbox.run(&["repair", "--tool-name", "t", "--schema-path", "s.json", "--input", r#"{"paths": "a"}"#])
    };
    let other = json!({"name": "other", "inputSchema": {"type": "object"}});
    for definition in [
        json!({"name": "t", "inputSchema": schema}),
        json!({"name": "without_its_prefix", "input_schema": schema}),
        json!({"type": "function", "function": {"name": "t", "parameters": schema}}),
        json!({"tools": [other, {"type": "function", "name": "t", "parameters": schema}]}),
    ] {
        assert_eq!(repair(definition).ok().json()["output"], json!({"paths": ["a"]}));
    }
    assert_has(repair(json!([other, other])).err, "defines several tools, and none is `t`");
}

#[test]
fn key_order_and_number_spelling_survive_a_repair() {
    let ran = Sandbox::new().feed(
        &["repair", "--tool-name", "t"],
        r#"{"z":1.50,"limit":null,"a":123456789012345678901234567890,"m":1E+2}"#,
    );
    assert_has(ran.ok().out, r#"{"z":1.50,"a":123456789012345678901234567890,"m":1E+2}"#);
}

#[test]
fn a_built_in_schema_is_the_default_and_tolerates_new_keys_in_a_valid_call() {
    let bash = |input: &str| Sandbox::new().feed(&["repair", "--tool-name", "Bash"], input).json();
    assert_eq!(bash(r#"{"cmd":"ls","Timeout":"5"}"#)["output"], json!({"command": "ls", "timeout": 5}));
    assert_eq!(bash(r#"{"command":"ls","brand_new":1}"#)["outcome"], "valid");
    assert_has(&bash(r#"{"cmd":"ls","brand_new":1}"#)["note"], "`brand_new` is not a field");
    let ran = Sandbox::new()
        .feed(&["repair", "--tool-name", "exec_command"], r#"{"cmd":"ls","cwd":"/p","yield_time_ms":3000.0}"#);
    assert_has(ran.ok().out, r#"{"cmd":"ls","workdir":"/p","yield_time_ms":3000}"#);
}

#[test]
fn every_line_gets_an_answer() {
    let ran = Sandbox::new()
        .feed(&["repair", "--jsonl"], b"\xef\xbb\xbf{\"text\":\"hi\"}\r\nnonsense\n\n\xff\n{}\n{\"text\":\"hi\"}");
    let outcomes: Vec<_> = lines(&ran.ok().out).iter().map(|answer| answer["outcome"].clone()).collect();
    assert_eq!(outcomes, ["valid", "invalid", "invalid", "invalid", "invalid", "valid"]);
}

#[test]
fn a_line_is_answered_before_the_next_is_sent() {
    let sandbox = Sandbox::new();
    let mut child = sandbox
        .command(BINARY)
        .args(["repair", "--jsonl"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    writeln!(child.stdin.as_ref().unwrap(), r#"{{"text":"hi"}}"#).unwrap();
    assert_has(BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap(), "valid");
    assert!(child.wait().unwrap().success());
}

#[test]
fn each_schema_free_level_goes_as_far_as_it_says() {
    let output = |level: &str, input: &str| {
        Sandbox::with_config(&format!("schema_free = '{level}'")).feed(&["repair", "--tool-name", "t"], input).json()["output"].clone()
    };
    let sent = json!({"limit": null, "owner": null, "filter": "{\"a\":1}", "content": "[1]", "path": "[a.md](a.md)"});
    assert_eq!(output("off", &sent.to_string()), sent);
    assert_eq!(
        output("careful", &sent.to_string()),
        json!({"owner": null, "filter": "{\"a\":1}", "content": "[1]", "path": "a.md"})
    );
    assert_eq!(
        output("eager", &json!({"arguments": sent}).to_string()),
        json!({"filter": {"a": 1}, "content": "[1]", "path": "a.md"})
    );
}

#[test]
fn a_line_s_schema_may_have_the_name_that_any_definition_gives_it() {
    let case = |key: &str| {
        let tool = json!({"name": "t", key: {"properties": {"n": {"type": "integer"}}}});
        json!({"tools": [tool], "call": {"name": "t", "arguments": r#"{"n": "5"}"#}})
    };
    for answer in Sandbox::new().answers(&["schema", "inputSchema", "input_schema", "parameters"].map(case)) {
        assert_eq!(answer["output"], json!({"n": 5}));
    }
}
