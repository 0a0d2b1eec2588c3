//! Deflate without a header, as gzip and zip hold it, written in parallel.
//!
//! The content is cut into pieces of one length, whatever the number of threads. Each is compressed
//! by itself and ends on a whole byte, so that they join into one stream.

use std::collections::HashMap;
use std::io::{self, Write};
use std::sync::{Arc, Mutex};

use flate2::{Compress, Compression, FlushCompress};

use super::uniform::sole_byte;
use crate::error::Result;
use crate::parallel::{InOrder, Parallelism};
use crate::source::{Region, read_exact_at};
use crate::sync::lock;

const PIECE_LEN: u64 = 512 << 10;
/// How many pieces are under way at most. They take turns at as many compressors, since a new one for
/// each would fragment the heap. The turns are fixed, so what one has seen before never varies.
const LANES: usize = 8;
const PROBE_LEN: usize = 8 << 10;
/// An empty block with the flag that ends the stream.
const LAST_BLOCK: [u8; 2] = [3, 0];

struct DeflatedPiece {
    blocks: Vec<u8>,
    crc: crc32fast::Hasher,
}

/// Pieces of one repeated byte, by that byte and their length. Each is compressed once.
type UniformPieces = Mutex<HashMap<(u8, u64), Arc<DeflatedPiece>>>;

/// Writes `content` to `sink`, and returns its CRC-32.
pub(crate) fn deflate(
    content: &Region<'_>,
    parallelism: &Parallelism,
    sink: &mut dyn Write,
) -> Result<u32> {
    let uniform = UniformPieces::default();
    let mut crc = crc32fast::Hasher::new();
    let lanes: [Mutex<Option<Compress>>; LANES] = Default::default();
    let mut starts = (0..content.len()).step_by(PIECE_LEN as usize).zip(lanes.iter().cycle());
    parallelism.clone().at_most(LANES).run(|pool| -> Result<()> {
        let uniform = &uniform;
        let mut pieces = InOrder::new(pool, LANES.min(2 * pool.threads()));
        let mut next_task = || {
            Ok(starts.next().map(|(start, lane)| {
                let piece = content.slice(start..).slice(..PIECE_LEN);
                move || deflate_piece(&piece, &mut lock(lane), uniform)
            }))
        };
        while let Some(piece) = pieces.take_after_refill(&mut next_task)? {
            sink.write_all(&piece.blocks)?;
            crc.combine(&piece.crc);
        }
        Ok(())
    })?;
    sink.write_all(&LAST_BLOCK)?;
    Ok(crc.finalize())
}

fn deflate_piece(
    piece: &Region<'_>,
    lane: &mut Option<Compress>,
    uniform: &UniformPieces,
) -> Result<Arc<DeflatedPiece>> {
    let known = |byte| lock(uniform).get(&(byte, piece.len())).cloned();
    let fill = piece.fill_at(0).filter(|(_, end)| *end == piece.len());
    if let Some(deflated) = fill.and_then(|(byte, _)| known(byte)) {
        return Ok(deflated);
    }
    let mut bytes = vec![0; piece.len() as usize];
    read_exact_at(piece, &mut bytes, 0)?;
    let byte = sole_byte(&bytes);
    if let Some(deflated) = byte.and_then(known) {
        return Ok(deflated);
    }
    let mut crc = crc32fast::Hasher::new();
    crc.update(&bytes);
    // Which lane meets a uniform piece first depends on timing, so it leaves no trace in any.
    let mut own = None;
    let compressor = if byte.is_some() { &mut own } else { lane };
    let compressor = compressor.get_or_insert_with(|| Compress::new(Compression::default(), false));
    let blocks = if is_incompressible(&bytes, compressor)? {
        stored(&bytes)
    } else {
        compressed(&bytes, compressor)?
    };
    let deflated = Arc::new(DeflatedPiece { blocks, crc });
    lock(uniform).extend(byte.map(|byte| ((byte, piece.len()), Arc::clone(&deflated))));
    Ok(deflated)
}

/// A filesystem is compressed already, and trying again is the slowest thing that deflate does. Such
/// bytes take all values equally often, to a hundredth, and a sample of them does not shrink.
fn is_incompressible(bytes: &[u8], compressor: &mut Compress) -> io::Result<bool> {
    let mut counts = [0_u64; 256];
    for byte in bytes {
        counts[usize::from(*byte)] = counts[usize::from(*byte)].wrapping_add(1);
    }
    let squares: u64 = counts.iter().map(|count| count * count).sum();
    let probe = &bytes[..bytes.len().min(PROBE_LEN)];
    Ok(squares * 256 * 100 < (bytes.len() as u64).pow(2) * 101
        && compressed(probe, compressor)?.len() > probe.len() / 100 * 99)
}

/// A stored block is a zero, its length, the inverse of that, and its bytes.
fn stored(bytes: &[u8]) -> Vec<u8> {
    let mut blocks = Vec::with_capacity(bytes.len() + 64);
    for block in bytes.chunks(u16::MAX.into()) {
        let len = block.len() as u16;
        for part in [&[0][..], &len.to_le_bytes(), &(!len).to_le_bytes(), block] {
            blocks.extend_from_slice(part);
        }
    }
    blocks
}

fn compressed(bytes: &[u8], compressor: &mut Compress) -> io::Result<Vec<u8>> {
    // No code is longer than nine bits for a byte, so one call does it all.
    let mut blocks = Vec::with_capacity(bytes.len() + bytes.len() / 4 + 1024);
    compressor.reset();
    compressor.compress_vec(bytes, &mut blocks, FlushCompress::Sync)?;
    if compressor.total_in() < bytes.len() as u64 || blocks.len() == blocks.capacity() {
        return Err(io::Error::other("deflate needs more space than its bound"));
    }
    blocks.shrink_to_fit();
    Ok(blocks)
}
