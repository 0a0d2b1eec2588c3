//! Keeps content that can be read only once until the image is written.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::PathBuf;

use crate::cancel::Cancellation;
use crate::error::{BackhandError, Result};
use crate::source::read_exact_at;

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

/// An unnamed temporary file, followed by bytes that are still in memory.
#[derive(Default)]
pub(crate) struct Spool {
    /// Where the temporary file goes, if not in the system's directory for them.
    pub directory: Option<PathBuf>,
    file: Option<File>,
    file_len: u64,
    memory: Vec<u8>,
}

impl Spool {
    /// Starts the content of one file.
    pub fn begin<'s>(&'s mut self, cancellation: &'s Cancellation) -> SpoolWriter<'s> {
        SpoolWriter { spool: self, cancellation, size: 0, extents: Vec::new() }
    }

    fn spill(&mut self) -> Result<()> {
        if self.memory.len() < if self.file.is_some() { BUFFER_LEN } else { MEMORY_LEN } {
            return Ok(());
        }
        let directory = self.directory.get_or_insert_with(std::env::temp_dir);
        let mut write = || {
            let file = match self.file.take() {
                Some(file) => file,
                None => tempfile::tempfile_in(&*directory)?,
            };
            let file = self.file.insert(file);
            file.seek(SeekFrom::Start(self.file_len))?;
            file.write_all(&self.memory)
        };
        write().map_err(|error| {
            BackhandError::host("write a temporary file in", &*directory, error)
        })?;
        self.file_len += self.memory.len() as u64;
        self.memory.clear();
        self.memory.shrink_to(2 * BUFFER_LEN);
        Ok(())
    }

    pub(super) fn read(&self, buffer: &mut [u8], position: u64) -> io::Result<()> {
        let in_file = self.file_len.saturating_sub(position).min(buffer.len() as u64);
        let (head, rest) = buffer.split_at_mut(in_file as usize);
        if let Some(file) = &self.file {
            read_exact_at(file, head, position)?;
        }
        read_exact_at(&self.memory, rest, position.saturating_sub(self.file_len))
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
            let start = self.spool.memory.len();
            let spool = &mut *self.spool;
            let len = reader.take(CHUNK_LEN).read_to_end(&mut spool.memory)? as u64;
            let position = spool.file_len + start as u64;
            match self.extents.last_mut() {
                _ if len == 0
                    || len as usize >= MIN_HOLE_LEN && is_zero(&spool.memory[start..]) =>
                {
                    spool.memory.truncate(start);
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

    pub fn finish(self) -> SpooledContent {
        SpooledContent { size: self.size, extents: self.extents.into() }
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
