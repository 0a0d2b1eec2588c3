//! Reads, writes and edits SquashFS images of every version and vendor dialect.
//!
//! | To | Use |
//! |---|---|
//! | look up paths, walk and read files on demand | [`Image`], opened directly or through [`OpenOptions`] |
//! | serve a filesystem by inode | [`Image::inode`] |
//! | mount an image through FUSE | the module `mount`, with the Cargo feature of that name |
//! | have every entry in a list | [`FilesystemReader`] |
//! | unpack into a directory | [`Extractor`] |
//! | check and rewrite the file around a filesystem | [`Firmware`] |
//! | verify, compare, measure or convert an image | [`inspect`] |
//! | search the content of files | [`grep`] |
//! | edit an image or a firmware file, or build a new image | [`Editor`] |
//! | choose the settings, import in bulk, write to any sink | [`FilesystemWriter`], the other face of an editor |
//! | parse, print and apply the operations of `backhand edit` | [`edit`] |
//! | save the difference of two images, and apply it to a later release | [`edit::ChangeSet`] |
//! | do what `mksquashfs` and `sqfstar` do: pseudo files, excludes, appending | [`build`] |
//! | choose entries by globs and patterns | [`select`] |
//! | work on an image as a plain directory, without root | [`Unpacked`] |
//! | write a file whole or not at all, and take turns with other writers | [`AtomicFile`], [`Destination`] |
//! | end an operation from another thread | [`Cancellation`] |
//! | name a dialect, or plug in a codec | [`kind`] |
//! | plug in a firmware wrapper | [`container`] |
//! | bound what a stranger's image can cost | [`Limits`] |

#![warn(clippy::missing_errors_doc)]
#![cfg_attr(not(test), deny(clippy::unwrap_used, clippy::expect_used, clippy::panic))]

#[cfg(feature = "tools")]
pub mod build;
mod cache;
mod cancel;
mod codec;
pub mod compression;
mod conflict;
pub mod container;
mod directory;
mod draft;
#[cfg(feature = "tools")]
pub mod edit;
mod error;
mod escape;
mod facade;

mod format;
#[cfg(feature = "tools")]
pub mod grep;
mod host;
mod image;

pub mod inspect;
pub mod kind;
mod limits;
mod model;
#[cfg(all(target_os = "linux", target_has_atomic = "64", feature = "mount"))]
pub mod mount;
mod output;
mod pack;
mod parallel;
#[cfg(feature = "text-diff")]
mod patch;
#[cfg(feature = "tools")]
pub mod select;
mod source;
mod stream;
mod sync;
mod tar;
pub mod text;
mod tree;
mod unpacked;
mod ustar;

pub use cancel::Cancellation;
pub use compression::FilesystemCompressor;
pub use conflict::Conflict;
pub use container::{Checksum, Container};
pub use draft::{FileContent, Firmware, FirmwareSizes, Saved};
pub use error::{BackhandError, Damage};
pub use facade::{
    Editor, FilesystemReader, FilesystemReaderFile, FilesystemWriter, InnerNode, Node, Nodes,
    SpecialFile, SquashfsBlockDevice, SquashfsCharacterDevice, SquashfsDir, SquashfsFileReader,
    SquashfsSymlink, WriterEntry, WriterEntryMut,
};

pub use directory::extract::{Counts, ExtractReport, Extractor, OnError, Problem, ProblemKind};
pub use image::{
    Child, Children, Copier, DirEntry, FileReader, Image, OpenOptions, ReadDir, Scan, Walk,
};
pub use limits::Limits;
pub use model::{
    AsImagePath, DEFAULT_BLOCK_SIZE, Device, FileType, ImagePath, MAX_BLOCK_SIZE, MIN_BLOCK_SIZE,
    Metadata, NodeHeader, SuperBlock, Xattr,
};
pub use output::{AtomicFile, Destination};
pub use pack::{Layout, WriteStats};
pub use parallel::Parallelism;
pub use source::{InputFile, ReadAt, Region, SeekSource};
pub use tree::{Change, ChangeKind, Loss};
pub use tree::{ImportEntry, ImportOptions, ImportReport, ImportWarning};
#[cfg(feature = "tools")]
pub use unpacked::{DirectoryImage, DirectoryOptions, DirectoryOrigin};
pub use unpacked::{Manifest, Unpacked};
