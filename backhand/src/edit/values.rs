//! The words of a script as values.

use crate::error::{BackhandError, Result};
use crate::escape::escape;
use crate::facade::SpecialFile;
use crate::model::{Device, ImagePath, Xattr};
use crate::text::{self, parse_in_range};

pub(super) fn path(word: &[u8]) -> ImagePath<'static> {
    word.to_vec().into()
}

pub(super) fn text(word: &[u8]) -> Result<&str> {
    str::from_utf8(word).map_err(|_| {
        BackhandError::invalid(format!("'{}' is not UTF-8", String::from_utf8_lossy(word)))
    })
}

pub(super) fn node(words: &[&[u8]]) -> Result<SpecialFile> {
    let number = |word| parse_in_range(text(word)?, 0..=u32::MAX);
    let device = |major, minor| Device::new(number(major)?, number(minor)?);
    match *words {
        [b"c" | b"u", major, minor] => device(major, minor).map(SpecialFile::CharacterDevice),
        [b"b", major, minor] => device(major, minor).map(SpecialFile::BlockDevice),
        [b"p"] => Ok(SpecialFile::NamedPipe),
        [b"s"] => Ok(SpecialFile::Socket),
        _ => Err(BackhandError::invalid(
            "after the path, expected 'c MAJOR MINOR', 'b MAJOR MINOR', 'p' or 's'",
        )),
    }
}

pub(super) fn xattr(name: &[u8], value: &[u8]) -> Result<Xattr> {
    if name.contains(&b'=') {
        let advice = "give the xattr's name and its value as two words, without '='";
        return Err(BackhandError::invalid(advice));
    }
    text::xattr::from_parts(name, value)
}

pub(super) fn sha256(word: &[u8]) -> Result<[u8; 32]> {
    let mut digest = [0; 32];
    hex::decode_to_slice(word.strip_prefix(b"sha256:").unwrap_or(word), &mut digest).map_err(
        |_| {
            BackhandError::invalid(format!(
                "'{}' is not a SHA-256 digest of 64 hex digits",
                escape(word)
            ))
        },
    )?;
    Ok(digest)
}
