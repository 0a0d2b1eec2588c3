//! Makes names from an image safe to show on a terminal.

use std::ffi::OsStr;
use std::fmt::Write;
use std::io;

/// Spells control characters and bytes that are not UTF-8 as `\xNN`, and keeps the rest.
pub fn escape(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        for character in chunk.valid().chars() {
            if character.is_control() || reorders_text(character) {
                push_hex(&mut text, character.encode_utf8(&mut [0; 4]).as_bytes());
            } else {
                text.push(character);
            }
        }
        push_hex(&mut text, chunk.invalid());
    }
    text
}

/// [`escape`] for a path or a command-line word.
pub fn escape_os(name: impl AsRef<OsStr>) -> String {
    escape(name.as_ref().as_encoded_bytes())
}

/// Passes on lines with [`escape`] applied, but for their tabs.
pub struct Escaping<W>(pub W);

impl<W: io::Write> io::Write for Escaping<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let line = |line: &[u8]| {
            line.split(|byte| *byte == b'\t').map(escape).collect::<Vec<_>>().join("\t")
        };
        let lines: Vec<_> = bytes.split(|byte| *byte == b'\n').map(line).collect();
        self.0.write_all(lines.join("\n").as_bytes()).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

fn reorders_text(character: char) -> bool {
    matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

fn push_hex(text: &mut String, bytes: &[u8]) {
    for byte in bytes {
        let _ = write!(text, "\\x{byte:02x}");
    }
}

#[test]
fn only_what_a_terminal_would_act_on_is_escaped() {
    assert_eq!(escape("naïve\x1b[2J\n\u{9b}".as_bytes()), r"naïve\x1b[2J\x0a\xc2\x9b");
    assert_eq!(escape(b"caf\xe9"), r"caf\xe9");
}
