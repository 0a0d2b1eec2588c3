//! Listings and content, in pieces so short that Python sees a Ctrl-C between two.

use std::io::{Read, Seek, SeekFrom};
use std::sync::{Mutex, MutexGuard, PoisonError};

use backhand::{BackhandError, DirEntry, FileReader, ReadDir, Walk};
use pyo3::prelude::*;

use crate::errors::{OrRaise, Result};
use crate::stat::Stat;

pub const QUICK_READ_LEN: usize = 1 << 20;
/// Taking the GIL back can cost milliseconds, so it is not given up for each entry.
const BATCH_LEN: usize = 512;

/// Only for a thread without the GIL: the holder of the lock may be waiting for that.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A path relative to the directory that is listed, and its inode.
type Entry = (Vec<u8>, Stat);

struct Listing {
    entries: Box<dyn Iterator<Item = Result<Entry>> + Send>,
    /// It waits until the entries before it have been handed out.
    failure: Option<BackhandError>,
}

#[pyclass(frozen, module = "backhand._native")]
pub struct Entries(Mutex<Listing>);

fn entry(relative_path: &[u8], found: &DirEntry) -> Entry {
    (relative_path.to_vec(), Stat(found.metadata().clone()))
}

impl Entries {
    fn new(entries: impl Iterator<Item = Result<Entry>> + Send + 'static) -> Self {
        Self(Mutex::new(Listing { entries: Box::new(entries), failure: None }))
    }

    pub fn children(listing: ReadDir<'static>) -> Self {
        Self::new(listing.map(|found| found.map(|it| entry(it.name_bytes(), &it))))
    }

    pub fn descendants(mut walk: Walk<'static>) -> Result<Self> {
        let start = walk.next().transpose()?;
        let prefix_len = start.filter(|it| it.depth() > 0).map_or(0, |it| it.path_bytes().len());
        let relative = move |it: DirEntry| entry(&it.path_bytes()[prefix_len + 1..], &it);
        Ok(Self::new(walk.map(move |found| found.map(relative))))
    }
}

#[pymethods]
impl Entries {
    /// Empty at the end.
    fn next_batch(&self, py: Python<'_>) -> PyResult<Vec<Entry>> {
        py.detach(|| {
            let Listing { entries, failure } = &mut *lock(&self.0);
            let mut batch = Vec::new();
            while failure.is_none() && batch.len() < BATCH_LEN {
                match entries.next() {
                    Some(Ok(entry)) => batch.push(entry),
                    Some(Err(error)) => *failure = Some(error),
                    None => break,
                }
            }
            failure.take_if(|_| batch.is_empty()).map_or(Ok(batch), Err)
        })
        .or_raise(py)
    }
}

#[pyclass(frozen, module = "backhand._native")]
pub struct Reader {
    #[pyo3(get)]
    size: u64,
    file: Mutex<FileReader<'static>>,
}

impl Reader {
    pub fn new(file: FileReader<'static>) -> Self {
        Self { size: file.metadata().len(), file: Mutex::new(file) }
    }
}

#[pymethods]
impl Reader {
    /// Up to `len` bytes. It is empty only at the end.
    fn read_at(&self, py: Python<'_>, position: u64, len: usize) -> PyResult<Vec<u8>> {
        py.detach(|| -> Result<_> {
            let mut file = lock(&self.file);
            let left = self.size.saturating_sub(position).try_into().unwrap_or(usize::MAX);
            let mut bytes = vec![0; len.min(left).min(QUICK_READ_LEN)];
            file.seek(SeekFrom::Start(position))?;
            file.read_exact(&mut bytes)?;
            Ok(bytes)
        })
        .or_raise(py)
    }
}
