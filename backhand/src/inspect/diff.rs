//! What differs between the trees of two images.

use std::cmp::Ordering;
use std::iter::Peekable;

use super::list::{BATCH_BYTES, BATCH_ENTRIES, ListedEntry, Lister};
use super::same_content::{ContentComparer, Scratch};
use crate::error::Result;
use crate::image::{DirEntry, Image, Walk};
use crate::parallel::{InOrder, Parallelism};

/// A respect in which an entry differs from the one at the same path.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Change {
    /// The type. Content, target and device number are then not compared.
    Type,
    /// The bytes of a regular file.
    Content,
    /// The target of a symbolic link.
    Target,
    /// The number of a device.
    Device,
    /// The permission bits.
    Mode,
    /// The user or the group.
    Owner,
    /// The modification time.
    Time,
    /// Which earlier path, if any, is the same inode.
    HardLink,
    /// The extended attributes, in whatever order they are stored.
    Xattrs,
}

impl Change {
    /// The name in lower case, such as `content` or `hard-link`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Type => "type",
            Self::Content => "content",
            Self::Target => "target",
            Self::Device => "device",
            Self::Mode => "mode",
            Self::Owner => "owner",
            Self::Time => "time",
            Self::HardLink => "hard-link",
            Self::Xattrs => "xattrs",
        }
    }
}

/// A path that was added, removed or changed.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Difference {
    /// The entry in the old image; `None` if it was added.
    pub old: Option<ListedEntry>,
    /// The entry in the new image; `None` if it was removed.
    pub new: Option<ListedEntry>,
    /// What differs, if both images have the path.
    pub changes: Vec<Change>,
}

impl Difference {
    /// The path as stored.
    pub fn path_bytes(&self) -> &[u8] {
        self.old.as_ref().or(self.new.as_ref()).map_or(&[], |listed| listed.entry.path_bytes())
    }

    /// The two inodes, if both are regular files.
    fn files(&self) -> Option<(&DirEntry, &DirEntry)> {
        let (old, new) = (&self.old.as_ref()?.entry, &self.new.as_ref()?.entry);
        (old.metadata.is_file() && new.metadata.is_file()).then_some((old, new))
    }

    fn is_empty(&self) -> bool {
        self.old.is_some() && self.new.is_some() && self.changes.is_empty()
    }
}

/// How [`Image::diff`] compares.
#[derive(Debug, Clone, Default)]
pub struct DiffOptions {
    ignore_times: bool,
    parallelism: Parallelism,
}

impl DiffOptions {
    /// Compares everything, on all processors.
    pub fn new() -> Self {
        Self::default()
    }

    /// Leaves modification times out of the comparison.
    #[must_use]
    pub fn ignore_times(self, ignore_times: bool) -> Self {
        Self { ignore_times, ..self }
    }

    /// Sets the threads that compare content.
    #[must_use]
    pub fn parallelism(self, parallelism: Parallelism) -> Self {
        Self { parallelism, ..self }
    }

    /// Every change but that of content.
    fn changes(&self, old: &ListedEntry, new: &ListedEntry) -> Vec<Change> {
        let (a, b) = (&old.entry.metadata, &new.entry.metadata);
        let same_type = a.file_type() == b.file_type();
        let differs = [
            (Change::Type, !same_type),
            (Change::Target, same_type && a.link_target_bytes() != b.link_target_bytes()),
            (Change::Device, same_type && a.device() != b.device()),
            (Change::Mode, a.header.permissions != b.header.permissions),
            (Change::Owner, (a.header.uid, a.header.gid) != (b.header.uid, b.header.gid)),
            (Change::Time, !self.ignore_times && a.header.mtime != b.header.mtime),
            (Change::HardLink, old.hard_link_to != new.hard_link_to),
            (Change::Xattrs, old.xattrs != new.xattrs),
        ];
        differs.into_iter().filter_map(|(change, differs)| differs.then_some(change)).collect()
    }
}

impl Image<'_> {
    /// Compares this image's tree with that of `new`. Codec, block size and dialect play no part.
    ///
    /// Blocks that both images store alike are not decoded, so damage that they share goes unseen.
    ///
    /// ```
    /// use backhand::{Image, inspect::DiffOptions};
    ///
    /// # let asset = |name| format!("{}/test-assets/{name}", env!("CARGO_MANIFEST_DIR"));
    /// let (old, new) = (Image::open(asset("gzip.sqfs"))?, Image::open(asset("xz.sqfs"))?);
    /// assert!(old.diff(&new, &DiffOptions::new())?.is_empty());
    /// # Ok::<(), backhand::BackhandError>(())
    /// ```
    pub fn diff(&self, new: &Image<'_>, options: &DiffOptions) -> Result<Vec<Difference>> {
        let mut differences = Vec::new();
        self.diff_each(new, options, |difference| {
            differences.push(difference);
            Ok(())
        })?;
        Ok(differences)
    }

    /// As [`diff`](Self::diff), but hands each difference to `each`, in the order of a walk,
    /// instead of keeping them all.
    pub fn diff_each(
        &self,
        new: &Image<'_>,
        options: &DiffOptions,
        mut each: impl FnMut(Difference) -> Result<()>,
    ) -> Result<()> {
        let comparer = &ContentComparer::new(self, new);
        let mut pairs = Pairs {
            old: (self.walk().peekable(), Lister::new(self)),
            new: (new.walk().peekable(), Lister::new(new)),
            comparer,
            options,
        };
        options.parallelism.run(|pool| {
            let mut tasks = InOrder::new(pool, 4 * pool.threads());
            let mut next_task =
                || Ok(pairs.next_batch()?.map(|batch| move || compare_content(comparer, batch)));
            while let Some(differences) = tasks.take_after_refill(&mut next_task)? {
                differences.into_iter().try_for_each(&mut each)?;
            }
            Ok(())
        })
    }
}

/// Adds the changes of content, and drops the pairs that have turned out equal.
fn compare_content(
    comparer: &ContentComparer<'_, '_, '_>,
    mut batch: Vec<Difference>,
) -> Result<Vec<Difference>> {
    let mut scratch = Scratch::default();
    for pair in &mut batch {
        if let Some((old, new)) = pair.files() {
            let equal = comparer.equal(&old.metadata, &new.metadata, &mut scratch);
            if !equal.map_err(|error| error.for_path(old.path()))? {
                pair.changes.insert(0, Change::Content);
            }
        }
    }
    batch.retain(|pair| !pair.is_empty());
    Ok(batch)
}

type Stream<'i, 'a> = (Peekable<Walk<'a>>, Lister<'i, 'a>);

/// The two walks, merged by path.
struct Pairs<'c, 'i, 'a, 'b> {
    old: Stream<'i, 'a>,
    new: Stream<'i, 'b>,
    comparer: &'c ContentComparer<'i, 'a, 'b>,
    options: &'c DiffOptions,
}

impl Pairs<'_, '_, '_, '_> {
    /// The next pairs that differ, or may differ in content.
    fn next_batch(&mut self) -> Result<Option<Vec<Difference>>> {
        let (mut batch, mut bytes) = (Vec::new(), 0_u64);
        while batch.len() < BATCH_ENTRIES
            && bytes < BATCH_BYTES
            && let Some(pair) = self.next()?
        {
            let size =
                pair.files().map_or(0, |(old, new)| old.metadata.len().max(new.metadata.len()));
            if size > 0 || !pair.is_empty() {
                bytes = bytes.saturating_add(size);
                batch.push(pair);
            }
        }
        Ok((!batch.is_empty()).then_some(batch))
    }

    fn next(&mut self) -> Result<Option<Difference>> {
        let order = match (self.old.0.peek(), self.new.0.peek()) {
            (None, None) => return Ok(None),
            (Some(Ok(old)), Some(Ok(new))) => walk_order(&old.path, &new.path),
            (Some(Err(_)), _) | (_, None) => Ordering::Less,
            (_, Some(_)) => Ordering::Greater,
        };
        let old = take(&mut self.old, order.is_le()).map_err(|it| self.comparer.old.blame(it))?;
        let new = take(&mut self.new, order.is_ge()).map_err(|it| self.comparer.new.blame(it))?;
        let both = old.as_ref().zip(new.as_ref());
        let changes = both.map(|(old, new)| self.options.changes(old, new)).unwrap_or_default();
        Ok(Some(Difference { old, new, changes }))
    }
}

fn take((walk, lister): &mut Stream<'_, '_>, is_due: bool) -> Result<Option<ListedEntry>> {
    if is_due { walk.next().map(|entry| lister.complete(entry?)).transpose() } else { Ok(None) }
}

/// A directory's content comes before its next sibling, so the slash sorts first.
fn walk_order(a: &[u8], b: &[u8]) -> Ordering {
    let rank = |byte: &u8| if *byte == b'/' { 0 } else { *byte };
    if a == b { Ordering::Equal } else { a.iter().map(rank).cmp(b.iter().map(rank)) }
}
