//! Counts what an extraction would create, before anything is written.

use std::collections::HashSet;

use super::{Counts, OnError, ProblemKind, Selection};
use crate::error::Result;
use crate::image::{DirEntry, Image, Meter};
use crate::model::name;
use crate::parallel::{Ordered, Pool};

/// With a `pool`, its idle threads decode the fragment blocks that the extraction will want, if
/// the cache can keep them until then.
pub(super) fn run<'i>(
    image: &'i Image<'_>,
    selection: &mut Selection<'_>,
    on_error: OnError,
    pool: Option<&Pool<'i>>,
) -> Result<Counts> {
    let (mut walk, mut linked, mut counts) = (image.walk(), HashSet::new(), Counts::default());
    let (mut meter, mut fetched) = (Meter::new(image), HashSet::new());
    let pool = pool.filter(|pool| pool.threads() > 1 && image.caches_every_fragment());
    let mut fetches = pool.map(Ordered::new);
    while let Some(entry) = selection.next(&mut walk) {
        let DirEntry { metadata, path, .. } = match entry {
            Ok(entry) => entry,
            Err(error) if on_error.is_fatal(ProblemKind::Damaged, &error) => return Err(error),
            Err(_) => continue,
        };
        if metadata.is_linkable() && !linked.insert(metadata.id()) {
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
            // Damage is reported when the block is wanted in earnest.
            fetches.submit(move || image.fragment(tail.fragment).map(drop));
        }
    }
    Ok(counts)
}
