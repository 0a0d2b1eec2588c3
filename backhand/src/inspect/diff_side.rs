//! One of the two images of a diff, with the limits that reading it must keep to.

use std::collections::HashMap;
use std::sync::Mutex;

use super::fingerprint::Fingerprinter;
use super::shared_content::{ContentMemo, ContentPlace};
use crate::error::{BackhandError, Result};
use crate::image::{DirEntry, Image, Meter, PieceBuffer};
use crate::model::{Block, Metadata, Piece, Storage};
use crate::sync::lock;

pub(super) struct DiffSide<'i, 'a> {
    pub image: &'i Image<'a>,
    name: &'static str,
    meter: Mutex<Meter>,
    sha256s: KnownDigests,
    fingerprints: KnownDigests,
}

/// Digests of one sort, so that no content is read twice for them.
#[derive(Default)]
struct KnownDigests {
    /// By the inode, if it has several names.
    linked: Mutex<HashMap<u64, [u8; 32]>>,
    shared: ContentMemo<ContentPlace, [u8; 32]>,
}

impl<'i, 'a> DiffSide<'i, 'a> {
    pub fn new(image: &'i Image<'a>, name: &'static str) -> Self {
        Self {
            image,
            name,
            meter: Meter::new(image).into(),
            sha256s: KnownDigests::default(),
            fingerprints: KnownDigests::default(),
        }
    }

    /// The SHA-256 of a regular file. Its holes count against the output limit.
    pub fn sha256(&self, file: &DirEntry) -> Result<[u8; 32]> {
        let inode = &file.metadata;
        self.digest(file, &self.sha256s, || {
            lock(&self.meter).output.spend(inode.len())?;
            inode.file().map_or(Ok(()), |body| lock(&self.meter).tail(body))?;
            self.image.sha256_of(file)
        })
    }

    /// What a regular file is recognised by in the other image.
    pub fn fingerprint(&self, file: &DirEntry) -> Result<[u8; 32]> {
        self.digest(file, &self.fingerprints, || {
            let mut fingerprinter = Fingerprinter::default();
            let mut buffer = PieceBuffer::default();
            for piece in self.image.pieces(&file.metadata.stored_file()?)? {
                let piece = piece?;
                if !piece.is_hole() {
                    fingerprinter.add(piece.offset, self.expand(&piece, &mut buffer)?);
                }
            }
            Ok(fingerprinter.finish(file.metadata.len()))
        })
    }

    fn digest(
        &self,
        file: &DirEntry,
        known: &KnownDigests,
        read: impl FnOnce() -> Result<[u8; 32]>,
    ) -> Result<[u8; 32]> {
        let inode = &file.metadata;
        if let Some(digest) = lock(&known.linked).get(&inode.reference) {
            return Ok(*digest);
        }
        let digest = self.place_of(inode).and_then(|place| known.shared.get(place, read));
        let digest = digest.map_err(|error| self.blame(error).for_entry(&file.path))?;
        lock(&known.linked).extend(inode.is_linkable().then_some((inode.reference, digest)));
        Ok(digest)
    }

    /// Also pays for the file's block list.
    pub fn place_of(&self, inode: &Metadata) -> Result<Option<ContentPlace>> {
        // Most files have only a tail, and need not take the lock.
        if inode.file().is_some_and(|body| body.block_count(self.image.block_size()) > 0) {
            // A size that no list could bear out is damage, not an excess.
            self.image.pieces(&inode.stored_file()?)?;
            lock(&self.meter).block_list(inode)?;
        }
        Ok(ContentPlace::of(self.image, inode))
    }

    pub fn expand<'b>(&self, piece: &Piece, buffer: &'b mut PieceBuffer) -> Result<&'b [u8]> {
        lock(&self.meter).output.spend(piece.len as u64)?;
        if let Storage::Tail(tail) = piece.storage {
            lock(&self.meter).fragment(tail.fragment)?;
        }
        buffer.load(self.image, piece)
    }

    /// Makes an error about damage say which of the two images has it.
    pub fn blame(&self, mut error: BackhandError) -> BackhandError {
        let mut cause = &mut error;
        while let BackhandError::Entry { error, .. } = cause {
            cause = error;
        }
        if let BackhandError::Corrupt { what, .. } = cause {
            *what = format!("in the {} one, {what}", self.name);
        }
        error
    }

    pub fn read_stored(&self, block: &Block, buffer: &mut Vec<u8>) -> Result<()> {
        let len = block.stored_len;
        let window = self.image.window();
        lock(&self.meter).output.spend(len.into())?;
        buffer.resize(len as usize, 0);
        window.read(buffer, block.position, "a block").map_err(|error| self.blame(error))
    }
}
