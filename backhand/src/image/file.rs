//! The content of one file.

use std::io::{self, BufRead, Read, Seek, SeekFrom};
use std::path::PathBuf;

use super::Image;
use super::pieces::{PieceBuffer, Pieces};
use crate::error::{BackhandError, Damage, Result};
use crate::model::{Metadata, Piece};

/// Reads one file of an [`Image`], decoding only the blocks that are asked for.
pub struct FileReader<'a> {
    image: Image<'a>,
    metadata: Metadata,
    path: Option<PathBuf>,
    position: u64,
    /// What follows the piece in `buffer`, so that reading on needs no seek in the block list.
    following: Option<Pieces<'a>>,
    buffered: Option<Piece>,
    buffer: PieceBuffer,
}

impl<'a> Image<'a> {
    /// Opens a regular file of this image by its metadata, as a walk or a lookup gave it.
    ///
    /// # Errors
    ///
    /// If it is no regular file.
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
            following: None,
            buffered: None,
            buffer: PieceBuffer::default(),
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

    /// The bytes from the position to the end of its piece.
    fn available(&mut self) -> Result<&[u8]> {
        let file = self.metadata.stored_file()?;
        if self.position >= file.body.size {
            return Ok(&[]);
        }
        let piece = match self
            .buffered
            .take()
            .filter(|it| (it.offset..it.end()).contains(&self.position))
        {
            Some(piece) => piece,
            None => {
                let mut pieces =
                    match self.following.take().filter(|it| it.offset() == self.position) {
                        Some(pieces) => pieces,
                        None => self.image.pieces_from(&file, self.position)?,
                    };
                let missing = || BackhandError::damaged(Damage::BlockLength, "a block is missing");
                let piece = pieces.next().ok_or_else(missing)??;
                self.buffer.load(&self.image, &piece)?;
                self.following = Some(pieces).filter(|it| it.offset() == piece.end());
                piece
            }
        };
        self.buffered = Some(piece);
        Ok(&self.buffer.bytes()[(self.position - piece.offset) as usize..])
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
