//! A temporary file for bytes that could be made again, so that doing without it is never an error.

use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::path::PathBuf;
use std::sync::{PoisonError, RwLock};

use super::read_exact_at;
use crate::error::{BackhandError, Result};
use crate::host;

/// A file without a name, which any thread can write and read at any position.
pub(crate) struct SpillFile {
    /// A write moves the file's one position, so it has the file to itself.
    file: RwLock<File>,
    directory: PathBuf,
    room: u64,
}

impl SpillFile {
    /// Makes one in the system's directory for temporary files.
    pub fn create() -> io::Result<Self> {
        if !host::HAS_TEMPORARY_FILES {
            return Err(io::ErrorKind::Unsupported.into());
        }
        let directory = host::temporary_directory();
        let file = tempfile::tempfile_in(&directory)?;
        Ok(Self { room: host::files::spare_room(&file), file: file.into(), directory })
    }

    pub fn write(&self, bytes: &[u8], position: u64) -> io::Result<()> {
        if position.saturating_add(bytes.len() as u64) > self.room {
            return Err(io::ErrorKind::StorageFull.into());
        }
        let mut file = self.file.write().unwrap_or_else(PoisonError::into_inner);
        file.seek(SeekFrom::Start(position))?;
        file.write_all(bytes)
    }

    pub fn read(&self, buffer: &mut [u8], position: u64) -> Result<()> {
        let file = self.file.read().unwrap_or_else(PoisonError::into_inner);
        read_exact_at(&*file, buffer, position).map_err(|error| {
            BackhandError::host("read a temporary file in", &self.directory, error)
        })
    }
}
