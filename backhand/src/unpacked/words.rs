//! Bytes as words of a manifest: readable where they are text, and never with a space in them.

use crate::escape::{Notation, spell};

/// Spells as `\xNN` whatever would not survive an editor or would end the word.
pub(super) fn escape(bytes: &[u8]) -> String {
    spell(bytes, Notation::Hex, |it| it.is_ascii_graphic() && it != '\\' || it.is_alphanumeric())
}

pub(super) fn unescape(word: &[u8]) -> Result<Vec<u8>, String> {
    let mut parts = word.split(|byte| *byte == b'\\');
    let mut bytes = parts.next().unwrap_or_default().to_vec();
    for part in parts {
        let digits = part.strip_prefix(b"x").and_then(|rest| hex::decode(rest.get(..2)?).ok());
        bytes.extend(digits.ok_or_else(|| {
            format!("a backslash in {} is not followed by x and two hex digits", quoted(word))
        })?);
        bytes.extend_from_slice(&part[3..]);
    }
    Ok(bytes)
}

/// An xattr's value: text if it is that, and `0x` with hex digits if not.
pub(super) fn escape_value(value: &[u8]) -> String {
    // Text values such as SELinux labels end in a NUL.
    let text = value.strip_suffix(&[0]).unwrap_or(value);
    if !value.starts_with(b"0x")
        && str::from_utf8(text).is_ok_and(|it| !it.contains(char::is_control))
    {
        return escape(value);
    }
    format!("0x{}", hex::encode(value))
}

pub(super) fn unescape_value(word: &[u8]) -> Result<Vec<u8>, String> {
    match word.strip_prefix(b"0x") {
        Some(digits) => hex::decode(digits).map_err(|_| format!("{} is not hex", quoted(word))),
        None => unescape(word),
    }
}

/// The start of a word, for a message.
pub(super) fn quoted(word: &[u8]) -> String {
    let text = String::from_utf8_lossy(word);
    let shown = text.chars().take(200).map(|it| if it.is_control() { '?' } else { it });
    format!("'{}'", shown.collect::<String>())
}

/// Reads a number of at most `max`. `what` describes it for the message.
pub(super) fn number(word: &[u8], radix: u32, max: u32, what: &str) -> Result<u32, String> {
    let digits = str::from_utf8(word).ok().filter(|digits| !digits.starts_with('+'));
    let number = digits.and_then(|digits| u32::from_str_radix(digits, radix).ok());
    number.filter(|number| *number <= max).ok_or_else(|| format!("{} is not {what}", quoted(word)))
}
