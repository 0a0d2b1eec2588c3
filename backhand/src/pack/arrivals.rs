//! Compresses the files of an archive as they arrive, before the image can be laid out.
//!
//! The image is in path order whatever the archive's order is. That makes no difference to a whole
//! block, which gets its final form at once. Which tails share a fragment block does depend on it.
//! So tails are compressed for good only while the archive is in path order. After that they are
//! sorted in runs and compressed quickly, and the writer's reading merges those runs.

use std::ops::Range;

use super::WriteSettings;
use super::encoding::BlockMaker;
use super::plan::WritePlan;
use super::reuse::ReusableImage;
use crate::cancel::Cancellation;
use crate::codec::{BlockRole, Decoder, Encoder};
use crate::compression::{CompressionOptions, Compressor, Gzip, Zstd};
use crate::error::{BackhandError, Result};
use crate::kind::Kind;
use crate::model::{MAX_BLOCK_SIZE, Tail};
use crate::parallel::InOrder;
use crate::tree::{
    CompressedFile, CompressedPiece, CompressedSpool, Content, ContentKeeper, Digest, DigestList,
    PiecePlace, ReadyBlock, SparseStream, Spool, Tree, digest_of, is_zero,
};

/// How many bytes of tails are sorted at a time.
const RUN_LEN: usize = 16 << 20;
const QUICK_GROUP_LEN: usize = 128 << 10;

struct MadeChunk {
    block: ReadyBlock,
    plain_len: usize,
    is_final: bool,
    group: Option<Digest>,
}

/// A tail that has no group yet.
struct WaitingTail {
    number: u32,
    /// Where its bytes lie in [`Arrivals::waiting_bytes`]. Its sort key follows, up to `key_end`.
    bytes: Range<usize>,
    key_end: usize,
}

struct Arrivals<'p, 't> {
    maker: BlockMaker<'t>,
    quick: Option<&'t Encoder>,
    cancellation: Cancellation,
    tasks: InOrder<'p, 't, MadeChunk>,
    spool: CompressedSpool,
    chunk_count: u32,
    /// Whether blocks, and tails so far, get their final form.
    finishes_blocks: bool,
    finishes_tails: bool,
    /// The distinct blocks, each with its chunk, and the distinct tails.
    blocks: DigestList,
    block_chunks: Vec<u32>,
    tails: DigestList,
    /// The latest path as a sort key.
    key: Vec<u8>,
    waiting: Vec<WaitingTail>,
    waiting_bytes: Vec<u8>,
    run_count: usize,
}

/// Runs `import`, and offers it a keeper unless content has to go to the plain spool.
pub(crate) fn compress_arrivals<T>(
    tree: &mut Tree<'_>,
    settings: &mut WriteSettings,
    reusable: Option<&ReusableImage<'_>>,
    import: impl FnOnce(&mut Tree<'_>, Option<&mut ContentKeeper<'_>>) -> Result<T>,
) -> Result<T> {
    // Invalid settings are reported when writing, and may be mended before that.
    let plan = WritePlan::new(settings, tree.origin.as_ref().map(|origin| &origin.image));
    let Some(plan) = plan.ok().filter(|_| tree.compressed_spool.is_none()) else {
        return import(tree, None);
    };
    let quick_options = quick_options(plan.compressor());
    let encoder = |options| Encoder::new(&Kind::default(), options, MAX_BLOCK_SIZE, None);
    let quick = quick_options.map(encoder).transpose()?;
    let quick_compressor = quick_options.map_or(Compressor::Gzip, |it| it.compressor());
    let spool = CompressedSpool::new(
        Spool::within(tree.spool.directory.clone()),
        Decoder::new(plan.compressor(), &plan.kind, false),
        Decoder::new(quick_compressor, &Kind::default(), false),
    );
    // Vendors' LZMA can be read back only once an image has shown its framing.
    let can_finish = plan.kind.codec.is_some()
        || plan.compressor() != Compressor::Lzma && plan.compressor().can_write();
    plan.parallelism.run(|pool| {
        let cancellation = tree.cancellation.clone();
        let reused = reusable.map(|it| it.open(&plan, pool, &cancellation)).transpose()?;
        let mut arrivals = Arrivals {
            maker: BlockMaker { plan: &plan, reused: reused.and_then(Result::ok), spooled: None },
            quick: quick.as_ref(),
            tasks: InOrder::new(pool, plan.backlog(plan.block_size, pool.threads())),
            finishes_blocks: can_finish,
            finishes_tails: can_finish && !plan.is_smallest,
            chunk_count: 0,
            blocks: DigestList::default(),
            block_chunks: Vec::new(),
            tails: DigestList::default(),
            key: Vec::new(),
            waiting: Vec::new(),
            waiting_bytes: Vec::new(),
            run_count: 0,
            cancellation,
            spool,
        };
        let outcome = import(tree, Some(&mut |path, stream| arrivals.keep(path, stream)))?;
        tree.compressed_spool = Some(arrivals.finish(pool.threads())?);
        settings.spooled_under = Some(plan.block_settings());
        Ok(outcome)
    })
}

/// A codec that is fast beside `own`, and leaves little more.
fn quick_options(own: Compressor) -> Option<CompressionOptions> {
    let compression_level = match own {
        Compressor::Lz4 | Compressor::Lzo => 1,
        Compressor::Gzip | Compressor::Zstd => 3,
        Compressor::Xz | Compressor::Lzma => 6,
    };
    let choices = [
        CompressionOptions::Zstd(Zstd { compression_level }),
        CompressionOptions::Gzip(Gzip { compression_level: 2, ..Gzip::default() }),
        CompressionOptions::default_for(Compressor::Lz4),
    ];
    choices.into_iter().find(|options| options.compressor().can_write())
}

impl Arrivals<'_, '_> {
    fn keep(&mut self, path: Option<&[u8]>, stream: SparseStream<'_>) -> Result<Content> {
        let size = stream.size;
        if i64::try_from(size).is_err() {
            return Err(BackhandError::Unrepresentable("the file is too large".into()));
        }
        let block_size = u64::from(self.maker.plan.block_size);
        let tail_start = size - u64::from(self.maker.plan.tail_len(size));
        let mut pieces = Vec::new();
        for_each_block(stream, block_size, |offset, block| {
            self.cancellation.check()?;
            let len = block.len() as u32;
            let place = match path {
                Some(path) if offset >= tail_start => {
                    PiecePlace::Tail(self.add_tail(path, &block)?)
                }
                _ if is_zero(&block) => return Ok(()),
                Some(_) => PiecePlace::Chunk(self.add_block(block)?),
                None => PiecePlace::Chunk(self.submit(block, false, false)?),
            };
            pieces.push(CompressedPiece { offset, len, place });
            Ok(())
        })?;
        Ok(match pieces[..] {
            _ if size == 0 => Content::Empty,
            [CompressedPiece { offset: 0, len, place: PiecePlace::Tail(tail) }] => {
                Content::CompressedTail { size: len, tail }
            }
            _ => Content::Compressed(CompressedFile { size, pieces: pieces.into() }.into()),
        })
    }

    fn add_block(&mut self, block: Vec<u8>) -> Result<u32> {
        if self.maker.plan.layout.deduplicate {
            match self.blocks.add(digest_of(&block)) {
                (known, false) => return Ok(self.block_chunks[known]),
                (_, true) => self.block_chunks.push(self.chunk_count),
            }
        }
        self.submit(block, self.finishes_blocks, false)
    }

    fn add_tail(&mut self, path: &[u8], tail: &[u8]) -> Result<u32> {
        let plan = self.maker.plan;
        if plan.layout.deduplicate
            && let (known, false) = self.tails.add(digest_of(tail))
        {
            return Ok(known as u32);
        }
        // With the least byte for a slash, a directory's content comes right behind its name.
        let key = path.iter().map(|&byte| if byte == b'/' { 0 } else { byte });
        self.finishes_tails = self.finishes_tails && key.clone().ge(self.key.iter().copied());
        self.key.clear();
        self.key.extend(key);
        let is_full = match self.finishes_tails {
            true => self.waiting_bytes.len() + tail.len() > plan.block_size as usize,
            false => self.waiting_bytes.len() + size_of_val(&self.waiting[..]) >= RUN_LEN,
        };
        if is_full {
            self.group_waiting()?;
        }
        let number = self.spool.tails.len() as u32;
        self.spool.tails.push(Tail { fragment: u32::MAX, offset: 0 });
        let bytes = self.waiting_bytes.len()..self.waiting_bytes.len() + tail.len();
        self.waiting_bytes.extend_from_slice(tail);
        if !self.finishes_tails {
            self.waiting_bytes.extend_from_slice(&self.key);
        }
        self.waiting.push(WaitingTail { number, bytes, key_end: self.waiting_bytes.len() });
        Ok(number)
    }

    /// Makes one fragment block of the waiting tails, or one run.
    fn group_waiting(&mut self) -> Result<()> {
        let mut waiting = std::mem::take(&mut self.waiting);
        let is_final = self.finishes_tails;
        if !is_final {
            waiting.sort_by_key(|tail| &self.waiting_bytes[tail.bytes.end..tail.key_end]);
            self.run_count += 1;
        }
        let mut group = Vec::new();
        for WaitingTail { number, bytes, .. } in waiting {
            if !is_final && !group.is_empty() && group.len() + bytes.len() > QUICK_GROUP_LEN {
                self.submit(std::mem::take(&mut group), false, true)?;
            }
            self.spool.tails[number as usize] =
                Tail { fragment: self.chunk_count, offset: group.len() as u32 };
            group.extend_from_slice(&self.waiting_bytes[bytes]);
        }
        self.waiting_bytes.clear();
        if group.is_empty() { Ok(()) } else { self.submit(group, is_final, true).map(drop) }
    }

    /// Starts compressing a chunk, and returns its number.
    fn submit(&mut self, plain: Vec<u8>, is_final: bool, is_group: bool) -> Result<u32> {
        let maker = self.maker;
        let quick = self.quick;
        let due = self.tasks.submit(move || {
            let layout = &maker.plan.layout;
            let block = match (is_final, quick) {
                (true, _) if is_group => maker.block(&plain, layout.compress_fragments)?,
                (true, _) => maker.block(&plain, layout.compress_data)?,
                (false, None) => ReadyBlock::new(&plain, None),
                (false, Some(it)) => ReadyBlock::new(&plain, it.encode(&plain, BlockRole::Data)?),
            };
            let group = (is_final && is_group).then(|| digest_of(&plain));
            Ok(MadeChunk { block, plain_len: plain.len(), is_final, group })
        })?;
        self.commit(due)?;
        self.chunk_count =
            self.chunk_count.checked_add(1).ok_or_else(super::placements::too_many_blocks)?;
        Ok(self.chunk_count - 1)
    }

    fn commit(&mut self, due: Option<MadeChunk>) -> Result<()> {
        let Some(MadeChunk { block, plain_len, is_final, group }) = due else { return Ok(()) };
        self.spool.push(&block, plain_len, is_final, group)
    }

    fn finish(mut self, threads: usize) -> Result<CompressedSpool> {
        self.group_waiting()?;
        while let due @ Some(_) = self.tasks.take()? {
            self.commit(due)?;
        }
        self.spool.tail_digests = self.tails.into_digests();
        // The writer is in one group of each run, and its threads read a little ahead.
        let group_len = QUICK_GROUP_LEN.max(self.maker.plan.block_size as usize);
        let group_len = if self.run_count > 4 { QUICK_GROUP_LEN } else { group_len };
        self.spool.cache_groups(3 * self.run_count + 4 * threads + 4, group_len);
        Ok(self.spool)
    }
}

/// Calls `take` with the offset and the bytes of each block that an extent touches.
fn for_each_block(
    stream: SparseStream<'_>,
    block_size: u64,
    mut take: impl FnMut(u64, Vec<u8>) -> Result<()>,
) -> Result<()> {
    let mut open: Option<(u64, Vec<u8>)> = None;
    for extent in stream.extents {
        let mut offset = extent.offset;
        while offset < extent.offset + extent.len {
            let start = offset - offset % block_size;
            if let Some((earlier, block)) = open.take_if(|(own, _)| *own != start) {
                take(earlier, block)?;
            }
            let len = (stream.size - start).min(block_size);
            let (_, block) = open.get_or_insert_with(|| (start, vec![0; len as usize]));
            let end = (extent.offset + extent.len).min(start + len);
            stream
                .data
                .read_exact(&mut block[(offset - start) as usize..(end - start) as usize])?;
            offset = end;
        }
    }
    open.map_or(Ok(()), |(start, block)| take(start, block))
}
