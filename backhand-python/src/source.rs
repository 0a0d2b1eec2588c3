//! Where an image or an archive comes from, and how to open it.

use std::io::{self, Read, Seek, SeekFrom};
use std::path::PathBuf;
use std::sync::Arc;

use backhand::{BackhandError, InputFile, Limits, OpenOptions, ReadAt, SeekSource};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use crate::errors::Result;

#[derive(FromPyObject)]
pub enum Source {
    Bytes(PyBackedBytes),
    Path(PathBuf),
    File(PythonFile),
}

impl Source {
    pub fn open(self) -> Result<Arc<dyn ReadAt>> {
        Ok(match self {
            Self::Bytes(bytes) => Arc::new(PythonBytes(bytes)),
            Self::Path(path) => Arc::new(InputFile::open(path)?),
            Self::File(file) => Arc::new(SeekSource::new(file)),
        })
    }
}

struct PythonBytes(PyBackedBytes);

impl ReadAt for PythonBytes {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        self.0.read_at(buffer, offset)
    }

    fn size(&self) -> io::Result<u64> {
        self.0.size()
    }
}

/// A binary file object. What its methods raise travels inside the `io::Error`.
#[derive(FromPyObject)]
pub struct PythonFile(Py<PyAny>);

impl Read for PythonFile {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let bytes: PyBackedBytes = Python::attach(|py| {
            PyResult::Ok(self.0.call_method1(py, "read", (buffer.len(),))?.extract(py)?)
        })
        .map_err(io::Error::other)?;
        let too_many = || io::Error::other("read() returned more bytes than it was asked for");
        buffer.get_mut(..bytes.len()).ok_or_else(too_many)?.copy_from_slice(&bytes);
        Ok(bytes.len())
    }
}

impl Seek for PythonFile {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let arguments: (i128, u8) = match to {
            SeekFrom::Start(offset) => (offset.into(), 0),
            SeekFrom::Current(offset) => (offset.into(), 1),
            SeekFrom::End(offset) => (offset.into(), 2),
        };
        Python::attach(|py| {
            // Not every `seek` returns the position: that of `mmap` does not.
            self.0.call_method1(py, "seek", arguments)?;
            self.0.call_method0(py, "tell")?.extract(py)
        })
        .map_err(io::Error::other)
    }
}

/// All of `OpenKeywords` in `_source.py`.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Opening {
    offset: Option<u64>,
    select: Option<String>,
    kind: Option<String>,
    salvage: bool,
    limits: Option<GivenLimits>,
}

#[derive(Default, FromPyObject)]
struct GivenLimits {
    max_depth: Option<u64>,
    max_entries: Option<u64>,
    max_metadata_bytes: Option<u64>,
    max_output_bytes: Option<u64>,
}

impl Opening {
    pub fn options(self) -> Result<OpenOptions, BackhandError> {
        let given = self.limits.unwrap_or_default();
        let mut limits = Limits::default();
        limits.max_depth = given.max_depth.unwrap_or(limits.max_depth);
        limits.max_entries = given.max_entries.unwrap_or(limits.max_entries);
        limits.max_metadata_bytes = given.max_metadata_bytes;
        limits.max_output_bytes = given.max_output_bytes;
        let options = OpenOptions::new().salvage(self.salvage).limits(limits);
        let options = self.offset.into_iter().fold(options, OpenOptions::offset);
        let options = self.select.into_iter().fold(options, OpenOptions::select);
        let kind = self.kind.map(|name| name.parse()).transpose()?;
        Ok(kind.into_iter().fold(options, OpenOptions::kind))
    }
}
