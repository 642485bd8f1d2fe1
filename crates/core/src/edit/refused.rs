//! Why an edit that has found its one place is not repaired.

/// It holds a stable word for the log.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Refused(pub &'static str);

impl Refused {
    /// It replaces every occurrence, or the user has turned the repair off.
    pub const NOT_ALLOWED: Self = Self("not_allowed");
    /// The line numbers that the old text seems to have may be text, or the new text has them only in part.
    pub const UNCLEAR_NUMBERS: Self = Self("unclear_numbers");
    /// A backslash of the new text may be its own.
    pub const UNCLEAR_ESCAPES: Self = Self("unclear_escapes");
    /// It also fits where it starts or ends in the middle of a line.
    pub const SECOND_PLACE: Self = Self("second_place");
    /// The new text is in the file too, so the edit may have been made.
    pub const MAY_BE_APPLIED: Self = Self("may_be_applied");
    /// It changes only white space, which is what the model has got wrong.
    pub const ONLY_SPACE: Self = Self("only_space");
    pub const TOO_LONG: Self = Self("too_long");
    /// The new text lacks a line break that the old one starts or ends with.
    pub const JOINS_LINES: Self = Self("joins_lines");
    /// Lines that are level in the old text are not in the file, or the other way round.
    pub const OTHER_NESTING: Self = Self("other_nesting");
    /// One line, or lines that are only deleted, stand at another depth in the file.
    pub const OTHER_DEPTH: Self = Self("other_depth");
    /// A new line has an indentation that no old line has.
    pub const UNPAIRED_INDENT: Self = Self("unpaired_indent");
    /// A new line at the margin may be meant there.
    pub const AT_MARGIN: Self = Self("at_margin");
    /// The new text may have the file's indentation already.
    pub const FITS_UNSHIFTED: Self = Self("fits_unshifted");
    /// The model types quotes or dashes otherwise than the file has them, and would write one.
    pub const TYPOGRAPHY: Self = Self("typography");
}
