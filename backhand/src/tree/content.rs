//! Where the bytes of a file come from.

use std::ops::Range;
use std::path::Path;

use super::spool::Extent;
use super::{HostFile, Losses, NodeId, Remedy, Spool, Tree};
use crate::error::{BackhandError, Result};
use crate::image::{Image, Span, tail_in};
use crate::model::{FileBody, StoredFile};
use crate::source::FileStatus;

/// Below this size, asking the host for holes costs more than reading them.
const MIN_SPARSE_SIZE: u64 = 1 << 20;

#[derive(Debug, Clone)]
pub(crate) enum Content {
    Host(HostFile),
    Spooled {
        size: u64,
        extents: Box<[Extent]>,
    },
    /// A file of the tree's origin, whose blocks can be copied as they are.
    Stored(StoredFile),
}

impl Content {
    pub fn size(&self) -> u64 {
        match self {
            Self::Host(file) => file.size,
            Self::Spooled { size, .. } => *size,
            Self::Stored(file) => file.body.size,
        }
    }
}

/// Content that any thread can read at any offset. It holds no descriptor.
pub(crate) enum OpenContent<'t> {
    Host(&'t HostFile, Option<&'t Losses>),
    Spooled(&'t Spool, &'t [Extent]),
    /// With the blocks that are not holes.
    Stored(&'t Image<'t>, &'t FileBody, Vec<Span>),
}

impl Tree<'_> {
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
        self.spool.keep(&mut file).map_err(|error| error.for_path(path))
    }

    pub fn has_losses(&self) -> bool {
        self.losses.as_ref().is_some_and(|losses| !losses.is_empty())
    }

    /// What the image has in place of a file that could not be read as it was found.
    pub fn loss_of(&self, id: NodeId) -> Option<Remedy> {
        let Some(Content::Host(file)) = self[id].content() else { return None };
        self.losses.as_ref()?.remedy_for(&file.path())
    }

    pub fn stored_image(&self) -> Result<&Image<'_>> {
        let origin = self.origin.as_ref().map(|origin| &origin.image);
        origin.ok_or_else(|| BackhandError::invalid("stored content has no image"))
    }

    /// Prepares to read `content` from `offset` on.
    pub fn open<'t>(&'t self, content: &'t Content, offset: u64) -> Result<OpenContent<'t>> {
        self.cancellation.check()?;
        Ok(match content {
            Content::Host(file) => OpenContent::Host(file, self.losses.as_deref()),
            Content::Spooled { extents, .. } => OpenContent::Spooled(&self.spool, extents),
            Content::Stored(file) => {
                let (image, mut spans) = (self.stored_image()?, Vec::new());
                let mut budget = image.metadata_budget();
                if offset < file.body.size - file.body.tail_len(image.block_size()) as u64 {
                    for span in image.spans_at(&file.body, file.block_list)? {
                        let span = span?;
                        if !span.block.is_hole() && span.offset + span.len as u64 > offset {
                            budget.spend(size_of::<Span>() as u64)?;
                            spans.push(span);
                        }
                    }
                }
                OpenContent::Stored(image, &file.body, spans)
            }
        })
    }
}

/// Where `part`, a range of the file, lies in a buffer of `len` bytes that starts at `offset`, and
/// how much of the part comes before the buffer.
fn overlap(part: Range<u64>, offset: u64, len: usize) -> Option<(Range<usize>, u64)> {
    let (start, end) = (part.start.max(offset), part.end.min(offset + len as u64));
    (start < end).then(|| ((start - offset) as usize..(end - offset) as usize, start - part.start))
}

fn range_of(span: &Span) -> Range<u64> {
    span.offset..span.offset + span.len as u64
}

fn tail_range(image: &Image<'_>, body: &FileBody) -> Range<u64> {
    body.size - body.tail_len(image.block_size()) as u64..body.size
}

impl OpenContent<'_> {
    /// Ascending ranges outside which the content is known to be zeros.
    pub fn data_ranges(&self) -> Result<Vec<Range<u64>>> {
        Ok(match self {
            Self::Host(file, _) if file.size < MIN_SPARSE_SIZE => {
                std::iter::once(0..file.size).collect()
            }
            Self::Host(file, losses) => file.data_ranges(*losses)?,
            Self::Spooled(_, extents) => {
                extents.iter().map(|it| it.offset..it.offset + it.len).collect()
            }
            Self::Stored(image, body, spans) => {
                spans.iter().map(range_of).chain([tail_range(image, body)]).collect()
            }
        })
    }

    /// Appends `len` bytes from `offset`, which lie within the content, to `out`.
    pub fn read(&self, offset: u64, len: usize, out: &mut Vec<u8>) -> Result<()> {
        let start = out.len();
        out.resize(start + len, 0);
        let buffer = &mut out[start..];
        match self {
            Self::Host(file, losses) => file.read(buffer, offset, *losses)?,
            Self::Spooled(spool, extents) => {
                for it in &extents[extents.partition_point(|it| it.offset + it.len <= offset)..] {
                    let Some((to, skipped)) = overlap(it.offset..it.offset + it.len, offset, len)
                    else {
                        break;
                    };
                    spool.read(&mut buffer[to], it.position + skipped)?;
                }
            }
            Self::Stored(image, body, spans) => {
                for span in &spans[spans.partition_point(|span| range_of(span).end <= offset)..] {
                    let Some((to, skipped)) = overlap(range_of(span), offset, len) else { break };
                    if to.len() == span.len {
                        image.read_span(span, &mut buffer[to])?;
                    } else {
                        let mut whole = vec![0; span.len];
                        image.read_span(span, &mut whole)?;
                        buffer[to.clone()].copy_from_slice(&whole[skipped as usize..][..to.len()]);
                    }
                }
                if let Some((tail, (to, skipped))) =
                    body.tail.zip(overlap(tail_range(image, body), offset, len))
                {
                    let fragment = image.fragment(tail.fragment)?;
                    let whole = tail_in(&fragment, tail, body.tail_len(image.block_size()))?;
                    buffer[to.clone()].copy_from_slice(&whole[skipped as usize..][..to.len()]);
                }
            }
        }
        Ok(())
    }
}
