//! What would make a filesystem fit that is too large at its smallest.
//!
//! Other settings are really tried, but at the usual effort: searching would gain them about the
//! same share as it has gained with the present ones.

use std::cmp::Reverse;
use std::collections::HashSet;

use super::Draft;
use super::scratch_image::to_scratch;
use crate::codec::XzHeader;
use crate::compression::{CompressionOptions, Xz};
use crate::container::RebuildContext;
use crate::error::{BackhandError, Result};
use crate::escape::escape;
use crate::image::Image;
use crate::model::{Block, MAX_BLOCK_SIZE, Storage, StoredFile};
use crate::pack::{self, WriteSettings};
use crate::tree::{NodeId, Tree};

const FILES_NAMED: usize = 5;
const FILTERS_TRIED: usize = 3;

/// Sentences for the user. `smallest` is the draft at its smallest, and `excess` bytes too long.
pub(super) fn remedies(
    draft: &Draft<'_>,
    smallest: &Image<'_>,
    excess: u64,
    context: &RebuildContext<'_>,
) -> Result<Vec<String>> {
    let _span = tracing::debug_span!("remedies").entered();
    let mut remedies = Vec::from_iter(largest_files(smallest, excess)?);
    let mut usual = draft.settings.clone();
    usual.is_smallest = false;
    usual.recompresses = true;
    // Settings that the dialect or the limits refuse are no remedy.
    let trial = |settings: &WriteSettings| {
        let write =
            |sink: pack::ImageSink<'_>| pack::pack(&draft.tree, settings, None, sink, &mut |_| {});
        let image =
            to_scratch(context, write).and_then(|it| pack::reopen(it.0, &draft.tree, settings));
        match image {
            Err(cancelled @ BackhandError::Cancelled) => Err(cancelled),
            image => Ok(image.ok()),
        }
    };
    let len_of = |image: &Image<'_>| image.superblock().bytes_used;
    let Some(usual_len) = trial(&usual)?.as_ref().map(len_of) else { return Ok(remedies) };
    let saving_of = |image: &Image<'_>| {
        let scaled =
            u128::from(usual_len.saturating_sub(len_of(image))) * u128::from(len_of(smallest));
        (scaled / u128::from(usual_len)) as u64
    };
    let mut tell = |what: String, saving: u64| {
        // Less than this is within the error of the estimate.
        if saving > len_of(smallest) / 1000 {
            remedies.push(format!(
                "{what} would save about {saving} bytes, {}",
                verdict(saving, excess)
            ));
        }
    };

    let mut best = (smallest.block_size(), 0);
    let mut larger = usual.clone();
    let mut block_size = smallest.block_size();
    while best.1 < excess && block_size < MAX_BLOCK_SIZE {
        block_size *= 2;
        larger.block_size = Some(block_size);
        let Some(saving) = trial(&larger)?.as_ref().map(saving_of) else { break };
        best = std::cmp::max_by_key((block_size, saving), best, |(_, saving)| *saving);
    }
    tell(format!("a block size of {}K", best.0 >> 10), best.1);

    if let CompressionOptions::Xz(own) = pack::compression_of(&usual, draft.original())? {
        let mut with_filters = |filters| {
            usual.compression = Some(CompressionOptions::Xz(Xz { filters, ..own }));
            trial(&usual)
        };
        let with_all = with_filters((1 << Xz::FILTERS.len()) - 1)?;
        let used = with_all.map(|image| most_used_filters(&image, own.filters)).transpose()?;
        let mut best = (0, 0);
        for bit in used.into_iter().flatten() {
            let saving = with_filters(own.filters | 1 << bit)?.as_ref().map_or(0, saving_of);
            best = best.max((saving, bit));
        }
        tell(format!("the xz filter {}, if the kernel has it,", Xz::FILTERS[best.1]), best.0);
    }
    Ok(remedies)
}

fn verdict(saving: u64, excess: u64) -> &'static str {
    if saving >= excess { "which is enough" } else { "which is not enough by itself" }
}

fn blocks_of(image: &Image<'_>, file: &StoredFile) -> Result<Vec<Block>> {
    let pieces = image.pieces(file)?.without_tail();
    let blocks = pieces.filter_map(|piece| match piece.map(|it| it.storage) {
        Ok(Storage::Block(block)) => Some(Ok(block)),
        other => other.err().map(Err),
    });
    blocks.collect()
}

/// Names the files that take most room.
fn largest_files(image: &Image<'_>, excess: u64) -> Result<Option<String>> {
    let tree = Tree::load(image)?;
    let fragment_use = tree.origin.as_ref().map(|origin| &origin.fragment_use);
    let mut seen = HashSet::new();
    let mut files = Vec::new();
    let mut walk = tree.walk(NodeId::ROOT, b"/");
    while let Some(id) = walk.next() {
        // Content that several files share counts for the first.
        let is_first = |it: &StoredFile| seen.insert((it.body.start, it.body.tail));
        let Some(file) = tree[id].stored().filter(is_first) else { continue };
        let mut stored: u64 =
            blocks_of(image, &file)?.iter().map(|it| u64::from(it.stored_len)).sum();
        if let Some(tail) = file.body.tail
            && let Some(used) = fragment_use.and_then(|it| it.get(&tail.fragment))
        {
            let whole = u64::from(image.fragment_block(tail.fragment)?.stored_len);
            stored += whole * file.body.tail_len(image.block_size()) as u64 / used;
        }
        files.push((Reverse(stored), walk.path().to_vec()));
        if files.len() > 64 * FILES_NAMED {
            files.sort();
            files.truncate(FILES_NAMED);
        }
    }
    files.sort();
    let mut saving = 0;
    let mut named = Vec::new();
    for (Reverse(stored), path) in files.iter().take(FILES_NAMED).filter(|it| it.0.0 > 0) {
        saving += stored;
        named.push(format!("{} ({stored})", escape(path)));
    }
    Ok((saving > 0).then(|| {
        let verdict = verdict(saving, excess);
        format!("the largest files take {saving} bytes, {verdict}: {}", named.join(", "))
    }))
}

/// The bits of the filters, beside those `known`, under which most bytes are stored.
fn most_used_filters(image: &Image<'_>, known: u32) -> Result<Vec<usize>> {
    let numbers = 0..image.superblock().frag_count;
    let mut blocks: Vec<_> = numbers.map(|it| image.fragment_block(it)).collect::<Result<_>>()?;
    for entry in image.walk() {
        if let Ok(file) = entry?.metadata().stored_file() {
            blocks.extend(blocks_of(image, &file)?);
        }
    }
    let mut bytes = vec![0u64; Xz::FILTERS.len()];
    for block in blocks.iter().filter(|block| block.compressed) {
        let mut start = vec![0; block.stored_len.min(64) as usize];
        image.window().read(&mut start, block.position, "a block")?;
        let filters = XzHeader::parse(&start).map_or(0, |header| header.filters & !known);
        if let Some(sum) = bytes.get_mut(filters.trailing_zeros() as usize) {
            *sum += u64::from(block.stored_len);
        }
    }
    let mut used: Vec<usize> = (0..bytes.len()).filter(|bit| bytes[*bit] > 0).collect();
    used.sort_by_key(|bit| Reverse(bytes[*bit]));
    used.truncate(FILTERS_TRIED);
    Ok(used)
}
