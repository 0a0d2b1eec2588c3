//! Keeps content that can be read only once until the image is written.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::PathBuf;

use crate::cancel::Cancellation;
use crate::error::{BackhandError, Result};
use crate::host;
use crate::source::{ReadAt, read_exact_at};

/// How much stays in memory before a temporary file is used.
const MEMORY_LEN: usize = 16 << 20;
/// After that, how much is gathered for each write to the file.
const BUFFER_LEN: usize = 1 << 20;
const CHUNK_LEN: u64 = 128 << 10;
/// A shorter run of zeros is not worth an extent.
const MIN_HOLE_LEN: usize = 4096;

pub(crate) fn is_zero(bytes: &[u8]) -> bool {
    // Folding without an early exit lets the compiler use vector instructions.
    bytes.chunks(256).all(|chunk| chunk.iter().fold(0, |all, byte| all | byte) == 0)
}

/// A part of a file that is not a hole, and where the spool has it.
#[derive(Debug, Clone, Copy)]
pub(crate) struct SpoolExtent {
    pub offset: u64,
    pub len: u64,
    pub position: u64,
}

#[derive(Debug, Clone)]
pub(crate) struct SpooledContent {
    pub size: u64,
    pub extents: Box<[SpoolExtent]>,
}

/// Bytes in memory, then in an unnamed temporary file, then those that are on their way there.
#[derive(Default)]
pub(crate) struct Spool {
    /// Where the temporary file goes, if not in the system's directory for them.
    pub directory: Option<PathBuf>,
    head: Vec<u8>,
    file: Option<File>,
    file_len: u64,
    latest: Vec<u8>,
}

impl Spool {
    pub fn within(directory: Option<PathBuf>) -> Self {
        Self { directory, ..Self::default() }
    }

    /// Starts the content of one file.
    pub fn begin<'s>(&'s mut self, cancellation: &'s Cancellation) -> SpoolWriter<'s> {
        SpoolWriter { spool: self, cancellation, size: 0, extents: Vec::new() }
    }

    /// Returns the position of `bytes`.
    pub fn push(&mut self, bytes: &[u8]) -> Result<u64> {
        let position = self.len();
        self.latest.extend_from_slice(bytes);
        self.spill().map(|()| position)
    }

    fn len(&self) -> u64 {
        (self.head.len() + self.latest.len()) as u64 + self.file_len
    }

    fn spill(&mut self) -> Result<()> {
        if self.head.is_empty() && self.latest.len() >= MEMORY_LEN && host::HAS_TEMPORARY_FILES {
            self.head = std::mem::take(&mut self.latest);
            self.head.shrink_to_fit();
        }
        if self.head.is_empty() || self.latest.len() < BUFFER_LEN {
            return Ok(());
        }
        let directory = self.directory.get_or_insert_with(host::temporary_directory);
        let mut write = || {
            let file = match self.file.take() {
                Some(file) => file,
                None => tempfile::tempfile_in(&*directory)?,
            };
            let file = self.file.insert(file);
            file.seek(SeekFrom::Start(self.file_len))?;
            file.write_all(&self.latest)
        };
        write().map_err(|error| {
            BackhandError::host("write a temporary file in", &*directory, error)
        })?;
        self.file_len += self.latest.len() as u64;
        self.latest.clear();
        Ok(())
    }

    pub fn read(&self, mut buffer: &mut [u8], mut position: u64) -> io::Result<()> {
        let mut read_from = |part: &dyn ReadAt, len: u64| {
            let own = len.saturating_sub(position).min(buffer.len() as u64) as usize;
            read_exact_at(part, buffer.split_off_mut(..own).unwrap_or_default(), position)?;
            position = position.saturating_sub(len);
            io::Result::Ok(())
        };
        read_from(&self.head, self.head.len() as u64)?;
        self.file.iter().try_for_each(|file| read_from(file, self.file_len))?;
        read_from(&self.latest, u64::MAX)
    }
}

pub(crate) struct SpoolWriter<'s> {
    spool: &'s mut Spool,
    cancellation: &'s Cancellation,
    size: u64,
    extents: Vec<SpoolExtent>,
}

impl SpoolWriter<'_> {
    /// Appends all that `reader` has, and returns its length. Long runs of zeros take no space.
    pub fn append(&mut self, reader: &mut dyn Read) -> Result<u64> {
        let size_before = self.size;
        loop {
            self.cancellation.check()?;
            let start = self.spool.latest.len();
            let position = self.spool.len();
            let spool = &mut *self.spool;
            let len = reader.take(CHUNK_LEN).read_to_end(&mut spool.latest)? as u64;
            match self.extents.last_mut() {
                _ if len == 0
                    || len as usize >= MIN_HOLE_LEN && is_zero(&spool.latest[start..]) =>
                {
                    spool.latest.truncate(start);
                }
                Some(last)
                    if (last.offset + last.len, last.position + last.len)
                        == (self.size, position) =>
                {
                    last.len += len;
                }
                _ => self.extents.push(SpoolExtent { offset: self.size, len, position }),
            }
            spool.spill()?;
            self.skip(len)?;
            if len < CHUNK_LEN {
                return Ok(self.size - size_before);
            }
        }
    }

    /// Appends a hole.
    pub fn skip(&mut self, len: u64) -> Result<()> {
        let size = self.size.checked_add(len).filter(|size| i64::try_from(*size).is_ok());
        self.size =
            size.ok_or_else(|| BackhandError::Unrepresentable("the file is too large".into()))?;
        Ok(())
    }

    pub fn finish(self) -> Box<SpooledContent> {
        Box::new(SpooledContent { size: self.size, extents: self.extents.into() })
    }
}

impl Write for SpoolWriter<'_> {
    fn write(&mut self, mut bytes: &[u8]) -> io::Result<usize> {
        Ok(self.append(&mut bytes)? as usize)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
