//! Kilo, which is OpenCode under other names, and runs the same plugin.

use super::About;
use super::opencode::{OPENCODE, OpenCode};

pub const KILO: OpenCode = OpenCode {
    about: About { name: "kilo", title: "Kilo", program: "kilo", folder: (".kilo", None), ..OPENCODE.about },
    file_variable: "KILO_CONFIG",
    inline_variable: "KILO_CONFIG_CONTENT",
};
