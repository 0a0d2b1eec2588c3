//! From a tree to an image: plan, feed, compress in parallel, commit in order.
//!
//! No layout decision depends on timing, thread count or memory budget, so neither do the bytes.

mod caveats;
mod census;
mod data;
mod directories;
mod duplicates;
mod ids;
mod inodes;
mod metadata;
mod output;
mod reading_cost;
mod reuse;
mod settings;
mod tables;
mod tails;
mod xattrs;

use std::io::{Seek, SeekFrom, Write};

pub(crate) use caveats::caveats;
pub use settings::Layout;
pub(crate) use settings::Settings;

use crate::error::{BackhandError, Result};
use crate::kind::STREAMED_MAGIC;
use crate::limits::Limits;
use crate::model::SuperBlock;
use crate::tree::Tree;
use census::Census;
use output::Output;
use reading_cost::ReadingCost;
use settings::Recipe;

/// What a write has done so far, or did in all.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct WriteStats {
    /// The length of all files, each inode counted once.
    pub total_bytes: u64,
    /// The part of it that has been dealt with.
    pub done_bytes: u64,
    /// Data and fragment blocks that were copied from the original image as stored.
    pub blocks_copied: u64,
    /// Data and fragment blocks that were made anew.
    pub blocks_encoded: u64,
    /// Files that share all their content with an earlier one, among those made anew.
    pub duplicate_files: u64,
    /// The length of the inode table before compression.
    pub inode_bytes: u64,
    /// The length of the directory table before compression.
    pub directory_bytes: u64,
    /// The default [limit](crate::Limits) that reading the image would pass, if there is one.
    pub exceeded_limit: Option<&'static str>,
}

pub(crate) type ProgressCallback<'c> = dyn FnMut(&WriteStats) + Send + 'c;

/// A written image: its superblock, its length with padding, and what it took.
pub(crate) struct Packed {
    pub superblock: SuperBlock,
    pub len: u64,
    pub stats: WriteStats,
}

pub(crate) trait WriteSeek: Write + Seek {}
impl<T: Write + Seek> WriteSeek for T {}

pub(crate) enum Sink<'s> {
    /// With the offset of the image.
    Seekable(&'s mut dyn WriteSeek, u64),
    /// The superblock goes to the end.
    Stream(&'s mut dyn Write),
}

pub(crate) fn pack(
    tree: &Tree<'_>,
    settings: &Settings,
    sink: Sink<'_>,
    progress: &mut ProgressCallback<'_>,
) -> Result<Packed> {
    // Whatever can be refused is refused before the first byte is written.
    let recipe = Recipe::new(settings, tree.origin.as_ref().map(|origin| &origin.image))?;
    let census = Census::take(tree, &recipe)?;
    let dialect = recipe.kind.dialect;
    let mut placeholder = vec![0; dialect.superblock_len()];
    match sink {
        Sink::Seekable(out, offset) => {
            out.seek(SeekFrom::Start(offset))?;
            let packed = write_body(tree, &recipe, &census, &placeholder, out, progress)?;
            out.seek(SeekFrom::Start(offset))?;
            out.write_all(&dialect.write_superblock(&packed.superblock)?)?;
            out.seek(SeekFrom::Start(offset + packed.len))?;
            out.flush()?;
            Ok(packed)
        }
        Sink::Stream(out) => {
            recipe.require_streamable()?;
            placeholder[..4].copy_from_slice(&STREAMED_MAGIC);
            let packed = write_body(tree, &recipe, &census, &placeholder, out, progress)?;
            out.write_all(&dialect.write_superblock(&packed.superblock)?)?;
            out.flush()?;
            Ok(Packed { len: packed.len + placeholder.len() as u64, ..packed })
        }
    }
}

fn write_body(
    tree: &Tree<'_>,
    recipe: &Recipe,
    census: &Census,
    placeholder: &[u8],
    sink: &mut dyn Write,
    progress: &mut ProgressCallback<'_>,
) -> Result<Packed> {
    let mut out = Output::new(sink, tree.cancellation.clone());
    out.write(placeholder)?;
    if let Some(options) = &recipe.option_bytes {
        let mut block = Vec::new();
        recipe.kind.dialect.write_metadata_header(&mut block, options.len(), false);
        out.write(&[&block[..], options].concat())?;
    }
    let (superblock, stats) = recipe.parallelism.run(|pool| {
        let (placed, mut stats) = data::write(tree, recipe, census, pool, &mut out, progress)?;
        let cost = ReadingCost::of(tree, census, &placed, recipe.block_size);
        let superblock = tables::write(tree, recipe, census, placed, pool, &mut out, &mut stats)?;
        stats.exceeded_limit = hold_to_limits(tree, &cost, superblock.bytes_used, &stats)?;
        Ok::<_, BackhandError>((superblock, stats))
    })?;
    progress(&stats);
    Ok(Packed { superblock, len: out.finish(recipe.padding)?, stats })
}

/// An edit must stay readable under the default limits, or the higher ones that its image was opened
/// with. Returns the default limit that the image passes, if any.
fn hold_to_limits(
    tree: &Tree<'_>,
    cost: &ReadingCost,
    size: u64,
    stats: &WriteStats,
) -> Result<Option<&'static str>> {
    let passed = |limits| match cost.check(limits, size, stats) {
        Err(BackhandError::LimitExceeded { limit, value }) => Some((limit, value)),
        _ => None,
    };
    let own = tree.origin.as_ref().map(|origin| origin.image.limits().at_least_default(size));
    if let Some((limit, value)) = own.and_then(passed) {
        return Err(BackhandError::invalid(format!(
            "the result would exceed the {limit} limit of {value}, and could be read only with a \
             higher one"
        )));
    }
    Ok(passed(Limits::default()).map(|(limit, _)| limit))
}
