//! An [`Image`] together with the list of its entries.

use std::io::{BufRead, Seek};

use super::{Node, Nodes, SquashfsFileReader};
use crate::error::Result;
use crate::image::{FileReader, Image, OpenOptions};
use crate::kind::Kind;
use crate::source::SeekSource;

/// A filesystem whose entries have all been read, so that listing them cannot fail.
///
/// For lookup by path, xattrs and extraction, use its [`image`](Self::image). A program that needs
/// only a few entries of a large image is better off with an [`Image`] alone.
///
/// ```
/// use backhand::{FilesystemReader, InnerNode};
/// use std::{fs::File, io};
///
/// # let path = concat!(env!("CARGO_MANIFEST_DIR"), "/test-assets/firmware.bin");
/// let filesystem = FilesystemReader::from_reader(io::BufReader::new(File::open(path)?))?;
/// for node in filesystem.files() {
///     if let InnerNode::File(file) = &node.inner {
///         let len = io::copy(&mut filesystem.file(file).reader(), &mut io::sink())?;
///         assert_eq!(len as usize, file.file_len());
///     }
/// }
/// # Ok::<(), backhand::BackhandError>(())
/// ```
#[derive(Debug)]
pub struct FilesystemReader<'a> {
    /// What a full data block expands to.
    pub block_size: u32,
    /// The creation time, in seconds since 1970.
    pub mod_time: u32,
    /// The entries.
    pub root: Nodes<SquashfsFileReader>,
    image: Image<'a>,
}

impl<'a> FilesystemReader<'a> {
    /// Reads the first filesystem in `reader`, at whatever offset and in whatever dialect.
    ///
    /// # Errors
    ///
    /// If the input fails, holds no such filesystem, or an entry cannot be read.
    pub fn from_reader<R: BufRead + Seek + Send + 'a>(reader: R) -> Result<Self> {
        Self::from_image(Image::from_reader(reader)?)
    }

    /// Reads the filesystem at `offset`.
    ///
    /// # Errors
    ///
    /// If the input fails, holds no such filesystem, or an entry cannot be read.
    pub fn from_reader_with_offset<R: BufRead + Seek + Send + 'a>(
        reader: R,
        offset: u64,
    ) -> Result<Self> {
        Self::from_image(OpenOptions::new().offset(offset).open_source(SeekSource::new(reader))?)
    }

    /// Reads the filesystem at `offset`, which must be of `kind`; see [`OpenOptions::kind`].
    ///
    /// # Errors
    ///
    /// If the input fails, holds no such filesystem, or an entry cannot be read.
    pub fn from_reader_with_offset_and_kind<R: BufRead + Seek + Send + 'a>(
        reader: R,
        offset: u64,
        kind: Kind,
    ) -> Result<Self> {
        let options = OpenOptions::new().offset(offset).kind(kind);
        Self::from_image(options.open_source(SeekSource::new(reader))?)
    }

    /// Reads the entries of an image that is open already, within its limits.
    ///
    /// # Errors
    ///
    /// If an entry cannot be read, or the entries pass those limits.
    pub fn from_image(image: Image<'a>) -> Result<Self> {
        let nodes = image.walk().map(|entry| entry.map(Node::of)).collect::<Result<_>>()?;
        let block_size = image.block_size();
        let mod_time = image.superblock().mod_time;
        Ok(Self { block_size, mod_time, root: Nodes { nodes }, image })
    }

    /// The image underneath.
    pub fn image(&self) -> &Image<'a> {
        &self.image
    }

    /// Every entry: the root first, then in path order.
    pub fn files(&self) -> std::slice::Iter<'_, Node<SquashfsFileReader>> {
        self.root.nodes.iter()
    }

    /// A handle on the content of one of the files.
    pub fn file<'r>(&'r self, file: &'r SquashfsFileReader) -> FilesystemReaderFile<'r, 'a> {
        FilesystemReaderFile { image: &self.image, file }
    }
}

/// A file of a [`FilesystemReader`].
#[derive(Debug, Clone, Copy)]
pub struct FilesystemReaderFile<'r, 'a> {
    image: &'r Image<'a>,
    file: &'r SquashfsFileReader,
}

impl<'a> FilesystemReaderFile<'_, 'a> {
    /// Starts reading at the first byte.
    pub fn reader(&self) -> FileReader<'a> {
        FileReader::new(self.image.clone(), self.file.0.clone())
    }
}
