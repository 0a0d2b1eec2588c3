//! The one error type.

use std::fmt::{self, Write};
use std::io;
use std::path::{Path, PathBuf};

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
    #[error("cannot {action} {}: {error}", Shown(path))]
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
        /// The fault.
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
    },

    /// The file that holds the image was written to while it was being read.
    #[error("{} changed while it was being read", path.as_deref().map_or("the input".into(), |it| Shown(it).to_string()))]
    #[non_exhaustive]
    InputChanged {
        /// The file on the host, if it was opened by its path.
        path: Option<PathBuf>,
    },

    /// A [`Cancellation`](crate::Cancellation) ended the operation.
    #[error("cancelled")]
    Cancelled,

    /// Another error, and the entry that it hit.
    #[error("{}: {error}", Shown(path))]
    #[non_exhaustive]
    Entry {
        /// The entry's path.
        path: PathBuf,
        /// What happened to it.
        error: Box<BackhandError>,
    },
}

impl BackhandError {
    /// The error without the path that [`Entry`](Self::Entry) adds.
    pub fn cause(&self) -> &Self {
        match self {
            Self::Entry { error, .. } => error.cause(),
            other => other,
        }
    }

    /// The path that the error concerns, in the image or on the host.
    pub fn path(&self) -> Option<&Path> {
        match self {
            Self::Entry { path, .. } | Self::Host { path, .. } => Some(path),
            Self::InputChanged { path } => path.as_deref(),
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

    pub(crate) fn corrupt(what: impl Into<String>) -> Self {
        Self::Corrupt { what: what.into(), position: None }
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

    /// A copy for a second entry that the same fault hit; `io::Error` is not `Clone`.
    pub(crate) fn duplicate(&self) -> Self {
        match self {
            Self::Corrupt { what, position } => {
                Self::Corrupt { what: what.clone(), position: *position }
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

/// Displays a path with control characters and invalid UTF-8 escaped.
pub(crate) struct Shown<'a>(pub &'a Path);

impl fmt::Display for Shown<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for chunk in self.0.as_os_str().as_encoded_bytes().utf8_chunks() {
            for character in chunk.valid().chars() {
                if character.is_control() {
                    let mut bytes = [0; 4];
                    let mut bytes = character.encode_utf8(&mut bytes).bytes();
                    bytes.try_for_each(|byte| write!(f, "\\x{byte:02x}"))?;
                } else {
                    f.write_char(character)?;
                }
            }
            write!(f, "{}", chunk.invalid().escape_ascii())?;
        }
        Ok(())
    }
}
