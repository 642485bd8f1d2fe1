//! The text of files as a transcript shows it. Today's disk says nothing of what a past edit found.

use std::path::{Component, Path, PathBuf};

use indexmap::IndexMap;

use crate::gate::errors::{Ending, Meaning, first_line};
use crate::harness::transcript::FoundFile;
use toolsplint_core::engine::{Files, FilesAhead, Job, Json, Role, Slot, Tool, syntax};

/// The doors read no larger file either.
const LARGEST_FILE: usize = 4 << 20;
/// Beyond either of these, the files that were seen longest ago are forgotten.
const MOST_BYTES: usize = 32 << 20;
const MOST_FILES: usize = 1000;

/// Built-in tools that write none of the project's files, although they have no role or verb that says so.
const HARMLESS: [&str; 9] = [
    "AskUserQuestion",
    "question",
    "TaskCreate",
    "TaskGet",
    "TaskList",
    "TaskUpdate",
    "TodoWrite",
    "ToolSearch",
    "WebFetch",
];

#[derive(Default)]
pub struct PastFiles {
    /// Relative paths start from here.
    pub(super) folder: PathBuf,
    texts: IndexMap<PathBuf, String>,
}

impl PastFiles {
    pub(super) fn forget_all(&mut self) {
        self.texts.clear();
    }

    /// Takes in what a call has found in its file, if that is the whole of it.
    pub(super) fn learn(&mut self, tool: &Tool, arguments: &str, found: FoundFile) {
        let (Some(role), Ok(arguments)) = (tool.role(), syntax::strict(arguments)) else { return };
        let is_only_path = || has_only(&arguments, |key| role.field(Slot::Path) == Some(key));
        let is_whole = match role.job {
            Job::Read => found.is_whole || (is_only_path() && !tool.is_of_server()),
            Job::Edit => found.is_whole,
            _ => false,
        };
        if is_whole && let Some(path) = path_of(tool, &role, &arguments) {
            self.keep(self.key(path), found.text);
        }
    }

    /// Takes account of what a call has done. With no `ending`, it may have done anything that it could.
    pub(super) fn after(&mut self, tool: &Tool, arguments: &str, ending: Option<&Ending>) {
        if tool.only_reads() || HARMLESS.iter().any(|name| name.eq_ignore_ascii_case(&tool.name)) {
            return;
        }
        let arguments = syntax::strict(arguments).unwrap_or_default();
        let role = tool.role().filter(|role| matches!(role.job, Job::Edit | Job::Write));
        let Some((role, path)) = role.as_ref().and_then(|role| Some((role, path_of(tool, role, &arguments)?))) else {
            if !matches!(ending, Some(Ending::Rejected(_))) {
                self.forget_all();
            }
            return;
        };
        let text = match ending {
            Some(Ending::Succeeded) if role.job == Job::Edit => {
                let mut ahead = FilesAhead::of(self);
                ahead.after(tool, Some(&arguments));
                ahead.read(path)
            }
            // Any other key, such as `append`, may change what is written.
            Some(Ending::Succeeded) if has_only(&arguments, |key| role.fields.values().any(|field| field == key)) => {
                role.text(Slot::Content, &arguments).map(str::to_owned)
            }
            Some(Ending::Failed(error) | Ending::Rejected(error)) if leaves_file(error) => return,
            // Any other error may be that the file has changed since it was read.
            _ => None,
        };
        let key = self.key(path);
        // A file with the same text may be this one, under another path.
        if let Some(before) = self.texts.shift_remove(&key) {
            self.texts.retain(|_, other| *other != before);
        }
        if let Some(text) = text {
            self.keep(key, text);
        }
    }

    fn keep(&mut self, key: PathBuf, text: String) {
        self.texts.shift_remove(&key);
        if text.len() <= LARGEST_FILE {
            self.texts.insert(key, text);
        }
        let size = |(path, text): (&PathBuf, &String)| path.as_os_str().len() + text.len();
        while self.texts.len() > MOST_FILES || self.texts.iter().map(size).sum::<usize>() > MOST_BYTES {
            self.texts.shift_remove_index(0);
        }
    }

    /// The same for `a.py`, `./a.py` and `/project/src/../a.py`.
    fn key(&self, path: &str) -> PathBuf {
        let mut key = PathBuf::new();
        for part in self.folder.join(path).components() {
            match part {
                Component::CurDir => {}
                Component::ParentDir if key.file_name().is_some() => drop(key.pop()),
                part => key.push(part),
            }
        }
        key
    }
}

impl Files for PastFiles {
    fn exists(&self, path: &str) -> bool {
        self.texts.contains_key(&self.key(path))
    }

    fn read(&self, path: &str) -> Option<String> {
        self.texts.get(&self.key(path)).cloned()
    }
}

/// The file of a call. A server has a working folder of its own, so its relative paths are not ours.
pub(super) fn path_of<'j>(tool: &Tool, role: &Role, arguments: &'j Json) -> Option<&'j str> {
    role.text(Slot::Path, arguments).filter(|path| !tool.is_of_server() || Path::new(path).has_root())
}

/// Whether every key that has a value is one of these.
fn has_only(arguments: &Json, is_expected: impl Fn(&str) -> bool) -> bool {
    arguments.as_object().is_some_and(|all| all.iter().all(|(key, value)| *value == Json::Null || is_expected(key)))
}

/// Whether the error of an edit or a write shows that the file is as it was.
fn leaves_file(error: &str) -> bool {
    let first_line = first_line(error);
    let errors = crate::harness::capabilities(None).errors;
    errors.say(Meaning::TextNotFound, first_line) || errors.say(Meaning::BadArguments, first_line)
}

#[cfg(test)]
mod tests {
    use super::{Files, LARGEST_FILE, MOST_BYTES, PastFiles};

    #[test]
    fn the_oldest_files_make_room_and_a_huge_one_is_not_kept() {
        let (mut files, most) = (PastFiles::default(), MOST_BYTES / LARGEST_FILE);
        for number in 0..most {
            files.keep(number.to_string().into(), "x".repeat(LARGEST_FILE));
        }
        files.keep("2".into(), "x".repeat(LARGEST_FILE + 1));
        assert_eq!(["0", "1", "2", "3"].map(|path| files.exists(path)), [false, true, false, true]);
    }
}
