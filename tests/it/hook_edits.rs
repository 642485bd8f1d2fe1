//! Edits at the hook and the plugins: the earlier calls of a response, and when a file is quoted.

use serde_json::{Value, json};

use crate::support::{Sandbox, assert_has, before, context, denial, merged, rewritten};

const FILE: &str = "def f():\n\tx = 1\n\ty = 2\n\treturn x\n";
const NOT_FOUND: &str = "<tool_use_error>String to replace not found in file.\nString: x</tool_use_error>";

fn with_file(config: &str) -> Sandbox {
    let sandbox = Sandbox::with_config(config);
    sandbox.write("project/a.py", FILE);
    sandbox
}

fn edit(old: &str, new: &str) -> Value {
    json!({"file_path": "a.py", "old_string": old, "new_string": new})
}

fn event(name: &str, tool: &str, input: Value) -> Value {
    merged(before(tool, input), json!({"hook_event_name": name}))
}

fn hook(sandbox: &Sandbox, harness: &str, payload: &Value) -> Value {
    sandbox.feed(&["hook", harness], payload.to_string()).ok().json()
}

/// The old text that the plugin is told to send, if it is to change the call.
fn ask_plugin(sandbox: &Sandbox, earlier: &[(&str, &Value)], tool: &str, input: &Value) -> Option<String> {
    let calls = Vec::from_iter(earlier.iter().map(|(tool, input)| json!({"tool_name": tool, "tool_input": input})));
    let more = json!({"earlier_calls": calls, "tool_use_id": earlier.len().to_string()});
    let reply = sandbox.hook(&merged(event("PluginStep", tool, input.clone()), more));
    let input: Value = serde_json::from_str(reply["calls"][0]["input"].as_str()?).unwrap();
    Some(input["old_string"].as_str().unwrap_or_default().to_owned())
}

#[test]
fn an_earlier_edit_counts_once_whether_or_not_it_is_on_disk() {
    // Its old text still fits afterwards, so the file alone does not show whether it has run.
    let first = edit("\tx = 1\n", "\tx = 1\n\tlog()\n");
    let second = edit("    x = 1\n    log()\n    y = 2", "    x = 1\n    log()\n    y = 3");
    let meant = Some("\tx = 1\n\tlog()\n\ty = 2");
    for (on_disk, expected) in [
        (FILE.to_owned(), meant),
        (FILE.replace("\ty", "\tlog()\n\ty"), meant),
        (FILE.replace("return x", "return y"), None),
    ] {
        let sandbox = with_file("");
        assert_eq!(ask_plugin(&sandbox, &[], "Edit", &first), None);
        sandbox.write("project/a.py", &on_disk);
        assert_eq!(ask_plugin(&sandbox, &[("Edit", &first)], "Edit", &second).as_deref(), expected, "{on_disk}");
    }
}

#[test]
fn an_edit_that_fits_only_after_an_earlier_one_is_not_bent_to_the_file_as_it_is_now() {
    let (first, second) = (edit("\ty = 2", "    y = 2"), edit("    y = 2", "    y = 3"));
    let sandbox = with_file("");
    assert!(ask_plugin(&sandbox, &[], "Edit", &second).is_some());
    ask_plugin(&sandbox, &[], "Edit", &first);
    assert_eq!(ask_plugin(&sandbox, &[("Edit", &first)], "Edit", &second), None);

    // A plugin that sends no earlier calls along.
    let sandbox = with_file("");
    sandbox.hook(&event("PluginStep", "Edit", first));
    assert_eq!(sandbox.hook(&event("PluginStep", "Edit", second)), Value::Null);
}

#[test]
fn after_a_command_an_edit_is_left_alone_until_the_command_has_ended() {
    let (sandbox, command, near) = (with_file(""), json!({"command": "fmt"}), edit("    y = 2", "    y = 3"));
    ask_plugin(&sandbox, &[], "Bash", &command);
    assert_eq!(ask_plugin(&sandbox, &[("Bash", &command)], "Edit", &near), None);
    let create = json!({"command": "create", "path": "b.py", "file_text": "x"});
    assert_eq!(ask_plugin(&sandbox, &[("Bash", &command)], "str_replace_editor", &create), None);

    assert!(ask_plugin(&sandbox, &[], "str_replace_editor", &create).is_some());
    ask_plugin(&sandbox, &[], "Bash", &command);
    sandbox.hook(&merged(event("PostToolUse", "Bash", command.clone()), json!({"tool_use_id": "0"})));
    assert!(ask_plugin(&sandbox, &[("Bash", &command)], "Edit", &near).is_some());
}

#[test]
fn copilots_second_edit_of_a_file_is_left_alone_until_the_response_has_run() {
    let sandbox = with_file("");
    let call = |old, new| json!({"sessionId": "s", "toolName": "edit", "toolArgs": {"path": "a.py", "old_str": old, "new_str": new}});
    let (first, second) = (call("\ty = 2", "    y = 2"), call("    y = 2", "    y = 3"));
    hook(&sandbox, "copilot", &first);
    assert_eq!(hook(&sandbox, "copilot", &second), Value::Null);
    hook(&sandbox, "copilot", &merged(first, json!({"error": "Permission denied"})));
    assert_eq!(hook(&sandbox, "copilot", &second)["modifiedArgs"]["old_str"], "\ty = 2");
}

#[test]
fn each_call_in_a_text_meets_the_file_as_those_before_it_leave_it() {
    let recovered = |edits: &[Value]| {
        let markup = |edit| format!("<tool_call>{}</tool_call>\n", json!({"name": "Edit", "arguments": edit}));
        let step = json!({"hook_event_name": "PluginStep", "last_assistant_message": String::from_iter(edits.iter().map(markup))});
        let reply = with_file("leaked_calls = 'recover'").hook(&step);
        let input = |call: &Value| serde_json::from_str::<Value>(call["input"].as_str().unwrap()).unwrap();
        Vec::from_iter(reply["calls"].as_array().into_iter().flatten().map(input))
    };
    for edits in [
        [edit("\ty = 2", "    y = 2"), edit("    y = 2", "    y = 3")],
        [edit("y = 2", "z = 7"), edit("z = 7", "z = 8")],
    ] {
        assert_eq!(recovered(&edits), edits);
    }
    assert_eq!(recovered(&[edit("    y = 2", "    y = 3")]), [edit("\ty = 2", "\ty = 3")]);
    assert!(recovered(&[edit("z = 7", "z = 8")]).is_empty());
}

fn misremembered() -> Value {
    edit("\tx = 1\n\ty = 99", "\tx = 5\n\ty = 99")
}

fn rejected(error: &str) -> Value {
    let call = merged(before("Edit", misremembered()), json!({"tool_response": error}));
    json!({"hook_event_name": "PostToolBatch", "session_id": "s", "tool_calls": [call]})
}

#[test]
fn a_file_is_quoted_only_to_the_agent_that_read_it_and_only_after_the_harness_has_looked() {
    let sandbox = with_file("");
    let is_quoted = |payload: Value| {
        let reply = sandbox.hook(&payload);
        assert_has(context(&reply), "line 3 differs");
        context(&reply).contains("3|\ty = 2")
    };
    let read = |name| event(name, "Read", json!({"file_path": sandbox.path("project/a.py")}));
    sandbox.hook(&read("PreToolUse"));
    sandbox.hook(&read("PostToolUseFailure"));
    sandbox.hook(&merged(read("PostToolUse"), json!({"agent_id": "sub"})));
    assert!(!is_quoted(rejected(NOT_FOUND)));

    sandbox.hook(&read("PostToolUse"));
    assert!(is_quoted(rejected(NOT_FOUND)));
    assert!(!is_quoted(rejected("<tool_use_error>Denied.\nString to replace not found</tool_use_error>")));
    assert!(!is_quoted(merged(rejected(NOT_FOUND), json!({"agent_id": "other"}))));
    assert!(!is_quoted(before("Edit", misremembered())));

    assert_eq!(sandbox.events().iter().filter(|event| event["cause"] == "missed_edit").count(), 5);
    assert!(sandbox.files("ours").iter().all(|file| !sandbox.read(file).contains("a.py")));
}

#[test]
fn each_harnesss_own_words_for_a_miss_bring_the_lines_and_the_miss_is_logged_once() {
    let (snake, camel) = (["file_path", "old_string", "new_string"], ["filePath", "oldString", "newString"]);
    for (harness, read, tool, [path, old, new], error) in [
        ("opencode", "read", "edit", camel, "Could not find oldString in the file. It must match exactly"),
        ("copilot", "view", "edit", ["path", "old_str", "new_str"], "No match found"),
        ("gemini", "read_file", "replace", snake, "Could not find an exact match for 'old_string' in 'a.py'."),
        ("qwen-code", "read_file", "edit", snake, "Failed to edit, 0 occurrences found for old_string in a.py."),
    ] {
        let sandbox = with_file("");
        hook(&sandbox, harness, &event("PostToolUse", read, json!({path: "a.py"})));
        let input = json!({path: "a.py", old: "\tx = 1\n\ty = 99", new: "\tx = 5", "instruction": "Set x."});
        assert!(!hook(&sandbox, harness, &before(tool, input.clone())).to_string().contains("y = 2"));
        let failure = merged(event("PostToolUseFailure", tool, input), json!({"error": error}));
        assert_has(hook(&sandbox, harness, &failure), r"3|\ty = 2");
        assert_eq!(Vec::from_iter(sandbox.events().iter().map(|event| &event["cause"])), ["missed_edit"], "{harness}");
    }
}

#[test]
fn where_the_harness_would_guess_the_model_is_told_the_line_or_the_call_is_stopped() {
    let call = before("edit", json!({"filePath": "a.py", "oldString": "\tx = 1\n\ty = 99", "newString": "\tx = 5"}));
    let reply = hook(&with_file(""), "opencode", &call);
    assert_has(context(&reply), "line 3 differs");
    assert_eq!(rewritten(&reply), &Value::Null);
    let reply = hook(&with_file("[tools.edit]\non_invalid = 'deny'"), "opencode", &call);
    assert_has(denial(&reply).unwrap(), "line 3 differs");

    let sandbox = with_file("");
    assert_eq!(sandbox.hook(&event("BeforeTool", "replace", misremembered())), Value::Null);
    assert_has(context(&sandbox.hook(&event("AfterTool", "replace", misremembered()))), "line 3 differs");
}
