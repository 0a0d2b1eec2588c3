//! Whole files to a stream, decoded in parallel.

use std::io::{BufRead, Write};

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
        let batch_len = BATCH_BYTES.div_ceil(image.block_size() as usize);
        self.parallelism.run(|pool| {
            let mut batches = InOrder::new(pool, 2 * pool.threads());
            let mut spare = Vec::new();
            while let Some(plain) = batches.take_after_refill(|| {
                let batch = pieces.by_ref().take(batch_len).collect::<Result<Vec<_>>>()?;
                let plain = std::mem::take(&mut spare);
                Ok((!batch.is_empty()).then_some(move || expand_all(image, &batch, plain)))
            })? {
                sink.write_all(&plain)?;
                spare = plain;
            }
            Ok(())
        })
    }
}

/// The content of consecutive pieces, in the memory of `plain`.
fn expand_all(image: &Image<'_>, batch: &[Piece], mut plain: Vec<u8>) -> Result<Vec<u8>> {
    plain.resize(batch.iter().map(|piece| piece.len).sum(), 0);
    let mut at = 0;
    for piece in batch {
        image.read_piece(piece, &mut plain[at..at + piece.len])?;
        at += piece.len;
    }
    Ok(plain)
}

impl Metadata {
    /// Whether this is a file whose inode says that it has holes. Only version 4 records that.
    pub fn is_sparse(&self) -> bool {
        self.file().is_some_and(|file| file.sparse > 0)
    }
}
