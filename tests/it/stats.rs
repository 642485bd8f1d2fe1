mod page;
mod saved;

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::support::{Sandbox, assert_has, before, merged};

/// A log with one call for each of `faults`, the last of them now and each an hour after the one before.
fn with_log(tool: &str, faults: impl DoubleEndedIterator<Item = bool>, sandbox: Sandbox) -> Sandbox {
    let line = |(age, is_faulty): (i64, bool)| {
        let event = json!({"version": 1, "time": Timestamp::now() - SignedDuration::from_hours(age), "model": "m\u{1b}[2J", "tool": tool, "outcome": "valid", "prompt_tokens": 900});
        let fault = json!({"outcome": "repaired", "repairs": ["null_strip"], "fault": "schema", "prompt_tokens": 170_000, "request": {"streaming": true}});
        format!("{}\n", if is_faulty { merged(event, fault) } else { event })
    };
    let lines = Vec::from_iter((0..).zip(faults.rev()).map(line));
    let earlier = std::fs::read_to_string(sandbox.path("ours/events.jsonl")).unwrap_or_default();
    sandbox.write("ours/events.jsonl", earlier + &String::from_iter(lines.into_iter().rev()));
    sandbox
}

fn counts(row: &Value) -> Value {
    json!(["tool", "calls", "repaired", "invalid"].map(|key| &row[key]))
}

#[test]
fn four_hundred_hooks_sixteen_at_a_time_are_counted_exactly_and_leave_no_argument_on_disk() {
    let sandbox = Sandbox::with_config("tools.mcp__a__b.schema = { required = ['q'], properties.n.type = 'integer' }");
    let inputs =
        [json!({"q": "SECRET"}), json!({"q": "SECRET"}), json!({"q": "SECRET", "n": "7"}), json!({"n": "SECRET"})];
    std::thread::scope(|scope| {
        for thread in 0..16 {
            let (sandbox, input) = (&sandbox, &inputs[thread % 4]);
            scope.spawn(move || (0..25).for_each(|_| drop(sandbox.hook(&before("mcp__a__b", input.clone())))));
        }
    });
    assert_eq!(counts(&sandbox.run(&["stats", "--json"]).ok().json()["rows"][0]), json!(["mcp__a__b", 400, 100, 100]));
    sandbox.assert_not_stored("SECRET");
}

#[test]
fn a_planted_regression_is_flagged_and_noise_is_not() {
    let mut random = fastrand::Rng::with_seed(3);
    let mut series = |recent: f64| {
        Vec::from_iter((0..500).map(|at| random.f64() < if at < 440 { 0.05 } else { recent })).into_iter()
    };
    let sandbox = with_log("Worse", series(0.5), with_log("Steady", series(0.05), Sandbox::new()));
    for arguments in [&["stats"][..], &["stats", "--since", "1d"]] {
        let out = sandbox.run(arguments).ok().out;
        assert_eq!((out.matches("regression").count(), out.contains("regression in Worse")), (1, true), "{out}");
    }
}

#[test]
fn every_view_fits_eighty_columns_with_no_control_character() {
    let sandbox = with_log(&"mcp__long".repeat(9), (0..200).map(|at| at % 4 == 0), Sandbox::new());
    for (by, part) in [
        ("", "200        50   25%"),
        ("repair", "null_strip     50   25%"),
        ("stage", "schema      50   25%"),
        ("context", "160k to 256k   yes          50"),
    ] {
        let out = sandbox.run(&["stats", "--by", by][..if by.is_empty() { 1 } else { 3 }]).ok().out;
        assert!(out.lines().all(|line| line.chars().count() <= 80 && !line.contains(char::is_control)), "{out}");
        assert_has(out, part);
    }
    assert_eq!(sandbox.run(&["stats", "--json", "--since", "9h30m"]).json()["rows"][0]["calls"], 10);
}

#[test]
fn a_torn_line_is_skipped_with_a_warning_and_no_data_says_what_to_do() {
    let sandbox = Sandbox::new();
    assert_has(sandbox.run(&["stats"]).ok().err, "toolsplint install");
    assert_has(sandbox.run(&["stats", "--since", "soon"]).err, "such as 24h");
    sandbox.write("ours/events.jsonl", "{\"version\":1,\"ti");
    sandbox.hook(&before("Bash", json!({"command": "ls"})));
    let ran = sandbox.run(&["stats", "--json"]).ok();
    assert_eq!(counts(&ran.json()["rows"][0]), json!(["Bash", 1, 0, 0]));
    assert_has(ran.err, "skipped 1 line");
}

#[test]
fn overlapping_exports_count_once_and_identical_calls_in_one_log_count_twice() {
    let sandbox = Sandbox::new();
    let line = |second: u8, more: Value| {
        let time = format!("2026-01-01T00:00:0{second}Z");
        format!("{}\n", merged(json!({"version": 1, "time": time, "tool": "t", "outcome": "valid"}), more))
    };
    let export = |name: &str| sandbox.write(name, sandbox.run(&["log", "--json"]).ok().out);
    let early = line(1, json!({})).repeat(2) + &line(2, json!({"call": "a"}));
    sandbox.write("ours/events.jsonl", &early);
    export("project/early.jsonl");
    sandbox.write("ours/events.jsonl", early + &line(4, json!({})));
    sandbox.write("ours/results.jsonl", line(3, json!({"call": "a", "stage": "ran", "failure": "command"})));
    export("project/late.jsonl");
    sandbox.write("project/other.jsonl", line(2, json!({"call": "b"})));
    for logs in [&["."][..], &[".", "../ours"], &["early.jsonl", "other.jsonl", "../ours"]] {
        let row = &sandbox.run(&[&["stats", "--json"], logs].concat()).ok().json()["rows"][0];
        assert_eq!((&row["calls"], &row["failed"]), (&json!(5), &json!(1)), "{logs:?}");
    }
}

#[test]
fn stalls_are_counted_with_their_tries_and_a_run_of_looped_lines_is_one_loop() {
    let sandbox = Sandbox::new();
    let line = |outcome: &str, action: &str| {
        let event = json!({"version": 1, "time": Timestamp::now(), "model": "m", "tool": "t"});
        format!("{}\n", merged(event, json!({"outcome": outcome, "action": action})))
    };
    let stalls = line("stalled", "noted") + &line("resumed", "passed") + &line("stalled", "passed");
    sandbox.write("ours/events.jsonl", &stalls);
    assert_has(sandbox.run(&["stats"]).ok().out, "2 stalls (1 asked again, 1 then made a call), 0 loops");
    let call = line("valid", "passed");
    let a_loop = call.repeat(4) + &(call + &line("looped", "noted")).repeat(3);
    sandbox.write("ours/events.jsonl", stalls + &a_loop.repeat(2));
    let turns = json!([{"model": "m", "stalls": 2, "asked_again": 1, "resumed": 1, "loops": 2}]);
    assert_eq!(sandbox.run(&["stats", "--json"]).ok().json()["turns"], turns);
    let out = sandbox.run(&["log", "--outcome", "stalled,resumed"]).ok().out;
    assert_eq!((out.lines().count(), out.matches("asked again").count()), (4, 1), "{out}");
}

#[test]
fn a_mended_request_is_no_call_repair_or_failure() {
    let sandbox = Sandbox::new();
    let line = |outcome: &str, tool: &str, rules: &[&str]| {
        let event = json!({"version": 1, "time": Timestamp::now(), "model": "m", "action": "rewritten"});
        format!("{}\n", merged(event, json!({"outcome": outcome, "tool": tool, "repairs": rules})))
    };
    let mended = line("mended", "", &["call_pairing", "late_system"]) + &line("mended", "", &["late_system"]);
    sandbox.write("ours/events.jsonl", mended + &line("repaired", "t", &["null_strip"]));
    let out = sandbox.run(&["stats"]).ok().out;
    assert_has(&out, "m: 1 call,");
    assert_has(&out, "2 requests mended: late_system 2, call_pairing 1");
    let stats = sandbox.run(&["stats", "--json"]).ok().json();
    assert_eq!(stats["mended"], json!([{"model": "m", "count": 2}]));
    assert_eq!(stats["mends"][1], json!({"model": "m", "mend": "late_system", "count": 2}));
    assert_eq!(stats["repairs"], json!([{"model": "m", "repair": "null_strip", "count": 1}]));
    assert_eq!(stats["failures"], json!([]));
    let out = sandbox.run(&["log", "--outcome", "mended"]).ok().out;
    assert_eq!(out.lines().count(), 3, "{out}");
    assert_has(out, "mended: call_pairing, late_system");
}
