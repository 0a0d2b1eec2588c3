//! Writing a whole image: a place for the superblock, the data, the tables, and then the superblock.

use std::io::{Seek, SeekFrom, Write};

use super::data::BlockSources;
use super::inode_order::InodeOrder;
use super::plan::WritePlan;
use super::reading_cost::ReadingCost;
use super::sink::CountingSink;
use super::{ProgressCallback, ReusableImage, WriteSettings, WriteStats, data, tables};
use crate::error::{BackhandError, Result};
use crate::kind::STREAMED_MAGIC;
use crate::limits::Limits;
use crate::model::SuperBlock;
use crate::tree::Tree;

/// A written image: its superblock, its length with padding, and what it took.
pub(crate) struct WrittenImage {
    pub superblock: SuperBlock,
    pub len: u64,
    pub stats: WriteStats,
}

pub(crate) trait WriteSeek: Write + Seek {}
impl<T: Write + Seek> WriteSeek for T {}

pub(crate) enum ImageSink<'s> {
    /// With the offset of the image.
    Seekable(&'s mut dyn WriteSeek, u64),
    /// The superblock goes to the end.
    Stream(&'s mut dyn Write),
}

pub(crate) fn pack(
    tree: &Tree<'_>,
    settings: &WriteSettings,
    reusable: Option<&ReusableImage<'_>>,
    sink: ImageSink<'_>,
    progress: &mut ProgressCallback<'_>,
) -> Result<WrittenImage> {
    // Whatever can be refused is refused before the first byte is written.
    let plan = WritePlan::new(settings, tree.origin.as_ref().map(|origin| &origin.image))?;
    pack_planned(tree, &plan, BlockSources { reusable, shrunk: None }, sink, progress)
}

pub(super) fn pack_planned(
    tree: &Tree<'_>,
    plan: &WritePlan,
    sources: BlockSources<'_>,
    sink: ImageSink<'_>,
    progress: &mut ProgressCallback<'_>,
) -> Result<WrittenImage> {
    let _span = tracing::debug_span!("write").entered();
    let order = InodeOrder::of(tree, plan)?;
    tracing::debug!(kind = %plan.kind, compressor = %plan.compressor(), plan.block_size, plan.copies_blocks, inodes = order.inode_count, "planned the image");
    let dialect = plan.kind.dialect;
    let mut placeholder = vec![0; dialect.superblock_len()];
    match sink {
        ImageSink::Seekable(out, offset) => {
            out.seek(SeekFrom::Start(offset))?;
            let packed = write_body(tree, plan, order, sources, &placeholder, out, progress)?;
            out.seek(SeekFrom::Start(offset))?;
            out.write_all(&dialect.write_superblock(&packed.superblock)?)?;
            out.seek(SeekFrom::Start(offset + packed.len))?;
            out.flush()?;
            Ok(packed)
        }
        ImageSink::Stream(out) => {
            plan.require_streamable()?;
            placeholder[..4].copy_from_slice(&STREAMED_MAGIC);
            let packed = write_body(tree, plan, order, sources, &placeholder, out, progress)?;
            out.write_all(&dialect.write_superblock(&packed.superblock)?)?;
            out.flush()?;
            Ok(WrittenImage { len: packed.len + placeholder.len() as u64, ..packed })
        }
    }
}

fn write_body(
    tree: &Tree<'_>,
    plan: &WritePlan,
    order: InodeOrder,
    sources: BlockSources<'_>,
    placeholder: &[u8],
    sink: &mut dyn Write,
    progress: &mut ProgressCallback<'_>,
) -> Result<WrittenImage> {
    let mut out = CountingSink::new(sink, tree.cancellation.clone());
    out.write(placeholder)?;
    if let Some(options) = &plan.option_bytes {
        let mut block = Vec::new();
        plan.kind.dialect.write_metadata_header(&mut block, options.len(), false);
        out.write(&[&block[..], options].concat())?;
    }
    let (superblock, stats) = plan.parallelism.run(|pool| {
        let (placed, mut stats) =
            data::write(tree, plan, &order, sources, pool, &mut out, progress)?;
        let cost = ReadingCost::of(tree, &order, &placed, plan.block_size);
        let superblock = tables::write(tree, plan, order, placed, pool, &mut out, &mut stats)?;
        stats.exceeded_limit = hold_to_limits(tree, &cost, superblock.bytes_used, &stats)?;
        Ok::<_, BackhandError>((superblock, stats))
    })?;
    progress(&stats);
    tracing::debug!(superblock.bytes_used, ?stats, "wrote the image");
    Ok(WrittenImage { superblock, len: out.finish(plan.padding)?, stats })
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
