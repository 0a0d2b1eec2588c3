//! Entries with their xattrs, hard links and digests.

use std::io::BufRead;
use std::path::PathBuf;

use sha2::{Digest, Sha256};

use super::shared_content::{ContentMemo, ContentPlace};
use crate::error::Result;
use crate::image::{DirEntry, Image, Meter, Walk};
use crate::model::{AsImagePath, FileType, HardLinks, ImagePath, Xattr};
use crate::parallel::{InOrder, Parallelism};
#[cfg(feature = "tools")]
use crate::select::GlobScope;
use crate::text::ModeFilter;

/// A task holds this many entries or this much content, whichever comes first.
pub(super) const BATCH_ENTRIES: usize = 256;
pub(super) const BATCH_BYTES: u64 = 2 << 20;

/// An entry, as [`Image::list`] and [`Image::diff`] give it.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct ListedEntry {
    /// The path and the inode.
    pub entry: DirEntry,
    /// The extended attributes, in the order of their names.
    pub xattrs: Vec<Xattr>,
    /// The first listed path of the same inode, if this is a later one.
    pub hard_link_to: Option<Vec<u8>>,
    /// The digest of a regular file, if it was asked for.
    pub sha256: Option<[u8; 32]>,
}

/// What [`Image::list`] lists. An entry must pass each kind of filter that is set.
///
/// ```
/// use backhand::FileType;
/// use backhand::inspect::ListOptions;
///
/// let setuid_files = ListOptions::new().file_type(FileType::File).mode("-u+s".parse()?);
/// # Ok::<(), backhand::BackhandError>(())
/// ```
#[derive(Debug, Clone, Default)]
pub struct ListOptions {
    path: ImagePath<'static>,
    #[cfg(feature = "tools")]
    scope: GlobScope,
    file_types: Vec<FileType>,
    modes: Vec<ModeFilter>,
    xattr_names: Vec<Vec<u8>>,
    sha256: bool,
    parallelism: Parallelism,
}

impl ListOptions {
    /// The whole tree, without digests.
    pub fn new() -> Self {
        Self::default()
    }

    /// Lists only `path` and what lies below it.
    #[must_use]
    pub fn path(self, path: impl Into<PathBuf>) -> Self {
        self.image_path(path.into())
    }

    /// As [`path`](Self::path), for an [`ImagePath`] too.
    #[must_use]
    pub fn image_path(self, path: impl AsImagePath) -> Self {
        Self { path: path.image_path_bytes().to_vec().into(), ..self }
    }

    /// Lists only what lies within `scope`.
    #[cfg(feature = "tools")]
    #[must_use]
    pub fn scope(self, scope: GlobScope) -> Self {
        Self { scope, ..self }
    }

    /// Lists only the entries of this type, and of others that are given in the same way.
    #[must_use]
    pub fn file_type(mut self, file_type: FileType) -> Self {
        self.file_types.push(file_type);
        self
    }

    /// Lists only the entries whose permissions pass this filter, and all others that are given.
    #[must_use]
    pub fn mode(mut self, filter: ModeFilter) -> Self {
        self.modes.push(filter);
        self
    }

    /// Lists only the entries that have the xattr of this whole name, and all others that are given.
    #[must_use]
    pub fn xattr(mut self, name: impl Into<Vec<u8>>) -> Self {
        self.xattr_names.push(name.into());
        self
    }

    /// Computes the digest of each listed file. Holes then count against the output limit.
    #[must_use]
    pub fn sha256(self, sha256: bool) -> Self {
        Self { sha256, ..self }
    }

    /// Sets the threads that compute digests.
    #[must_use]
    pub fn parallelism(self, parallelism: Parallelism) -> Self {
        Self { parallelism, ..self }
    }

    /// The filters that need no more than a walk gives.
    fn takes(&self, entry: &DirEntry) -> bool {
        #[cfg(feature = "tools")]
        if !self.scope.contains(entry.image_path()) {
            return false;
        }
        let inode = entry.metadata();
        (self.file_types.is_empty() || self.file_types.contains(&inode.file_type()))
            && self.modes.iter().all(|it| it.matches(inode.header().permissions, inode.is_dir()))
    }

    /// The next entry of `walk` that passes all filters.
    fn next_listed(
        &self,
        walk: &mut Walk<'_>,
        completer: &mut EntryCompleter<'_, '_>,
    ) -> Result<Option<ListedEntry>> {
        for entry in walk {
            let entry = entry?;
            if !self.takes(&entry) {
                continue;
            }
            // All names of an inode have the same xattrs, so no first name is dropped here alone.
            let listed = completer.complete(entry)?;
            let has = |name: &Vec<u8>| listed.xattrs.iter().any(|xattr| xattr.name == *name);
            if self.xattr_names.iter().all(has) {
                return Ok(Some(listed));
            }
        }
        Ok(None)
    }
}

/// Adds the xattrs and the hard link to each entry of one walk.
pub(super) struct EntryCompleter<'i, 'a> {
    image: &'i Image<'a>,
    meter: Meter,
    first_names: HardLinks<Vec<u8>>,
}

impl<'i, 'a> EntryCompleter<'i, 'a> {
    pub fn new(image: &'i Image<'a>) -> Self {
        Self { image, meter: Meter::new(image), first_names: HardLinks::default() }
    }

    pub fn complete(&mut self, entry: DirEntry) -> Result<ListedEntry> {
        let hard_link_to =
            self.first_names.earlier(&entry.metadata, || entry.path.clone()).cloned();
        let xattrs = self.meter.xattrs(self.image, &entry.metadata);
        let xattrs = xattrs.map_err(|error| error.for_path(entry.path()))?;
        Ok(ListedEntry { entry, xattrs, hard_link_to, sha256: None })
    }
}

impl ListedEntry {
    /// Whether this is the first name of a regular file.
    fn has_own_content(&self) -> bool {
        self.entry.metadata.is_file() && self.hard_link_to.is_none()
    }
}

impl Image<'_> {
    /// Calls `each` for every entry that is wanted, in the order of [`walk`](Self::walk), until either fails.
    ///
    /// # Errors
    ///
    /// If the path names nothing, the image is damaged or passes a [limit](crate::Limits), or `each` fails.
    ///
    /// # Examples
    ///
    /// ```
    /// use backhand::inspect::ListOptions;
    ///
    /// # let path = concat!(env!("CARGO_MANIFEST_DIR"), "/test-assets/firmware.bin");
    /// let image = backhand::Image::open(path)?;
    /// image.list(&ListOptions::new().path("/etc").sha256(true), |listed| {
    ///     println!("{} {:02x?}", listed.entry.path().display(), listed.sha256);
    ///     Ok(())
    /// })?;
    /// # Ok::<(), backhand::BackhandError>(())
    /// ```
    pub fn list(
        &self,
        options: &ListOptions,
        mut each: impl FnMut(ListedEntry) -> Result<()>,
    ) -> Result<()> {
        let _span = tracing::debug_span!("list", path = %options.path, options.sha256).entered();
        let mut completer = EntryCompleter::new(self);
        let mut walk = self.walk_from(&options.path);
        if !options.sha256 {
            while let Some(listed) = options.next_listed(&mut walk, &mut completer)? {
                each(listed)?;
            }
            return Ok(());
        }
        let known = &ContentMemo::default();
        options.parallelism.run(|pool| {
            let mut tasks = InOrder::new(pool, 2 * pool.threads());
            let mut next_task = || {
                let batch = next_batch(options, &mut walk, &mut completer)?;
                Ok((!batch.is_empty()).then_some(move || self.digest_all(batch, known)))
            };
            let mut digests = HardLinks::default();
            while let Some(batch) = tasks.take_after_refill(&mut next_task)? {
                for mut listed in batch {
                    if let Some(digest) = digests.earlier(&listed.entry.metadata, || listed.sha256)
                    {
                        listed.sha256 = *digest;
                    }
                    each(listed)?;
                }
            }
            Ok(())
        })
    }

    fn digest_all(
        &self,
        mut batch: Vec<ListedEntry>,
        known: &ContentMemo<ContentPlace, [u8; 32]>,
    ) -> Result<Vec<ListedEntry>> {
        for listed in batch.iter_mut().filter(|listed| listed.has_own_content()) {
            let place = ContentPlace::of(self, &listed.entry.metadata);
            listed.sha256 = Some(known.get(place, || self.sha256_of(&listed.entry))?);
        }
        Ok(batch)
    }

    /// The digest of a regular file. The caller holds it to the limits.
    pub(super) fn sha256_of(&self, file: &DirEntry) -> Result<[u8; 32]> {
        let mut reader = self.reader_of(&file.metadata)?.named(file.path());
        let mut digest = Sha256::new();
        while let bytes @ [_, ..] = reader.fill_buf()? {
            let len = bytes.len();
            digest.update(bytes);
            reader.consume(len);
        }
        Ok(digest.finalize().into())
    }
}

/// The entries for one task. Their content is counted against the limits here, before it is decoded.
fn next_batch(
    options: &ListOptions,
    walk: &mut Walk<'_>,
    completer: &mut EntryCompleter<'_, '_>,
) -> Result<Vec<ListedEntry>> {
    let mut batch = Vec::new();
    let mut bytes = 0_u64;
    while batch.len() < BATCH_ENTRIES
        && let Some(listed) = options.next_listed(walk, completer)?
    {
        if let Some(file) = listed.entry.metadata.file().filter(|_| listed.has_own_content()) {
            let paid = completer.meter.output.spend(file.size);
            paid.map_err(|error| error.for_path(listed.entry.path()))?;
            file.tail.map_or(Ok(()), |tail| completer.meter.fragment(tail.fragment))?;
            bytes = bytes.saturating_add(file.size);
        }
        batch.push(listed);
        if bytes >= BATCH_BYTES {
            break;
        }
    }
    Ok(batch)
}
