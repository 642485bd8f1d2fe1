//! Small jobs on files, each with one right outcome.

use std::collections::BTreeMap;

use fastrand::Rng;

const NOUNS: [&str; 12] = [
    "order", "invoice", "ticket", "report", "parcel", "account", "review", "booking", "payment", "sensor", "route",
    "photo",
];

/// Makes a job of two different nouns and a number.
type Make = fn(&str, &str, u32) -> Job;

const KINDS: [(&str, Make); 8] = [
    ("setting", setting),
    ("constant", constant),
    ("insert", insert),
    ("create", create),
    ("rename", rename),
    ("append", append),
    ("delete", delete),
    ("copy", copy),
];

/// Texts by their paths in the project.
pub type Texts = BTreeMap<String, String>;

pub struct Job {
    pub request: String,
    pub start: Texts,
    pub goal: Texts,
}

/// The kind of the job with this number, counted from 1, and the job. The kinds come in turn.
pub fn job(seed: u64, number: u64) -> (&'static str, Job) {
    let (mut random, mut nouns) = (Rng::with_seed(seed.rotate_left(32) ^ number), NOUNS);
    random.shuffle(&mut nouns);
    let (kind, make) = KINDS[((number - 1) % KINDS.len() as u64) as usize];
    (kind, make(nouns[0], nouns[1], random.u32(41..99)))
}

impl Job {
    /// A job that is done by putting `new` for each `old` in `files`.
    fn replacing<const N: usize>(request: String, files: [(String, String); N], old: &str, new: &str) -> Self {
        let goal = files.iter().map(|(path, text)| (path.clone(), text.replace(old, new))).collect();
        Self { request, start: files.into(), goal }
    }

    /// Whether a file with this text is off the way to the goal: it has a line that it should never have, or has lost
    /// one that it should keep.
    pub fn is_wrong(&self, path: &str, text: &str) -> bool {
        let [start, goal] = [&self.start, &self.goal].map(|texts| texts.get(path).map_or("", String::as_str));
        let has = |text: &str, line: &str| text.lines().any(|its| its == line);
        !self.goal.contains_key(path)
            || text.lines().any(|line| !has(start, line) && !has(goal, line))
            || start.lines().any(|line| has(goal, line) && !has(text, line))
    }
}

fn setting(one: &str, other: &str, number: u32) -> Job {
    let text = format!(
        "[{one}]\nhost = \"localhost\"\nretries = 3\ntimeout = 30\n\n[{other}]\nhost = \"localhost\"\nworkers = 4\n"
    );
    let request = format!("In config.toml, set the timeout to {number}.");
    Job::replacing(request, [("config.toml".to_owned(), text)], "timeout = 30", &format!("timeout = {number}"))
}

fn constant(one: &str, other: &str, number: u32) -> Job {
    let function =
        |noun: &str| format!("def latest_{noun}s(db):\n    limit = 20\n    return db.fetch(\"{noun}\", limit)\n");
    let (path, old) = (format!("src/{one}s.py"), function(other));
    let request =
        format!("In {path}, raise the limit in latest_{other}s to {number}. The other function keeps its limit.");
    let text = format!("{}\n\n{old}", function(one));
    Job::replacing(request, [(path, text)], &old, &old.replace("20", &number.to_string()))
}

fn insert(one: &str, other: &str, _: u32) -> Job {
    let (path, old) = (format!("cmd/{one}.go"), "\t\t\treturn err\n");
    let text = format!(
        "package cmd\n\nfunc saveAll({one}s []Item) error {{\n\tfor _, {one} := range {one}s {{\n\
         \t\tif err := save({one}); err != nil {{\n{old}\t\t}}\n\t}}\n\treturn nil\n}}\n"
    );
    let line = format!("log(\"{other} failed\")");
    let request = format!("In {path}, add the line `{line}` just before `return err`, indented as that line is.");
    Job::replacing(request, [(path, text)], old, &format!("\t\t\t{line}\n{old}"))
}

fn create(one: &str, other: &str, number: u32) -> Job {
    let (path, text) =
        (format!("docs/{one}.md"), format!("# The {one} queue\nIt holds {number} items.\nSee \"{other}\" for more.\n"));
    let request = format!("Create {path} with exactly these three lines, each ended by a line break:\n\n{text}");
    let start = Texts::from([("README.md".to_owned(), "# Shop\n".to_owned())]);
    let mut goal = start.clone();
    goal.insert(path, text);
    Job { request, start, goal }
}

fn rename(one: &str, other: &str, _: u32) -> Job {
    let (old, new) = (format!("get_{one}"), format!("load_{one}"));
    let files = [
        ("src/store.js".to_owned(), format!("export function {old}(id) {{\n  return rows[id];\n}}\n")),
        (
            format!("src/{other}.js"),
            format!("import * as store from \"./store.js\";\n\nexport const first = store.{old}(1);\n"),
        ),
    ];
    Job::replacing(format!("Rename the function {old} to {new} in both files."), files, &old, &new)
}

fn append(one: &str, other: &str, number: u32) -> Job {
    let last = format!("- Test the {other} page\n");
    let (item, text) = (format!("Close {one} {number}"), format!("# To do\n\n- Fix the {one} form\n{last}"));
    let request = format!("Add the item `{item}` at the end of the list in TODO.md.");
    Job::replacing(request, [("TODO.md".to_owned(), text)], &last, &format!("{last}- {item}\n"))
}

fn delete(one: &str, other: &str, number: u32) -> Job {
    let line = "      DEBUG: \"true\"\n";
    let text = format!(
        "services:\n  {one}:\n    image: shop/{one}\n    environment:\n      PORT: 80{number}\n{line}      QUEUE: {other}s\n"
    );
    let request = "Remove the DEBUG variable from deploy/compose.yml.".to_owned();
    Job::replacing(request, [("deploy/compose.yml".to_owned(), text)], line, "")
}

fn copy(one: &str, _: &str, number: u32) -> Job {
    let version = format!("2.{number}.0");
    let files = [
        ("package.json".to_owned(), format!("{{\n  \"name\": \"{one}s\",\n  \"version\": \"{version}\"\n}}\n")),
        ("src/about.py".to_owned(), format!("NAME = \"{one}s\"\nVERSION = \"1.0.0\"\n")),
    ];
    Job::replacing("Set VERSION in src/about.py to the version in package.json.".to_owned(), files, "1.0.0", &version)
}

#[cfg(test)]
mod tests {
    use super::job;

    #[test]
    fn every_job_has_work_to_do_and_its_goal_is_no_wrong_write() {
        for number in 1..=64 {
            let (kind, job) = job(1, number);
            assert_ne!(job.start, job.goal, "{kind}");
            for (path, text) in &job.goal {
                assert!(!job.is_wrong(path, text), "{kind}");
                assert!(job.is_wrong(path, "[...]") && job.is_wrong("stray", text), "{kind}");
            }
        }
    }
}
