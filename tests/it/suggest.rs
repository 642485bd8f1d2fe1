//! `scan --suggest`: a habit in a transcript becomes a rule that repairs the next such call.

mod history;
mod refusals;

use serde_json::{Value, json};

use crate::support::{Ran, Sandbox, assert_has, before, in_codex, merged, rewritten};
use history::{Call, MODEL, Transcript, fails, fails_with, succeeds, unknown};

const SEARCH: &str = "mcp__docs__search";

fn schema() -> Value {
    let list = |items| json!({"type": "array", "items": items});
    json!({"type": "object", "required": ["topic"], "properties": {
        "topic": {"type": "string"}, "stops": list(json!({"type": "string"})),
        "sorts": list(json!({"$ref": "#/$defs/sort"})), "env": {"type": "object"},
    }, "$defs": {"sort": {"type": "object", "required": ["column"], "properties": {"column": {"type": "string"}}}}})
}

fn wrong_key(value: &str) -> [Call; 2] {
    [fails(SEARCH, json!({"about": value})), succeeds(SEARCH, json!({"topic": value}))]
}

fn wrong_name(value: &str) -> [Call; 2] {
    [unknown("consult", json!({"topic": value})), succeeds(SEARCH, json!({"topic": value}))]
}

fn suggest(sandbox: &Sandbox, transcripts: &[Transcript]) -> Ran {
    for (number, transcript) in transcripts.iter().enumerate() {
        sandbox.write(&format!("project/history/{number}.jsonl"), transcript.text(&format!("time {number}")));
    }
    let ran = sandbox.run(&["scan", "--suggest", "history"]).ok();
    assert!(!ran.out.contains("SECRET") && !ran.err.contains("SECRET"), "{}{}", ran.out, ran.err);
    ran
}

/// A home whose whole configuration is what was suggested.
fn adopting(transcripts: &[Transcript]) -> Sandbox {
    let sandbox = Sandbox::new();
    let ran = suggest(&sandbox, transcripts);
    assert!(!ran.out.is_empty() && sandbox.files("ours").is_empty(), "{}", ran.err);
    sandbox.write("ours/config.toml", ran.out);
    sandbox.run(&["check"]).ok();
    sandbox
}

/// The name and the input that `repair` arrives at.
fn repair(sandbox: &Sandbox, model: &str, tool: &str, input: Value) -> (Value, Value) {
    let answer = sandbox.run(&["repair", "--model", model, "--tool-name", tool, "--input", &input.to_string()]).json();
    (answer["name"].clone(), answer["output"].clone())
}

/// Claude Code's payload for a call in the first conversation.
fn payload(sandbox: &Sandbox, model: &str, tool: &str, input: Value) -> Value {
    merged(before(tool, input), json!({"model": model, "transcript_path": sandbox.path("project/history/0.jsonl")}))
}

#[test]
fn a_rule_comes_with_its_evidence_and_nothing_else() {
    let transcripts = [Transcript::claude_code().rounds(2, wrong_key), Transcript::codex().rounds(1, wrong_key)];
    assert_eq!(
        suggest(&Sandbox::new(), &transcripts).out,
        r#"# Suggested by `toolsplint scan --suggest`.

# deepseek-v4 sent `about` for `topic` in `mcp__docs__search`.
# That failed 3 times in 2 conversations, and the next try worked with the same values.
[[rules]]
when = { model = "deepseek-v4", tool = "mcp__docs__search" }
field = "about"
rename = "topic"
"#
    );
}

#[test]
fn a_renamed_key_is_repaired_from_then_on_for_that_model_and_tool_alone() {
    let with_schema = Transcript::claude_code().offering(SEARCH, schema());
    for (start, is_codex) in [(Transcript::claude_code(), false), (with_schema, false), (Transcript::codex(), true)] {
        let transcripts = [start.by("DeepSeek-V4").rounds(3, wrong_key)];
        let (sandbox, sent, meant) = (adopting(&transcripts), json!({"about": "x"}), json!({"topic": "x"}));
        assert_eq!(repair(&sandbox, MODEL, SEARCH, sent.clone()).1, meant);
        assert_eq!(repair(&sandbox, "other", SEARCH, sent.clone()).1, sent);
        let hook = |model, tool| {
            let payload = payload(&sandbox, model, tool, sent.clone());
            rewritten(&sandbox.hook(&if is_codex { in_codex(payload) } else { payload })).clone()
        };
        assert_eq!(hook("DeepSeek-V4", SEARCH), meant);
        assert_eq!([hook("other", SEARCH), hook(MODEL, "mcp__docs__search_all")], [Value::Null, Value::Null]);

        let again = suggest(&sandbox, &transcripts);
        assert_eq!(again.out, "");
        assert_has(again.err, "repairs that already");
    }
}

#[test]
fn several_differences_in_one_call_are_all_repaired() {
    let sent = |value: &str| json!({"about": [value], "stop": "New York", "order": [{"by": "a"}, {"by": "b"}]});
    let meant =
        |value: &str| json!({"topic": value, "stops": ["New York"], "sorts": [{"column": "a"}, {"column": "b"}]});
    for start in [Transcript::claude_code(), Transcript::claude_code().offering(SEARCH, schema())] {
        let sandbox =
            adopting(&[start.rounds(3, |value| [unknown("consult", sent(value)), succeeds(SEARCH, meant(value))])]);
        assert_eq!(repair(&sandbox, MODEL, "consult", sent("x")), (json!(SEARCH), meant("x")));
        assert_eq!(repair(&sandbox, MODEL, SEARCH, meant("x")).1, meant("x"));

        let step = json!({"hook_event_name": "PluginStep", "tool_input": sent("x").to_string()});
        let call = &sandbox.hook(&merged(payload(&sandbox, MODEL, "consult", Value::Null), step))["calls"][0];
        assert_eq!(call["name"], SEARCH);
        assert_eq!(serde_json::from_str::<Value>(call["input"].as_str().unwrap()).unwrap(), meant("x"));
    }
}

#[test]
fn a_try_is_found_past_other_tools_other_failures_and_siblings() {
    let look = || succeeds("Read", json!({"file_path": "/a"}));
    let [(a, retry_a), (b, retry_b), (c, retry_c)] = ["a", "b", "c"].map(|value| wrong_key(value).into());
    let sibling = || succeeds(SEARCH, json!({"topic": "other"}));
    for transcript in [
        Transcript::claude_code().rounds(3, |value| {
            let [failed, retry] = wrong_key(value);
            [failed.clone(), look(), fails(SEARCH, json!({})), failed, look(), retry]
        }),
        Transcript::codex().at_once([a.clone(), sibling(), b.clone(), c.clone()]).at_once([
            sibling(),
            retry_c.clone(),
            retry_a.clone(),
            retry_b.clone(),
        ]),
        Transcript::claude_code().then([a, b, c, retry_a, retry_b, retry_c]),
        Transcript::claude_code().rounds(3, |_| wrong_key("the same")),
    ] {
        assert_has(suggest(&Sandbox::new(), &[transcript]).out, "failed 3 times in 1 conversation,");
    }
}

#[test]
fn a_habit_is_left_out_only_if_each_of_its_calls_is_repaired_already() {
    let start = || Transcript::claude_code().offering(SEARCH, schema());
    let bare = |value: &str| {
        [
            fails(SEARCH, json!({"topic": "t", "stops": value})),
            succeeds(SEARCH, json!({"topic": "t", "stops": [value]})),
        ]
    };
    let hook = |sandbox: &Sandbox, stop: &str| {
        rewritten(&sandbox.hook(&payload(sandbox, MODEL, SEARCH, json!({"topic": "t", "stops": stop}))))["stops"]
            .clone()
    };
    let sandbox = Sandbox::new();
    let ran = suggest(&sandbox, &[start().rounds(3, bare)]);
    assert_eq!((ran.out.as_str(), hook(&sandbox, "York")), ("", json!(["York"])));
    assert_has(
        ran.err,
        "a bare value for the list `stops` in `mcp__docs__search`, from deepseek-v4: toolsplint repairs",
    );

    // The engine leaves a text with a space alone, and Codex records no schema.
    for other in [start().then(bare("Las Vegas")), Transcript::codex().rounds(1, bare)] {
        assert_eq!(hook(&adopting(&[start().rounds(2, bare), other]), "New York"), json!(["New York"]));
    }
}

#[test]
fn a_rule_that_the_user_has_is_not_repeated_beside_a_new_one() {
    let sandbox = Sandbox::with_config("[[rules]]\nfield = 'about'\nrename = 'topic'");
    let round = |value: &str| {
        [fails(SEARCH, json!({"about": value, "most": 5})), succeeds(SEARCH, json!({"topic": value, "limit": 5}))]
    };
    let ran = suggest(&sandbox, &[Transcript::codex().rounds(3, round)]);
    assert!(ran.out.contains("rename = \"limit\"") && !ran.out.contains("topic"), "{}", ran.out);
}

#[test]
fn a_call_that_no_hook_is_shown_is_said_to_need_the_proxy() {
    let round = |value: &str| {
        let failed = fails_with("failed to parse function arguments", "exec_command", json!({"line": value}));
        [failed, succeeds("exec_command", json!({"cmd": value}))]
    };
    let sandbox = adopting(&[Transcript::codex().rounds(3, round)]);
    assert_has(sandbox.read("ours/config.toml"), "needs the proxy");
    assert_eq!(repair(&sandbox, MODEL, "exec_command", json!({"line": "ls"})).1, json!({"cmd": "ls"}));
    assert_has(suggest(&sandbox, &[Transcript::codex().rounds(3, round)]).err, "the proxy repairs that already");
}

#[test]
fn the_output_can_be_appended_to_any_configuration() {
    let also = |value: &str| [unknown("enquire", json!({"topic": value})), succeeds(SEARCH, json!({"topic": value}))];
    let transcripts = [wrong_key, wrong_name, also].map(|round| Transcript::claude_code().rounds(3, round));
    for (config, is_merged_by_hand) in [
        ("\u{feff}quiet = true\r\n[[rules]]\r\nfield = 'a'\r\nrename = 'b'", false),
        ("[tools.mcp__docs__search]\nintegers = ['n']\n", true),
        ("rules = []\ntools = {}", true),
    ] {
        let sandbox = Sandbox::with_config(config);
        let ran = suggest(&sandbox, &transcripts);
        assert_eq!(sandbox.read("ours/config.toml"), config);
        sandbox.write("ours/config.toml", format!("{config}{}", ran.out));
        sandbox.run(&["check"]).ok();
        let start = if is_merged_by_hand { "\n# " } else { "\n" };
        assert_has(&ran.out, &format!(r#"{start}names = ["consult", "enquire"]"#));
        assert_eq!(ran.err.contains("commented out"), is_merged_by_hand);
    }
}

#[test]
fn a_rule_names_the_model_as_it_was_requested_which_is_what_the_doors_see() {
    let text = Transcript::claude_code().rounds(3, wrong_key).text("t");
    let sandbox = Sandbox::new();
    sandbox
        .write("project/a.jsonl", text.replace(r#""type":"assistant""#, r#""type":"assistant","requestedModel":"m""#));
    assert_has(sandbox.run(&["scan", "--suggest", "a.jsonl"]).ok().out, r#"model = "m""#);
}

#[test]
fn the_name_of_a_model_stays_text() {
    let model = "a\"b' }\\ #[1m]";
    let sandbox = adopting(&[Transcript::claude_code().by(model).rounds(3, wrong_key)]);
    assert_eq!(repair(&sandbox, model, SEARCH, json!({"about": "x"})).1, json!({"topic": "x"}));

    let sandbox = adopting(&[Transcript::claude_code().by("m\nmode = 'off'\u{1b}[2J").rounds(3, wrong_name)]);
    let config = sandbox.read("ours/config.toml");
    assert!(!config.contains("\nmode") && !config.contains('\u{1b}'), "{config}");
}

#[test]
fn the_user_is_told_when_rules_would_not_apply_or_the_flags_clash() {
    let sandbox = Sandbox::with_config("mode = 'observe'");
    assert_has(suggest(&sandbox, &[Transcript::codex().rounds(3, wrong_key)]).err, "while the mode is \"observe\"");
    assert_eq!(sandbox.run(&["scan", "--suggest", "--json"]).code, 2);
    assert_eq!(sandbox.run(&["scan", "--suggest", "--cases", "a"]).code, 2);
    let ran = sandbox.run(&["scan", "--suggest"]).ok();
    assert_eq!(ran.out, "");
    assert_has(ran.err, "Found no transcript");
}

#[cfg(unix)]
#[test]
fn a_pipe_is_refused_since_it_cannot_be_searched_for_contradictions() {
    let text = Transcript::claude_code().rounds(3, wrong_key).text("t");
    let ran = Sandbox::new().feed(&["scan", "--suggest", "/dev/stdin"], text);
    assert_eq!((ran.code, ran.out.as_str()), (1, ""));
    assert_has(ran.err, "not a pipe");
}
