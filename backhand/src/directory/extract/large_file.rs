//! A file with blocks of its own, which several threads write at once.

use std::cell::RefCell;
use std::fs::File;
use std::sync::{Arc, Mutex};

use super::attributes::creation_mode;
use super::directories::DirHandles;
use super::extraction::{Extraction, NewEntry};
use super::names::temporary_name;
use super::worker::Worker;
use crate::error::{BackhandError, Result};
use crate::host::files;
use crate::image::PieceBuffer;
use crate::model::Piece;
use crate::sync::lock;

/// The first thread that needs the file creates it, and the last to let go finishes it. If it is
/// dropped unfinished, it is removed.
pub(super) struct LargeFile<'e> {
    extraction: &'e Extraction<'e>,
    item: NewEntry,
    state: Mutex<LargeFileState>,
}

#[derive(Default)]
struct LargeFileState {
    /// The open file and its name, which is a temporary one while it waits to replace another.
    created: Option<(Arc<File>, Box<[u8]>)>,
    failure: Option<BackhandError>,
    /// The bytes written so far. The rest of the file is holes.
    written: u64,
    /// Where the furthest write ended.
    end: u64,
}

impl<'e> LargeFile<'e> {
    pub fn new(extraction: &'e Extraction<'e>, item: NewEntry) -> Arc<Self> {
        Arc::new(Self { extraction, item, state: Mutex::default() })
    }

    /// Does all the work for a file on this thread.
    pub fn write_whole(worker: &mut Worker<'e>, item: NewEntry) -> Result<()> {
        let file = Self::new(worker.extraction, item);
        match file.blocks().and_then(Iterator::collect::<Result<Vec<_>>>) {
            Ok(mut blocks) => {
                blocks.retain(|block| !block.is_hole());
                file.write(worker, &blocks);
            }
            Err(error) => file.fail(error),
        }
        file.release(worker)
    }

    /// Its blocks and holes. The tail is written by whoever finishes the file.
    pub fn blocks(&self) -> Result<impl Iterator<Item = Result<Piece>> + use<'e>> {
        Ok(self.extraction.image.pieces(&self.item.metadata.stored_file()?)?.without_tail())
    }

    /// Keeps the first error, which is reported when the last thread lets go.
    pub fn fail(&self, error: BackhandError) {
        lock(&self.state).failure.get_or_insert(error);
    }

    /// The open file, or `None` if it has failed.
    fn open(&self, worker: &mut Worker<'_>) -> Result<Option<Arc<File>>> {
        let mut state = lock(&self.state);
        let item = &self.item;
        if state.created.is_none() && state.failure.is_none() {
            let created = worker.handles.get(&item.parent).and_then(|parent| {
                let create = |name: &[u8]| {
                    let file = parent.create_file(name, creation_mode(&item.metadata))?;
                    files::allow_holes(&file, true);
                    Ok((file.into(), name.into()))
                };
                match create(&item.name) {
                    // The old file stays until the new one is known to be whole.
                    Err(error) if self.extraction.may_replace(&error) => create(&temporary_name()),
                    other => other,
                }
            });
            state.created =
                Some(created.map_err(|error| self.extraction.cannot("create", item, error))?);
        }
        Ok(state
            .created
            .as_ref()
            .filter(|_| state.failure.is_none())
            .map(|(file, _)| Arc::clone(file)))
    }

    fn put(&self, worker: &mut Worker<'_>, bytes: &[u8], offset: u64) -> Result<()> {
        let Some(file) = self.open(worker)? else { return Ok(()) };
        files::write_all_at(&file, bytes, offset)
            .map_err(|error| self.extraction.cannot("write", &self.item, error))?;
        let mut state = lock(&self.state);
        state.written += bytes.len() as u64;
        state.end = state.end.max(offset + bytes.len() as u64);
        worker.done.created.add_content(bytes.len() as u64, self.extraction.image.block_size());
        Ok(())
    }

    /// Decodes and writes some of the blocks.
    pub fn write(&self, worker: &mut Worker<'_>, blocks: &[Piece]) {
        thread_local! {
            static PLAIN: RefCell<Vec<u8>> = RefCell::default();
        }
        let mut buffer = PLAIN.take();
        buffer.resize(self.extraction.image.block_size() as usize, 0);
        for block in blocks {
            if self.extraction.is_stopped() || lock(&self.state).failure.is_some() {
                break;
            }
            let plain = &mut buffer[..block.len];
            if let Err(error) = self
                .extraction
                .image
                .read_piece(block, plain)
                .and_then(|()| self.put(worker, plain, block.offset))
            {
                self.fail(error);
            }
        }
        PLAIN.set(buffer);
    }

    /// Lets go of the file, and finishes it if nobody else holds it.
    pub fn release(self: Arc<Self>, worker: &mut Worker<'_>) -> Result<()> {
        let Some(this) = Arc::into_inner(self).filter(|this| !this.extraction.is_stopped()) else {
            return Ok(());
        };
        let failure = lock(&this.state).failure.take();
        match failure.map_or_else(|| this.complete(worker), Err) {
            Ok((file, holes)) => worker.finish_entry(&this.item, file.as_deref(), holes),
            Err(error) => this.extraction.lose(&this.item, error),
        }
    }

    /// Adds the tail and a final hole, and puts the file in place. Returns it and the size of its
    /// holes.
    fn complete(&self, worker: &mut Worker<'_>) -> Result<(Option<Arc<File>>, u64)> {
        let extraction = self.extraction;
        let item = &self.item;
        let body = item.metadata.file().ok_or(BackhandError::NotAFile)?;
        if let Some(tail) = body.tail_piece(extraction.image.block_size()) {
            self.put(worker, PieceBuffer::default().load(extraction.image, &tail)?, tail.offset)?;
        }
        let file = self.open(worker)?;
        let mut state = lock(&self.state);
        if let Some(file) = file.as_ref().filter(|_| state.end < body.size) {
            file.set_len(body.size).map_err(|error| extraction.cannot("write", item, error))?;
        }
        if let Some((_, name)) = state.created.as_ref().filter(|(_, name)| *name != item.name) {
            let replaced = worker.handles.get(&item.parent).and_then(|parent| {
                // Renaming over a file would make ext4 flush this one first.
                parent.remove(&item.name)?;
                parent.rename(name, &item.name)
            });
            replaced.map_err(|error| extraction.cannot("replace", item, error))?;
        }
        if let Some(file) = file.as_ref().filter(|_| state.written == body.size) {
            files::allow_holes(file, false);
        }
        state.created = None;
        Ok((file, body.size - state.written))
    }
}

impl Drop for LargeFile<'_> {
    fn drop(&mut self) {
        if let Some((_, name)) = lock(&self.state).created.take() {
            // The error that left it unfinished is the one to report.
            let _ = DirHandles::new(&self.extraction.root)
                .get(&self.item.parent)
                .and_then(|parent| parent.remove(&name));
        }
    }
}
