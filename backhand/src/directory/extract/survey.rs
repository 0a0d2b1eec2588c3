//! Counts what an extraction would create, before anything is written.

use std::collections::HashSet;

use super::chooser::EntryChooser;
use super::report::{Counts, OnError, ProblemKind};
use crate::error::Result;
use crate::image::{DirEntry, Image, Meter};
use crate::model::HardLinks;
use crate::parallel::{InOrder, Pool};

/// With a `pool`, its idle threads decode the fragment blocks that the extraction will want, if
/// the cache can keep them until then.
pub(super) fn run<'i>(
    image: &'i Image<'_>,
    chooser: &mut EntryChooser<'_>,
    on_error: OnError,
    pool: Option<&Pool<'i>>,
) -> Result<Counts> {
    let _span = tracing::debug_span!("survey").entered();
    let mut walk = image.walk();
    let mut links = HardLinks::default();
    let mut counts = Counts::default();
    let mut meter = Meter::new(image);
    let mut fetched = HashSet::new();
    let pool = pool.filter(|pool| pool.threads() > 1 && image.caches_every_fragment());
    // No result is ever taken: the blocks land in the cache.
    let mut fetches = pool.map(|pool| InOrder::new(pool, usize::MAX));
    while let Some(entry) = chooser.next(&mut walk) {
        let DirEntry { metadata, path, .. } = match entry {
            Ok(entry) => entry,
            Err(error) if on_error.is_fatal(ProblemKind::Damaged, &error) => return Err(error),
            Err(_) => continue,
        };
        if links.is_repeat(&metadata) {
            counts.hard_links += 1;
            continue;
        }
        meter.content(image, &metadata).map_err(|error| error.for_entry(&path))?;
        let file = metadata.file().copied().unwrap_or_default();
        counts.add_entry(metadata.file_type());
        counts.add_content(file.size, image.block_size());
        if let (Some(fetches), Some(tail)) = (&mut fetches, file.tail)
            && tail.fragment < image.superblock().frag_count
            && fetched.insert(tail.fragment)
        {
            // Damage is reported when the block is read for a file.
            fetches.submit(move || image.fragment(tail.fragment, 0).map(drop))?;
        }
    }
    tracing::debug!(entries = counts.entries(), bytes = counts.bytes, "surveyed");
    Ok(counts)
}
