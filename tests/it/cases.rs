//! The engine, on the cases under `tests/cases`.

use serde_json::{Value, json};

use crate::support::{Sandbox, fixture, lines};

fn assert_all_as_labelled(cases: &[Value]) {
    let answers = Sandbox::new().answers(cases);
    let is_right = |case: &Value, answer: &Value| {
        let expect = &case["expect"];
        answer["outcome"] == expect["outcome"]
            && answer["note"].is_null() == (expect["outcome"] == "valid")
            && (expect["outcome"] != "repaired"
                || (answer["name"] == expect["name"] && answer["output"] == expect["input"]))
    };
    let wrong = cases.iter().zip(&answers).filter(|(case, answer)| !is_right(case, answer));
    let wrong: Vec<_> = wrong.map(|(case, answer)| format!("{}: {answer}", case["id"])).collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn every_reported_case_ends_as_labelled() {
    assert_all_as_labelled(&lines(&fixture("tests/cases/reported.jsonl")));
}

/// The format is described at the top of the file.
#[test]
fn every_case_of_our_own_ends_as_labelled() {
    let (mut tools, mut cases, mut sent) = (Value::Null, Vec::new(), "");
    let text = fixture("tests/cases/engine.txt");
    for line in text.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        let (mark, rest) = line.split_once(' ').unwrap();
        match mark {
            "schema" if rest == "none" => tools = Value::Null,
            "schema" => tools = json!([{"name": "t", "schema": serde_json::from_str::<Value>(rest).unwrap()}]),
            "call" | "text" | "name" => sent = line,
            _ => {
                let expect = match rest {
                    "valid" | "invalid" => json!({"outcome": rest}),
                    _ => {
                        json!({"outcome": "repaired", "name": "t", "input": serde_json::from_str::<Value>(rest).unwrap()})
                    }
                };
                let mut case = json!({"id": sent, "tools": tools, "expect": expect});
                match sent.replace('⏎', "\n").split_once(' ').unwrap() {
                    ("text", text) => case["text"] = json!(text),
                    ("name", name) => case["call"] = json!({"name": name, "arguments": "{}"}),
                    (_, arguments) => case["call"] = json!({"name": "t", "arguments": arguments}),
                }
                cases.push(case);
            }
        }
    }
    assert_all_as_labelled(&cases);
}

#[test]
fn several_leaked_calls_are_all_reported() {
    let call =
        |query: &str| format!("<tool_call>\n{}\n</tool_call>\n", json!({"name": "t", "arguments": {"query": query}}));
    let case = json!({"tools": [{"name": "t"}], "text": format!("Let me look.\n{}{}", call("a"), call("b"))});
    let answer = Sandbox::new().answers(&[case]).remove(0);
    let outputs: Vec<_> = answer["calls"].as_array().unwrap().iter().map(|call| call["output"].clone()).collect();
    assert_eq!(outputs, [json!({"query": "a"}), json!({"query": "b"})]);
}
