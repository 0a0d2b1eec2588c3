//! Walks the image, makes its directories, and deals the rest out as tasks.
//!
//! A task is a few blocks of a large file, or small files that share a fragment block, so that
//! each block is decoded once. Small files are gathered in windows, which bounds the memory.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use super::create::Unfinished;
use super::directories::Dir;
use super::job::{Item, Job, Worker};
use super::large_file::LargeFile;
use super::{ProblemKind, Selection};
use crate::error::{BackhandError, Result};
use crate::image::{DirEntry, Meter};
use crate::model::name;
use crate::parallel::{Ordered, Pool};

/// How many small entries are gathered before they are dealt out.
const WINDOW: usize = 40_000;
/// The same while the other threads have had nothing to do.
const FIRST_WINDOW: usize = 4096;
const ENTRIES_PER_TASK: usize = 256;
/// Splitting a fragment's files would only make one thread wait while another decodes.
const ENTRIES_PER_FRAGMENT_TASK: usize = 1024;
const BYTES_PER_TASK: usize = 256 << 10;
/// A file with a tail and no more blocks than this counts as small.
const FEW_BLOCKS: u64 = 8;
const MAX_PENDING_TASKS: usize = 2048;

/// The first name of an inode that has several.
type FirstName = Arc<(Arc<Dir>, Box<[u8]>)>;

struct Scheduler<'p, 'j> {
    job: &'j Job<'j>,
    worker: Worker<'j>,
    tasks: Ordered<'p, 'j, ()>,
    threads: usize,
    /// The directories on the way to the current entry.
    ancestors: Vec<Arc<Dir>>,
    unfinished: Vec<Unfinished>,
    by_fragment: BTreeMap<Option<u32>, Vec<Item>>,
    gathered: usize,
    first_names: HashMap<u64, FirstName>,
    hard_links: Vec<(Item, FirstName)>,
    meter: Meter,
}

pub(super) fn run<'j>(
    job: &'j Job<'j>,
    pool: &Pool<'j>,
    selection: &mut Selection<'_>,
) -> Result<()> {
    let mut scheduler = Scheduler {
        job,
        worker: Worker::new(job),
        tasks: Ordered::new(pool),
        threads: pool.threads(),
        ancestors: Vec::new(),
        unfinished: Vec::new(),
        by_fragment: BTreeMap::new(),
        gathered: 0,
        first_names: HashMap::new(),
        hard_links: Vec::new(),
        meter: Meter::new(job.image),
    };
    let mut walk = job.image.walk();
    while !job.is_stopped()
        && let Some(entry) = selection.next(&mut walk)
    {
        match entry {
            Ok(entry) => {
                if let Some(callback) = &mut selection.on_entry {
                    callback(&entry);
                }
                if !scheduler.add(entry)? {
                    walk.skip_children();
                }
            }
            Err(error) => {
                let path =
                    error.path().map(|path| name::bytes_of(path).to_vec()).unwrap_or_default();
                job.problem(&path, ProblemKind::Damaged, error, None)?;
            }
        }
    }
    drop(walk);
    scheduler.finish()
}

impl<'j> Scheduler<'_, 'j> {
    fn submit(
        &mut self,
        task: impl FnOnce(&mut Worker<'j>) -> Result<()> + Send + 'j,
    ) -> Result<()> {
        let job = self.job;
        self.tasks.submit(move || {
            let mut worker = Worker::new(job);
            task(&mut worker).inspect(|()| worker.publish()).inspect_err(|_| job.stop())
        });
        self.wait_until_pending(MAX_PENDING_TASKS)
    }

    fn wait_until_pending(&mut self, count: usize) -> Result<()> {
        while self.tasks.len() > count {
            self.tasks.take()?;
        }
        Ok(())
    }

    /// Returns false for a directory that could not be made.
    fn add(&mut self, entry: DirEntry) -> Result<bool> {
        self.ancestors.truncate(entry.depth());
        let Some(parent) = self.ancestors.last().cloned() else {
            self.worker.done.created.directories += 1;
            self.enter(Unfinished { dir: Arc::new(Dir::root()), metadata: entry.metadata });
            return Ok(true);
        };
        let item = Item { parent, name: entry.name_bytes().into(), metadata: entry.metadata };
        if item.metadata.is_dir() {
            return match self.worker.make_directory(&item) {
                Ok(made) => {
                    self.enter(made);
                    Ok(true)
                }
                Err(error) => self.job.lose(&item, error).map(|()| false),
            };
        }
        if item.metadata.is_linkable() {
            match self.first_names.entry(item.metadata.id()) {
                Entry::Occupied(first) => {
                    self.hard_links.push((item, Arc::clone(first.get())));
                    return Ok(true);
                }
                Entry::Vacant(slot) => {
                    slot.insert(Arc::new((Arc::clone(&item.parent), item.name.clone())))
                }
            };
        }
        self.add_content(item).map(|()| true)
    }

    fn enter(&mut self, directory: Unfinished) {
        self.ancestors.push(Arc::clone(&directory.dir));
        self.unfinished.push(directory);
    }

    fn add_content(&mut self, item: Item) -> Result<()> {
        let file = item.metadata.file().copied().unwrap_or_default();
        let block_size = self.job.image.block_size();
        self.meter.output.spend(file.tail_len(block_size) as u64)?;
        match file.block_count(block_size) {
            0 => {}
            // Written on its own, it would have its fragment block decoded a second time.
            blocks @ ..=FEW_BLOCKS
                if file.tail.is_some() && !self.job.image.caches_every_fragment() =>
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

    fn add_large_file(&mut self, item: Item) -> Result<()> {
        let (job, path) = (self.job, item.path());
        let past_limit = |error: BackhandError| error.for_entry(&path);
        let spans = job.image.spans(&item.metadata);
        let file = LargeFile::new(job, item);
        let (mut batch, mut batch_bytes, mut listed) = (Vec::new(), 0, 0);
        for span in spans.map_err(|error| file.fail(error)).into_iter().flatten() {
            listed += 4;
            match span {
                Ok(span) if span.block.is_hole() => {}
                Ok(span) => {
                    self.meter.output.spend(span.len as u64).map_err(past_limit)?;
                    if batch_bytes >= BYTES_PER_TASK {
                        self.submit_blocks(Arc::clone(&file), std::mem::take(&mut batch))?;
                        batch_bytes = 0;
                    }
                    batch_bytes += span.len;
                    batch.push(span);
                }
                Err(error) => file.fail(error),
            }
        }
        job.spend(listed).map_err(past_limit)?;
        self.submit_blocks(file, batch)
    }

    fn submit_blocks(
        &mut self,
        file: Arc<LargeFile<'j>>,
        spans: Vec<crate::image::Span>,
    ) -> Result<()> {
        self.submit(move |worker| {
            file.write(worker, &spans);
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
                        worker.make_small_entries(items, fragment)?;
                        let image = worker.job.image;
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
    fn for_each<T: Send + 'j>(
        &mut self,
        items: Vec<T>,
        work: fn(&mut Worker<'j>, &T) -> Result<()>,
    ) -> Result<()> {
        for batch in in_batches(items, ENTRIES_PER_TASK / 4) {
            self.submit(move |worker| {
                let job = worker.job;
                batch.iter().take_while(|_| !job.is_stopped()).try_for_each(|item| {
                    job.image.cancellation().check().and_then(|()| work(worker, item))
                })
            })?;
        }
        self.wait_until_pending(0)
    }

    fn finish(mut self) -> Result<()> {
        self.worker.publish();
        self.deal_small_entries()?;
        self.wait_until_pending(0)?;
        let hard_links = std::mem::take(&mut self.hard_links);
        self.for_each(hard_links, |worker, (item, first)| worker.make_hard_link(item, first))?;

        // A directory that its owner cannot enter would block the way to those below it.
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
