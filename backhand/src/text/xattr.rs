//! Xattrs written as `NAME=VALUE`, with the encodings of `setfattr` and squashfs-tools.

use base64::Engine;
use base64::engine::general_purpose::STANDARD_PAD_INDIFFERENT as BASE64;

use crate::error::{BackhandError, Result};
use crate::escape::{Notation, escape, spell};
use crate::model::Xattr;

const CAPABILITY: &[u8] = b"security.capability";

/// `NAME=VALUE`, where the value is plain text, or follows `0x` in hex, `0s` in base64, or `0t` as
/// text with `\ooo` escapes. Plain text for `security.capability` is as for `setcap`.
///
/// # Errors
///
/// If the value is not in the encoding that it names, or the xattr is not
/// [storable](Xattr::is_storable).
pub fn parse_xattr(text: &[u8]) -> Result<Xattr> {
    match text.iter().position(|&byte| byte == b'=') {
        Some(equals) => from_parts(&text[..equals], &text[equals + 1..]),
        None => Err(BackhandError::invalid("write the xattr as NAME=VALUE")),
    }
}

pub(crate) fn from_parts(name: &[u8], value: &[u8]) -> Result<Xattr> {
    let value = match value {
        [b'0', b'x' | b'X', digits @ ..] => hex::decode(digits).or(Err("pairs of hex digits")),
        [b'0', b's' | b'S', digits @ ..] => BASE64.decode(digits).or(Err("base64")),
        [b'0', b't' | b'T', text @ ..] => from_text(text).ok_or("text with \\000 to \\377 escapes"),
        text if name == CAPABILITY => {
            let xattr = str::from_utf8(text).ok().and_then(Xattr::from_capabilities);
            xattr.map(|it| it.value).ok_or("a list of capabilities, such as cap_net_raw=ep")
        }
        plain => Ok(plain.to_vec()),
    };
    let value = value.map_err(|form| {
        BackhandError::invalid(format!("the value of {} is not {form}", escape(name)))
    })?;
    Some(Xattr::new(name, value)).filter(Xattr::is_storable).ok_or_else(|| {
        BackhandError::invalid(format!(
            "SquashFS cannot hold the xattr {}: names start with user., trusted. or security. \
             and have at most 255 bytes, values at most 65536",
            escape(name)
        ))
    })
}

/// The value as printable ASCII that [`from_parts`] reads back.
pub(crate) fn spell_value(Xattr { name, value }: &Xattr) -> String {
    let is_printable = |character: char| (' '..='~').contains(&character);
    let looks_encoded = matches!(value[..], [b'0', b'x' | b'X' | b's' | b'S' | b't' | b'T', ..]);
    // In a pseudo file, a final backslash would continue the line.
    let is_ambiguous = looks_encoded || name == CAPABILITY || value.ends_with(b"\\");
    match str::from_utf8(value) {
        Ok(text) if !is_ambiguous && text.chars().all(is_printable) => text.to_owned(),
        _ => format!("0t{}", spell(value, Notation::Octal, |it| is_printable(it) && it != '\\')),
    }
}

fn octal(digits: &[u8]) -> Option<u8> {
    u8::from_str_radix(str::from_utf8(digits).ok()?, 8).ok()
}

fn from_text(mut text: &[u8]) -> Option<Vec<u8>> {
    let mut value = Vec::new();
    loop {
        let (byte, rest) = match text {
            [] => return Some(value),
            [b'\\', b'0'..=b'7', ..] => (octal(text.get(1..4)?)?, &text[4..]),
            [b'\\'] => return None,
            [b'\\', byte, rest @ ..] | [byte, rest @ ..] => (*byte, rest),
        };
        value.push(byte);
        text = rest;
    }
}

#[test]
fn every_encoding_gives_the_same_value() {
    for value in ["a\\=\n", "0x615c3D0a", "0sYVw9Cg==", "0SYVw9Cg", r"0ta\\=\012"] {
        let xattr = parse_xattr(format!("user.x={value}").as_bytes());
        assert_eq!(xattr.unwrap(), Xattr::new("user.x", "a\\=\n"), "{value}");
    }
    let capability = parse_xattr(b"security.capability=cap_net_raw=ep").unwrap();
    assert_eq!(capability.capabilities().unwrap(), "cap_net_raw=ep");
    for text in [
        "security.capability=raw",
        "user.x",
        "system.x=1",
        "user.x=0x1",
        "user.x=0s!",
        r"user.x=0t\400",
    ] {
        assert!(parse_xattr(text.as_bytes()).is_err(), "{text}");
    }
}
