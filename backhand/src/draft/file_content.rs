//! The content of a file that is to be added.

use std::fmt;
use std::io::{self, Write};

use crate::source::{ReadAt, Region};

pub(super) type Producer<'a> = Box<dyn FnMut(&mut dyn Write) -> io::Result<()> + Send + 'a>;

/// The content for [`Editor::write_file`](crate::Editor::write_file). Bytes and text convert into it.
/// The other two forms cost nothing until the image is written, and nothing at all if the file is
/// removed before then.
///
/// ```
/// use backhand::{Editor, FileContent, Image};
///
/// # let scratch = tempfile::tempdir()?;
/// # let path = scratch.path().join("new.sqfs");
/// let mut editor = Editor::empty();
/// editor.write_file("/etc/hostname", "router\n")?;
/// editor.write_file("/blob", FileContent::from_source(vec![7; 1000])?)?;
/// editor.write_file("/count", FileContent::produced_by(|out| (1..=3).try_for_each(|n| writeln!(out, "{n}"))))?;
/// editor.save(&path)?;
/// assert_eq!(Image::open(&path)?.read("/count")?, b"1\n2\n3\n");
/// # Ok::<(), backhand::BackhandError>(())
/// ```
pub struct FileContent<'a>(pub(super) ContentOrigin<'a>);

pub(super) enum ContentOrigin<'a> {
    Bytes(Vec<u8>),
    Source(Region<'a>),
    Producer(Producer<'a>),
}

impl<'a> FileContent<'a> {
    /// All of `source`, which is read when the image is written: from several threads, perhaps more
    /// than once, and with no temporary copy. It must not change until then.
    ///
    /// # Errors
    ///
    /// If it cannot tell its length.
    pub fn from_source(source: impl ReadAt + 'a) -> io::Result<Self> {
        Ok(Self(ContentOrigin::Source(Region::new(source)?)))
    }

    /// What `producer` writes, whose length need not be known. It is called when the image is first
    /// written, on that thread, and again only if it fails. Its output is kept as for
    /// [`push_file`](crate::FilesystemWriter::push_file). Until then the file's length counts as 0.
    pub fn produced_by(producer: impl FnMut(&mut dyn Write) -> io::Result<()> + Send + 'a) -> Self {
        Self(ContentOrigin::Producer(Box::new(producer)))
    }
}

impl<B: Into<Vec<u8>>> From<B> for FileContent<'_> {
    fn from(bytes: B) -> Self {
        Self(ContentOrigin::Bytes(bytes.into()))
    }
}

impl fmt::Debug for FileContent<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("FileContent").finish_non_exhaustive()
    }
}
