//! An inode under the names of `os.stat_result`.

use backhand::{FileType, Metadata};
use pyo3::prelude::*;

/// What an inode holds, with the names and values of `os.stat_result`.
#[pyclass(frozen, module = "backhand")]
pub struct Stat(pub Metadata);

#[pymethods]
impl Stat {
    #[getter]
    fn st_mode(&self) -> u32 {
        let type_bits = match self.0.file_type() {
            FileType::Fifo => 0o01_0000,
            FileType::CharDevice => 0o02_0000,
            FileType::Dir => 0o04_0000,
            FileType::BlockDevice => 0o06_0000,
            FileType::File => 0o10_0000,
            FileType::Symlink => 0o12_0000,
            FileType::Socket => 0o14_0000,
        };
        type_bits | u32::from(self.0.header().permissions)
    }

    /// Versions 1 and 2 store no number, so there the inode's position stands in.
    #[getter]
    fn st_ino(&self) -> u64 {
        match self.0.ino() {
            0 => self.0.id() + 1,
            number => number.into(),
        }
    }

    #[getter]
    fn st_nlink(&self) -> u32 {
        self.0.nlink()
    }

    #[getter]
    fn st_uid(&self) -> u32 {
        self.0.header().uid
    }

    #[getter]
    fn st_gid(&self) -> u32 {
        self.0.header().gid
    }

    #[getter]
    fn st_size(&self) -> u64 {
        self.0.len()
    }

    #[getter]
    fn st_mtime(&self) -> u32 {
        self.0.header().mtime
    }

    /// As Linux encodes it, whatever the host is.
    #[getter]
    fn st_rdev(&self) -> u32 {
        self.0.device().map_or(0, u32::from)
    }

    fn __repr__(&self) -> String {
        format!(
            "Stat(st_mode={:#o}, st_ino={}, st_nlink={}, st_uid={}, st_gid={}, st_size={}, st_mtime={})",
            self.st_mode(),
            self.st_ino(),
            self.st_nlink(),
            self.st_uid(),
            self.st_gid(),
            self.st_size(),
            self.st_mtime()
        )
    }
}
