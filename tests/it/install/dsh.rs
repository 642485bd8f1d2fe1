//! Our line in DeepSeek Harness's `cordis.patch.yml`.

use crate::support::{Sandbox, assert_has, fixture};

const PATCH: &str = "home/.dsh/cordis.patch.yml";
const MODULE: &str = "home/.dsh/toolsplint.mjs";

fn with_entry(text: &str) -> String {
    text.replace('@', fixture("hooks/dsh/cordis.patch.yml").trim_end())
}

#[test]
fn a_patch_file_gains_one_line_and_is_restored() {
    for (before, after) in [
        ("", "@\n"),
        ("# Mine.", "@\n# Mine."),
        ("# Mine.\n[] # none\n", "# Mine.\n@ # none\n"),
        ("\u{feff}# Mine.\r\n- id: a\r\n  disabled: true", "\u{feff}@\r\n# Mine.\r\n- id: a\r\n  disabled: true"),
        ("%YAML 1.2\n---\n  -\n    id: a\n...\n", "%YAML 1.2\n---\n  @\n  -\n    id: a\n...\n"),
        ("- id: a # not toolsplint.mjs\n", "@\n- id: a # not toolsplint.mjs\n"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write(PATCH, before);
        for _ in 0..2 {
            sandbox.run(&["install", "dsh"]).ok();
            assert_eq!(sandbox.read(PATCH), with_entry(after));
        }
        sandbox.run(&["uninstall", "dsh"]).ok();
        assert_eq!(sandbox.read(PATCH), before);
        assert_eq!(std::fs::read_dir(sandbox.path("home/.dsh")).unwrap().count(), 1);
    }
}

#[test]
fn what_the_user_has_added_since_is_kept_and_is_still_a_list() {
    for (edited, left) in [("@\n- id: a\n", Some("- id: a\n")), ("# Mine.\n@\n", Some("# Mine.\n[]\n")), ("@\n", None)]
    {
        let sandbox = Sandbox::new();
        sandbox.run(&["install", "dsh"]).ok();
        sandbox.write(PATCH, with_entry(edited));
        sandbox.run(&["uninstall", "dsh"]).ok();
        assert_eq!(std::fs::read_to_string(sandbox.path(PATCH)).ok().as_deref(), left);
    }
}

#[test]
fn a_file_that_one_more_line_would_spoil_is_left_alone() {
    for text in ["[{id: a}]\n", "key: secret\n", "--- []\n", "[\n]\n", "# Mine.\r[]\r"] {
        let sandbox = Sandbox::new();
        sandbox.write(PATCH, text);
        let ran = sandbox.run(&["install", "dsh"]);
        assert_has(&ran.err, "was left alone: line 1");
        assert!(ran.code == 1 && !ran.err.contains("secret") && !sandbox.path(MODULE).exists());
        assert_eq!(sandbox.read(PATCH), text);
    }
}

#[test]
fn the_plugin_stays_while_an_entry_of_the_users_loads_it() {
    let sandbox = Sandbox::new();
    sandbox.write(PATCH, "- insert:\n    - id: toolsplint\n      name: ../../toolsplint.mjs\n");
    sandbox.run(&["install", "dsh"]).ok();
    assert_has(sandbox.run(&["uninstall", "dsh"]).err, "remove that entry yourself");
    assert!(sandbox.path(MODULE).exists());
}

#[test]
fn doctor_sees_a_plugin_that_is_not_loaded() {
    let sandbox = Sandbox::new();
    sandbox.run(&["install", "dsh"]).ok();
    let doctor = |patch: &str| {
        sandbox.write(PATCH, with_entry(patch));
        sandbox.run(&["doctor", "dsh"])
    };
    assert_has(doctor("@\n- id: other\n  disabled: true\n").ok().out, "the plugin is in place");
    assert_has(doctor("[]\n").out, "cordis.patch.yml is missing, out of date");
    assert_has(doctor("@\n- id: toolsplint\n  disabled: true\n").out, "turns the hook off with `disabled`");
}
