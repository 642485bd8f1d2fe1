//! What the docs show is what the binary does.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::support::{Sandbox, fixture};

fn code(cell: &str) -> String {
    let fence = if cell.starts_with("````") { "````" } else { "`" };
    cell.strip_prefix(fence)
        .and_then(|cell| cell.strip_suffix(fence))
        .unwrap()
        .trim()
        .replace('⏎', "\n")
        .replace('∅', "")
}

/// The catalogue's configuration, and the cells of the rows that have code in their second column.
fn catalogue() -> (Sandbox, Vec<Vec<String>>) {
    let page = fixture("docs/reference/repairs.md");
    let config = page.split("```toml\n").nth(1).unwrap().split("```").next().unwrap();
    let rows = page
        .lines()
        .filter_map(|line| line.strip_prefix("| "))
        .map(|row| row.split(" |").map(|cell| cell.trim().to_owned()).collect::<Vec<_>>());
    (Sandbox::with_config(config), rows.filter(|row| row[1].starts_with('`')).collect())
}

fn rules_shown_with_roles() -> Vec<String> {
    let (sandbox, page) = (Sandbox::new(), fixture("docs/reference/roles.md"));
    sandbox.write("project/a.py", "if a:\n\tx = 1\n");
    let mut rules = Vec::new();
    for row in page.lines().take_while(|line| !line.starts_with("## ")).filter(|line| line.starts_with("| `")) {
        let cells = Vec::from_iter(row.trim_matches('|').split('|').map(|cell| code(cell.trim())));
        let [(name, sent), (tool, meant)] = [1, 2].map(|column| cells[column].split_once(' ').unwrap());
        let case = json!({"call": {"name": name, "arguments": sent}});
        let answer = sandbox.feed(&["repair", "--jsonl", "--harness", "claude-code"], format!("{case}\n")).json();
        assert_eq!((&answer["name"], &answer["output"]), (&json!(tool), &serde_json::from_str(meant).unwrap()));
        assert!(answer["repairs_applied"].as_array().unwrap().contains(&json!(cells[0])), "{row}");
        rules.push(cells[0].clone());
    }
    rules
}

#[test]
fn the_catalogue_has_a_working_example_of_every_rule() {
    let (sandbox, rows) = catalogue();
    sandbox.write("project/季度3报表.md", "");
    // Only the proxy sees a stream or a request, and its own tests have the examples.
    let mut shown = BTreeSet::from(["wire_format".to_owned()]);
    for row in rows.iter().filter(|row| row[0].starts_with('`')) {
        let (rule, sent) = (code(&row[0]), code(&row[1]));
        let case = match rule.as_str() {
            "leaked_call" => json!({"text": sent}),
            "tool_name" | "arguments_in_name" => json!({"call": {"name": sent, "arguments": "{}"}}),
            "trailing_remark" | "path_spacing" => json!({"call": {"name": "read", "arguments": sent}}),
            _ => json!({"call": {"name": "edit", "arguments": sent}}),
        };
        let answer = sandbox.answers(&[case]).remove(0);
        assert_eq!(answer["output"], serde_json::from_str::<Value>(&code(&row[2])).unwrap(), "{rule}: {answer}");
        assert!(answer["repairs_applied"].as_array().unwrap().contains(&json!(rule)), "{rule}: {answer}");
        shown.insert(rule);
    }
    shown.extend(rules_shown_with_roles());
    let mends = fixture("docs/reference/requests.md");
    shown.extend(mends.lines().filter_map(|row| Some(row.strip_prefix("| `")?.split('`').next()?.to_owned())));
    let schema = sandbox.run(&["check", "--print-schema"]).json();
    assert_eq!(shown, serde_json::from_value(schema["definitions"]["RuleName"]["enum"].clone()).unwrap());
}

#[test]
fn what_the_catalogue_says_is_never_repaired_is_refused() {
    let (sandbox, rows) = catalogue();
    let refused = rows.iter().filter(|row| !row[0].starts_with('`'));
    let cases: Vec<_> = refused.map(|row| json!({"call": {"name": "edit", "arguments": code(&row[1])}})).collect();
    assert!(!cases.is_empty());
    for (case, answer) in cases.iter().zip(sandbox.answers(&cases)) {
        assert_eq!(answer["outcome"], "invalid", "{case}");
    }
}

#[test]
fn the_schema_of_the_configuration_is_current() {
    let generated = Sandbox::new().run(&["check", "--print-schema"]).ok().out;
    assert!(
        generated == fixture("docs/config.schema.json"),
        "run: cargo run -- check --print-schema > docs/config.schema.json"
    );
}
