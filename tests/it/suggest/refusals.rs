//! The histories from which a rule would do harm.

use serde_json::{Value, json};

use super::history::{Transcript, fails, fails_with, succeeds, unknown};
use super::{SEARCH, schema, suggest, wrong_key, wrong_name};
use crate::support::{Sandbox, assert_has};

const NO_HABIT: &str = "Nothing to suggest";

#[track_caller]
fn assert_nothing(transcripts: &[Transcript], reason: &str) {
    let ran = suggest(&Sandbox::new(), transcripts);
    assert_eq!(ran.out, "");
    assert!(ran.err.lines().next().is_some_and(|line| line.contains(reason)), "{reason:?} is not in:\n{}", ran.err);
}

fn start() -> Transcript {
    Transcript::claude_code()
}

fn thrice(failed: &Value, meant: &Value) -> Transcript {
    start().rounds(3, |_| [fails(SEARCH, failed.clone()), succeeds(SEARCH, meant.clone())])
}

#[test]
fn fewer_than_three_successes_are_no_habit() {
    let [failed, retry] = wrong_key("a");
    let twice = start().rounds(2, wrong_key);
    assert_nothing(&[start().rounds(1, wrong_key)], NO_HABIT);
    assert_nothing(&[Transcript::codex().rounds(2, wrong_key)], NO_HABIT);
    assert_nothing(&[start().then([&failed, &failed, &failed, &retry].map(Clone::clone))], NO_HABIT);
    assert_nothing(&[start().then([&failed, &retry, &retry, &retry].map(Clone::clone))], NO_HABIT);
    assert_nothing(&[twice.clone(), start().by("other").rounds(2, wrong_key)], NO_HABIT);
    // Each copy has other times.
    assert_nothing(&[twice.clone(), twice.clone(), twice], NO_HABIT);
}

#[test]
fn only_the_same_models_next_try_in_the_same_conversation_counts() {
    let [failed, retry] = wrong_key("a");
    let (twice, other) = (start().rounds(2, wrong_key), succeeds(SEARCH, json!({"topic": "b"})));
    let after_failure = || twice.clone().then([failed.clone()]);
    assert_has(suggest(&Sandbox::new(), &[after_failure().then([retry.clone()])]).out, "[[rules]]");

    assert_nothing(&[after_failure(), start().then([retry.clone()])], NO_HABIT);
    assert_nothing(&[after_failure().by("other").then([retry.clone()])], NO_HABIT);
    assert_nothing(&[after_failure().then([other, retry.clone()])], NO_HABIT);
    assert_nothing(&[after_failure().then([retry.clone()]).cut_short()], NO_HABIT);
    let much_later = after_failure().rounds(10, |value| [succeeds("Read", json!({"file_path": value}))]);
    assert_nothing(&[much_later.then([retry.clone()])], NO_HABIT);
    assert_nothing(&[twice.at_once([failed, retry])], NO_HABIT);
}

#[test]
fn a_try_that_differs_in_more_than_form_is_no_evidence() {
    for (failed, meant) in [
        (json!({"about": "a"}), json!({"topic": "b"})),
        (json!({"about": "a", "n": 1}), json!({"topic": "a", "n": 2})),
        (json!({"about": "a"}), json!({"topic": "a", "n": 1})),
        (json!({"about": "a", "dry_run": true}), json!({"topic": "a"})),
        (json!({"about": 9_007_199_254_740_993_u64}), json!({"topic": 9_007_199_254_740_992_u64})),
        (json!({"about": "1"}), json!({"topic": 1})),
        (json!({"about": null}), json!({"topic": null})),
        (json!({"from": "a", "to": "a"}), json!({"source": "a", "target": "a"})),
        (json!({"from": "a", "to": "a"}), json!({"source": "a", "target": "b"})),
        (json!({"cities": ["a", "b"]}), json!({"cities": "a"})),
    ] {
        assert_nothing(&[thrice(&failed, &meant)], NO_HABIT);
    }
    let no_values = start().rounds(3, |_| [unknown("consult", json!({})), succeeds(SEARCH, json!({}))]);
    assert_nothing(&[no_values], NO_HABIT);
    // A tool that exists is not another's name.
    let fallback = |value: &str| [fails("consult", json!({"topic": value})), succeeds(SEARCH, json!({"topic": value}))];
    assert_nothing(&[start().rounds(3, fallback)], NO_HABIT);
}

#[test]
fn no_way_round_a_denial_is_learned() {
    for error in [
        "Permission to use mcp__docs__search has been denied.",
        "The user doesn't want to proceed with this tool use.",
        "[Request interrupted by user for tool use]",
        "PreToolUse:mcp__docs__search hook error: no",
        "Note from toolsplint: your call to `mcp__docs__search` was denied. This is policy: do not retry it.",
        "MCP error -32602: `about` is forbidden for this account",
    ] {
        let round = |value: &str| {
            [fails_with(error, SEARCH, json!({"about": value})), succeeds(SEARCH, json!({"topic": value}))]
        };
        assert_nothing(&[start().rounds(3, round)], NO_HABIT);
        assert_nothing(&[start().offering(SEARCH, schema()).rounds(3, round)], NO_HABIT);
    }
    for (name, reason) in [("WebSearch", "a tool of that name"), ("mcp__web__search", "turned off")] {
        let round = |value: &str| [unknown(name, json!({"topic": value})), succeeds(SEARCH, json!({"topic": value}))];
        assert_nothing(&[start().rounds(3, round)], reason);
    }
}

#[test]
fn one_contradiction_in_any_transcript_rules_out_a_key() {
    let habit = start().rounds(5, wrong_key);
    let declared = json!({"properties": {"about": {}, "topic": {}}});
    let look = succeeds("Read", json!({"file_path": "/a"}));
    for (other, reason) in [
        (start().then([succeeds(SEARCH, json!({"about": "a"}))]), "has succeeded"),
        (start().by("other").then([fails(SEARCH, json!({"about": "a", "topic": "b"}))]), "has had both"),
        (start().offering(SEARCH, declared).then([look]), "schema has both"),
        (
            start().by("other").then([fails(SEARCH, json!({"about": "a"})), succeeds(SEARCH, json!({"author": "a"}))]),
            "stood for another",
        ),
    ] {
        assert_nothing(&[habit.clone(), other.clone()], reason);
        assert_nothing(&[other, habit.clone()], reason);
    }
}

#[test]
fn one_contradiction_in_any_transcript_rules_out_a_name() {
    let (habit, input) = (start().rounds(5, wrong_name), || json!({"topic": "a"}));
    for (other, reason) in [
        (Transcript::codex().by("other").then([succeeds("consult", input())]), "has succeeded"),
        (
            start().then([fails_with("Permission to use consult has been denied.", "consult", input())]),
            "another reason",
        ),
        (start().offering("consult", json!({})).then([succeeds("Read", json!({}))]), "a tool of that name"),
        (start().then([unknown("consult", input()), succeeds("mcp__web__ask", input())]), "stood for another"),
        (
            start().then([unknown("consult", input()), succeeds(SEARCH, input()), succeeds("mcp__web__ask", input())]),
            "stood for another",
        ),
    ] {
        assert_nothing(&[habit.clone(), other], reason);
    }
    for (sent, next) in [("delete_page", "mcp__wiki__get_page"), ("get_page", "mcp__wiki__delete_page")] {
        let round = |value: &str| [unknown(sent, json!({"id": value})), succeeds(next, json!({"id": value}))];
        assert_nothing(&[start().rounds(3, round)], "the one reads");
    }
}

#[test]
fn one_contradiction_in_any_transcript_rules_out_a_list() {
    let (bare, list) = (json!({"cities": "a"}), json!({"cities": ["a"]}));
    assert_nothing(&[thrice(&bare, &list), start().then([succeeds(SEARCH, json!({"cities": "b"}))])], "has succeeded");
    let several = succeeds(SEARCH, json!({"cities": ["a", "b"]}));
    assert_nothing(&[thrice(&list, &bare), start().then([several.clone()])], "has succeeded");
    let split = start().then([fails(SEARCH, json!({"cities": "a b"})), several]);
    assert_nothing(&[thrice(&bare, &list), split], "several items");
}

#[test]
fn a_rule_that_would_not_wholly_repair_the_calls_is_left_out() {
    const UNPROVEN: &str = "would not repair";
    assert_nothing(&[thrice(&json!({"cities": "a, b"}), &json!({"cities": ["a, b"]}))], UNPROVEN);
    assert_nothing(&[thrice(&json!({"command": ["ls"]}), &json!({"command": "ls"}))], UNPROVEN);
    // Half repaired, the call would run without its dry run.
    let both = thrice(&json!({"about": "a", "pretend": true}), &json!({"topic": "a", "dry_run": true}));
    assert_nothing(&[both, start().then([succeeds(SEARCH, json!({"topic": "a", "pretend": true}))])], "has succeeded");
}

#[test]
fn what_may_be_a_value_or_a_glob_is_never_printed() {
    let (failed, meant) =
        (json!({"topic": "t", "env": {"SECRET_A": "1"}}), json!({"topic": "t", "env": {"SECRET_B": "1"}}));
    let with_schema = start().offering(SEARCH, schema());
    assert_nothing(
        &[with_schema.rounds(3, |_| [fails(SEARCH, failed.clone()), succeeds(SEARCH, meant.clone())])],
        NO_HABIT,
    );
    assert_nothing(&[thrice(&failed, &meant)], NO_HABIT);
    assert_nothing(&[thrice(&json!({"by": {"SECRET": {"a": 1}}}), &json!({"by": {"SECRET": {"b": 1}}}))], NO_HABIT);
    for key in ["/home/SECRET", "a.b", "a[0]", "a\nb", ""] {
        assert_nothing(&[thrice(&json!({key: "a"}), &json!({"topic": "a"}))], NO_HABIT);
    }
    for (sent, next) in [("consult(key='SECRET')", SEARCH), ("consult:/SECRET", SEARCH), ("consult", "mcp__*")] {
        let round = |value: &str| [unknown(sent, json!({"topic": value})), succeeds(next, json!({"topic": value}))];
        assert_nothing(&[start().rounds(3, round)], NO_HABIT);
    }
    for model in ["*", "gpt-?", "m\n[tools.a]"] {
        assert_nothing(&[start().by(model).rounds(3, wrong_key)], NO_HABIT);
    }
}
