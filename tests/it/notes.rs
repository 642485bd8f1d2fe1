//! Notes are our interface to the model, so a change to one should be seen.

use serde_json::json;

use crate::support::Sandbox;

#[test]
fn notes_read_as_recorded() {
    let schema = json!({"type": "object", "additionalProperties": false, "required": ["path"], "properties": {
        "path": {"type": "string"}, "limit": {"type": "integer", "minimum": 1}, "tags": {"type": "array", "items": {"type": "string"}},
        "steps": {"type": "array", "items": {"type": "object", "required": ["state"], "properties": {"state": {"enum": ["open", "done"]}}}}}});
    let long = format!(r#"{{"path":"a","limit":"{}\u001b[31m"}}"#, "very ".repeat(40));
    let calls = [
        ("read", r#"{"path":"/p/[a.md](http://a.md)","limit":null}"#),
        ("functions.read", r#"{"arguments":{"Path":"a","tags":"[1]","limit":"2",}}"#),
        ("read", r#"{"pth":"a","limit":0,"steps":[{"state":"finished"}]}"#),
        ("read", &long),
        ("read", r#"{"path":"a","tags":["x"#),
        ("read", r#"{"path" "a"}"#),
        ("read", r#"{"path":"a"}{"path":"b"}"#),
        ("raed", "{}"),
    ];
    let mut cases = calls.map(|(name, arguments)| json!({"tools": [{"name": "read", "schema": schema}], "call": {"name": name, "arguments": arguments}})).to_vec();
    cases.push(json!({"call": {"name": "list", "arguments": r#"{"limit":null}"#}}));
    let answers = Sandbox::new().answers(&cases);
    insta::assert_snapshot!(
        answers.iter().map(|answer| answer["note"].as_str().unwrap()).collect::<Vec<_>>().join("\n\n")
    );
}
