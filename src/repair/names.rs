//! What the name of a field says about it. Every word list of the engine is here, folded as by [`fold`].

const PATHS: &[&str] = &["cwd", "workdir", "dir", "dirs", "directory", "directories", "file", "files", "filename"];
/// A name that ends in one of these words is a path, such as `notebook_path`.
const PATH_ENDINGS: &[&str] = &["path", "paths", "filepath", "filepaths", "filename", "filenames", "dir", "directory"];
/// These make a `path` something other than a file's.
const OTHER_PATHS: &[&str] = &["json", "x", "jmes", "key", "field", "object", "property", "url", "api", "svg", "sort"];

const FILE_CONTENT: &[&str] = &["content", "contents", "filetext", "filecontent", "filecontents", "text", "body"];
const CONTENT: &[&str] = &[
    "command",
    "cmd",
    "script",
    "code",
    "source",
    "patch",
    "patchtext",
    "diff",
    "input",
    "chars",
    "prompt",
    "message",
    "description",
    "comment",
    "old",
    "new",
    "search",
    "replace",
    "replacement",
    "sql",
    "html",
    "markdown",
    "pattern",
    "regex",
    "query",
    "replacewith",
];
/// A name that ends in one of these words is content, such as `new_string`.
const CONTENT_ENDINGS: &[&str] = &["content", "contents", "text", "body", "string", "str", "source", "command", "json"];
/// What lies under these is the user's record, where a null or a string means what it says.
const DATA: &[&str] = &[
    "data",
    "fields",
    "values",
    "value",
    "record",
    "document",
    "payload",
    "set",
    "update",
    "metadata",
    "properties",
    "where",
    "env",
    "variables",
    "headers",
    "row",
    "rows",
    "records",
    "documents",
];

const ARGV: &[&str] =
    &["command", "cmd", "argv", "args", "arguments", "flags", "prefixrule", "entrypoint", "cmdline", "commandline"];
const SINGLE_WORDS: &[&str] =
    &["ids", "urls", "uris", "emails", "domains", "hosts", "packages", "usernames", "assignees", "reviewers", "scopes"];
const PAGING: &[&str] = &[
    "limit",
    "offset",
    "cursor",
    "page",
    "perpage",
    "pagesize",
    "pagetoken",
    "nextcursor",
    "startcursor",
    "head",
    "headlimit",
    "tail",
    "skip",
    "maxresults",
    "topk",
    "sort",
    "sortby",
    "sortorder",
    "orderby",
    "glob",
    "filter",
    "excludepatterns",
    "includepatterns",
];
const LISTS: &[&str] = &[
    "paths",
    "filepaths",
    "files",
    "ids",
    "tags",
    "edits",
    "labels",
    "urls",
    "names",
    "todos",
    "excludepatterns",
    "includepatterns",
];

/// Keys that add nothing to the value under them.
const WRAPPERS: &[&str] = &["item", "items", "value", "values", "query"];
const ENVELOPES: &[&str] =
    &["arguments", "args", "parameters", "params", "input", "toolinput", "kwargs", "properties", "function"];
/// Keys that may stand beside an envelope, to repeat the name of the tool.
const TOOL_LABELS: &[&str] = &["name", "tool", "toolname", "function", "recipientname"];
/// Envelopes that can only be meant as the whole of the arguments, even around a bare value.
const PLAIN_ENVELOPES: &[&str] = &["arguments", "input", "toolinput"];
/// Nearly every object has these, so one object's are not another's.
const ATTRIBUTES: &[&str] = &["id", "name", "type", "email", "url"];
const OPTION_GROUPS: &[&str] = &["options", "opts", "config", "settings"];

/// Names that mean the same in the tools that models were trained on.
const ALIASES: &[&[&str]] = &[
    &["path", "filepath", "file", "filename", "absolutepath", "targetfile"],
    &["path", "dir", "directory", "dirpath", "directorypath", "folder"],
    &["paths", "filepaths", "files", "filenames"],
    &["command", "cmd"],
    &["commands", "cmds"],
    &["content", "contents", "text", "filetext", "filecontent"],
    &["oldstring", "oldstr", "oldtext"],
    &["newstring", "newstr", "newtext"],
    &["query", "q", "searchquery"],
    &["pattern", "regex"],
    &["url", "uri"],
    &["cwd", "workdir", "workingdir", "workingdirectory"],
    &["patch", "patchtext"],
    &["sql", "sqlquery"],
    &["repo", "repository"],
    &["source", "src"],
    &["destination", "dest", "dst"],
];

/// Words that a name can gain or lose and still mean the same: `search` in `search_query`.
const FILLER_WORDS: &[&str] =
    &["search", "shell", "text", "string", "str", "value", "list", "full", "the", "is", "run", "in"];
/// What is known by its name, so that `repo_name` is `repo`. A `command_name` is no command, nor a `to_name` an address.
const NAMED: &[&str] = &[
    "agent",
    "branch",
    "bucket",
    "channel",
    "city",
    "class",
    "cluster",
    "collection",
    "column",
    "container",
    "database",
    "dataset",
    "db",
    "deployment",
    "file",
    "folder",
    "function",
    "host",
    "image",
    "index",
    "label",
    "library",
    "method",
    "model",
    "module",
    "namespace",
    "network",
    "org",
    "package",
    "pod",
    "project",
    "queue",
    "repo",
    "repository",
    "server",
    "service",
    "sheet",
    "skill",
    "symbol",
    "table",
    "tag",
    "tool",
    "topic",
    "user",
    "volume",
    "workspace",
];
/// Words that make a name mean something else: `exclude` in `exclude_path`.
const LOADED_WORDS: &[&str] = &[
    "no", "not", "non", "exclude", "excluded", "ignore", "skip", "without", "except", "disable", "delete", "remove",
    "old", "new", "previous", "prev", "next", "first", "last", "parent", "child", "min", "max", "start", "end", "from",
    "to", "before", "after", "other", "backup", "dry", "ms", "seconds", "minutes", "bytes",
];

const NULL_WORDS: &[&str] = &["null", "None"];
const SECOND_THOUGHTS: &[&str] = &[
    "no",
    "not",
    "never",
    "wait",
    "actually",
    "instead",
    "but",
    "also",
    "only",
    "sorry",
    "oops",
    "with",
    "set",
    "use",
    "ignore",
    "disregard",
    "cancel",
    "skip",
    "stop",
    "if",
    "unless",
    "after",
    "before",
    "until",
    "when",
    "background",
];

/// Lower case and without separators, so that `filePath` and `file_path` compare equal.
pub fn fold(name: &str) -> String {
    name.chars().filter(|c| !matches!(c, '_' | '-' | ' ')).flat_map(char::to_lowercase).collect()
}

/// The words of a name in snake, kebab or camel case.
pub fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut after_lower = false;
    for c in name.chars() {
        if c.is_uppercase() && after_lower {
            spaced.push(' ');
        }
        after_lower = c.is_lowercase() || c.is_ascii_digit();
        spaced.extend(c.to_lowercase());
    }
    spaced.split(['_', '-', ' ', '.']).filter(|word| !word.is_empty()).map(str::to_owned).collect()
}

fn among(list: &[&str], name: &str) -> bool {
    list.contains(&fold(name).as_str())
}

fn ends_among(list: &[&str], name: &str) -> bool {
    words(name).last().is_some_and(|word| list.contains(&word.as_str()))
}

pub fn is_path(name: &str) -> bool {
    let is_other = || words(name).iter().rev().nth(1).is_some_and(|word| OTHER_PATHS.contains(&word.as_str()));
    among(PATHS, name) || (ends_among(PATH_ENDINGS, name) && !is_other())
}

pub fn is_content(name: &str) -> bool {
    is_file_content(name) || among(CONTENT, name) || ends_among(CONTENT_ENDINGS, name)
}

/// Content that no hint can turn into a path: a tool may well call its path `source` or `input`.
pub fn is_always_content(name: &str) -> bool {
    is_content(name) && !among(&["source", "input", "old", "new", "pattern"], name)
}

pub fn is_file_content(name: &str) -> bool {
    among(FILE_CONTENT, name)
}

pub fn is_data(name: &str) -> bool {
    among(DATA, name) || name.starts_with('$')
}

pub fn is_argv(name: &str) -> bool {
    among(ARGV, name) || ends_among(&["args", "argv", "command"], name)
}

/// Whether the items of such a list have no spaces in them.
pub fn holds_single_words(name: &str) -> bool {
    ends_among(SINGLE_WORDS, name)
}

pub fn is_paging(name: &str) -> bool {
    among(PAGING, name)
}

pub fn is_list(name: &str) -> bool {
    among(LISTS, name) || ends_among(&["ids", "paths"], name)
}

pub fn is_wrapper(name: &str) -> bool {
    among(WRAPPERS, name)
}

pub fn is_envelope(name: &str) -> bool {
    among(ENVELOPES, name)
}

pub fn is_plain_envelope(name: &str) -> bool {
    among(PLAIN_ENVELOPES, name)
}

pub fn is_attribute(name: &str) -> bool {
    among(ATTRIBUTES, name)
}

pub fn has_loaded_word(name: &str) -> bool {
    words(name).iter().any(|word| is_loaded_word(word))
}

pub fn is_tool_label(name: &str) -> bool {
    among(TOOL_LABELS, name)
}

pub fn is_option_group(name: &str) -> bool {
    among(OPTION_GROUPS, name)
}

pub fn is_filler_word(word: &str) -> bool {
    FILLER_WORDS.contains(&word)
}

pub fn is_known_by_name(word: &str) -> bool {
    NAMED.contains(&word)
}

pub fn is_loaded_word(word: &str) -> bool {
    LOADED_WORDS.contains(&word)
}

pub fn is_null_word(text: &str) -> bool {
    NULL_WORDS.contains(&text.trim())
}

/// Whether `text` may be someone's way to write "nothing", and so must not become a list's only item.
pub fn may_mean_nothing(text: &str) -> bool {
    ["", "null", "none", "nil", "undefined", "no"].iter().any(|word| text.trim().eq_ignore_ascii_case(word))
}

/// Whether the tool takes a patch as its only text.
pub fn is_patch_tool(name: &str) -> bool {
    fold(name).ends_with("applypatch")
}

pub fn are_aliases(a: &str, b: &str) -> bool {
    let (a, b) = (fold(a), fold(b));
    ALIASES.iter().any(|group| group.contains(&a.as_str()) && group.contains(&b.as_str()))
}

/// What `name` may be the plural of.
pub fn singulars(name: &str) -> Vec<String> {
    let name = fold(name);
    let endings = [("s", ""), ("es", ""), ("ies", "y")];
    endings.iter().filter_map(|(plural, one)| Some(format!("{}{one}", name.strip_suffix(plural)?))).collect()
}

/// Whether `name` looks like the name of a field, and not like a value that strayed into its place.
pub fn is_identifier(name: &str) -> bool {
    name.len() <= 64 && name.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '_' | '-' | '$'))
}

/// Whether a remark with this word in it may take back or amend the call before it.
pub fn is_second_thought(word: &str) -> bool {
    among(SECOND_THOUGHTS, word) || word.ends_with("n't")
}
