//! The values that operations take.

use std::ffi::OsStr;

use backhand::{MAX_BLOCK_SIZE, MIN_BLOCK_SIZE};

use crate::common::numbers::{parse_in_range, parse_size};

pub fn text(word: &OsStr) -> Result<&str, String> {
    word.to_str().ok_or_else(|| format!("'{}' is not UTF-8", word.display()))
}

pub fn parse_mode(text: &str) -> Result<u16, String> {
    let digits = text.strip_prefix("0o").unwrap_or(text);
    let mode = u16::from_str_radix(digits, 8).ok().filter(|_| !digits.starts_with('+'));
    mode.filter(|mode| *mode <= 0o7777)
        .ok_or_else(|| format!("'{text}' is not a mode: write it in octal, from 0 to 7777"))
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

pub fn parse_block_size(text: &str) -> Result<u32, String> {
    u32::try_from(parse_size(text)?)
        .ok()
        .filter(|size| size.is_power_of_two() && (MIN_BLOCK_SIZE..=MAX_BLOCK_SIZE).contains(size))
        .ok_or_else(|| format!("'{text}' is not a block size: give a power of two from 4K to 1M"))
}
