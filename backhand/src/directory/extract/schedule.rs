//! Walks the image, makes its directories, and deals the rest out as tasks.
//!
//! SquashFS compresses small files together, in fragment blocks, and not always in path order. So a
//! task is either a few blocks of a large file, or small files that share a fragment block, and
//! each block is decoded once. Small files are gathered a window at a time, which bounds the
//! memory.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;

use super::chooser::EntryChooser;
use super::create::{FirstName, UnfinishedDir};
use super::directories::HostDir;
use super::extraction::{Extraction, NewEntry};
use super::large_file::LargeFile;
use super::names::{self, GivenNames};
use super::report::ProblemKind;
use super::small_entries;
use super::worker::Worker;
use crate::error::{BackhandError, Result};
use crate::host::HAS_UNIX_FILES;
use crate::image::{DirEntry, Meter};
use crate::model::{HardLinks, Piece, name};
use crate::parallel::{InOrder, Pool};
use crate::sync::lock;

/// How many small entries, or hard links, are gathered before they are dealt out.
const WINDOW: usize = 40_000;
/// A smaller window for when no task is pending, so that the other threads do not wait long.
const FIRST_WINDOW: usize = 4096;
const ENTRIES_PER_TASK: usize = 256;
/// Splitting a fragment's files would only make one thread wait while another decodes.
const ENTRIES_PER_FRAGMENT_TASK: usize = 1024;
const BYTES_PER_TASK: usize = 256 << 10;
/// A file with a tail and no more blocks than this counts as small.
const FEW_BLOCKS: u64 = 8;
const MAX_PENDING_TASKS: usize = 2048;

struct Scheduler<'p, 'e> {
    extraction: &'e Extraction<'e>,
    worker: Worker<'e>,
    tasks: InOrder<'p, 'e, ()>,
    threads: usize,
    /// The directories on the way to the current entry.
    ancestors: Vec<(Arc<HostDir>, GivenNames)>,
    unfinished: Vec<UnfinishedDir>,
    /// The window of small entries, by the fragment block that they need, and how many they are.
    by_fragment: BTreeMap<Option<u32>, Vec<NewEntry>>,
    gathered: usize,
    first_names: HardLinks<Arc<FirstName>>,
    hard_links: Vec<(NewEntry, Arc<FirstName>)>,
    meter: Meter,
}

pub(super) fn run<'e>(
    extraction: &'e Extraction<'e>,
    pool: &Pool<'e>,
    chooser: &mut EntryChooser<'_>,
) -> Result<()> {
    let mut scheduler = Scheduler {
        extraction,
        worker: Worker::new(extraction),
        tasks: InOrder::new(pool, MAX_PENDING_TASKS),
        threads: pool.threads(),
        ancestors: Vec::new(),
        unfinished: Vec::new(),
        by_fragment: BTreeMap::new(),
        gathered: 0,
        first_names: HardLinks::default(),
        hard_links: Vec::new(),
        meter: Meter::new(extraction.image),
    };
    let span = tracing::debug_span!("entries").entered();
    let mut walk = extraction.image.walk();
    while !extraction.is_stopped()
        && let Some(entry) = chooser.next(&mut walk)
    {
        match entry {
            Ok(entry) => {
                if let Some(callback) = &mut chooser.on_entry {
                    callback(&entry);
                }
                if !scheduler.add(chooser.name_of(&entry), entry)? {
                    walk.skip_children();
                }
            }
            Err(error) => {
                let path =
                    error.path().map(|path| name::bytes_of(path).to_vec()).unwrap_or_default();
                extraction.problem(&path, ProblemKind::Damaged, error, None)?;
            }
        }
    }
    drop(walk);
    scheduler.finish_entries()?;
    drop(span);
    scheduler.make_hard_links()?;
    scheduler.finish_directories()
}

impl<'e> Scheduler<'_, 'e> {
    fn submit(
        &mut self,
        task: impl FnOnce(&mut Worker<'e>) -> Result<()> + Send + 'e,
    ) -> Result<()> {
        let extraction = self.extraction;
        self.tasks.submit(move || {
            let mut worker = Worker::new(extraction);
            task(&mut worker).inspect(|()| worker.publish()).inspect_err(|_| extraction.stop())
        })?;
        Ok(())
    }

    fn wait_until_pending(&mut self, count: usize) -> Result<()> {
        while self.tasks.len() > count {
            self.tasks.take()?;
        }
        Ok(())
    }

    /// Returns false for a directory that could not be made.
    fn add(&mut self, name: Box<[u8]>, entry: DirEntry) -> Result<bool> {
        self.ancestors.truncate(entry.depth());
        let Some((parent, given_names)) = self.ancestors.last_mut() else {
            self.worker.done.created.directories += 1;
            self.enter(UnfinishedDir { dir: Arc::new(HostDir::root()), metadata: entry.metadata });
            return Ok(true);
        };
        let item = NewEntry { parent: Arc::clone(parent), name, metadata: entry.metadata };
        let takes_for_one =
            |twins| self.worker.handles.get(parent).is_ok_and(|it| names::takes_for_one(it, twins));
        // What the host cannot create anyway must not keep its name from a twin.
        let takes_a_name = HAS_UNIX_FILES || item.metadata.is_file() || item.metadata.is_dir();
        let overwrites = self.extraction.settings.overwrite;
        if takes_a_name
            && let Some(fault) = given_names.refuse(&item.name, overwrites, takes_for_one)
        {
            let cause = io::Error::new(io::ErrorKind::InvalidFilename, fault);
            let error = self.extraction.cannot("create", &item, cause);
            self.extraction.problem(&item.path(), ProblemKind::NotSupported, error, None)?;
            return Ok(false);
        }
        if item.metadata.is_dir() {
            return match self.worker.make_directory(&item) {
                Ok(made) => {
                    self.enter(made);
                    Ok(true)
                }
                Err(error) => self.extraction.lose(&item, error).map(|()| false),
            };
        }
        let own_name =
            || Arc::new(FirstName { parent: Arc::clone(&item.parent), name: item.name.clone() });
        if let Some(first) = self.first_names.earlier(&item.metadata, own_name) {
            self.hard_links.push((item, Arc::clone(first)));
            if self.hard_links.len() >= WINDOW {
                // What they lead to must exist first.
                self.finish_entries()?;
                self.make_hard_links()?;
            }
            return Ok(true);
        }
        self.add_content(item).map(|()| true)
    }

    fn enter(&mut self, directory: UnfinishedDir) {
        self.ancestors.push((Arc::clone(&directory.dir), GivenNames::default()));
        self.unfinished.push(directory);
    }

    fn add_content(&mut self, item: NewEntry) -> Result<()> {
        let file = item.metadata.file().copied().unwrap_or_default();
        let block_size = self.extraction.image.block_size();
        self.meter.output.spend(file.tail_len(block_size) as u64)?;
        match file.block_count(block_size) {
            0 => {}
            // Written on its own, it would have its fragment block decoded a second time.
            blocks @ ..=FEW_BLOCKS
                if file.tail.is_some() && !self.extraction.image.caches_every_fragment() =>
            {
                self.meter.output.spend(blocks * u64::from(block_size))?;
            }
            _ => {
                self.meter.tail(&file)?;
                return self.add_large_file(item);
            }
        }
        let fragment = file.tail.filter(|_| file.size > 0).map(|tail| tail.fragment);
        self.by_fragment.entry(fragment).or_default().push(item);
        self.gathered += 1;
        if self.gathered >= if self.tasks.len() == 0 { FIRST_WINDOW } else { WINDOW } {
            self.wait_until_pending(8 * self.threads)?;
            self.deal_small_entries()?;
        }
        Ok(())
    }

    fn add_large_file(&mut self, item: NewEntry) -> Result<()> {
        let extraction = self.extraction;
        let path = item.path();
        let past_limit = |error: BackhandError| error.for_entry(&path);

        let file = LargeFile::new(extraction, item);
        let mut batch = Vec::new();
        let mut batch_bytes = 0;
        let mut listed = 0;
        for block in file.blocks().map_err(|error| file.fail(error)).into_iter().flatten() {
            // Each takes four bytes of the block list.
            listed += 4;
            match block {
                Ok(block) if block.is_hole() => {}
                Ok(block) => {
                    self.meter.output.spend(block.len as u64).map_err(past_limit)?;
                    if batch_bytes >= BYTES_PER_TASK {
                        self.submit_blocks(Arc::clone(&file), std::mem::take(&mut batch))?;
                        batch_bytes = 0;
                    }
                    batch_bytes += block.len;
                    batch.push(block);
                }
                Err(error) => file.fail(error),
            }
        }
        extraction.spend(listed).map_err(past_limit)?;
        self.submit_blocks(file, batch)
    }

    fn submit_blocks(&mut self, file: Arc<LargeFile<'e>>, blocks: Vec<Piece>) -> Result<()> {
        self.submit(move |worker| {
            file.write(worker, &blocks);
            file.release(worker)
        })
    }

    fn deal_small_entries(&mut self) -> Result<()> {
        let mut batches = Vec::new();
        for (fragment, items) in std::mem::take(&mut self.by_fragment) {
            fragment.map_or(Ok(()), |number| self.meter.fragment(number))?;
            let len = if fragment.is_some() { ENTRIES_PER_FRAGMENT_TASK } else { ENTRIES_PER_TASK };
            batches.extend(in_batches(items, len).map(|batch| Some((fragment, batch))));
        }
        self.gathered = 0;
        // Neighbours fill the same directory and would contend for its lock, so tasks that run at
        // the same time are taken from distant parts of the window.
        let stripe = batches.len().div_ceil(self.threads);
        for step in 0..stripe {
            for at in (step..batches.len()).step_by(stripe) {
                if let Some((fragment, items)) = batches[at].take() {
                    let is_last = items.len() < ENTRIES_PER_FRAGMENT_TASK;
                    self.submit(move |worker| {
                        small_entries::create(worker, items, fragment)?;
                        // Make room in the cache for blocks that are still wanted.
                        let image = worker.extraction.image;
                        let spent = fragment.filter(|_| is_last && !image.caches_every_fragment());
                        spent.into_iter().for_each(|number| image.forget_fragment(number));
                        Ok(())
                    })?;
                }
            }
        }
        Ok(())
    }

    /// Does `work` on all of `items` in parallel, and waits for it.
    fn for_each<T: Send + 'e>(
        &mut self,
        items: Vec<T>,
        work: fn(&mut Worker<'e>, &T) -> Result<()>,
    ) -> Result<()> {
        for batch in in_batches(items, ENTRIES_PER_TASK / 4) {
            self.submit(move |worker| {
                let extraction = worker.extraction;
                batch.iter().take_while(|_| !extraction.is_stopped()).try_for_each(|item| {
                    extraction.image.cancellation().check().and_then(|()| work(worker, item))
                })
            })?;
        }
        self.wait_until_pending(0)
    }

    fn finish_entries(&mut self) -> Result<()> {
        self.worker.publish();
        self.deal_small_entries()?;
        self.wait_until_pending(0)
    }

    fn make_hard_links(&mut self) -> Result<()> {
        let _span = tracing::debug_span!("hard_links", count = self.hard_links.len()).entered();
        let hard_links = std::mem::take(&mut self.hard_links);
        self.for_each(hard_links, |worker, (item, first)| worker.make_hard_link(item, first))?;
        let unlinked = std::mem::take(&mut *lock(&self.extraction.unlinked));
        if unlinked.is_empty() {
            return Ok(());
        }
        unlinked.into_iter().try_for_each(|item| self.add_content(item))?;
        self.finish_entries()
    }

    /// This comes last, because creating an entry changes its directory's time.
    fn finish_directories(&mut self) -> Result<()> {
        let _span = tracing::debug_span!("directories", count = self.unfinished.len()).entered();
        // A directory that its owner cannot enter would block the way to those below it, so such
        // ones are done at the end, from the bottom up.
        let (open, closed): (Vec<_>, Vec<_>) = std::mem::take(&mut self.unfinished)
            .into_iter()
            .partition(|it| it.metadata.header.permissions & 0o500 == 0o500);
        self.for_each(open, Worker::finish_directory)?;
        closed.iter().rev().try_for_each(|directory| self.worker.finish_directory(directory))?;
        self.worker.publish();
        Ok(())
    }
}

fn in_batches<T>(items: Vec<T>, len: usize) -> impl Iterator<Item = Vec<T>> {
    let mut items = items.into_iter();
    std::iter::from_fn(move || {
        Some(items.by_ref().take(len).collect::<Vec<_>>()).filter(|it| !it.is_empty())
    })
}
