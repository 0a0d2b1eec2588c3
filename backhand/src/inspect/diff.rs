//! What differs between the trees of two images.

use std::cmp::Ordering;
use std::iter::Peekable;

use super::diff_options::DiffOptions;
use super::difference::Difference;
use super::list::{BATCH_BYTES, BATCH_ENTRIES, EntryCompleter, ListedEntry};
use super::renames::pair_renames;
use super::same_content::{ContentComparer, StoredPair};
#[cfg(feature = "text-diff")]
use super::unified::UnifiedDiffer;
use crate::error::Result;
use crate::image::{DirEntry, Image, Walk};
#[cfg(feature = "tools")]
use crate::model::ImagePath;
use crate::model::Metadata;
use crate::parallel::InOrder;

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
            old: ListedWalk::new(self, options),
            new: ListedWalk::new(new, options),
            comparer,
            options,
        };
        let mut held = Vec::new();
        options.parallelism.run(|pool| -> Result<()> {
            let mut tasks = InOrder::new(pool, 4 * pool.threads());
            let mut next_task = || {
                let batch = pairs.next_batch()?;
                Ok(batch.map(|batch| move || read_content(comparer, batch, options)))
            };
            while let Some(differences) = tasks.take_after_refill(&mut next_task)? {
                if options.renames {
                    held.extend(differences);
                } else {
                    differences.into_iter().try_for_each(&mut each)?;
                }
            }
            Ok(())
        })?;
        pair_renames(held, comparer, options)?.into_iter().try_for_each(each)
    }
}

/// Adds the changes of content and the digests, and drops the pairs that have turned out equal.
fn read_content(
    comparer: &ContentComparer<'_, '_, '_>,
    mut batch: Vec<Difference>,
    options: &DiffOptions,
) -> Result<Vec<Difference>> {
    let mut scratch = StoredPair::default();
    for pair in &mut batch {
        comparer.note_content(pair, &mut scratch)?;
        if options.sha256 && !pair.is_empty() {
            for (listed, side) in [(&mut pair.old, &comparer.old), (&mut pair.new, &comparer.new)] {
                if let Some(listed) = listed.as_mut().filter(|it| it.entry.metadata.is_file()) {
                    listed.sha256 = Some(side.sha256(&listed.entry)?);
                }
            }
        }
    }
    batch.retain(|pair| !pair.is_empty());
    Ok(batch)
}

/// The entries of one image that are compared.
struct ScopedWalk<'o, 'a> {
    walk: Walk<'a>,
    #[cfg_attr(not(feature = "tools"), allow(dead_code, reason = "only globs narrow a walk"))]
    options: &'o DiffOptions,
}

impl Iterator for ScopedWalk<'_, '_> {
    type Item = Result<DirEntry>;

    #[cfg(not(feature = "tools"))]
    fn next(&mut self) -> Option<Self::Item> {
        self.walk.next()
    }

    #[cfg(feature = "tools")]
    fn next(&mut self) -> Option<Self::Item> {
        let scope = &self.options.scope;
        loop {
            match self.walk.next()? {
                Ok(entry) if !scope.contains(ImagePath::new(&entry.path)) => {
                    if !scope.needs(&entry.path, entry.metadata.is_dir()) {
                        self.walk.skip_children();
                    }
                }
                other => return Some(other),
            }
        }
    }
}

/// The walk of one image, whose next path can be seen before it is taken.
struct ListedWalk<'i, 'a> {
    walk: Peekable<ScopedWalk<'i, 'a>>,
    completer: EntryCompleter<'i, 'a>,
}

impl<'i, 'a> ListedWalk<'i, 'a> {
    fn new(image: &'i Image<'a>, options: &'i DiffOptions) -> Self {
        let walk = ScopedWalk { walk: image.walk(), options };
        Self { walk: walk.peekable(), completer: EntryCompleter::new(image) }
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
            let is_read = self.options.sha256 || pair.files().is_some();
            let sides = pair.old.iter().chain(&pair.new).map(|it| &it.entry.metadata);
            let size = sides.filter(|it| is_read && it.is_file()).map(Metadata::len).max();
            let size = size.unwrap_or(0);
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
        Ok(Some(Difference { old, new, changes, patch: None, follows_directory: false }))
    }
}

/// Compares paths in the order of a walk. A directory's content comes before its next sibling, so
/// the slash sorts first.
fn walk_order(a: &[u8], b: &[u8]) -> Ordering {
    let rank = |byte: &u8| if *byte == b'/' { 0 } else { *byte };
    if a == b { Ordering::Equal } else { a.iter().map(rank).cmp(b.iter().map(rank)) }
}
