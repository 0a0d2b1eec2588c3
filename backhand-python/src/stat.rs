//! An inode under the names of `os.stat_result`.

use std::sync::Arc;

use backhand::{FileType, Metadata};
use pyo3::prelude::*;

/// What an inode holds, with the names and values of `os.stat_result`.
#[pyclass(frozen, module = "backhand")]
#[derive(Clone)]
pub struct Stat {
    /// The inodes that were listed together with it, which tell what may be read next.
    batch: Arc<[Metadata]>,
    index: usize,
}

impl Stat {
    pub fn alone(metadata: Metadata) -> Self {
        Self { batch: Arc::new([metadata]), index: 0 }
    }

    pub fn each_of(batch: Vec<Metadata>) -> Vec<Self> {
        let batch = Arc::<[_]>::from(batch);
        (0..batch.len()).map(|index| Self { batch: Arc::clone(&batch), index }).collect()
    }

    pub fn metadata(&self) -> &Metadata {
        &self.batch[self.index]
    }

    pub fn files_after(&self) -> impl Iterator<Item = &Metadata> {
        self.batch[self.index + 1..].iter().filter(|it| it.is_file())
    }

    /// Whether it is the next regular file after `other`, or `other` was the last of its batch.
    pub fn follows(&self, other: &Self) -> bool {
        other.files_after().next().is_none_or(|next| std::ptr::eq(next, self.metadata()))
    }
}

#[pymethods]
impl Stat {
    #[getter]
    fn st_mode(&self) -> u32 {
        let type_bits = match self.metadata().file_type() {
            FileType::Fifo => 0o01_0000,
            FileType::CharDevice => 0o02_0000,
            FileType::Dir => 0o04_0000,
            FileType::BlockDevice => 0o06_0000,
            FileType::File => 0o10_0000,
            FileType::Symlink => 0o12_0000,
            FileType::Socket => 0o14_0000,
        };
        type_bits | u32::from(self.metadata().header().permissions)
    }

    /// Versions 1 and 2 store no number, so there the inode's position stands in.
    #[getter]
    fn st_ino(&self) -> u64 {
        match self.metadata().ino() {
            0 => self.metadata().id() + 1,
            number => number.into(),
        }
    }

    #[getter]
    fn st_nlink(&self) -> u32 {
        self.metadata().nlink()
    }

    #[getter]
    fn st_uid(&self) -> u32 {
        self.metadata().header().uid
    }

    #[getter]
    fn st_gid(&self) -> u32 {
        self.metadata().header().gid
    }

    #[getter]
    fn st_size(&self) -> u64 {
        self.metadata().len()
    }

    #[getter]
    fn st_mtime(&self) -> u32 {
        self.metadata().header().mtime
    }

    /// As Linux encodes it, whatever the host is.
    #[getter]
    fn st_rdev(&self) -> u32 {
        self.metadata().device().map_or(0, u32::from)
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
