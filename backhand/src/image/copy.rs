//! Whole files to a stream, decoded in parallel.

use std::io::{BufRead, Write};
use std::path::Path;

use super::{Image, Meter, tail_in};
use crate::error::{BackhandError, Result};
use crate::model::{FileBody, Metadata, Xattr};
use crate::parallel::{Ordered, Parallelism};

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
    pub fn copy(
        &mut self,
        file: &Metadata,
        path: impl AsRef<Path>,
        sink: &mut dyn Write,
    ) -> Result<()> {
        let copied = self.pay_for(file).and_then(|()| match file.file() {
            Some(body) if body.size >= PARALLEL_FROM_BYTES => self.copy_large(file, body, sink),
            Some(_) => self.copy_small(file, sink),
            None => Err(BackhandError::NotAFile),
        });
        copied.map_err(|error| error.for_path(path))
    }

    /// As [`Image::xattrs_of`], but all that one copier reads counts against one metadata limit.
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

    fn copy_large(&self, file: &Metadata, body: &FileBody, sink: &mut dyn Write) -> Result<()> {
        let image = &self.image;
        let mut spans = image.spans(file)?;
        let batch_len = BATCH_BYTES.div_ceil(image.block_size() as usize);
        self.parallelism.run(|pool| -> Result<()> {
            let (mut batches, mut spare) = (Ordered::new(pool), Vec::<Vec<u8>>::new());
            loop {
                while batches.len() < 2 * pool.threads() {
                    let batch = spans.by_ref().take(batch_len).collect::<Result<Vec<_>>>()?;
                    if batch.is_empty() {
                        break;
                    }
                    let mut plain = spare.pop().unwrap_or_default();
                    batches.submit(move || {
                        plain.resize(batch.iter().map(|span| span.len).sum(), 0);
                        let mut at = 0;
                        for span in &batch {
                            image.read_span(span, &mut plain[at..at + span.len])?;
                            at += span.len;
                        }
                        Ok(plain)
                    });
                }
                let Some(plain) = batches.take()? else { return Ok(()) };
                sink.write_all(&plain)?;
                spare.push(plain);
            }
        })?;
        if let Some(tail) = body.tail {
            let fragment = image.fragment(tail.fragment)?;
            sink.write_all(tail_in(&fragment, tail, body.tail_len(image.block_size()))?)?;
        }
        Ok(())
    }
}

impl Metadata {
    /// Whether this is a file whose inode says that it has holes. Only version 4 records that.
    pub fn is_sparse(&self) -> bool {
        self.file().is_some_and(|file| file.sparse > 0)
    }
}
