//! Bytes that are described instead of copied.

use std::fmt;
use std::io::{self, Read, Write};
use std::ops::{Bound, Range, RangeBounds};
use std::sync::Arc;

use super::read_at::{ReadAt, read_exact_at};
use crate::cancel::Cancellation;

const CHUNK_LEN: u64 = 128 << 10;

/// A list of extents over other inputs, which reads as one [`ReadAt`].
///
/// Slicing, joining and patching copy no content. So a region can stand for a partition, for a volume
/// whose blocks lie scattered over a flash chip, or for a whole file with one part exchanged.
///
/// ```
/// use backhand::Region;
///
/// let file = Region::new(&b"header old trailer"[..])?;
/// let edited = file.replaced(7..10, Region::from_bytes("newer")).patched(0, b"H");
/// assert_eq!(edited.to_vec()?, b"Header newer trailer");
/// assert_eq!(Region::join([edited.slice(7..10), Region::filled(b'!', 2)]).to_vec()?, b"new!!");
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Clone, Default)]
pub struct Region<'a> {
    extents: Arc<[Extent<'a>]>,
    /// The part of the extents that this region is, so that a slice can share them.
    start: u64,
    len: u64,
}

#[derive(Clone)]
struct Extent<'a> {
    /// Where it lies among all extents of its list.
    place: Range<u64>,
    source: ExtentSource<'a>,
}

#[derive(Clone)]
enum ExtentSource<'a> {
    Input { input: Arc<dyn ReadAt + 'a>, offset: u64 },
    Repeated(u8),
    Cancellable { region: Region<'a>, offset: u64, cancellation: Cancellation },
}

impl<'a> Region<'a> {
    /// All of `input`, whose length is asked for once.
    ///
    /// # Errors
    ///
    /// If the input cannot tell its length.
    pub fn new(input: impl ReadAt + 'a) -> io::Result<Self> {
        let len = input.size()?;
        Ok(Self::of_input(Arc::new(input), len))
    }

    /// Bytes in memory.
    pub fn from_bytes(bytes: impl Into<Vec<u8>>) -> Self {
        let bytes = bytes.into();
        let len = bytes.len() as u64;
        Self::of_input(Arc::new(bytes), len)
    }

    /// `len` times the same byte, which take no memory.
    pub fn filled(byte: u8, len: u64) -> Self {
        Self::of_extent(ExtentSource::Repeated(byte), len)
    }

    pub(crate) fn of_input(input: Arc<dyn ReadAt + 'a>, len: u64) -> Self {
        Self::of_extent(ExtentSource::Input { input, offset: 0 }, len)
    }

    fn of_extent(source: ExtentSource<'a>, len: u64) -> Self {
        Self { extents: Arc::new([Extent { place: 0..len, source }]), start: 0, len }
    }

    /// The parts, one after another.
    pub fn join(parts: impl IntoIterator<Item = Self>) -> Self {
        let mut extents = Vec::new();
        let mut len = 0_u64;
        for part in parts.into_iter().filter(|part| !part.is_empty()) {
            let end = part.start + part.len;
            for extent in part.extents_from(0).iter().take_while(|it| it.place.start < end) {
                let start = extent.place.start.max(part.start);
                let mut source = extent.source.clone();
                if let ExtentSource::Input { offset, .. }
                | ExtentSource::Cancellable { offset, .. } = &mut source
                {
                    *offset += start - extent.place.start;
                }
                let place = len..len.saturating_add(extent.place.end.min(end) - start);
                len = place.end;
                extents.push(Extent { place, source });
            }
        }
        Self { extents: extents.into(), start: 0, len }
    }

    /// The length in bytes.
    pub fn len(&self) -> u64 {
        self.len
    }

    /// Whether it has no byte.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// As much of `range` as lies within this region.
    #[must_use]
    pub fn slice(&self, range: impl RangeBounds<u64>) -> Self {
        let end = match range.end_bound() {
            Bound::Included(last) => last.saturating_add(1).min(self.len),
            Bound::Excluded(end) => self.len.min(*end),
            Bound::Unbounded => self.len,
        };
        let start = match range.start_bound() {
            Bound::Included(start) => end.min(*start),
            Bound::Excluded(before) => before.saturating_add(1).min(end),
            Bound::Unbounded => 0,
        };
        Self { extents: Arc::clone(&self.extents), start: self.start + start, len: end - start }
    }

    /// This region with `new`, of any length, in place of `range`.
    #[must_use]
    pub fn replaced(&self, range: Range<u64>, new: Self) -> Self {
        Self::join([self.slice(..range.start), new, self.slice(range.end..)])
    }

    /// As [`replaced`](Self::replaced) for many ranges, which ascend, in one pass.
    pub(crate) fn replaced_all(
        &self,
        replacements: impl IntoIterator<Item = (Range<u64>, Self)>,
    ) -> Self {
        let mut parts = Vec::new();
        let mut kept_from = 0;
        for (range, new) in replacements {
            parts.extend([self.slice(kept_from..range.start), new]);
            kept_from = range.end;
        }
        parts.push(self.slice(kept_from..));
        Self::join(parts)
    }

    /// This region with `bytes` written over it at `position`.
    #[must_use]
    pub fn patched(&self, position: u64, bytes: &[u8]) -> Self {
        let end = position.saturating_add(bytes.len() as u64);
        self.replaced(position..end, Self::from_bytes(bytes))
    }

    /// The `N` bytes at `position`, unless the region ends first.
    ///
    /// # Errors
    ///
    /// If an input fails, or has become shorter.
    pub fn array<const N: usize>(&self, position: u64) -> io::Result<Option<[u8; N]>> {
        if position.saturating_add(N as u64) > self.len {
            return Ok(None);
        }
        let mut bytes = [0; N];
        read_exact_at(self, &mut bytes, position).map(|()| Some(bytes))
    }

    /// All its bytes in memory. Bound its length first.
    ///
    /// # Errors
    ///
    /// If an input fails, or has become shorter.
    pub fn to_vec(&self) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.copy_to(&mut bytes).map(|()| bytes)
    }

    /// Writes all its bytes to `sink`.
    ///
    /// # Errors
    ///
    /// If the sink or an input fails, or an input has become shorter.
    pub fn copy_to(&self, sink: &mut (impl Write + ?Sized)) -> io::Result<()> {
        self.for_each_chunk(|chunk| sink.write_all(chunk))
    }

    /// Reads it from the start, as a decompressor wants its input.
    pub fn reader(&self) -> impl Read + use<'a> {
        RegionReader(self.clone())
    }

    /// Hands out all its bytes in bounded memory. `each` may use a chunk as scratch space.
    pub(crate) fn for_each_chunk(
        &self,
        mut each: impl FnMut(&mut [u8]) -> io::Result<()>,
    ) -> io::Result<()> {
        let mut buffer = vec![0; self.len.min(CHUNK_LEN) as usize];
        for position in (0..self.len).step_by(CHUNK_LEN as usize) {
            let chunk = &mut buffer[..(self.len - position).min(CHUNK_LEN) as usize];
            read_exact_at(self, chunk, position)?;
            each(chunk)?;
        }
        Ok(())
    }

    pub(crate) fn has_same_bytes(&self, other: &Region<'_>) -> io::Result<bool> {
        if self.len != other.len {
            return Ok(false);
        }
        for start in (0..self.len).step_by(CHUNK_LEN as usize) {
            let chunk = start..start.saturating_add(CHUNK_LEN);
            if self.slice(chunk.clone()).to_vec()? != other.slice(chunk).to_vec()? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Where the run of `byte` that begins at `start` ends.
    pub(crate) fn run_end(&self, byte: u8, start: u64) -> io::Result<u64> {
        let mut buffer = Vec::new();
        let mut position = start;
        while position < self.len {
            if let Some((_, end)) = self.fill_at(position).filter(|(fill, _)| *fill == byte) {
                position = end;
                continue;
            }
            // Most runs are short, so the reads grow with the run.
            let len = (position - start).clamp(4096, CHUNK_LEN).min(self.len - position);
            buffer.resize(len as usize, 0);
            read_exact_at(self, &mut buffer, position)?;
            // Comparing slices is many times as fast as a loop over bytes.
            let is_uniform = buffer[0] == byte && buffer[1..] == buffer[..buffer.len() - 1];
            if !is_uniform && let Some(at) = buffer.iter().position(|other| *other != byte) {
                return Ok(position + at as u64);
            }
            position += len;
        }
        Ok(self.len.max(start))
    }

    /// The same bytes, whose reads fail once `cancellation` is on.
    pub(crate) fn cancellable(&self, cancellation: &Cancellation) -> Self {
        let cancellation = cancellation.clone();
        let source = ExtentSource::Cancellable { region: self.clone(), offset: 0, cancellation };
        Self::of_extent(source, self.len)
    }

    /// The byte and the end of the [filled](Self::filled) extent that holds `offset`, if one does.
    pub(crate) fn fill_at(&self, offset: u64) -> Option<(u8, u64)> {
        let left = self.len.checked_sub(offset).filter(|left| *left > 0)?;
        let extent = self.extents_from(offset).first()?;
        let position = self.start + offset;
        let left = left.min(extent.place.end - position);
        match &extent.source {
            ExtentSource::Input { .. } => None,
            ExtentSource::Repeated(byte) => Some((*byte, offset + left)),
            ExtentSource::Cancellable { region, offset: skipped, .. } => {
                let inner = skipped + (position - extent.place.start);
                region.fill_at(inner).map(|(byte, end)| (byte, offset + left.min(end - inner)))
            }
        }
    }

    /// The extents from the one that holds `offset` on.
    fn extents_from(&self, offset: u64) -> &[Extent<'a>] {
        &self.extents[self.extents.partition_point(|it| it.place.end <= self.start + offset)..]
    }
}

impl ReadAt for Region<'_> {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        if offset >= self.len {
            return Ok(0);
        }
        let Some(extent) = self.extents_from(offset).first() else { return Ok(0) };
        let position = self.start + offset;
        let len = (extent.place.end - position).min(self.len - offset).min(buffer.len() as u64);
        let buffer = &mut buffer[..len as usize];
        match &extent.source {
            ExtentSource::Input { input, offset } => {
                input.read_at(buffer, offset + (position - extent.place.start))
            }
            ExtentSource::Repeated(byte) => io::repeat(*byte).read(buffer),
            ExtentSource::Cancellable { region, offset, cancellation } => {
                cancellation.check()?;
                region.read_at(buffer, offset + (position - extent.place.start))
            }
        }
    }

    fn size(&self) -> io::Result<u64> {
        Ok(self.len)
    }
}

/// Holds what is yet to be read.
struct RegionReader<'a>(Region<'a>);

impl Read for RegionReader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = self.0.len.min(buffer.len() as u64);
        read_exact_at(&self.0, &mut buffer[..len as usize], 0)?;
        self.0 = self.0.slice(len..);
        Ok(len as usize)
    }
}

impl fmt::Debug for Region<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Region").field("len", &self.len).finish_non_exhaustive()
    }
}
