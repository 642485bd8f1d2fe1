//! The API for schemas that are known only at run time.

use serde_json::json;
use toolsplint_core::{Files, ToolSet, Verdict};

fn definitions() -> [serde_json::Value; 5] {
    let schema = json!({"type": "object", "required": ["path"], "properties": {"path": {"type": "string"}, "id": {"type": "integer"}}});
    [
        json!({"tools": [{"name": "read", "inputSchema": schema}]}),
        json!([{"name": "read", "input_schema": schema}]),
        json!([{"type": "function", "function": {"name": "read", "parameters": schema}}]),
        json!([{"type": "function", "name": "read", "parameters": schema}]),
        json!({"name": "read", "inputSchema": schema}),
    ]
}

fn tools() -> ToolSet {
    ToolSet::new(&definitions()[0].to_string()).unwrap()
}

#[test]
fn every_form_of_definition_gives_the_same_repair_as_data() {
    for definition in definitions() {
        let call = ToolSet::new(&definition.to_string())
            .unwrap()
            .repair("read", r#"{"file": "a", "id": "8123456789012345677"}"#);
        assert_eq!(
            (call.outcome, call.arguments.as_deref()),
            (Verdict::Repaired, Some(r#"{"path":"a","id":8123456789012345677}"#))
        );
        let changes = Vec::from_iter(call.changes.iter().map(|change| {
            (
                change.rule,
                change.field.as_str(),
                change.from.as_deref(),
                change.before.as_deref(),
                change.after.as_deref(),
            )
        }));
        let expected = [
            ("key_alias", "path", Some("file"), None, None),
            ("number_from_text", "id", None, Some("\"8123456789012345677\""), Some("8123456789012345677")),
        ];
        assert_eq!(changes, expected);
        assert!(call.note.unwrap().contains("`file` was read as `path`"));
    }
}

#[test]
fn a_valid_call_keeps_its_text_and_an_invalid_one_has_only_a_note() {
    let valid = tools().repair("read", r#"{ "path": "a" }"#);
    assert_eq!(
        (valid.outcome, valid.arguments.as_deref(), valid.note),
        (Verdict::Valid, Some(r#"{ "path": "a" }"#), None)
    );
    for (name, arguments, words) in [("read", r#"{"path": "a"#, "cut off"), ("write", "{}", "no tool named")] {
        let invalid = tools().repair(name, arguments);
        assert_eq!((invalid.outcome, invalid.arguments), (Verdict::Invalid, None));
        assert!(invalid.note.unwrap().contains(words));
    }
}

#[test]
fn calls_are_found_in_a_text_from_any_thread() {
    let tools = tools();
    let find = || tools.find_calls(r#"<tool_call>{"name": "read", "arguments": {"path": "a"}}</tool_call>"#);
    let found = std::thread::scope(|scope| scope.spawn(find).join().unwrap());
    assert_eq!(Vec::from_iter(found.iter().map(|call| call.arguments.as_deref())), [Some(r#"{"path":"a"}"#)]);
    assert_eq!(tools.find_calls("I have read it."), []);
}

#[test]
fn a_decorated_path_that_exists_is_kept() {
    struct Everything;
    impl Files for Everything {
        fn exists(&self, _: &str) -> bool {
            true
        }
    }
    assert_eq!(tools().repair("read", r#"{"path": "`a`"}"#).outcome, Verdict::Repaired);
    assert_eq!(tools().with_files(Everything).repair("read", r#"{"path": "`a`"}"#).outcome, Verdict::Valid);
}

#[test]
fn definitions_that_cannot_be_read_say_why() {
    assert!(ToolSet::new("[{").unwrap_err().to_string().contains("not JSON"));
    assert!(ToolSet::new(r#"[{"title": "read"}]"#).unwrap_err().to_string().contains("`name`"));
    let bare = ToolSet::new(r#"[{"type": "function", "function": {"name": "now"}}]"#).unwrap();
    assert_eq!(bare.repair("now", "{}").outcome, Verdict::Valid);
}
