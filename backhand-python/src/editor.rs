//! Changing an image, and writing the result.

use std::io::Cursor;
use std::path::PathBuf;
use std::sync::Mutex;

use backhand::edit::{Operation, Script};
use backhand::text::{TextFile, source_date_epoch};
use backhand::{Cancellation, FilesystemWriter, Firmware, ImagePath, Xattr};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use crate::errors::{OrRaise, Result};
use crate::image::Image;
use crate::inspect::json;
use crate::interrupt::interruptible;
use crate::reading::lock;
use crate::source::Source;

type Inner = backhand::Editor<'static>;

/// What a new image is padded to, so that a loop device can hold it.
const NEW_IMAGE_PADDING: u32 = 4096;

#[pyclass(frozen, module = "backhand._native")]
pub struct Editor {
    inner: Mutex<Inner>,
    original: Option<backhand::Image<'static>>,
}

/// The keywords of `Editor.save`.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Saving {
    bare: bool,
    fit: bool,
    smallest: bool,
    strict: bool,
    max_size: Option<u64>,
    room: Option<u64>,
    reserve: Option<u64>,
}

/// The arguments of `Saved` in `_reports.py`.
#[derive(IntoPyObject)]
pub struct Saved {
    file_size: u64,
    filesystem_size: u64,
    room: Option<u64>,
    warnings: Vec<String>,
}

impl Editor {
    fn quickly<T: Send>(
        &self,
        py: Python<'_>,
        change: impl FnOnce(&mut Inner) -> Result<T> + Send,
    ) -> PyResult<T> {
        py.detach(|| change(&mut lock(&self.inner))).or_raise(py)
    }

    fn interruptible<T: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&mut Inner, &Cancellation) -> Result<T> + Send,
    ) -> PyResult<T> {
        interruptible(py, |cancellation| {
            let mut editor = lock(&self.inner);
            editor.writer_mut().set_cancellation(cancellation);
            let outcome = work(&mut editor, cancellation);
            editor.writer_mut().set_cancellation(&Cancellation::new());
            outcome
        })
    }

    fn firmware(&self, saving: &Saving, cancellation: &Cancellation) -> Result<Firmware<'static>> {
        let firmware = match &self.original {
            None => Firmware::bare().pad_to(NEW_IMAGE_PADDING),
            Some(_) if saving.bare => Firmware::bare(),
            Some(image) => Firmware::new(&image.with_cancellation(cancellation))?,
        };
        let firmware = saving.max_size.into_iter().fold(firmware, Firmware::max_size);
        let firmware = saving.room.into_iter().fold(firmware, Firmware::with_room);
        let firmware = saving.reserve.into_iter().fold(firmware, Firmware::reserve);
        let firmware = if saving.fit { firmware.fit() } else { firmware };
        Ok(if saving.strict { firmware.strict() } else { firmware })
    }
}

#[pymethods]
impl Editor {
    #[new]
    fn new(
        py: Python<'_>,
        image: Option<&Image>,
        keep_owners: bool,
        time: Option<u32>,
    ) -> PyResult<Self> {
        let mut editor = match image {
            Some(image) => image.interruptible(py, |image, _| Inner::new(image))?,
            None => Inner::empty(),
        };
        source_date_epoch().or_raise(py)?.inspect(|latest| editor.set_latest_time(*latest));
        time.inspect(|time| editor.set_new_time(*time));
        if keep_owners {
            editor.set_new_owner(None);
        }
        if image.is_none() {
            let created = editor.new_time();
            editor.writer_mut().set_time(created);
        }
        Ok(Self { inner: Mutex::new(editor), original: image.map(|it| it.inner.clone()) })
    }

    fn apply(&self, py: Python<'_>, words: Vec<PyBackedBytes>) -> PyResult<()> {
        self.interruptible(py, |editor, _| editor.apply(&Operation::from_words(&words)?))
    }

    fn run(&self, py: Python<'_>, name: &str, script: &[u8]) -> PyResult<()> {
        self.interruptible(py, |editor, _| {
            editor.run(&Script::parse(&TextFile::new(name, script)?)?)
        })
    }

    fn set_kind(&self, py: Python<'_>, name: &str) -> PyResult<()> {
        self.quickly(py, |editor| name.parse().map(|kind| editor.writer_mut().set_kind(kind)))
    }

    fn write(&self, py: Python<'_>, path: &[u8], content: &[u8]) -> PyResult<()> {
        self.quickly(py, |editor| editor.write_file(ImagePath::new(path), content))
    }

    fn remove(&self, py: Python<'_>, path: &[u8]) -> PyResult<()> {
        self.quickly(py, |editor| editor.remove(ImagePath::new(path)))
    }

    fn resolve(&self, py: Python<'_>, path: &[u8]) -> PyResult<Vec<u8>> {
        let resolved = self.quickly(py, |editor| editor.canonicalize(ImagePath::new(path)))?;
        Ok(backhand::AsImagePath::image_path_bytes(&resolved).into_owned())
    }

    #[pyo3(signature = (path, *, mode=None, uid=None, gid=None, time=None))]
    fn change_header(
        &self,
        py: Python<'_>,
        path: &[u8],
        mode: Option<u16>,
        uid: Option<u32>,
        gid: Option<u32>,
        time: Option<u32>,
    ) -> PyResult<()> {
        self.quickly(py, |editor| {
            editor.change_header(ImagePath::new(path), |header| {
                header.permissions = mode.unwrap_or(header.permissions);
                header.uid = uid.unwrap_or(header.uid);
                header.gid = gid.unwrap_or(header.gid);
                header.mtime = time.unwrap_or(header.mtime);
            })
        })
    }

    /// Without a value, removes it.
    fn set_xattr(
        &self,
        py: Python<'_>,
        path: &[u8],
        name: &[u8],
        value: Option<&[u8]>,
    ) -> PyResult<()> {
        let path = ImagePath::new(path);
        self.quickly(py, |editor| match value {
            Some(value) => editor.set_xattr(path, Xattr::new(name, value)),
            None => editor.remove_xattr(path, name),
        })
    }

    /// Without a path, applies it as a layer.
    fn put_archive(&self, py: Python<'_>, archive: Source, path: Option<&[u8]>) -> PyResult<()> {
        self.interruptible(py, |editor, _| {
            let path = path.map(ImagePath::new);
            let mut put = |reader: &mut dyn std::io::Read| match &path {
                Some(path) => editor.put_tar(reader, path),
                None => editor.put_layer(reader),
            };
            match archive {
                Source::Bytes(bytes) => put(&mut &bytes[..]),
                Source::File(mut file) => put(&mut file),
                Source::Path(archive) => editor.apply(&match path {
                    Some(path) => Operation::PutTar { archive, destination: path.into_owned() },
                    None => Operation::Layer { archive },
                }),
            }
        })
    }

    fn copy_from(&self, py: Python<'_>, image: &Image, source: &[u8], path: &[u8]) -> PyResult<()> {
        self.interruptible(py, |editor, _| {
            editor.copy_from(&image.inner, ImagePath::new(source), ImagePath::new(path))
        })
    }

    fn changes(&self, py: Python<'_>) -> PyResult<String> {
        self.quickly(py, |editor| json(editor.changes()))
    }

    /// Without a path, returns the bytes too.
    fn save(
        &self,
        py: Python<'_>,
        path: Option<PathBuf>,
        saving: Saving,
    ) -> PyResult<(Saved, Vec<u8>)> {
        self.interruptible(py, |editor, cancellation| {
            let firmware = self.firmware(&saving, cancellation)?;
            let mut warnings: Vec<_> = editor.warnings().map(String::from).collect();
            let writer: &mut FilesystemWriter<'_> = editor.writer_mut();
            writer.set_smallest(saving.smallest);
            warnings.extend([writer.caveats()?, firmware.warnings()?].concat());
            let mut bytes = Cursor::new(Vec::new());
            let sizes = match path {
                Some(path) => firmware.write_to_path(writer, path)?,
                None => firmware.write(writer, &mut bytes)?,
            };
            warnings.extend(firmware.notes());
            let saved = Saved {
                file_size: sizes.file,
                filesystem_size: sizes.filesystem,
                room: sizes.room,
                warnings,
            };
            Ok((saved, bytes.into_inner()))
        })
    }
}
