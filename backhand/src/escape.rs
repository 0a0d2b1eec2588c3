//! The one routine that spells bytes as text. Names in an image are any bytes but `/` and NUL, and
//! come from strangers, so none is printed or stored as it is.

use std::borrow::Cow;
use std::fmt::Write;
use std::path::Path;

/// How a byte that may not stand for itself is written.
#[derive(Clone, Copy)]
pub(crate) enum Notation {
    /// `\x0a`
    Hex,
    /// `\012`
    Octal,
    /// See [`FIRST_STAND_IN`].
    #[cfg(any(not(unix), test))]
    StandIn,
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
                #[cfg(any(not(unix), test))]
                Notation::StandIn => text.write_char(
                    char::from_u32(FIRST_STAND_IN + u32::from(*byte)).unwrap_or_default(),
                ),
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
    let bytes = path.as_ref().as_os_str().as_encoded_bytes();
    if cfg!(unix) { escape(bytes) } else { escape(&without_stand_ins(bytes)) }
}

/// Outside Unix, a `Path` cannot hold every byte. There, each byte has a character that stands in
/// for it: one of Unicode's last 256, which are for private use.
const FIRST_STAND_IN: u32 = 0x10_ff00;

/// Text for any bytes, in which `separator` and what is not UTF-8 have stand-ins.
#[cfg(any(not(unix), test))]
pub(crate) fn with_stand_ins(bytes: &[u8], separator: Option<char>) -> Cow<'_, str> {
    let needs_one = |it: char| Some(it) == separator || u32::from(it) >= FIRST_STAND_IN;
    if let Some(plain) = str::from_utf8(bytes).ok().filter(|it| !it.contains(needs_one)) {
        return plain.into();
    }
    spell(bytes, Notation::StandIn, |it| !needs_one(it)).into()
}

/// The bytes that such text stands for.
pub(crate) fn without_stand_ins(text: &[u8]) -> Cow<'_, [u8]> {
    // In UTF-8, all of them begin with this byte.
    if !text.contains(&0xf4) {
        return text.into();
    }
    let mut bytes = Vec::with_capacity(text.len());
    for chunk in text.utf8_chunks() {
        for character in chunk.valid().chars() {
            match u32::from(character).checked_sub(FIRST_STAND_IN) {
                Some(byte) => bytes.push(byte as u8),
                None => bytes.extend(character.encode_utf8(&mut [0; 4]).as_bytes()),
            }
        }
        bytes.extend(chunk.invalid());
    }
    bytes.into()
}

#[test]
fn stand_ins_lose_nothing() {
    for name in [&b"plain"[..], b"a\\x2d", b"caf\xe9\xf4", "\u{10ff41}\u{10fe00}é".as_bytes()] {
        let text = with_stand_ins(name, Some('\\'));
        assert!(!text.contains('\\'));
        assert_eq!(without_stand_ins(text.as_bytes()), name);
    }
}
