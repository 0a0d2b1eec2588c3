//! Listings and content, in pieces so short that Python sees a Ctrl-C between two.

use std::io::{Read, Seek, SeekFrom};
use std::sync::{Mutex, MutexGuard, PoisonError};

use backhand::{BackhandError, DirEntry, FileReader, Metadata, ReadDir, Walk};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyString};

use crate::errors::{OrRaise, Result};
use crate::stat::Stat;

const QUICK_READ_LEN: usize = 1 << 20;
/// Taking the GIL back can cost milliseconds, so it is not given up for each entry.
const BATCH_LEN: usize = 1024;

/// Only for a thread without the GIL: the holder of the lock may be waiting for that.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A path that goes through the listed directory as the user spelt it, and its inode.
type Entry = (Vec<u8>, Metadata);

struct Listing {
    entries: Box<dyn Iterator<Item = Result<Entry>> + Send>,
    /// It waits until the entries before it have been handed out.
    failure: Option<BackhandError>,
}

#[pyclass(frozen, module = "backhand._native")]
pub struct Entries(Mutex<Listing>);

fn entry(directory: &[u8], relative_path: &[u8], found: &DirEntry) -> Entry {
    ([directory, relative_path].concat(), found.metadata().clone())
}

impl Entries {
    fn new(entries: impl Iterator<Item = Result<Entry>> + Send + 'static) -> Self {
        Self(Mutex::new(Listing { entries: Box::new(entries), failure: None }))
    }

    /// `directory` ends in a slash.
    pub fn children(directory: Vec<u8>, listing: ReadDir<'static>) -> Self {
        Self::new(listing.map(move |found| found.map(|it| entry(&directory, it.name_bytes(), &it))))
    }

    /// `directory` ends in a slash.
    pub fn descendants(directory: Vec<u8>, mut walk: Walk<'static>) -> Result<Self> {
        let start = walk.next().transpose()?;
        let start_len = start.filter(|it| it.depth() > 0).map_or(0, |it| it.path_bytes().len());
        let below = move |it: DirEntry| entry(&directory, &it.path_bytes()[start_len + 1..], &it);
        Ok(Self::new(walk.map(move |found| found.map(&below))))
    }

    fn read_batch(&self) -> Result<Vec<Entry>> {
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
    }
}

type Batch<'py> = (Vec<Bound<'py, PyString>>, Vec<Stat>);

#[pymethods]
impl Entries {
    /// Paths and their inodes, or `None` at the end.
    fn next_batch<'py>(&self, py: Python<'py>) -> PyResult<Option<Batch<'py>>> {
        let batch = py.detach(|| self.read_batch()).or_raise(py)?;
        let (paths, inodes): (Vec<_>, _) = batch.into_iter().unzip();
        let text = |path: &Vec<u8>| match str::from_utf8(path) {
            Ok(text) => Ok(PyString::new(py, text)),
            Err(_) => PyString::from_encoded_object(
                &PyBytes::new(py, path),
                None,
                Some(c"surrogateescape"),
            ),
        };
        let texts = paths.iter().map(text).collect::<PyResult<_>>()?;
        Ok((!paths.is_empty()).then(|| (texts, Stat::each_of(inodes))))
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
