//! Numbers and sizes as people type them.

use std::fmt::Display;
use std::num::IntErrorKind;
use std::ops::RangeInclusive;

use crate::error::{BackhandError, Result};
use crate::model::{MAX_BLOCK_SIZE, MIN_BLOCK_SIZE};

/// A count of bytes: `4096`, `0x3c0000`, or a number with K, M, G or T (`4M`, `4MiB`, `1.5m`).
/// Every suffix is a power of 1024.
///
/// # Errors
///
/// If it is written otherwise, or does not fit 64 bits.
pub fn parse_size(text: &str) -> Result<u64> {
    let malformed = || {
        BackhandError::invalid(format!(
            "'{text}' is not a size: write it as 4096, 0x1000, 4K, 4M or 4G"
        ))
    };
    let too_large = || BackhandError::invalid(format!("'{text}' is too large"));
    let integer = |digits: &str, radix| {
        u64::from_str_radix(digits, radix).map_err(|error| match error.kind() {
            IntErrorKind::PosOverflow => too_large(),
            _ => malformed(),
        })
    };
    let lower = text.trim().to_ascii_lowercase();
    if let Some(digits) = lower.strip_prefix("0x") {
        return integer(digits, 16);
    }
    let number = lower.trim_end_matches(|c: char| c.is_ascii_alphabetic());
    let unit: u128 = match &lower[number.len()..] {
        "" | "b" => 1,
        "k" | "kb" | "kib" => 1 << 10,
        "m" | "mb" | "mib" => 1 << 20,
        "g" | "gb" | "gib" => 1 << 30,
        "t" | "tb" | "tib" => 1 << 40,
        _ => return Err(malformed()),
    };
    let number = number.trim_end();
    let (whole, fraction) = number.split_once('.').unwrap_or((number, "0"));
    // "1.000" may be a thousand, so a fraction needs a unit.
    if fraction.len() > 18 || (unit == 1 && number.contains('.')) {
        return Err(malformed());
    }
    let bytes = u128::from(integer(whole, 10)?) * unit
        + u128::from(integer(fraction, 10)?) * unit / 10u128.pow(fraction.len() as u32);
    u64::try_from(bytes).map_err(|_| too_large())
}

/// A decimal number within `range`.
///
/// # Errors
///
/// If it is no such number.
pub fn parse_in_range<T>(text: &str, range: RangeInclusive<T>) -> Result<T>
where
    T: std::str::FromStr + PartialOrd + Display,
{
    text.trim().parse().ok().filter(|number| range.contains(number)).ok_or_else(|| {
        BackhandError::invalid(format!(
            "'{text}' is not a whole number from {} to {}",
            range.start(),
            range.end()
        ))
    })
}

/// Permission bits in octal.
///
/// # Errors
///
/// If it is not a number from 0 to 7777.
pub fn parse_mode(text: &str) -> Result<u16> {
    let digits = text.strip_prefix("0o").unwrap_or(text);
    let mode = u16::from_str_radix(digits, 8).ok().filter(|_| !digits.starts_with('+'));
    mode.filter(|mode| *mode <= 0o7777).ok_or_else(|| {
        BackhandError::invalid(format!("'{text}' is not a mode: write it in octal, from 0 to 7777"))
    })
}

/// The size of data blocks, written as for [`parse_size`].
///
/// # Errors
///
/// If it is not a power of two from 4K to 1M.
pub fn parse_block_size(text: &str) -> Result<u32> {
    u32::try_from(parse_size(text)?)
        .ok()
        .filter(|size| size.is_power_of_two() && (MIN_BLOCK_SIZE..=MAX_BLOCK_SIZE).contains(size))
        .ok_or_else(|| {
            BackhandError::invalid(format!(
                "'{text}' is not a block size: give a power of two from 4K to 1M"
            ))
        })
}

/// A uid or a gid within an image: a number or `root`. The host's other names mean nothing there.
///
/// # Errors
///
/// If it is neither, or is 4294967295, which Linux reserves for "no id".
pub fn parse_id(text: &str) -> Result<u32> {
    if text == "root" { Ok(0) } else { parse_in_range(text, 0..=u32::MAX - 1) }
}

/// `UID:GID`, `UID` or `:GID`, each as for [`parse_id`].
///
/// # Errors
///
/// If it has neither id, or a wrong one.
pub fn parse_owner(text: &str) -> Result<(Option<u32>, Option<u32>)> {
    let (uid, gid) = text.split_once(':').unwrap_or((text, ""));
    let id = |text: &str| (!text.is_empty()).then(|| parse_id(text)).transpose();
    match (id(uid), id(gid)) {
        (Ok(uid), Ok(gid)) if uid.or(gid).is_some() => Ok((uid, gid)),
        _ => Err(BackhandError::invalid(format!(
            "'{text}' is not an owner: write it in numbers, as UID:GID, UID or :GID"
        ))),
    }
}

#[test]
fn sizes_are_read_in_every_spelling() {
    for text in ["3932160", "0x3c0000", "0X3C0000", "3840K", "3840 KiB", "3.75M", "3.75mb"] {
        assert_eq!(parse_size(text).unwrap(), 0x3c0000, "{text}");
    }
    for text in ["", "M", "-1", "4X", "1.000", "1,5M", "0x", "4.M"] {
        assert!(parse_size(text).unwrap_err().to_string().contains("not a size"), "{text}");
    }
    for text in ["99999999999999999999", "99999999T"] {
        assert!(parse_size(text).unwrap_err().to_string().contains("too large"), "{text}");
    }
}
