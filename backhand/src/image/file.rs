//! The content of one file.

use std::io::{self, BufRead, Read, Seek, SeekFrom};
use std::path::PathBuf;
use std::sync::Arc;

use super::blocks::Spans;
use super::{Image, Span, tail_in};
use crate::error::{BackhandError, Damage, Result};
use crate::model::Metadata;

/// How many blocks lie between two remembered places in a block list.
const CHECKPOINT_INTERVAL: u64 = 1024;

/// Reads one file of an [`Image`], decoding only the blocks that are asked for.
pub struct FileReader<'a> {
    image: Image<'a>,
    metadata: Metadata,
    path: Option<PathBuf>,
    position: u64,
    /// A block list can only be read forwards, so seeking back resumes from one of these.
    checkpoints: Vec<Spans<'a>>,
    spans: Option<Spans<'a>>,
    /// The block in `buffer`.
    buffered: Option<Span>,
    buffer: Vec<u8>,
    fragment: Option<Arc<Vec<u8>>>,
}

impl<'a> Image<'a> {
    /// Opens a regular file of this image by its metadata, as a walk or a lookup gave it.
    pub fn reader_of(&self, metadata: &Metadata) -> Result<FileReader<'a>> {
        metadata.file().ok_or(BackhandError::NotAFile)?;
        Ok(FileReader::new(self.clone(), metadata.clone()))
    }
}

impl<'a> FileReader<'a> {
    pub(crate) fn new(image: Image<'a>, metadata: Metadata) -> Self {
        Self {
            image,
            metadata,
            path: None,
            position: 0,
            checkpoints: Vec::new(),
            spans: None,
            buffered: None,
            buffer: Vec::new(),
            fragment: None,
        }
    }

    /// Makes errors name `path`.
    pub(crate) fn named(self, path: impl Into<PathBuf>) -> Self {
        Self { path: Some(path.into()), ..self }
    }

    /// The file's metadata.
    pub fn metadata(&self) -> &Metadata {
        &self.metadata
    }

    fn span_at_position(&mut self) -> Result<Span> {
        let stride = CHECKPOINT_INTERVAL * u64::from(self.image.block_size());
        let nearest = self.checkpoints.iter().take((self.position / stride) as usize).next_back();
        let earliest = nearest.map_or(0, Spans::offset);
        let mut spans = match self.spans.take() {
            Some(spans) if (earliest..=self.position).contains(&spans.offset()) => spans,
            _ => nearest.cloned().map_or_else(|| self.image.spans(&self.metadata), Ok)?,
        };
        loop {
            let span = spans.next().ok_or_else(|| {
                BackhandError::damaged(Damage::BlockLength, "a block is missing")
            })??;
            if spans.offset() / stride > self.checkpoints.len() as u64 {
                self.checkpoints.push(spans.detached());
            }
            if self.position < spans.offset() {
                self.spans = Some(spans);
                return Ok(span);
            }
        }
    }

    /// The bytes from the position to the end of its block.
    fn available(&mut self) -> Result<&[u8]> {
        let file = *self.metadata.file().ok_or(BackhandError::NotAFile)?;
        if self.position >= file.size {
            return Ok(&[]);
        }
        let tail_len = file.tail_len(self.image.block_size());
        if let Some(tail) = file.tail
            && let Some(into_tail) = self.position.checked_sub(file.size - tail_len as u64)
        {
            let fragment = match self.fragment.take() {
                Some(fragment) => fragment,
                None => self.image.fragment(tail.fragment)?,
            };
            return Ok(
                &tail_in(self.fragment.insert(fragment), tail, tail_len)?[into_tail as usize..]
            );
        }
        let holds_position =
            |it: &Span| (it.offset..it.offset + it.len as u64).contains(&self.position);
        let span = match self.buffered.take().filter(holds_position) {
            Some(span) => span,
            None => {
                let span = self.span_at_position()?;
                self.buffer.resize(span.len, 0);
                self.image.read_span(&span, &mut self.buffer)?;
                span
            }
        };
        self.buffered = Some(span);
        Ok(&self.buffer[(self.position - span.offset) as usize..])
    }
}

impl BufRead for FileReader<'_> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        // The first call does the work and the second hands out the buffer, because the error
        // needs `self.path` while a result would keep `self` borrowed.
        if let Err(error) = self.available() {
            return Err(match &self.path {
                Some(path) => error.for_path(path).into(),
                None => error.into(),
            });
        }
        Ok(self.available()?)
    }

    fn consume(&mut self, amount: usize) {
        self.position = self.position.saturating_add(amount as u64);
    }
}

impl Read for FileReader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.fill_buf()?.read(buffer)?;
        self.consume(count);
        Ok(count)
    }
}

impl Seek for FileReader<'_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::Current(distance) => self.position.checked_add_signed(distance),
            SeekFrom::End(distance) => self.metadata.len().checked_add_signed(distance),
        };
        self.position = position.ok_or_else(|| {
            io::Error::new(io::ErrorKind::InvalidInput, "seek to before the start of the file")
        })?;
        Ok(self.position)
    }
}

impl std::fmt::Debug for FileReader<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("FileReader")
            .field("len", &self.metadata.len())
            .field("position", &self.position)
            .finish_non_exhaustive()
    }
}
