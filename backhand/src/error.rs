//! The one error type.

use std::fmt::Display;
use std::io;
use std::path::{Path, PathBuf};

use crate::conflict::Conflict;
use crate::escape::escape_path;

pub(crate) type Result<T, E = BackhandError> = std::result::Result<T, E>;

/// What went wrong, where in the image, and for which path.
///
/// The message is complete in itself and safe to print: control characters in paths are escaped.
/// Match on [`cause`](Self::cause) to look past the path.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum BackhandError {
    /// The source or the sink reported an error.
    #[error(transparent)]
    Io(io::Error),

    /// An operation on a file of the host did not succeed.
    #[error("cannot {action} {}: {error}", escape_path(path))]
    #[non_exhaustive]
    Host {
        /// What was tried, as a verb phrase.
        action: &'static str,
        /// The file on the host.
        path: PathBuf,
        /// What the system answered.
        error: io::Error,
    },

    /// The input holds no SquashFS filesystem.
    #[error("not a SquashFS image{}", looks_like.map(|it| format!(": it looks like {it}")).unwrap_or_default())]
    #[non_exhaustive]
    NotSquashfs {
        /// What the input appears to be instead.
        looks_like: Option<&'static str>,
    },

    /// The image breaks the format.
    #[error("damaged image: {what}{}", position.map(|at| format!(" (at byte {at} of the filesystem)")).unwrap_or_default())]
    #[non_exhaustive]
    Corrupt {
        /// What sort of fault it is, for programs.
        reason: Damage,
        /// The fault, for people.
        what: String,
        /// Where it lies, counted from the superblock.
        position: Option<u64>,
    },

    /// The image or the request is beyond what this library does.
    #[error("{0}")]
    Unsupported(String),

    /// The library supports the codec, but was built without the Cargo feature of this name.
    #[error("{0} compression is not compiled in: enable the Cargo feature `{0}`")]
    NotCompiledIn(&'static str),

    /// A bound of [`Limits`](crate::Limits) was passed.
    #[error("the image exceeds the {limit} limit of {value}")]
    #[non_exhaustive]
    LimitExceeded {
        /// Which limit: `max-depth`, `max-entries`, `max-metadata` or `max-output`.
        limit: &'static str,
        /// Its value.
        value: u64,
    },

    /// The path names nothing in the image.
    #[error("no such file or directory in the image")]
    NotFound,

    /// The path is taken.
    #[error("already exists in the image")]
    AlreadyExists,

    /// A directory was needed.
    #[error("not a directory")]
    NotADirectory,

    /// A regular file was needed.
    #[error("not a regular file")]
    NotAFile,

    /// Symbolic links lead in a circle.
    #[error("too many levels of symbolic links")]
    SymlinkLoop,

    /// An argument, a setting or a file given by the user is wrong.
    #[error("{0}")]
    InvalidInput(String),

    /// The format cannot hold a value.
    #[error("{0}")]
    Unrepresentable(String),

    /// The result of an edit does not fit its space, or the size that was allowed.
    #[error("the {what} is {excess} bytes too large: there is room for {limit}")]
    #[non_exhaustive]
    TooLarge {
        /// What does not fit: the `filesystem` in its container, or the whole `file`.
        what: &'static str,
        /// The most bytes that it may have.
        limit: u64,
        /// How many more it has.
        excess: u64,
        /// What would help, as sentences for the user. Only [fitting](crate::Firmware::fit) finds any.
        remedies: Box<[String]>,
    },

    /// A patch or a change set does not fit the image. There is at least one, in order of their paths.
    #[error("{}", .0.iter().map(Conflict::to_string).collect::<Vec<_>>().join(" "))]
    Conflicts(Vec<Conflict>),

    /// The file that holds the image was written to while it was being read.
    #[error("{} changed while it was being read", path.as_deref().map_or("the input".into(), escape_path))]
    #[non_exhaustive]
    InputChanged {
        /// The file on the host, if it was opened by its path.
        path: Option<PathBuf>,
    },

    /// A [`Cancellation`](crate::Cancellation) ended the operation.
    #[error("cancelled")]
    Cancelled,

    /// Another error, and the entry that it hit.
    #[error("{}: {error}", escape_path(path))]
    #[non_exhaustive]
    Entry {
        /// The entry's path.
        path: PathBuf,
        /// What happened to it.
        error: Box<BackhandError>,
    },

    /// Another error, and the line or the option that led to it.
    #[error("{place}: {error}")]
    #[non_exhaustive]
    Located {
        /// Where it was asked for, such as `changes.txt, line 3`.
        place: String,
        /// What went wrong.
        error: Box<BackhandError>,
    },
}

/// The sort of fault in a [damaged](BackhandError::Corrupt) image.
///
/// ```
/// use backhand::{Damage, Image};
///
/// let whole = include_bytes!(concat!(env!("CARGO_MANIFEST_DIR"), "/test-assets/xz.sqfs"));
/// let error = Image::from_bytes(&whole[..200]).unwrap_err();
/// assert_eq!(error.damage(), Some(Damage::Truncated));
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Damage {
    /// The input ends before the filesystem, or the wrapper around it, does.
    Truncated,
    /// A position or a length points beyond the end of the filesystem.
    OutOfBounds,
    /// The fields of the superblock are invalid, or contradict each other.
    Superblock,
    /// A block of inodes, listings or tables has an impossible length, or a record lies outside it.
    MetadataBlock,
    /// An inode is invalid, or is not what refers to it says.
    Inode,
    /// A directory's listing or index is invalid, or directories form a circle.
    Directory,
    /// A name is empty, reserved or stands twice, or has a slash or a NUL in it.
    Name,
    /// The id, fragment or export table lacks an entry that is referred to, or has a wrong one.
    Table,
    /// An extended attribute is invalid.
    Xattr,
    /// The codec cannot decode a block.
    Undecodable,
    /// A block is longer or shorter than the inode that uses it says.
    BlockLength,
    /// A header or a table of the firmware around the filesystem is invalid.
    Wrapper,
}

impl BackhandError {
    /// The error for a damaged image, as a [`Codec`](crate::kind::Codec) of your own reports it. Only
    /// such errors count as damage, which verifying lists and salvaging passes over.
    pub fn damaged(reason: Damage, what: impl Into<String>) -> Self {
        Self::Corrupt { reason, what: what.into(), position: None }
    }

    /// The sort of damage, if the cause is damage.
    pub fn damage(&self) -> Option<Damage> {
        match self.cause() {
            Self::Corrupt { reason, .. } => Some(*reason),
            _ => None,
        }
    }

    /// The error without what [`Entry`](Self::Entry) and [`Located`](Self::Located) add.
    pub fn cause(&self) -> &Self {
        match self {
            Self::Entry { error, .. } | Self::Located { error, .. } => error.cause(),
            other => other,
        }
    }

    /// The path that the error concerns, in the image or on the host.
    pub fn path(&self) -> Option<&Path> {
        match self {
            Self::Entry { path, .. } | Self::Host { path, .. } => Some(path),
            Self::InputChanged { path } => path.as_deref(),
            Self::Located { error, .. } => error.path(),
            _ => None,
        }
    }

    /// The nearest kind of I/O error.
    pub fn io_kind(&self) -> io::ErrorKind {
        use io::ErrorKind as Kind;
        match self.cause() {
            Self::Io(error) | Self::Host { error, .. } => error.kind(),
            Self::NotSquashfs { .. } | Self::Corrupt { .. } => Kind::InvalidData,
            Self::Unsupported(_) | Self::NotCompiledIn(_) => Kind::Unsupported,
            Self::TooLarge { .. } => Kind::FileTooLarge,
            Self::NotFound => Kind::NotFound,
            Self::AlreadyExists => Kind::AlreadyExists,
            Self::NotADirectory => Kind::NotADirectory,
            Self::NotAFile | Self::InvalidInput(_) | Self::Unrepresentable(_) => Kind::InvalidInput,
            _ => Kind::Other,
        }
    }

    pub(crate) fn too_large(what: &'static str, limit: u64, excess: u64) -> Self {
        Self::TooLarge { what, limit, excess, remedies: Box::default() }
    }

    /// Whether the bytes could not be fetched, which says nothing about what they are.
    pub(crate) fn is_read_failure(&self) -> bool {
        matches!(self.cause(), Self::Io(_) | Self::InputChanged { .. } | Self::Cancelled)
    }

    /// Whether the remaining entries would fare no better, so that salvaging them is pointless.
    pub(crate) fn ends_the_operation(&self) -> bool {
        matches!(
            self.cause(),
            Self::LimitExceeded { .. } | Self::InputChanged { .. } | Self::Cancelled
        )
    }

    pub(crate) fn invalid(what: impl Into<String>) -> Self {
        Self::InvalidInput(what.into())
    }

    pub(crate) fn host(
        action: &'static str,
        path: impl Into<PathBuf>,
        error: impl Into<io::Error>,
    ) -> Self {
        Self::Host { action, path: path.into(), error: error.into() }
    }

    /// Says where a fault lies, unless that is known already.
    pub(crate) fn at(mut self, byte: u64) -> Self {
        if let Self::Corrupt { position, .. } = &mut self {
            position.get_or_insert(byte);
        }
        self
    }

    /// Names the entry that was hit, unless the error has a path already.
    pub(crate) fn for_path(self, path: impl AsRef<Path>) -> Self {
        match self.path() {
            Some(_) => self,
            None => Self::Entry { path: path.as_ref().to_owned(), error: Box::new(self) },
        }
    }

    /// Names the line or the option that led to the error.
    pub(crate) fn located(self, place: impl Display) -> Self {
        Self::Located { place: place.to_string(), error: Box::new(self) }
    }

    /// A copy for a second entry that the same fault hit; `io::Error` is not `Clone`.
    pub(crate) fn duplicate(&self) -> Self {
        match self {
            Self::Corrupt { reason, what, position } => {
                Self::Corrupt { reason: *reason, what: what.clone(), position: *position }
            }
            Self::NotCompiledIn(codec) => Self::NotCompiledIn(codec),
            Self::Unsupported(what) => Self::Unsupported(what.clone()),
            Self::InputChanged { path } => Self::InputChanged { path: path.clone() },
            Self::Cancelled => Self::Cancelled,
            other => Self::Io(io::Error::new(other.io_kind(), other.to_string())),
        }
    }
}

impl From<io::Error> for BackhandError {
    /// Unwraps an error of ours that travelled through `Read` or `Write`.
    fn from(error: io::Error) -> Self {
        error.downcast().unwrap_or_else(Self::Io)
    }
}

impl From<BackhandError> for io::Error {
    fn from(error: BackhandError) -> Self {
        match error {
            BackhandError::Io(inner) => inner,
            other => Self::new(other.io_kind(), other),
        }
    }
}
