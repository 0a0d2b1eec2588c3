//! A file with blocks of its own, which several threads write at once.

use std::cell::RefCell;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use rustix::fs;
use rustix::io::Errno;

use super::create::{create_file, remove};
use super::directories::Handles;
use super::job::{Item, Job, Worker};
use crate::error::{BackhandError, Result};
use crate::image::{Span, tail_in};
use crate::sync::lock;

/// The first thread that needs the file creates it, and the last to let go finishes it. If it is
/// dropped unfinished, it is removed.
pub(super) struct LargeFile<'j> {
    job: &'j Job<'j>,
    item: Item,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// The open file and its name, which is a temporary one while it waits to replace another.
    created: Option<(Arc<File>, Box<[u8]>)>,
    failure: Option<BackhandError>,
    /// What has been counted as progress, and how far it reaches.
    written: u64,
    end: u64,
}

impl<'j> LargeFile<'j> {
    pub fn new(job: &'j Job<'j>, item: Item) -> Arc<Self> {
        Arc::new(Self { job, item, state: Mutex::default() })
    }

    /// Does all the work for a file on this thread.
    pub fn write_whole(worker: &mut Worker<'j>, item: Item) -> Result<()> {
        let spans =
            worker.job.image.spans(&item.metadata).and_then(Iterator::collect::<Result<Vec<_>>>);
        let file = Self::new(worker.job, item);
        let mut spans = spans.map_err(|error| file.fail(error)).unwrap_or_default();
        spans.retain(|span| !span.block.is_hole());
        file.write(worker, &spans);
        file.release(worker)
    }

    pub fn fail(&self, error: BackhandError) {
        lock(&self.state).failure.get_or_insert(error);
    }

    /// The open file, or `None` if it has failed.
    fn open(&self, worker: &mut Worker<'_>) -> Result<Option<Arc<File>>> {
        static TEMPORARIES: AtomicU64 = AtomicU64::new(0);
        let (mut state, item) = (lock(&self.state), &self.item);
        if state.created.is_none() && state.failure.is_none() {
            let created = worker.handles.get(&item.parent).and_then(|parent| {
                let create = |name: &[u8]| {
                    Ok((create_file(parent, name, &item.metadata)?.into(), name.into()))
                };
                match create(&item.name) {
                    // The old file stays until the new one is known to be whole.
                    Err(Errno::EXIST) if self.job.settings.overwrite => {
                        let (process, number) =
                            (std::process::id(), TEMPORARIES.fetch_add(1, Relaxed));
                        create(format!(".backhand-{process}-{number}").as_bytes())
                    }
                    other => other,
                }
                .map_err(Into::into)
            });
            state.created = Some(created.map_err(|error| self.job.cannot("create", item, error))?);
        }
        Ok(state
            .created
            .as_ref()
            .filter(|_| state.failure.is_none())
            .map(|(file, _)| Arc::clone(file)))
    }

    fn put(&self, worker: &mut Worker<'_>, bytes: &[u8], offset: u64) -> Result<bool> {
        let Some(file) = self.open(worker)? else { return Ok(false) };
        file.write_all_at(bytes, offset)
            .map_err(|error| self.job.cannot("write", &self.item, error))?;
        let mut state = lock(&self.state);
        state.written += bytes.len() as u64;
        state.end = state.end.max(offset + bytes.len() as u64);
        worker.done.created.add_content(bytes.len() as u64, self.job.image.block_size());
        Ok(true)
    }

    /// Decodes and writes some of the blocks.
    pub fn write(&self, worker: &mut Worker<'_>, spans: &[Span]) {
        thread_local! {
            static PLAIN: RefCell<Vec<u8>> = RefCell::default();
        }
        let mut buffer = PLAIN.take();
        buffer.resize(self.job.image.block_size() as usize, 0);
        for span in spans {
            if self.job.is_stopped() || lock(&self.state).failure.is_some() {
                break;
            }
            let plain = &mut buffer[..span.len];
            if let Err(error) = self
                .job
                .image
                .read_span(span, plain)
                .and_then(|()| self.put(worker, plain, span.offset))
            {
                self.fail(error);
            }
        }
        PLAIN.set(buffer);
    }

    /// Lets go of the file, and finishes it if nobody else holds it.
    pub fn release(self: Arc<Self>, worker: &mut Worker<'_>) -> Result<()> {
        let Some(this) = Arc::into_inner(self).filter(|this| !this.job.is_stopped()) else {
            return Ok(());
        };
        let failure = lock(&this.state).failure.take();
        match failure.map_or_else(|| this.complete(worker), Err) {
            Ok((file, holes)) => worker.finish_entry(&this.item, file.as_deref(), holes),
            Err(error) => this.job.lose(&this.item, error),
        }
    }

    /// Adds the tail and a final hole, and puts the file in place. Returns it and the size of its holes.
    fn complete(&self, worker: &mut Worker<'_>) -> Result<(Option<Arc<File>>, u64)> {
        let (job, item) = (self.job, &self.item);
        let body = item.metadata.file().ok_or(BackhandError::NotAFile)?;
        let tail_len = body.tail_len(job.image.block_size());
        if let Some(tail) = body.tail.filter(|_| tail_len > 0) {
            let fragment = job.image.fragment(tail.fragment)?;
            self.put(worker, tail_in(&fragment, tail, tail_len)?, body.size - tail_len as u64)?;
        }
        let file = self.open(worker)?;
        let mut state = lock(&self.state);
        if let Some(file) = file.as_ref().filter(|_| state.end < body.size) {
            file.set_len(body.size).map_err(|error| job.cannot("write", item, error))?;
        }
        if let Some((_, name)) = state.created.as_ref().filter(|(_, name)| *name != item.name) {
            let replaced = worker.handles.get(&item.parent).and_then(|parent| {
                // Renaming over a file would make ext4 flush this one first.
                remove(parent, &item.name)?;
                Ok(fs::renameat(parent, &**name, parent, &*item.name)?)
            });
            replaced.map_err(|error| job.cannot("replace", item, error))?;
        }
        state.created = None;
        Ok((file, body.size - state.written))
    }
}

impl Drop for LargeFile<'_> {
    fn drop(&mut self) {
        if let Some((_, name)) = lock(&self.state).created.take() {
            // The error that left it unfinished is the one to report.
            let _ = Handles::new(&self.job.root)
                .get(&self.item.parent)
                .and_then(|parent| Ok(remove(parent, &name)?));
        }
    }
}
