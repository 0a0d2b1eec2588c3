//! A file on the host, which is opened only while it is read.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{LossKind, Losses, Name};
use crate::error::{BackhandError, Result};
use crate::host::names::host_path_of;
use crate::host::{ChangeStamp, FileStatus, files};
use crate::source::read_up_to;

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
        self.directory.join(host_path_of(&self.name))
    }

    /// Runs `read`, which tells whether it got all that it wanted, on the open file. Then makes sure
    /// that the file is still what it was.
    fn with_file(
        &self,
        losses: Option<&Losses>,
        read: impl FnOnce(&File) -> io::Result<bool>,
    ) -> Result<()> {
        let path = self.path();
        let outcome =
            files::open_source(&path).and_then(|file| Ok((read(&file)?, FileStatus::of(&file)?)));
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
            ranges = files::data_ranges(file, self.size).unwrap_or_else(everything);
            Ok(true)
        })?;
        Ok(ranges)
    }
}
