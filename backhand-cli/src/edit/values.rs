//! The values that operations take.

use std::ffi::OsStr;

use crate::common::numbers::parse_in_range;
pub use crate::common::numbers::{parse_block_size, parse_mode};

pub fn text(word: &OsStr) -> Result<&str, String> {
    word.to_str().ok_or_else(|| format!("'{}' is not UTF-8", word.display()))
}

/// A number, since the host's names say nothing about the image's.
pub fn parse_id(text: &str) -> Result<u32, String> {
    if text == "root" { Ok(0) } else { parse_in_range(text, 0..=u32::MAX - 1) }
}

/// `UID:GID`, `UID` or `:GID`.
pub fn parse_owner(text: &str) -> Result<(Option<u32>, Option<u32>), String> {
    let (uid, gid) = text.split_once(':').unwrap_or((text, ""));
    let id = |text: &str| (!text.is_empty()).then(|| parse_id(text)).transpose();
    match (id(uid), id(gid)) {
        (Ok(uid), Ok(gid)) if uid.or(gid).is_some() => Ok((uid, gid)),
        _ => Err(format!("'{text}' is not an owner: write it in numbers, as UID:GID, UID or :GID")),
    }
}
