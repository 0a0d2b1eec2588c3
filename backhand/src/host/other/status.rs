//! A [`FileStatus`] from the standard library's metadata.

use std::fs::File;
use std::io;
use std::path::Path;
use std::time::UNIX_EPOCH;

use super::native;
use crate::host::status::FileStatus;
use crate::model::FileType;

impl FileStatus {
    #[allow(clippy::disallowed_methods, reason = "pseudo is for Linux")]
    pub fn of(file: &File) -> io::Result<Self> {
        if !native::is_on_disk(file) {
            return Ok(Self { file_type: Some(FileType::Fifo), ..Self::default() });
        }
        let found = file.metadata()?;
        let (file_type, mode) = match found.file_type() {
            it if it.is_symlink() => (Some(FileType::Symlink), 0o777),
            it if it.is_dir() => (Some(FileType::Dir), 0o755),
            it => (it.is_file().then_some(FileType::File), 0o644),
        };
        let modified = match found.modified()?.duration_since(UNIX_EPOCH) {
            Ok(age) => (age.as_secs().cast_signed(), age.subsec_nanos().into()),
            Err(early) => (-early.duration().as_secs().cast_signed(), 0),
        };
        let (inode, links) = native::identity(file).unzip();
        let links = links.unwrap_or(1);
        Ok(Self { file_type, inode, len: found.len(), mode, modified, links, ..Self::default() })
    }

    pub fn at(path: &Path) -> io::Result<Self> {
        Self::of(&native::open_for_status(path, true)?)
    }

    /// Without following a link at the end, unless a separator follows it.
    pub fn of_link(path: &Path) -> io::Result<Self> {
        let follows = path.to_string_lossy().ends_with(std::path::is_separator);
        Self::of(&native::open_for_status(path, follows)?)
    }
}
