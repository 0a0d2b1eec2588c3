//! Reading the content of a tree's files, wherever it lies.

use std::borrow::Cow;
use std::io::Read;
use std::ops::Range;
use std::path::Path;

use super::compressed_spool::incomplete;
use super::host_file::HostFile;
use super::spool::SpoolExtent;
use super::{
    CompressedPiece, CompressedSpool, Content, Digest, LossKind, Losses, NodeId, PiecePlace,
    ReadyBlock, Spool, Tree,
};
use crate::error::{BackhandError, Result};
use crate::host::FileStatus;
use crate::image::Image;
use crate::model::{Piece, Storage, StoredFile};
use crate::source::{Region, read_exact_at};

/// Below this size, asking the host for holes costs more than reading them.
const MIN_SPARSE_SIZE: u64 = 1 << 20;

/// Content that any thread can read at any offset. It holds no descriptor.
pub(crate) enum OpenContent<'t> {
    Host(&'t HostFile, Option<&'t Losses>),
    Spooled(&'t Spool, &'t [SpoolExtent]),
    Compressed(&'t CompressedSpool, Cow<'t, [CompressedPiece]>),
    /// With the pieces that are not holes.
    Stored(&'t Image<'t>, Vec<Piece>),
    Source(&'t Region<'t>),
}

impl<'a> Tree<'a> {
    /// Refers to a regular file of the host; anything else that can be read is read at once.
    pub fn content_at(&mut self, path: &Path) -> Result<Content> {
        let cannot = |error| BackhandError::host("read", path, error);
        let mut file = std::fs::File::open(path).map_err(cannot)?;
        let status = FileStatus::of(&file).map_err(cannot)?;
        if status.is_file() && status.len > 0 {
            // The working directory may change before the file is read.
            let absolute = std::path::absolute(path).map_err(cannot)?;
            return Ok(Content::Host(HostFile::new(&absolute, &status).into()));
        }
        self.content_from(&mut file).map_err(|error| error.for_path(path))
    }

    /// Keeps all that `reader` has.
    pub fn content_from(&mut self, reader: &mut dyn Read) -> Result<Content> {
        let mut file = self.spool.begin(&self.cancellation);
        file.append(reader)?;
        Ok(Content::Spooled(file.finish()))
    }

    pub fn has_losses(&self) -> bool {
        self.losses.as_ref().is_some_and(|losses| !losses.is_empty())
    }

    /// What the image has in place of a file that could not be read as it was found.
    pub fn loss_of(&self, id: NodeId) -> Option<LossKind> {
        let Some(Content::Host(file)) = self[id].content() else { return None };
        self.losses.as_ref()?.remedy_for(&file.path())
    }

    pub fn stored_image(&self) -> Result<&Image<'a>> {
        let origin = self.origin.as_ref().map(|origin| &origin.image);
        origin.ok_or_else(|| BackhandError::invalid("stored content has no image"))
    }

    pub fn other_images(&self) -> &[Image<'a>] {
        &self.other_images
    }

    /// The number and the digest of a file's last `len` bytes, if they are a tail of the compressed spool.
    pub fn spooled_tail(&self, id: NodeId, len: u32) -> Option<(usize, Digest)> {
        let content = self[id].content()?;
        let (spool, pieces) = self.compressed_pieces(content)?;
        let piece = pieces.last().filter(|it| it.offset + u64::from(len) == content.size())?;
        let PiecePlace::Tail(number) = piece.place else { return None };
        Some((number as usize, *spool.tail_digests.get(number as usize)?))
    }

    fn compressed_pieces<'t>(
        &'t self,
        content: &'t Content,
    ) -> Option<(&'t CompressedSpool, Cow<'t, [CompressedPiece]>)> {
        let pieces = match *content {
            Content::Compressed(ref file) => Cow::Borrowed(&file.pieces[..]),
            Content::CompressedTail { size, tail } => {
                vec![CompressedPiece { offset: 0, len: size, place: PiecePlace::Tail(tail) }].into()
            }
            _ => return None,
        };
        Some((self.compressed_spool.as_ref()?, pieces))
    }

    /// Prepares to read `content` from `offset` on.
    pub fn open<'t>(&'t self, content: &'t Content, offset: u64) -> Result<OpenContent<'t>> {
        self.cancellation.check()?;
        match content {
            Content::Host(file) => Ok(OpenContent::Host(file, self.losses.as_deref())),
            Content::Spooled(spooled) => Ok(OpenContent::Spooled(&self.spool, &spooled.extents)),
            Content::Empty => Ok(OpenContent::Spooled(&self.spool, &[])),
            Content::Compressed(_) | Content::CompressedTail { .. } => {
                let (spool, pieces) = self.compressed_pieces(content).ok_or_else(incomplete)?;
                Ok(OpenContent::Compressed(spool, pieces))
            }
            Content::Stored(stored) => open_stored(self.stored_image()?, &stored.file(), offset),
            Content::Copied(copied) => {
                open_stored(&self.other_images[copied.image], &copied.file, offset)
            }
            Content::Source(source) => Ok(OpenContent::Source(&self.sources[source.index])),
            Content::Unproduced(_) => {
                Err(BackhandError::invalid("the content is not produced yet"))
            }
        }
    }
}

fn open_stored<'t>(
    image: &'t Image<'t>,
    file: &StoredFile,
    offset: u64,
) -> Result<OpenContent<'t>> {
    let mut stored = Vec::new();
    let mut budget = image.metadata_budget();
    for piece in image.pieces_from(file, offset)? {
        let piece = piece?;
        if !piece.is_hole() {
            budget.spend(size_of::<Piece>() as u64)?;
            stored.push(piece);
        }
    }
    Ok(OpenContent::Stored(image, stored))
}

/// Where `part`, a range of the file, lies in a buffer of `len` bytes that starts at `offset`, and
/// how much of the part comes before the buffer.
fn overlap(part: Range<u64>, offset: u64, len: usize) -> Option<(Range<usize>, u64)> {
    let start = part.start.max(offset);
    let end = part.end.min(offset + len as u64);
    (start < end).then(|| ((start - offset) as usize..(end - offset) as usize, start - part.start))
}

/// The stretches of `step` bytes below `len` that any of `ranges` touches. Those are in the order
/// of their starts.
pub(crate) fn stretches(
    ranges: Vec<Range<u64>>,
    len: u64,
    step: u64,
) -> impl Iterator<Item = Range<u64>> {
    let mut next = 0;
    let numbers = ranges.into_iter().filter(|range| !range.is_empty()).flat_map(move |range| {
        let first = (range.start / step).max(next);
        next = range.end.min(len).div_ceil(step).max(first);
        first..next
    });
    numbers.map(move |number| number * step..(number * step + step).min(len))
}

impl OpenContent<'_> {
    /// Ascending ranges outside which the content is known to be zeros.
    pub fn data_ranges(&self) -> Result<Vec<Range<u64>>> {
        let whole = |size| std::iter::once(0..size).collect();
        Ok(match self {
            Self::Host(file, _) if file.size < MIN_SPARSE_SIZE => whole(file.size),
            Self::Host(file, losses) => file.data_ranges(*losses)?,
            Self::Spooled(_, extents) => {
                extents.iter().map(|it| it.offset..it.offset + it.len).collect()
            }
            Self::Compressed(_, pieces) => pieces.iter().map(CompressedPiece::range).collect(),
            Self::Stored(_, pieces) => pieces.iter().map(|it| it.offset..it.end()).collect(),
            Self::Source(source) => whole(source.len()),
        })
    }

    /// The block that holds exactly the `len` bytes at `offset`, if there is one.
    pub fn ready_block(&self, offset: u64, len: usize) -> Result<Option<ReadyBlock>> {
        match self {
            Self::Stored(image, pieces) => {
                match pieces.binary_search_by_key(&offset, |it| it.offset).map(|at| pieces[at]) {
                    Ok(Piece { storage: Storage::Block(block), len: own, .. }) if own == len => {
                        ReadyBlock::copy(image, block, len)
                    }
                    _ => Ok(None),
                }
            }
            Self::Compressed(spool, pieces) => {
                match pieces.binary_search_by_key(&offset, |it| it.offset).map(|at| pieces[at]) {
                    Ok(piece) if piece.len as usize == len => spool.final_block(&piece),
                    _ => Ok(None),
                }
            }
            _ => Ok(None),
        }
    }

    /// Appends `len` bytes from `offset`, which lie within the content, to `out`.
    pub fn read(&self, offset: u64, len: usize, out: &mut Vec<u8>) -> Result<()> {
        let start = out.len();
        out.resize(start + len, 0);
        let buffer = &mut out[start..];
        match self {
            Self::Host(file, losses) => file.read(buffer, offset, *losses)?,
            Self::Source(source) => read_exact_at(*source, buffer, offset)?,
            Self::Spooled(spool, extents) => {
                for it in &extents[extents.partition_point(|it| it.offset + it.len <= offset)..] {
                    let Some((to, skipped)) = overlap(it.offset..it.offset + it.len, offset, len)
                    else {
                        break;
                    };
                    spool.read(&mut buffer[to], it.position + skipped)?;
                }
            }
            Self::Compressed(spool, pieces) => {
                for piece in &pieces[pieces.partition_point(|it| it.range().end <= offset)..] {
                    let Some((to, skipped)) = overlap(piece.range(), offset, len) else { break };
                    spool.read(piece.place, skipped as usize, &mut buffer[to])?;
                }
            }
            Self::Stored(image, pieces) => {
                for piece in &pieces[pieces.partition_point(|it| it.end() <= offset)..] {
                    let Some((to, skipped)) = overlap(piece.offset..piece.end(), offset, len)
                    else {
                        break;
                    };
                    if to.len() == piece.len {
                        image.read_piece(piece, &mut buffer[to])?;
                    } else {
                        image.read_part(piece, skipped as usize, &mut buffer[to])?;
                    }
                }
            }
        }
        Ok(())
    }
}
