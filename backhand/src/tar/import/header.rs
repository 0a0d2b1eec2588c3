//! The 512-byte header of ustar, GNU and older archives.

use std::ops::Range;

use crate::error::{BackhandError, Result};

pub(super) const BLOCK_LEN: usize = 512;

const CHECKSUM: Range<usize> = 148..156;

pub(super) fn damaged(what: impl std::fmt::Display) -> BackhandError {
    BackhandError::invalid(format!("damaged tar archive: {what}"))
}

pub(super) struct Header(pub [u8; BLOCK_LEN]);

impl Header {
    pub fn is_zero(&self) -> bool {
        self.0 == [0; BLOCK_LEN]
    }

    /// Some old programs added the bytes up as signed.
    pub fn checksum_matches(&self) -> bool {
        let sum = |value: fn(u8) -> i32| {
            let add = |bytes: &[u8]| bytes.iter().map(|&byte| value(byte)).sum::<i32>();
            i64::from(add(&self.0) - add(&self.0[CHECKSUM]) + add(&[b' '; 8]))
        };
        number(&self.0[CHECKSUM], "checksum").is_ok_and(|stored: i64| {
            stored == sum(i32::from) || stored == sum(|byte| byte.cast_signed().into())
        })
    }

    pub fn type_flag(&self) -> u8 {
        self.0[156]
    }

    pub fn path(&self) -> Vec<u8> {
        let name = until_nul(&self.0[..100]);
        // GNU has other fields where ustar has the prefix, and star has times at its end.
        let prefix = match (&self.0[257..263], &self.0[508..]) {
            (b"ustar\0", b"tar\0") => until_nul(&self.0[345..476]),
            (b"ustar\0", _) => until_nul(&self.0[345..500]),
            _ => &[],
        };
        if prefix.is_empty() { name.to_vec() } else { [prefix, b"/", name].concat() }
    }

    pub fn link(&self) -> &[u8] {
        until_nul(&self.0[157..257])
    }

    pub fn mode(&self) -> Result<u16> {
        number(&self.0[100..108], "mode").map(|mode: u64| (mode & 0o7777) as u16)
    }

    pub fn uid(&self) -> Result<u64> {
        number(&self.0[108..116], "uid")
    }

    pub fn gid(&self) -> Result<u64> {
        number(&self.0[116..124], "gid")
    }

    pub fn size(&self) -> Result<u64> {
        number(&self.0[124..136], "size")
    }

    pub fn mtime(&self) -> Result<i64> {
        number(&self.0[136..148], "time")
    }

    pub fn user(&self) -> &[u8] {
        until_nul(&self.0[265..297])
    }

    pub fn group(&self) -> &[u8] {
        until_nul(&self.0[297..329])
    }

    pub fn major(&self) -> Result<u32> {
        number(&self.0[329..337], "major number")
    }

    pub fn minor(&self) -> Result<u32> {
        number(&self.0[337..345], "minor number")
    }

    /// The length of a sparse member of the old GNU form, holes included.
    pub fn real_size(&self) -> Result<u64> {
        number(&self.0[483..495], "size")
    }

    /// The extents in such a member's header, and whether a block with more follows.
    pub fn first_extents(&self) -> (&[u8], bool) {
        (&self.0[386..482], self.0[482] != 0)
    }

    /// The same for one of those blocks.
    pub fn further_extents(&self) -> (&[u8], bool) {
        (&self.0[..504], self.0[504] != 0)
    }
}

pub(super) fn until_nul(field: &[u8]) -> &[u8] {
    &field[..memchr::memchr(0, field).unwrap_or(field.len())]
}

/// A field of at most 12 bytes: octal, or GNU's signed base 256 after a set top bit.
pub(super) fn number<T: TryFrom<i128>>(field: &[u8], what: &str) -> Result<T> {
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
