//! The tool loop of a small agent, fed the kind of calls that open models make. Run it with
//! `cargo run --example agent`.

use schemars::JsonSchema;
use serde::Deserialize;
use toolsplint::{Executor, FilePath};

#[derive(Deserialize, JsonSchema)]
struct ReadFile {
    path: FilePath,
    offset: Option<usize>,
    limit: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
struct Tag {
    tags: Vec<String>,
}

fn read_file(call: ReadFile) -> String {
    let lines = call.offset.zip(call.limit).map(|(offset, limit)| format!("{limit} lines from line {offset} of "));
    format!("would read {}{}", lines.unwrap_or_default(), call.path.display())
}

fn main() {
    let tools = Executor::new()
        .tool_with_defaults("read_file", [("offset", 0), ("limit", 2000)], read_file)
        .tool("tag", |call: Tag| format!("would tag with {}", call.tags.join(" and ")));

    for (name, arguments) in [
        ("read_file", r#"{"path": "[notes.md](http://notes.md)", "limit": "30"}"#),
        ("functions.tag", r#"{"tags": "[\"red\", \"oak\"]"}"#),
        ("tag", r#"{"tags": "red, oak"}"#),
    ] {
        // Either way, this is the text that goes back to the model as the tool's result.
        let result = match tools.dispatch(name, arguments) {
            Ok(done) => [done.value].into_iter().chain(done.note).collect::<Vec<_>>().join("\n"),
            Err(retry) => retry.to_string(),
        };
        println!("> {name} {arguments}\n{result}\n");
    }
}

#[test]
fn runs() {
    main();
    assert_eq!(
        read_file(ReadFile { path: "a".into(), offset: Some(0), limit: Some(3) }),
        "would read 3 lines from line 0 of a"
    );
}
