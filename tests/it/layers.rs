//! Imports point down the table of modules in docs/reference/architecture.md.

use std::fs;
use std::path::Path;

use regex::Regex;

use crate::support::repository;

/// A module may import those of later rows.
const LAYERS: [&[&str]; 12] = [
    &["lib", "bin", "fuzzing"],
    &["cmd"],
    &["binding"],
    &["scan", "probe"],
    &["doors"],
    &["harness"],
    &["gate"],
    &["contract", "history"],
    &["setup", "transport"],
    &["registry"],
    &["typed"],
    &["store"],
];

fn layer(module: &str) -> usize {
    let row = LAYERS.iter().position(|row| row.contains(&module));
    row.unwrap_or_else(|| panic!("`{module}` has no place in LAYERS"))
}

/// The first name of each path in a group: `a` and `d` for `{a::{b, c}, d}`.
fn heads(path: &str) -> Vec<&str> {
    let head = |text| str::split(str::trim_start(text), |c: char| c != '_' && !c.is_alphanumeric()).next().unwrap();
    if !path.starts_with('{') {
        return vec![head(path)];
    }
    let (mut found, mut depth) = (Vec::new(), 0);
    for (at, c) in path.char_indices() {
        depth += i32::from(c == '{') - i32::from(c == '}');
        if depth == 0 {
            break;
        }
        if depth == 1 && matches!(c, '{' | ',') {
            found.push(head(&path[at + 1..]));
        }
    }
    found
}

/// The modules that a file of `src/` may not import, and does.
fn wrong_imports<'a>(file: &str, source: &'a str) -> Vec<&'a str> {
    let own = file.split(['/', '.']).next().unwrap();
    let own_layer = layer(own);
    let depth = file.trim_end_matches("/mod.rs").split('/').count();
    let root = Regex::new(&format!("crate::|(super::){{{depth},}}")).unwrap();
    let names = root.find_iter(source).flat_map(|found| heads(&source[found.end()..]));
    // Other names are types that `lib.rs` exports, or a test module's own parent's.
    let modules = names.filter(|name| LAYERS.iter().any(|row| row.contains(name)));
    modules.filter(|&module| module != own && layer(module) <= own_layer).collect()
}

fn sources(folder: &Path, found: &mut Vec<(String, String)>) {
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            sources(&path, found);
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            let name = path.strip_prefix(repository("src")).unwrap().to_string_lossy().replace('\\', "/");
            found.push((name, fs::read_to_string(&path).unwrap()));
        }
    }
}

#[test]
fn no_import_runs_against_the_arrows() {
    let mut files = Vec::new();
    sources(&repository("src"), &mut files);
    assert!(files.len() > 50, "the source was not found");
    let mut wrong = Vec::new();
    for (file, source) in &files {
        wrong.extend(wrong_imports(file, source).iter().map(|module| format!("src/{file} imports {module}")));
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn an_import_upwards_or_sideways_is_found_however_it_is_written() {
    for (file, source, wrong) in [
        ("gate/mod.rs", "use crate::harness::Harness;", vec!["harness"]),
        ("gate/call.rs", "use crate::{\n    store::{cmd, scan},\n    doors::hook,\n};", vec!["doors"]),
        ("gate/call.rs", "let all = super::super::harness::ALL;", vec!["harness"]),
        ("history/log.rs", "use crate::contract;", vec!["contract"]),
        ("gate/call.rs", "use crate::{Folder, gate::Gate, registry}; use super::harness;", vec![]),
    ] {
        assert_eq!(wrong_imports(file, source), wrong, "{source}");
    }
}
