//! Reading ranges of a firmware file in bounded memory.

use std::io::{self, Write};
use std::ops::Range;

use crate::error::Result;
use crate::source::{ReadAt, read_exact_at, read_up_to};

pub(super) const CHUNK_LEN: usize = 64 << 10;

/// Hands `range` to `each` in pieces that `read` fills, with the position of each piece.
pub(super) fn for_each_chunk(
    mut read: impl FnMut(&mut [u8], u64) -> io::Result<()>,
    range: Range<u64>,
    mut each: impl FnMut(&mut [u8], u64) -> io::Result<()>,
) -> Result<()> {
    let mut buffer = vec![0; CHUNK_LEN];
    for position in range.clone().step_by(CHUNK_LEN) {
        let chunk = &mut buffer[..(range.end - position).min(CHUNK_LEN as u64) as usize];
        read(chunk, position)?;
        each(chunk, position)?;
    }
    Ok(())
}

pub(crate) fn copy(input: &dyn ReadAt, range: Range<u64>, output: &mut dyn Write) -> Result<()> {
    let read = |chunk: &mut [u8], at| read_exact_at(input, chunk, at);
    for_each_chunk(read, range, |chunk, _| output.write_all(chunk))
}

pub(super) fn fill(byte: u8, len: u64, output: &mut dyn Write) -> Result<()> {
    let read = |chunk: &mut [u8], _| {
        chunk.fill(byte);
        Ok(())
    };
    for_each_chunk(read, 0..len, |chunk, _| output.write_all(chunk))
}

/// The `N` bytes at `position`, unless the input ends first.
pub(super) fn array<const N: usize>(input: &dyn ReadAt, position: u64) -> Result<Option<[u8; N]>> {
    let mut bytes = [0; N];
    Ok((read_up_to(input, &mut bytes, position)? == N).then_some(bytes))
}

/// Where the run of `byte` that begins `range` ends.
pub(super) fn run_end(input: &dyn ReadAt, byte: u8, range: Range<u64>) -> Result<u64> {
    let mut buffer = [0; 4096];
    for position in range.clone().step_by(buffer.len()) {
        let chunk = &mut buffer[..(range.end - position).min(4096) as usize];
        read_exact_at(input, chunk, position)?;
        if let Some(at) = chunk.iter().position(|other| *other != byte) {
            return Ok(position + at as u64);
        }
    }
    Ok(range.end.max(range.start))
}

pub(super) fn big_endian(bytes: &[u8]) -> u64 {
    bytes.iter().fold(0, |value, byte| value << 8 | u64::from(*byte))
}

pub(super) fn little_endian(bytes: &[u8]) -> u64 {
    bytes.iter().rfold(0, |value, byte| value << 8 | u64::from(*byte))
}

/// Boundaries `unit` bytes apart, one of which lies at `origin`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Grid {
    pub unit: u64,
    pub origin: u64,
}

impl Grid {
    pub const PAGE: u64 = 4 << 10;
    pub const NONE: Self = Self { unit: 1, origin: 0 };

    fn past(self, position: u64) -> u64 {
        (position % self.unit + self.unit - self.origin % self.unit) % self.unit
    }

    pub fn up(self, position: u64) -> u64 {
        position.saturating_add((self.unit - self.past(position)) % self.unit)
    }

    pub fn down(self, position: u64) -> u64 {
        position.saturating_sub(self.past(position))
    }
}
