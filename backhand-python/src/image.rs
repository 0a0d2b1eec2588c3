//! Opening images, and questions about one path.

use std::io::BufRead;

use backhand::{Cancellation, FileReader, ImagePath};
use pyo3::prelude::*;

use crate::errors::{OrRaise, Result};
use crate::interrupt::interruptible;
use crate::reading::{Entries, QUICK_READ_LEN, Reader};
use crate::source::{Opening, Source};
use crate::stat::Stat;

#[pyclass(frozen, module = "backhand._native")]
pub struct Image(pub backhand::Image<'static>);

#[pyfunction]
pub fn open(py: Python<'_>, source: Source, opening: Opening) -> PyResult<Image> {
    interruptible(py, |cancellation| {
        let options = opening.options()?.cancellation(cancellation);
        match source {
            // This way names the path in its errors.
            Source::Path(path) => options.open(path).map(Image),
            other => options.open_source(other.open()?).map(Image),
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
        let images = scan.by_ref().map(|image| image.map(Image)).collect::<Result<_>>()?;
        let damaged = scan.damaged().iter();
        let passed_over = damaged.map(|(offset, why)| format!("at offset {offset}: {why}"));
        Ok((images, passed_over.collect()))
    })
}

impl Image {
    /// Runs long work on a handle of its own, since a cancellation is for good.
    pub fn interruptible<T: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&backhand::Image<'static>, &Cancellation) -> Result<T> + Send,
    ) -> PyResult<T> {
        interruptible(py, |cancellation| {
            work(&self.0.with_cancellation(cancellation), cancellation)
        })
    }
}

#[pymethods]
impl Image {
    #[getter]
    fn offset(&self) -> u64 {
        self.0.offset()
    }

    #[getter]
    fn size(&self) -> u64 {
        self.0.superblock().bytes_used
    }

    #[getter]
    fn block_size(&self) -> u32 {
        self.0.superblock().block_size
    }

    #[getter]
    fn selector(&self) -> String {
        self.0.selector()
    }

    #[getter]
    fn kind(&self, py: Python<'_>) -> String {
        py.detach(|| self.0.kind().to_string())
    }

    #[getter]
    fn compressor(&self, py: Python<'_>) -> &'static str {
        py.detach(|| self.0.compressor().name())
    }

    fn stat(&self, py: Python<'_>, path: &[u8], follow: bool) -> PyResult<Stat> {
        let path = ImagePath::new(path);
        py.detach(|| if follow { self.0.metadata(path) } else { self.0.symlink_metadata(path) })
            .map(Stat)
            .or_raise(py)
    }

    /// `None` if it is no symbolic link.
    fn read_link(&self, py: Python<'_>, path: &[u8]) -> PyResult<Option<Vec<u8>>> {
        Ok(self.stat(py, path, false)?.0.link_target_bytes().map(<[u8]>::to_vec))
    }

    fn resolve(&self, py: Python<'_>, path: &[u8]) -> PyResult<Vec<u8>> {
        let resolved = py.detach(|| self.0.canonicalize(ImagePath::new(path))).or_raise(py)?;
        Ok(backhand::AsImagePath::image_path_bytes(&resolved).into_owned())
    }

    fn xattrs(&self, py: Python<'_>, stat: &Stat) -> PyResult<Vec<(Vec<u8>, Vec<u8>)>> {
        let xattrs = py.detach(|| self.0.xattrs_of(&stat.0)).or_raise(py)?;
        Ok(xattrs.into_iter().map(|it| (it.name, it.value)).collect())
    }

    fn children(&self, py: Python<'_>, path: &[u8]) -> PyResult<Entries> {
        py.detach(|| self.0.read_dir(ImagePath::new(path))).map(Entries::children).or_raise(py)
    }

    fn descendants(&self, py: Python<'_>, path: &[u8]) -> PyResult<Entries> {
        // The final slash follows a link.
        let directory = [path, b"/"].concat();
        py.detach(|| Entries::descendants(self.0.walk_from(ImagePath::new(&directory))))
            .or_raise(py)
    }

    fn reader(&self, py: Python<'_>, path: &[u8]) -> PyResult<Reader> {
        py.detach(|| self.0.open_file(ImagePath::new(path))).map(Reader::new).or_raise(py)
    }

    /// `known` is the inode at `path`, if a listing has told it.
    fn read(&self, py: Python<'_>, path: &[u8], known: Option<&Stat>) -> PyResult<Vec<u8>> {
        let path = ImagePath::new(path);
        // Starting a thread would cost more than most files do.
        let quickly = || {
            let reader = match known.filter(|it| it.0.is_file()) {
                Some(stat) => self.0.reader_of(&stat.0),
                None => self.0.open_file(&path),
            };
            reader.and_then(read_if_short)
        };
        match py.detach(quickly) {
            Ok(Some(content)) => Ok(content),
            // Only a read by path names the entry in its error.
            Err(error) if known.is_none() || error.damage().is_none() => Err(error).or_raise(py),
            _ => self.interruptible(py, |image, _| image.read(&path)),
        }
    }
}

fn read_if_short(mut reader: FileReader<'_>) -> Result<Option<Vec<u8>>> {
    let len = reader.metadata().len();
    if len > QUICK_READ_LEN as u64 {
        return Ok(None);
    }
    let mut content = Vec::with_capacity(len as usize);
    while let piece @ [_, ..] = reader.fill_buf()? {
        let piece_len = piece.len();
        content.extend_from_slice(piece);
        reader.consume(piece_len);
    }
    Ok(Some(content))
}
