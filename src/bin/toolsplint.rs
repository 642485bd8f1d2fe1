//! The `toolsplint` command.

fn main() -> std::process::ExitCode {
    toolsplint::run_command_line()
}
