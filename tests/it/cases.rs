//! The engine, on the cases under `tests/cases`.

use serde_json::{Value, json};

use crate::support::{Sandbox, assert_has, before, context, denial, fixture, lines};

fn assert_all_as_labelled(cases: &[Value]) {
    let answers = Sandbox::new().answers(cases);
    let is_right = |case: &Value, answer: &Value| {
        let expect = &case["expect"];
        let is_silent = [json!(["blank_arguments"]), json!(["whole_float"])].contains(&answer["repairs_applied"]);
        answer["outcome"] == expect["outcome"]
            && answer["note"].is_null() == (expect["outcome"] == "valid" || is_silent)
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

/// An answer as `engine.txt` writes it.
fn in_short(answer: &Value) -> (Value, String) {
    match answer["outcome"].as_str().unwrap() {
        "repaired" => {
            let rules = answer["repairs_applied"].as_array().unwrap().iter().map(|rule| rule.as_str().unwrap());
            (answer["output"].clone(), Vec::from_iter(rules).join(" "))
        }
        "invalid" => (Value::Null, format!("invalid {}", answer["cause"].as_str().unwrap())),
        _ => (Value::Null, if answer["note"].is_null() { "valid" } else { "noted" }.to_owned()),
    }
}

/// The format is described in `tests/cases/README.md`.
fn assert_file_is_as_labelled(file: &str) {
    let (mut name, mut schema, mut cases, mut labels) = ("t", Value::Null, Vec::new(), Vec::new());
    let text = fixture(&format!("tests/cases/{file}"));
    for line in text.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        let (mark, rest) = line.split_once(' ').unwrap();
        let sent = rest.replace('⏎', "\n");
        let tools = if schema.is_null() { Value::Null } else { json!([{"name": name, "schema": schema}]) };
        match mark {
            "tool" => name = rest,
            "schema" => schema = if rest == "none" { Value::Null } else { serde_json::from_str(rest).unwrap() },
            "call" => cases.push(json!({"tools": tools, "call": {"name": name, "arguments": sent}})),
            "name" => cases.push(json!({"tools": tools, "call": {"name": sent, "arguments": "{}"}})),
            "text" => cases.push(json!({"tools": tools, "text": sent})),
            _ => labels.push(rest),
        }
    }
    assert_eq!(cases.len(), labels.len());
    let mut wrong = Vec::new();
    for ((case, label), answer) in cases.iter().zip(labels).zip(Sandbox::new().answers(&cases)) {
        let (label, words) = label.split_once(" saying ").unwrap_or((label, ""));
        let expected = match label.rsplit_once(" by ") {
            Some((output, rules)) => (serde_json::from_str(output).unwrap(), rules.to_owned()),
            None => (Value::Null, label.to_owned()),
        };
        let is_ours =
            answer["outcome"] != "repaired" || case["tools"].is_null() || answer["name"] == case["tools"][0]["name"];
        if in_short(&answer) != expected || !is_ours || !answer["note"].as_str().unwrap_or_default().contains(words) {
            wrong.push(format!("{}{}\n  is not {label} {words}\n  but {answer}", case["call"], case["text"]));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn the_edges_of_each_rule_end_as_labelled() {
    assert_file_is_as_labelled("engine.txt");
}

#[test]
fn a_repair_that_could_do_harm_is_refused() {
    assert_file_is_as_labelled("harm.txt");
}

#[test]
fn patches_end_as_labelled() {
    assert_file_is_as_labelled("patches.txt");
}

#[test]
fn paths_and_short_values_end_as_labelled() {
    assert_file_is_as_labelled("values.txt");
}

#[test]
fn only_a_faulty_text_draws_a_warning() {
    assert_file_is_as_labelled("warnings.txt");
}

#[test]
fn a_warning_reaches_the_model_and_the_log_and_never_denies() {
    let sandbox = Sandbox::with_config("[tools.Bash]\non_invalid = \"deny\"");
    let reply = sandbox.hook(&before("Bash", json!({"command": "cd app &amp;&amp; make"})));
    assert_has(context(&reply), "`command` has the HTML entity `&amp;` outside quotes");
    assert_eq!((denial(&reply), &reply["hookSpecificOutput"]["updatedInput"]), (None, &Value::Null));
    let event = sandbox.events().remove(0);
    let logged = json!([event["outcome"], event["action"], event["cause"], event["fields"]]);
    assert_eq!(logged, json!(["valid", "noted", "html_entity", ["command"]]));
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
