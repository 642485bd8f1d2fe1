//! `toolsplint hook` as a program of its own. It is a fraction of the size, so it starts sooner.

fn main() {
    toolsplint::run_hook_program();
}
