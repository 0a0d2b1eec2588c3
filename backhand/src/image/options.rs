//! How to open an image.

use std::sync::Arc;

use crate::cancel::Cancellation;
use crate::container::{SearchOptions, Wrapper};
use crate::kind::Kind;
use crate::limits::Limits;

/// How to open an [`Image`](crate::Image), where the defaults will not do.
///
/// ```
/// # let path = concat!(env!("CARGO_MANIFEST_DIR"), "/test-assets/firmware.bin");
/// # let offset = backhand::Image::open(path)?.offset();
/// let image = backhand::OpenOptions::new().offset(offset).cache_size(1 << 20).open(path)?;
/// # Ok::<(), backhand::BackhandError>(())
/// ```
#[derive(Debug, Clone, Default)]
pub struct OpenOptions {
    pub(crate) offset: Option<u64>,
    pub(crate) selected: Option<String>,
    pub(super) kind: Option<Kind>,
    pub(super) search: SearchOptions,
    pub(super) cache_bytes: Option<usize>,
    pub(super) read_ahead: Option<usize>,
    pub(super) salvages: bool,
    pub(super) cancellation: Cancellation,
}

impl OpenOptions {
    /// The defaults: search for the filesystem and detect its dialect.
    pub fn new() -> Self {
        Self::default()
    }

    /// Opens the filesystem at exactly this offset, whatever its magic, instead of searching.
    #[must_use]
    pub fn offset(self, offset: u64) -> Self {
        Self { offset: Some(offset), ..self }
    }

    /// Opens the filesystem in the partition, volume or member of this name, where a file has several. The
    /// end of a member's path will do, and so will a whole [selector](crate::Image::selector).
    #[must_use]
    pub fn select(self, name: impl Into<String>) -> Self {
        Self { selected: Some(name.into()), ..self }
    }

    /// Insists on the byte order and major version of `kind`, accepts its magic, and uses its LZMA
    /// framing or codec if it has one.
    #[must_use]
    pub fn kind(self, kind: Kind) -> Self {
        Self { kind: Some(kind), ..self }
    }

    /// Replaces the default limits.
    #[must_use]
    pub fn limits(mut self, limits: Limits) -> Self {
        self.search.limits = limits;
        self
    }

    /// Bounds the caches of expanded metadata and content. The default is 12 MiB in all.
    ///
    /// If small files are read in an order that this cannot serve, the blocks that they share go to
    /// a temporary file without a name, within the output [limit](Limits::max_output_bytes).
    #[must_use]
    pub fn cache_size(self, bytes: usize) -> Self {
        Self { cache_bytes: Some(bytes), ..self }
    }

    /// Whether to open a filesystem that is cut short, so that what is left of it can be read. What
    /// lay beyond the cut counts as damaged; see [`Image::missing_bytes`](crate::Image::missing_bytes).
    #[must_use]
    pub fn salvage(self, salvages: bool) -> Self {
        Self { salvages, ..self }
    }

    /// Sets how many bytes of the tables one request fetches, with 0 for only what is needed. Eight
    /// such pages are kept. The default is 32 KiB for a file and 256 KiB for any other source, which
    /// may be remote: a small file of an image whose tables fit in one page then takes three reads.
    ///
    /// ```
    /// # let remote = &include_bytes!(concat!(env!("CARGO_MANIFEST_DIR"), "/test-assets/xz.sqfs"))[..];
    /// let image = backhand::OpenOptions::new().read_ahead(4 << 20).open_source(remote)?;
    /// # Ok::<(), backhand::BackhandError>(())
    /// ```
    #[must_use]
    pub fn read_ahead(self, bytes: usize) -> Self {
        Self { read_ahead: Some(bytes), ..self }
    }

    /// Adds a wrapper of your own, which is asked before the built-in ones; see
    /// [`container`](crate::container).
    #[must_use]
    pub fn wrapper(mut self, wrapper: impl Wrapper + 'static) -> Self {
        self.search.wrappers.push(Arc::new(wrapper));
        self
    }

    /// Lets `cancellation` end the search, and all operations of the images that it finds.
    #[must_use]
    pub fn cancellation(self, cancellation: &Cancellation) -> Self {
        Self { cancellation: cancellation.clone(), ..self }
    }
}
