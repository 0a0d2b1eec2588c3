//! The one routine that spells bytes as text. Names in an image are any bytes but `/` and NUL, and
//! come from strangers, so none is printed or stored as it is.

use std::fmt::Write;
use std::path::Path;

/// How a byte that may not stand for itself is written.
#[derive(Clone, Copy)]
pub(crate) enum Notation {
    /// `\x0a`
    Hex,
    /// `\012`
    Octal,
}

/// Keeps the characters that `keeps` accepts. All others, and bytes that are not UTF-8, are written
/// in `notation`.
pub(crate) fn spell(bytes: &[u8], notation: Notation, keeps: impl Fn(char) -> bool) -> String {
    let push_escapes = |text: &mut String, bytes: &[u8]| {
        for byte in bytes {
            // Writing to a string cannot fail.
            let _ = match notation {
                Notation::Hex => write!(text, "\\x{byte:02x}"),
                Notation::Octal => write!(text, "\\{byte:03o}"),
            };
        }
    };
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        for character in chunk.valid().chars() {
            if keeps(character) {
                text.push(character);
            } else {
                push_escapes(&mut text, character.encode_utf8(&mut [0; 4]).as_bytes());
            }
        }
        push_escapes(&mut text, chunk.invalid());
    }
    text
}

/// Makes bytes safe to show on a terminal: control characters, marks that reorder text, and bytes that
/// are not UTF-8 become `\xNN`.
///
/// ```
/// use backhand::text::escape;
///
/// assert_eq!(escape("naïve\x1b[2J\n\u{9b}".as_bytes()), r"naïve\x1b[2J\x0a\xc2\x9b");
/// assert_eq!(escape(b"caf\xe9"), r"caf\xe9");
/// ```
pub fn escape(bytes: &[u8]) -> String {
    spell(bytes, Notation::Hex, |character| {
        !character.is_control()
            && !matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    })
}

/// [`escape`] for a path of the host.
pub fn escape_path(path: impl AsRef<Path>) -> String {
    escape(path.as_ref().as_os_str().as_encoded_bytes())
}
