//! What differs between the trees of two images.

use std::cmp::Ordering;
use std::iter::Peekable;

use super::difference::{Change, Difference};
use super::list::{BATCH_BYTES, BATCH_ENTRIES, EntryCompleter, ListedEntry};
use super::same_content::{ContentComparer, StoredPair};
#[cfg(feature = "text-diff")]
use super::unified::UnifiedDiffer;
use crate::error::Result;
use crate::image::{Image, Walk};
use crate::parallel::{InOrder, Parallelism};

/// How [`Image::diff`] compares.
#[derive(Debug, Clone, Default)]
pub struct DiffOptions {
    ignore_times: bool,
    #[cfg(feature = "text-diff")]
    text: bool,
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

    /// Fills in [`Difference::patch`] for each file of up to 4 MiB without a NUL byte. It needs the
    /// Cargo feature `text-diff`.
    ///
    /// ```
    /// use backhand::{Image, inspect::DiffOptions};
    ///
    /// # let asset = |name| format!("{}/test-assets/{name}", env!("CARGO_MANIFEST_DIR"));
    /// let old = Image::open(asset("xz.sqfs"))?;
    /// let new = Image::open(asset("firmware.bin"))?;
    /// let differences = old.diff(&new, &DiffOptions::new().text(true))?;
    /// let patch: Vec<u8> = differences.into_iter().filter_map(|it| it.patch).flatten().collect();
    /// assert!(String::from_utf8_lossy(&patch).contains("\n+router\n"));
    /// # Ok::<(), backhand::BackhandError>(())
    /// ```
    #[cfg(feature = "text-diff")]
    #[must_use]
    pub fn text(self, text: bool) -> Self {
        Self { text, ..self }
    }

    /// Sets the threads that compare content.
    #[must_use]
    pub fn parallelism(self, parallelism: Parallelism) -> Self {
        Self { parallelism, ..self }
    }

    /// Every change but that of content.
    fn changes(&self, old: &ListedEntry, new: &ListedEntry) -> Vec<Change> {
        let a = &old.entry.metadata;
        let b = &new.entry.metadata;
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
    /// # Errors
    ///
    /// If what is read of either image is damaged, and then the message says of which, or if a
    /// [limit](crate::Limits) is passed.
    ///
    /// # Examples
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
    ///
    /// # Errors
    ///
    /// As [`diff`](Self::diff), and the first error of `each`.
    pub fn diff_each(
        &self,
        new: &Image<'_>,
        options: &DiffOptions,
        mut each: impl FnMut(Difference) -> Result<()>,
    ) -> Result<()> {
        let _span = tracing::debug_span!("diff").entered();
        #[cfg(feature = "text-diff")]
        let mut differ = options.text.then(|| UnifiedDiffer::new(self, new));
        #[cfg(feature = "text-diff")]
        let mut each = |mut difference: Difference| {
            if let Some(differ) = &mut differ {
                difference.patch = differ.patch(&difference)?;
            }
            each(difference)
        };
        let comparer = &ContentComparer::new(self, new);
        let mut pairs = MergedWalks {
            old: ListedWalk::new(self),
            new: ListedWalk::new(new),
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
    let mut scratch = StoredPair::default();
    for pair in &mut batch {
        if let Some((old, new)) = pair.files() {
            let equal = comparer.equal(&old.metadata, &new.metadata, &mut scratch);
            if !equal.map_err(|error| error.for_entry(&old.path))? {
                pair.changes.insert(0, Change::Content);
            }
        }
    }
    batch.retain(|pair| !pair.is_empty());
    Ok(batch)
}

/// The walk of one image, whose next path can be seen before it is taken.
struct ListedWalk<'i, 'a> {
    walk: Peekable<Walk<'a>>,
    completer: EntryCompleter<'i, 'a>,
}

impl<'i, 'a> ListedWalk<'i, 'a> {
    fn new(image: &'i Image<'a>) -> Self {
        Self { walk: image.walk().peekable(), completer: EntryCompleter::new(image) }
    }

    fn next_if(&mut self, is_due: bool) -> Result<Option<ListedEntry>> {
        self.walk.next_if(|_| is_due).map(|entry| self.completer.complete(entry?)).transpose()
    }
}

/// The two walks, merged by path.
struct MergedWalks<'c, 'i, 'a, 'b> {
    old: ListedWalk<'i, 'a>,
    new: ListedWalk<'i, 'b>,
    comparer: &'c ContentComparer<'i, 'a, 'b>,
    options: &'c DiffOptions,
}

impl MergedWalks<'_, '_, '_, '_> {
    /// The next pairs that differ, or may differ in content.
    fn next_batch(&mut self) -> Result<Option<Vec<Difference>>> {
        let mut batch = Vec::new();
        let mut bytes = 0_u64;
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

    /// The next path of either tree, with all changes but that of content. An error goes first.
    fn next(&mut self) -> Result<Option<Difference>> {
        let order = match (self.old.walk.peek(), self.new.walk.peek()) {
            (None, None) => return Ok(None),
            (Some(Ok(old)), Some(Ok(new))) => walk_order(&old.path, &new.path),
            (Some(Err(_)), _) | (_, None) => Ordering::Less,
            (_, Some(_)) => Ordering::Greater,
        };
        let old = self.old.next_if(order.is_le()).map_err(|it| self.comparer.old.blame(it))?;
        let new = self.new.next_if(order.is_ge()).map_err(|it| self.comparer.new.blame(it))?;
        let both = old.as_ref().zip(new.as_ref());
        let changes = both.map(|(old, new)| self.options.changes(old, new)).unwrap_or_default();
        Ok(Some(Difference { old, new, changes, patch: None }))
    }
}

/// Compares paths in the order of a walk. A directory's content comes before its next sibling, so
/// the slash sorts first.
fn walk_order(a: &[u8], b: &[u8]) -> Ordering {
    let rank = |byte: &u8| if *byte == b'/' { 0 } else { *byte };
    if a == b { Ordering::Equal } else { a.iter().map(rank).cmp(b.iter().map(rank)) }
}
