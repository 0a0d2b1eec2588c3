//! Whole files to a stream or into memory, decoded in parallel.

use std::io::{BufRead, Write};
use std::mem;

use super::{Image, Meter};
use crate::error::{BackhandError, Result};
use crate::model::{AsImagePath, Metadata, Piece, Xattr};
use crate::parallel::{InOrder, Parallelism};

/// Starting threads for a shorter file would cost more than it saves.
const PARALLEL_FROM_BYTES: u64 = 1 << 20;
/// Small blocks are handed out in batches of about this size.
const BATCH_BYTES: usize = 256 << 10;

/// Writes the content of files to a stream, decoding large ones on several threads.
///
/// All that one copier writes, holes included, counts against the [output limit](crate::Limits).
///
/// ```
/// # let path = concat!(env!("CARGO_MANIFEST_DIR"), "/test-assets/firmware.bin");
/// let image = backhand::Image::open(path)?;
/// let mut content = Vec::new();
/// let file = image.metadata("/etc/hostname")?;
/// image.copier(Default::default()).copy(&file, "/etc/hostname", &mut content)?;
/// assert_eq!(content, b"router\n");
/// # Ok::<(), backhand::BackhandError>(())
/// ```
#[derive(Debug)]
pub struct Copier<'a> {
    image: Image<'a>,
    parallelism: Parallelism,
    meter: Meter,
}

impl<'a> Image<'a> {
    /// A copier of this image's files.
    pub fn copier(&self, parallelism: Parallelism) -> Copier<'a> {
        Copier { image: self.clone(), parallelism, meter: Meter::new(self) }
    }
}

impl Copier<'_> {
    /// Writes all of a regular file of the image to `sink`. Errors name it as `path`.
    ///
    /// # Errors
    ///
    /// If it is no regular file, cannot be read or passes the output limit, or the sink fails.
    pub fn copy(
        &mut self,
        file: &Metadata,
        path: impl AsImagePath,
        sink: &mut dyn Write,
    ) -> Result<()> {
        let copied = self.pay_for(file).and_then(|()| match file.file() {
            Some(body) if body.size >= PARALLEL_FROM_BYTES => self.copy_large(file, sink),
            Some(_) => self.copy_small(file, sink),
            None => Err(BackhandError::NotAFile),
        });
        copied.map_err(|error| error.for_entry(&path.image_path_bytes()))
    }

    /// Replaces `content` with that of regular files, back to back. Small files are decoded on
    /// several threads too, so this is the fast way to read many.
    ///
    /// # Errors
    ///
    /// As for [`Image::read`], but without a path. What `content` then holds is of no use.
    pub fn read_all<'m>(
        &mut self,
        files: impl IntoIterator<Item = &'m Metadata>,
        content: &mut Vec<u8>,
    ) -> Result<()> {
        let mut total_len = 0_u64;
        let mut piece_lists = Vec::new();
        for file in files {
            self.pay_for(file)?;
            total_len = total_len.saturating_add(file.len());
            piece_lists.push(self.image.pieces(&file.stored_file()?)?);
        }
        let image = &self.image;
        let total_len = image.reserve_for_content(content, total_len)?;
        content.resize(total_len, 0);
        let mut pieces = piece_lists.into_iter().flatten();
        let mut unfilled = &mut content[..];
        self.parallelism.run(|pool| {
            let mut next_task = || {
                let (batch, len) = next_batch(&mut pieces)?;
                let plain;
                (plain, unfilled) = mem::take(&mut unfilled).split_at_mut(len);
                Ok((!batch.is_empty()).then_some(move || expand_all(image, &batch, plain)))
            };
            let mut batches = InOrder::new(pool, 4 * pool.threads());
            while batches.take_after_refill(&mut next_task)?.is_some() {}
            Ok(())
        })
    }

    /// As [`Image::xattrs_of`], but all that one copier reads counts against one metadata limit.
    ///
    /// # Errors
    ///
    /// If they cannot be read, or pass that limit.
    pub fn xattrs_of(&mut self, inode: &Metadata) -> Result<Vec<Xattr>> {
        self.image.xattrs_within(inode, &mut self.meter.metadata)
    }

    fn pay_for(&mut self, file: &Metadata) -> Result<()> {
        self.meter.output.spend(file.len())?;
        file.file().map_or(Ok(()), |body| self.meter.tail(body))
    }

    fn copy_small(&self, file: &Metadata, sink: &mut dyn Write) -> Result<()> {
        let mut reader = self.image.reader_of(file)?;
        while let bytes @ [_, ..] = reader.fill_buf()? {
            let len = bytes.len();
            sink.write_all(bytes)?;
            reader.consume(len);
        }
        Ok(())
    }

    fn copy_large(&self, file: &Metadata, sink: &mut dyn Write) -> Result<()> {
        let image = &self.image;
        let mut pieces = image.pieces(&file.stored_file()?)?;
        self.parallelism.run(|pool| {
            let mut batches = InOrder::new(pool, 2 * pool.threads());
            let mut spare = Vec::new();
            while let Some(plain) = batches.take_after_refill(|| {
                let (batch, len) = next_batch(&mut pieces)?;
                let mut plain = mem::take(&mut spare);
                Ok((!batch.is_empty()).then_some(move || {
                    plain.resize(len, 0);
                    expand_all(image, &batch, &mut plain).map(|()| plain)
                }))
            })? {
                sink.write_all(&plain)?;
                spare = plain;
            }
            Ok(())
        })
    }
}

/// The pieces for one task, and the length of their content. There are none at the end.
fn next_batch(pieces: &mut impl Iterator<Item = Result<Piece>>) -> Result<(Vec<Piece>, usize)> {
    let mut batch = Vec::new();
    let mut len = 0;
    while len < BATCH_BYTES
        && let Some(piece) = pieces.next().transpose()?
    {
        len += piece.len;
        batch.push(piece);
    }
    Ok((batch, len))
}

/// Fills `plain` with the content of consecutive pieces.
fn expand_all(image: &Image<'_>, batch: &[Piece], plain: &mut [u8]) -> Result<()> {
    let mut at = 0;
    for piece in batch {
        image.read_piece(piece, &mut plain[at..at + piece.len])?;
        at += piece.len;
    }
    Ok(())
}

impl Metadata {
    /// Whether this is a file whose inode says that it has holes. Only version 4 records that.
    pub fn is_sparse(&self) -> bool {
        self.file().is_some_and(|file| file.sparse > 0)
    }
}
