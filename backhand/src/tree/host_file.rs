//! A file on the host, which is opened only while it is read.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{LossKind, Losses, Name};
use crate::error::{BackhandError, Result};
use crate::model::name;
use crate::source::{ChangeStamp, FileStatus, read_up_to};

#[derive(Debug, Clone)]
pub(crate) struct HostFile {
    /// Shared by the files of one directory.
    pub directory: Arc<PathBuf>,
    pub name: Name,
    pub size: u64,
    /// With the size, it shows a change.
    pub stamp: ChangeStamp,
}

impl HostFile {
    pub fn new(path: &Path, status: &FileStatus) -> Self {
        Self {
            directory: Arc::new(path.parent().unwrap_or(path).to_owned()),
            name: Name::new(path.file_name().unwrap_or_default().as_encoded_bytes()),
            size: status.len,
            stamp: status.stamp(),
        }
    }

    pub fn path(&self) -> PathBuf {
        self.directory.join(name::path_of(&self.name))
    }

    /// Runs `read`, which tells whether it got all that it wanted, on the open file. Then makes sure
    /// that the file is still what it was.
    fn with_file(
        &self,
        losses: Option<&Losses>,
        read: impl FnOnce(&File) -> io::Result<bool>,
    ) -> Result<()> {
        let path = self.path();
        let outcome = open(&path).and_then(|file| Ok((read(&file)?, FileStatus::of(&file)?)));
        let changed = || io::Error::other("it changed while the image was being made");
        let (error, remedy) = match outcome {
            Ok((true, now)) if now.len == self.size && self.stamp.agrees_with(now.stamp()) => {
                return Ok(());
            }
            Ok((true, now)) if now.len >= self.size => (changed(), LossKind::StoredAsRead),
            Ok(_) => (changed(), LossKind::StoredEmpty),
            Err(error) => (error, LossKind::StoredEmpty),
        };
        Losses::tolerate(losses, BackhandError::host("read", path, error), remedy)
    }

    pub(super) fn read(
        &self,
        buffer: &mut [u8],
        offset: u64,
        losses: Option<&Losses>,
    ) -> Result<()> {
        self.with_file(losses, |file| {
            // Files in /proc claim to be empty, and storing them so would lose their content.
            let hides_content = self.size == 0 && read_up_to(file, &mut [0], 0)? > 0;
            Ok(read_up_to(file, buffer, offset)? == buffer.len() && !hides_content)
        })
    }

    /// The parts that the host does not know to be holes.
    pub(super) fn data_ranges(&self, losses: Option<&Losses>) -> Result<Vec<Range<u64>>> {
        let mut ranges = Vec::new();
        self.with_file(losses, |file| {
            let everything = || std::iter::once(0..self.size).collect();
            ranges = seek_data(file, self.size).unwrap_or_else(everything);
            Ok(true)
        })?;
        Ok(ranges)
    }
}

/// Does not wait for a writer if the file has become a named pipe.
#[cfg(unix)]
fn open(path: &Path) -> io::Result<File> {
    use rustix::fs::{CWD, OFlags};
    crate::sys::open_at(CWD, name::bytes_of(path), OFlags::NONBLOCK).map(File::from)
}

#[cfg(not(unix))]
fn open(path: &Path) -> io::Result<File> {
    File::open(path)
}

#[cfg(any(target_os = "linux", target_os = "freebsd", target_vendor = "apple"))]
fn seek_data(file: &File, size: u64) -> Option<Vec<Range<u64>>> {
    use rustix::fs::{SeekFrom, seek};

    let mut ranges = Vec::new();
    let mut end = 0;
    while end < size {
        let start = match seek(file, SeekFrom::Data(end)) {
            Err(rustix::io::Errno::NXIO) => break,
            other => other.ok()?,
        };
        end = seek(file, SeekFrom::Hole(start)).ok().filter(|hole| *hole > end)?;
        ranges.push(start..end);
    }
    Some(ranges)
}

#[cfg(not(any(target_os = "linux", target_os = "freebsd", target_vendor = "apple")))]
fn seek_data(_: &File, _: u64) -> Option<Vec<Range<u64>>> {
    None
}
