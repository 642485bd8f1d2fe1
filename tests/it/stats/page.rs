//! `stats --html`.

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::support::{Sandbox, assert_has, merged};

/// The page for a log with a repair that has worked at each of these hours.
fn page(hours: &[i64], more: &Value) -> String {
    let line = |hour: &i64| {
        let time = "2026-01-05T12:00:00Z".parse::<Timestamp>().unwrap() + SignedDuration::from_hours(*hour);
        let event = json!({"version": 1, "time": time, "tool": "t", "outcome": "repaired", "action": "rewritten", "worked": true});
        format!("{}\n", merged(event, more.clone()))
    };
    let sandbox = Sandbox::new();
    sandbox.write("project/a&b.jsonl", String::from_iter(hours.iter().map(line)));
    sandbox.write("project/c.jsonl", if hours.len() == 2 { line(&1) } else { String::new() });
    sandbox.run(&["stats", "--html", "page.html", "a&b.jsonl", "c.jsonl"]).ok();
    sandbox.read("project/page.html")
}

#[test]
fn the_period_fits_the_length_of_the_log_and_the_bars_add_up() {
    let saved = regex::Regex::new(r": (\d+) repaired, then worked").unwrap();
    for (hours, unit, bars) in [
        (&[0][..], "hour", 1),
        (&[0, 0, 7], "hour", 8),
        (&[0, 48, 6 * 24], "day", 7),
        (&[0, 24, 364 * 24], "week", 53),
        (&[-56 * 365 * 24, 0, 0], "year", 57),
    ] {
        let page = page(hours, &json!({}));
        let counts = Vec::from_iter(saved.captures_iter(&page).map(|found| found[1].parse::<usize>().unwrap()));
        assert_eq!((counts.len(), counts.iter().sum::<usize>()), (bars, hours.len()), "{unit}");
        assert_has(&page, &format!("<small>by {unit}</small>"));
        assert_has(&page, &format!("<b>{}</b> Calls repaired", hours.len()));
    }
    let empty = page(&[], &json!({}));
    assert!(empty.contains("No calls are recorded") && !empty.contains("<figure") && !empty.contains("<table"));
}

#[test]
fn names_stay_text_and_nothing_is_loaded() {
    let name = "\"><script>`x`{style}&amp;\u{202e}";
    let names =
        json!({"model": name, "tool": name, "harness": name, "repairs": [name], "cause": name, "way_out": "use_proxy"});
    for outcome in ["repaired", "mended", "error"] {
        let page = page(&[0, 1], &merged(names.clone(), json!({"outcome": outcome})));
        assert!(page.matches(r"&quot;&gt;&lt;script&gt;`x`{style}&amp;amp;\u{202e}").count() >= 3, "{page}");
        assert_has(&page, "<td>a&amp;b</td>");
        for foreign in ["<script", "src=", "href=", "url(", "@import", "\u{202e}"] {
            assert!(!page.contains(foreign), "{foreign}");
        }
    }
}

#[test]
fn a_page_replaces_an_earlier_one_and_nothing_else() {
    let sandbox = Sandbox::new();
    for _ in 0..2 {
        sandbox.run(&["stats", "--html", "week.html"]).ok();
    }
    sandbox.write("project/ann.jsonl", "{}");
    assert_has(sandbox.run(&["stats", "--html", "ann.jsonl"]).err, "other than a page");
    assert_eq!(sandbox.read("project/ann.jsonl"), "{}");
}
