//! Where the fields of a header lie, and how they spell numbers.

use std::ops::Range;

use crate::error::{BackhandError, Result};

#[derive(Clone, Copy)]
pub(crate) struct TarField {
    start: usize,
    pub len: usize,
    /// What messages call it.
    pub label: &'static str,
}

pub(crate) const NAME: TarField = TarField { start: 0, len: 100, label: "name" };
pub(crate) const MODE: TarField = TarField { start: 100, len: 8, label: "mode" };
pub(crate) const UID: TarField = TarField { start: 108, len: 8, label: "uid" };
pub(crate) const GID: TarField = TarField { start: 116, len: 8, label: "gid" };
pub(crate) const SIZE: TarField = TarField { start: 124, len: 12, label: "size" };
pub(crate) const MTIME: TarField = TarField { start: 136, len: 12, label: "time" };
pub(crate) const CHECKSUM: TarField = TarField { start: 148, len: 8, label: "checksum" };
pub(crate) const LINK: TarField = TarField { start: 157, len: 100, label: "link" };
/// `ustar`, a NUL and the version `00`. GNU has `ustar`, two spaces and a NUL.
pub(crate) const MAGIC: TarField = TarField { start: 257, len: 8, label: "magic" };
pub(crate) const USER: TarField = TarField { start: 265, len: 32, label: "user" };
pub(crate) const GROUP: TarField = TarField { start: 297, len: 32, label: "group" };
pub(crate) const MAJOR: TarField = TarField { start: 329, len: 8, label: "major number" };
pub(crate) const MINOR: TarField = TarField { start: 337, len: 8, label: "minor number" };
/// The directories of a path that is too long for [`NAME`].
pub(crate) const PREFIX: TarField = TarField { start: 345, len: 155, label: "prefix" };
/// The program star shortens the prefix to make room for two times.
pub(crate) const STAR_PREFIX: TarField = TarField { start: 345, len: 131, label: "prefix" };
/// The length of a sparse member of the old GNU form, holes included.
pub(crate) const REAL_SIZE: TarField = TarField { start: 483, len: 12, label: "size" };

impl TarField {
    pub fn range(self) -> Range<usize> {
        self.start..self.start + self.len
    }

    /// Whether `value` fits in octal digits, with the NUL that ends them.
    pub fn holds(self, value: u64) -> bool {
        fits(value, self.len - 1)
    }
}

pub(crate) fn damaged(what: impl std::fmt::Display) -> BackhandError {
    BackhandError::invalid(format!("damaged tar archive: {what}"))
}

fn fits(value: u64, digits: usize) -> bool {
    value >> (3 * digits) == 0
}

/// A value that is too large becomes the largest, never 0, which as an owner would be root.
pub(super) fn put_octal(field: &mut [u8], value: u64) {
    let mut rest = if fits(value, field.len()) { value } else { u64::MAX };
    for digit in field.iter_mut().rev() {
        *digit = b'0' + (rest & 7) as u8;
        rest >>= 3;
    }
}

pub(crate) fn until_nul(field: &[u8]) -> &[u8] {
    &field[..memchr::memchr(0, field).unwrap_or(field.len())]
}

/// A field of at most 12 bytes: octal, or GNU's signed base 256 after a set top bit.
pub(crate) fn number<T: TryFrom<i128>>(field: &[u8], what: &str) -> Result<T> {
    let value = match field {
        [first @ 0x80..=0xff, rest @ ..] => {
            let top = i128::from((first << 1).cast_signed() >> 1);
            Some(rest.iter().fold(top, |value, &byte| value << 8 | i128::from(byte)))
        }
        _ => until_nul(field).trim_ascii().iter().try_fold(0, |value, &digit| {
            Some(value * 8 + i128::from(char::from(digit).to_digit(8)?))
        }),
    };
    value.and_then(|value| value.try_into().ok()).ok_or_else(|| damaged(format!("a bad {what}")))
}

#[test]
fn numbers_are_octal_or_base_256() {
    assert_eq!(number::<i64>(b"  644 \0x", "").unwrap(), 0o644);
    assert_eq!(number::<i64>(b"\0\0\0\0", "").unwrap(), 0);
    assert_eq!(number::<i64>(b"\x80\0\0\x02\0\0\0\0", "").unwrap(), 1 << 33);
    assert_eq!(number::<i64>(&[0xff; 12], "").unwrap(), -1);
    assert!(number::<u64>(&[0xff; 12], "").is_err() && number::<u64>(b"18", "").is_err());
}
