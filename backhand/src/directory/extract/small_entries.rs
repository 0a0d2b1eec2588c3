//! Entries that one thread creates whole: small files, links and special files.

use super::extraction::NewEntry;
use super::large_file::LargeFile;
use super::worker::Worker;
use crate::error::Result;

/// Creates entries that have few blocks of their own, and whose tails all lie in the fragment block
/// with the number `fragment`, if they have any.
pub(super) fn create(
    worker: &mut Worker<'_>,
    items: Vec<NewEntry>,
    fragment: Option<u32>,
) -> Result<()> {
    let extraction = worker.extraction;
    let files = items.iter().filter_map(|item| item.metadata.file());
    let wanted = files.map(|file| file.tail_len(extraction.image.block_size())).sum();
    let fragment = fragment.map(|number| extraction.image.fragment(number, wanted)).transpose();
    let mut buffer = Vec::new();
    for item in items.into_iter().take_while(|_| !extraction.is_stopped()) {
        extraction.image.cancellation().check()?;
        let file = item.metadata.file().copied().unwrap_or_default();
        if file.block_count(extraction.image.block_size()) > 0 {
            LargeFile::write_whole(worker, item)?;
            continue;
        }
        // The tail is the whole file, and is written straight out of the fragment block.
        let content = match (&fragment, file.tail) {
            (Err(error), _) => Err(error.duplicate()),
            (Ok(Some(block)), Some(tail)) => block.tail(tail, file.size as usize, &mut buffer),
            _ => Ok(&[][..]),
        };
        match content.and_then(|content| worker.make_entry(&item, content)) {
            Ok(created) => worker.finish_entry(&item, created.as_ref(), file.size)?,
            Err(error) => extraction.lose(&item, error)?,
        }
    }
    Ok(())
}
