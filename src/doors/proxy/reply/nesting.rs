//! Follows the brackets and quotes of a text that comes in pieces, reading each piece once.

#[derive(Clone, Copy, Debug, Default)]
pub struct Nesting {
    depth: usize,
    /// The quote that opened the string being read.
    quote: Option<u8>,
    is_escaped: bool,
    is_closed: bool,
}

impl Nesting {
    pub fn read(&mut self, piece: &str) {
        for byte in piece.bytes() {
            match (self.quote, byte) {
                _ if self.is_escaped => self.is_escaped = false,
                (Some(_), b'\\') => self.is_escaped = true,
                (Some(quote), _) if byte == quote => self.quote = None,
                (None, b'"' | b'\'') => self.quote = Some(byte),
                (None, b'{') => self.depth += 1,
                (None, b'}') => self.depth = self.depth.saturating_sub(1),
                _ => {}
            }
            if !byte.is_ascii_whitespace() {
                self.is_closed = byte == b'}' && self.depth == 0 && self.quote.is_none();
            }
        }
    }

    /// Whether the text ends with the brace that closes an outermost object.
    pub fn is_closed(self) -> bool {
        self.is_closed
    }
}
