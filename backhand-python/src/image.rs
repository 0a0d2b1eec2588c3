//! Opening images, and questions about one path.

use std::sync::Mutex;

use backhand::{BackhandError, Cancellation, ImagePath};
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::errors::{OrRaise, Result};
use crate::interrupt::interruptible;
use crate::read_ahead::{LONGEST_RUN, ReadAhead};
use crate::reading::{Entries, Reader};
use crate::source::{Opening, Source};
use crate::stat::Stat;

#[pyclass(frozen, module = "backhand._native")]
pub struct Image {
    pub inner: backhand::Image<'static>,
    read_ahead: Mutex<ReadAhead>,
}

#[pyfunction]
pub fn open(py: Python<'_>, source: Source, opening: Opening) -> PyResult<Image> {
    interruptible(py, |cancellation| {
        let options = opening.options()?.cancellation(cancellation);
        match source {
            // This way names the path in its errors.
            Source::Path(path) => options.open(path).map(Image::new),
            other => options.open_source(other.open()?).map(Image::new),
        }
    })
}

/// The filesystems that open, and a sentence for each that does not.
#[pyfunction]
pub fn scan(
    py: Python<'_>,
    source: Source,
    opening: Opening,
) -> PyResult<(Vec<Image>, Vec<String>)> {
    interruptible(py, |cancellation| {
        let mut scan = opening.options()?.cancellation(cancellation).scan(source.open()?);
        let images = scan.by_ref().map(|image| image.map(Image::new)).collect::<Result<_>>()?;
        let damaged = scan.damaged().iter();
        let passed_over = damaged.map(|(offset, why)| format!("at offset {offset}: {why}"));
        Ok((images, passed_over.collect()))
    })
}

impl Image {
    fn new(inner: backhand::Image<'static>) -> Self {
        Self { inner, read_ahead: Mutex::default() }
    }

    /// Runs long work on a handle of its own, since a cancellation is for good.
    pub fn interruptible<T: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&backhand::Image<'static>, &Cancellation) -> Result<T> + Send,
    ) -> PyResult<T> {
        interruptible(py, |cancellation| {
            work(&self.inner.with_cancellation(cancellation), cancellation)
        })
    }
}

#[pymethods]
impl Image {
    #[getter]
    fn offset(&self) -> u64 {
        self.inner.offset()
    }

    #[getter]
    fn size(&self) -> u64 {
        self.inner.superblock().bytes_used
    }

    #[getter]
    fn block_size(&self) -> u32 {
        self.inner.superblock().block_size
    }

    #[getter]
    fn selector(&self) -> String {
        self.inner.selector()
    }

    #[getter]
    fn kind(&self, py: Python<'_>) -> String {
        py.detach(|| self.inner.kind().to_string())
    }

    #[getter]
    fn compressor(&self, py: Python<'_>) -> &'static str {
        py.detach(|| self.inner.compressor().name())
    }

    fn stat(&self, py: Python<'_>, path: &[u8], follow: bool) -> PyResult<Stat> {
        let path = ImagePath::new(path);
        py.detach(|| {
            if follow { self.inner.metadata(path) } else { self.inner.symlink_metadata(path) }
        })
        .map(Stat::alone)
        .or_raise(py)
    }

    /// `None` if it is no symbolic link.
    fn read_link(&self, py: Python<'_>, path: &[u8]) -> PyResult<Option<Vec<u8>>> {
        Ok(self.stat(py, path, false)?.metadata().link_target_bytes().map(<[u8]>::to_vec))
    }

    fn resolve(&self, py: Python<'_>, path: &[u8]) -> PyResult<Vec<u8>> {
        let resolved = py.detach(|| self.inner.canonicalize(ImagePath::new(path))).or_raise(py)?;
        Ok(backhand::AsImagePath::image_path_bytes(&resolved).into_owned())
    }

    fn xattrs(&self, py: Python<'_>, stat: &Stat) -> PyResult<Vec<(Vec<u8>, Vec<u8>)>> {
        let xattrs = py.detach(|| self.inner.xattrs_of(stat.metadata())).or_raise(py)?;
        Ok(xattrs.into_iter().map(|it| (it.name, it.value)).collect())
    }

    fn children(&self, py: Python<'_>, path: &[u8]) -> PyResult<Entries> {
        let listing = py.detach(|| self.inner.read_dir(ImagePath::new(path))).or_raise(py)?;
        Ok(Entries::children(with_final_slash(path), listing))
    }

    fn descendants(&self, py: Python<'_>, path: &[u8]) -> PyResult<Entries> {
        let directory = with_final_slash(path);
        py.detach(|| {
            let walk = self.inner.walk_from(ImagePath::new(&directory));
            Entries::descendants(directory, walk)
        })
        .or_raise(py)
    }

    fn reader(&self, py: Python<'_>, path: &[u8]) -> PyResult<Reader> {
        py.detach(|| self.inner.open_file(ImagePath::new(path))).map(Reader::new).or_raise(py)
    }

    /// The content of a regular file, or `None` if it or one that was read ahead is damaged or passes
    /// a limit. Then `read` tells which it was, and names the path.
    fn read_inode<'py>(
        &self,
        py: Python<'py>,
        file: &Stat,
    ) -> PyResult<Option<Bound<'py, PyBytes>>> {
        // Waiting with the GIL could deadlock, so a second thread does without reading ahead.
        let mut shared = self.read_ahead.try_lock();
        let mut own = ReadAhead::default();
        let ahead = shared.as_deref_mut().unwrap_or(&mut own);
        if !ahead.turn_to(file) {
            let mut decode = |image: &backhand::Image<'_>| match ahead.decode(image, file) {
                Err(BackhandError::Corrupt { .. } | BackhandError::LimitExceeded { .. }) => {
                    Ok(false)
                }
                decoded => decoded.map(|()| true),
            };
            // Starting a thread to watch for Ctrl-C would cost more than most files do.
            let is_decoded = match file.metadata().len() {
                ..=LONGEST_RUN => py.detach(|| decode(&self.inner)).or_raise(py)?,
                _ => self.interruptible(py, |image, _| decode(image))?,
            };
            if !is_decoded {
                return Ok(None);
            }
        }
        Ok(Some(ahead.take(file, |content| PyBytes::new(py, content))))
    }

    fn read(&self, py: Python<'_>, path: &[u8]) -> PyResult<Vec<u8>> {
        self.interruptible(py, |image, _| image.read(ImagePath::new(path)))
    }
}

/// The final slash also makes a lookup follow a link.
fn with_final_slash(path: &[u8]) -> Vec<u8> {
    [path.strip_suffix(b"/").unwrap_or(path), b"/"].concat()
}
