//! Bytes that are written once and then read as a [`Region`].

use std::io::{self, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use tempfile::{SpooledData, SpooledTempFile};

use super::Region;
use crate::error::{BackhandError, Result};

/// Most firmware is smaller than this, and then needs no writable directory.
const MEMORY_LEN: usize = 16 << 20;

/// Keeps its content in memory while that is small, and then in a file without a name.
pub(crate) struct Scratch {
    content: SpooledTempFile,
    directory: PathBuf,
}

impl Scratch {
    /// Without a `directory`, the file goes to the system's directory for temporary files.
    pub fn new(directory: Option<&Path>) -> Self {
        Self::with_memory(directory, MEMORY_LEN)
    }

    /// Keeps no more than `memory_len` bytes in memory.
    pub fn with_memory(directory: Option<&Path>, memory_len: usize) -> Self {
        let directory = directory.map_or_else(std::env::temp_dir, Path::to_owned);
        Self { content: SpooledTempFile::new_in(memory_len, &directory), directory }
    }

    pub fn into_region(self) -> Result<Region<'static>> {
        Ok(match self.content.into_inner() {
            SpooledData::InMemory(bytes) => Region::from_bytes(bytes.into_inner()),
            SpooledData::OnDisk(file) => Region::new(file)?,
        })
    }
}

impl Write for Scratch {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.content.write(bytes).map_err(|error| match error.kind() {
            io::ErrorKind::Interrupted => error,
            _ => BackhandError::host("write a temporary file in", &self.directory, error).into(),
        })
    }

    fn flush(&mut self) -> io::Result<()> {
        self.content.flush()
    }
}

impl Seek for Scratch {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.content.seek(to)
    }
}
