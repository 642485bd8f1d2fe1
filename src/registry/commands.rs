//! Keeps the user's rules away from the text of shell commands.

use toolsplint_core::engine::{FieldPath, Json, Tool, UserEdit, names};

/// A name that ends in one of these words holds a command, such as `start_command`.
const COMMANDS: &[&str] =
    &["command", "commands", "cmd", "cmds", "cmdline", "commandline", "script", "scripts", "entrypoint", "exec"];
const ARGUMENTS: &[&str] = &["argv", "args", "arguments"];
/// Words that may follow those and change nothing, as in `command_line`.
const FILLERS: &[&str] = &["line", "lines", "text", "string", "str", "list", "body", "content", "to", "run", "execute"];

/// Whether an edit to `field` could make a command run that the model did not write.
pub fn is_changed_by(field: &str, edit: &UserEdit) -> bool {
    match edit {
        UserEdit::Disable(_) | UserEdit::Rename(_) => false,
        UserEdit::Replace { .. } | UserEdit::Wrap | UserEdit::Unwrap => is_command(field),
        UserEdit::Default(value) => is_command(field) || value.any(&has_command),
        UserEdit::Drop => is_arguments(field),
    }
}

/// Takes from a tool that runs commands each rule that writes to a key that is renamed, or that the tool does not
/// declare. A later rule or repair could read that key as the command: an alias, say, or an envelope.
pub fn drop_indirect_rules(tool: &mut Tool) {
    if tool.hints.rules.is_empty() {
        return;
    }
    let declared = tool.schema.as_ref().and_then(|schema| schema.document().get("properties"));
    let mut renamed = Vec::new();
    let mut runs_commands =
        declared.is_some_and(has_command) || tool.hints.aliases.keys().any(|field| is_command(field));
    for rule in &tool.hints.rules {
        if let UserEdit::Rename(name) = &rule.edit {
            renamed.extend(FieldPath::keys_of(&rule.field).next_back().map(str::to_owned));
            runs_commands |= is_command(name) || is_command(&rule.field);
        }
    }
    if !runs_commands {
        return;
    }
    tool.hints.rules.retain(|rule| {
        let written = match &rule.edit {
            UserEdit::Disable(_) | UserEdit::Drop => return true,
            UserEdit::Rename(name) if !rule.field.contains('.') => name,
            UserEdit::Rename(_) => &rule.field,
            _ if FieldPath::keys_of(&rule.field).any(|key| renamed.iter().any(|old| old == key)) => return false,
            _ => &rule.field,
        };
        let outermost = FieldPath::keys_of(written).next().unwrap_or_default();
        is_command(written) || declared.is_some_and(|declared| declared.get(outermost).is_some())
    });
}

fn has_command(value: &Json) -> bool {
    value.as_object().is_some_and(|members| members.keys().any(|key| is_command(key)))
}

/// Whether a field, such as `steps[].command`, is a command or a part of one.
fn is_command(field: &str) -> bool {
    FieldPath::keys_of(field).any(|key| ends_in(key, COMMANDS)) || is_arguments(field)
}

/// Only the last key counts, since `args.path` is a path.
fn is_arguments(field: &str) -> bool {
    FieldPath::keys_of(field).next_back().is_some_and(|key| ends_in(key, ARGUMENTS))
}

fn ends_in(key: &str, list: &[&str]) -> bool {
    let words = names::words(key);
    let last = words.iter().rfind(|word| !FILLERS.contains(&word.as_str()));
    last.is_some_and(|word| list.contains(&word.as_str()))
}
