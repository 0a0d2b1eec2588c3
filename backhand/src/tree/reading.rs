//! Reading the content of a tree's files, wherever it lies.

use std::io::Read;
use std::ops::Range;
use std::path::Path;

use super::host_file::HostFile;
use super::spool::SpoolExtent;
use super::{Content, LossKind, Losses, NodeId, Spool, Tree};
use crate::error::{BackhandError, Result};
use crate::image::Image;
use crate::model::{Block, Piece, Storage, StoredFile};
use crate::source::{FileStatus, Region, read_exact_at};

/// Below this size, asking the host for holes costs more than reading them.
const MIN_SPARSE_SIZE: u64 = 1 << 20;

/// Content that any thread can read at any offset. It holds no descriptor.
pub(crate) enum OpenContent<'t> {
    Host(&'t HostFile, Option<&'t Losses>),
    Spooled(&'t Spool, &'t [SpoolExtent]),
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
        if status.is_file && status.len > 0 {
            // The working directory may change before the file is read.
            let absolute = std::path::absolute(path).map_err(cannot)?;
            return Ok(Content::Host(HostFile::new(&absolute, &status)));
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

    /// Prepares to read `content` from `offset` on.
    pub fn open<'t>(&'t self, content: &'t Content, offset: u64) -> Result<OpenContent<'t>> {
        self.cancellation.check()?;
        match content {
            Content::Host(file) => Ok(OpenContent::Host(file, self.losses.as_deref())),
            Content::Spooled(spooled) => Ok(OpenContent::Spooled(&self.spool, &spooled.extents)),
            Content::Stored(file) => open_stored(self.stored_image()?, file, offset),
            Content::Copied { image, file } => {
                open_stored(&self.other_images[*image], file, offset)
            }
            Content::Source { index, .. } => Ok(OpenContent::Source(&self.sources[*index])),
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
            Self::Stored(_, pieces) => pieces.iter().map(|it| it.offset..it.end()).collect(),
            Self::Source(source) => whole(source.len()),
        })
    }

    /// The block that holds exactly the `len` bytes at `offset`, and its image, if there is one.
    pub fn stored_block(&self, offset: u64, len: usize) -> Option<(&Image<'_>, Block)> {
        let Self::Stored(image, pieces) = self else { return None };
        match pieces[pieces.binary_search_by_key(&offset, |it| it.offset).ok()?] {
            Piece { storage: Storage::Block(block), len: own, .. } if own == len => {
                Some((image, block))
            }
            _ => None,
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
