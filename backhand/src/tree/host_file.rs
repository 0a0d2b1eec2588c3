//! A file on the host, which is opened only while it is read.

use std::fs::{File, Metadata};
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::UNIX_EPOCH;

use super::Name;
use crate::error::{BackhandError, Result};
use crate::model::name;
use crate::source::read_up_to;

#[derive(Debug, Clone)]
pub(crate) struct HostFile {
    /// Shared by the files of one directory.
    pub directory: Arc<PathBuf>,
    pub name: Name,
    pub size: u64,
    /// The modification time in nanoseconds since 1970, wrapping. With the size, it shows a change.
    pub stamp: i64,
}

fn stamp_of(metadata: &Metadata) -> i64 {
    match metadata.modified().map(|time| time.duration_since(UNIX_EPOCH)) {
        Ok(Ok(after)) => after.as_nanos() as i64,
        Ok(Err(before)) => (before.duration().as_nanos() as i64).wrapping_neg(),
        Err(_) => 0,
    }
}

impl HostFile {
    pub fn new(path: &Path, metadata: &Metadata) -> Self {
        Self {
            directory: Arc::new(path.parent().unwrap_or(path).to_owned()),
            name: Name::new(path.file_name().unwrap_or_default().as_encoded_bytes()),
            size: metadata.len(),
            stamp: stamp_of(metadata),
        }
    }

    pub fn path(&self) -> PathBuf {
        self.directory.join(name::path_of(&self.name))
    }

    /// Runs `read` on the open file, then makes sure that the file is still what it was.
    fn with_file<T>(&self, read: impl FnOnce(&File) -> io::Result<Option<T>>) -> Result<T> {
        let path = self.path();
        let checked = File::open(&path).and_then(|file| {
            let (value, now) = (read(&file)?, file.metadata()?);
            let value = value.filter(|_| (now.len(), stamp_of(&now)) == (self.size, self.stamp));
            value.ok_or_else(|| io::Error::other("it changed while the image was being made"))
        });
        checked.map_err(|error| BackhandError::host("read", path, error))
    }

    pub(super) fn read(&self, buffer: &mut [u8], offset: u64) -> Result<()> {
        self.with_file(|file| {
            // Files in /proc claim to be empty, and storing them so would lose their content.
            let hides_content = self.size == 0 && read_up_to(file, &mut [0], 0)? > 0;
            Ok((read_up_to(file, buffer, offset)? == buffer.len() && !hides_content).then_some(()))
        })
    }

    /// The parts that the host does not know to be holes.
    pub(super) fn data_ranges(&self) -> Result<Vec<Range<u64>>> {
        let everything = || std::iter::once(0..self.size).collect();
        self.with_file(|file| Ok(Some(seek_data(file, self.size).unwrap_or_else(everything))))
    }
}

#[cfg(any(target_os = "linux", target_os = "freebsd", target_vendor = "apple"))]
fn seek_data(file: &File, size: u64) -> Option<Vec<Range<u64>>> {
    use rustix::fs::{SeekFrom, seek};

    let (mut ranges, mut end) = (Vec::new(), 0);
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
