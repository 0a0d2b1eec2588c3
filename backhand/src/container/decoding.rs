//! Keeping what compressed layers decode to, within one limit for a whole search.

use std::io::{self, Read, Write};
use std::ops::Range;
use std::sync::{Arc, Mutex};

use crate::error::Result;
use crate::limits::Budget;
use crate::source::{ReadAt, Region, Scratch, fill};
use crate::sync::lock;

const CHUNK_LEN: u64 = 64 << 10;
/// What all decoded layers together keep in memory. The rest goes to temporary files.
const MEMORY_LEN: u64 = 16 << 20;
/// Each run costs two extents, so those beyond this many are stored like any other bytes.
const MAX_RUNS: usize = 8192;
/// A decoder holds its window in memory. This is the longest that `zstd` takes by default.
const USUAL_MAX_WINDOW: u64 = 128 << 20;
/// Whoever raises the limit on output gets this fraction of it as a window.
const OUTPUT_PER_WINDOW: u64 = 32;

/// All layers of a file share one, so that nesting does not multiply what a file can cost.
#[derive(Debug)]
pub(super) struct DecodedStore {
    budget: Mutex<Budget>,
    free_memory: Arc<Mutex<u64>>,
}

impl DecodedStore {
    pub fn new(budget: Budget) -> Self {
        Self { budget: Mutex::new(budget), free_memory: Arc::new(Mutex::new(MEMORY_LEN)) }
    }

    /// Keeps all that `decoder` yields.
    pub fn keep(&self, decoder: impl Read) -> Result<Region<'static>> {
        let mut collector = self.collector();
        collector.add(decoder)?;
        collector.finish()
    }

    /// For content that several decoders yield in turn.
    pub fn collector(&self) -> DecodedCollector<'_> {
        let memory_len = *lock(&self.free_memory);
        DecodedCollector {
            store: self,
            scratch: Scratch::with_memory(None, memory_len as usize),
            memory_len,
            stored_len: 0,
            runs: Vec::new(),
            chunk: Vec::new(),
        }
    }

    /// Pays for work that yields nothing, as if it had decoded `len` bytes.
    pub fn spend(&self, len: u64) -> Result<()> {
        lock(&self.budget).spend(len)
    }

    /// The longest dictionary or window that a stream may ask for.
    pub fn max_window(&self) -> u64 {
        (lock(&self.budget).limit() / OUTPUT_PER_WINDOW).max(USUAL_MAX_WINDOW)
    }
}

/// Disks are mostly zeros and flash is mostly `ff`, so long runs of one byte are only noted.
pub(super) struct DecodedCollector<'s> {
    store: &'s DecodedStore,
    scratch: Scratch,
    memory_len: u64,
    stored_len: u64,
    runs: Vec<UnstoredRun>,
    chunk: Vec<u8>,
}

struct UnstoredRun {
    /// How many stored bytes come before it.
    position: u64,
    byte: u8,
    len: u64,
}

impl DecodedCollector<'_> {
    pub fn add(&mut self, mut decoder: impl Read) -> Result<()> {
        self.chunk.resize(CHUNK_LEN as usize, 0);
        loop {
            let len = fill(&mut self.chunk, 0, |rest, _| decoder.read(rest))?;
            self.store.spend(len as u64)?;
            if len < self.chunk.len() || !self.note_run() {
                self.scratch.write_all(&self.chunk[..len])?;
                self.stored_len += len as u64;
            }
            if len < self.chunk.len() {
                return Ok(());
            }
        }
    }

    /// Notes the chunk as a run, if it is one.
    fn note_run(&mut self) -> bool {
        let Some(byte) = crate::stream::sole_byte(&self.chunk) else { return false };
        let position = self.stored_len;
        let has_room = self.runs.len() < MAX_RUNS;
        match self.runs.last_mut() {
            Some(run) if run.position == position && run.byte == byte => run.len += CHUNK_LEN,
            _ if has_room => self.runs.push(UnstoredRun { position, byte, len: CHUNK_LEN }),
            _ => return false,
        }
        true
    }

    pub fn finish(self) -> Result<Region<'static>> {
        let mut stored = self.scratch.into_region()?;
        if self.stored_len <= self.memory_len {
            let free_memory = Arc::clone(&self.store.free_memory);
            let mut free = lock(&self.store.free_memory);
            let lent = self.stored_len.min(*free);
            *free -= lent;
            drop(free);
            stored = Region::new(BytesInMemory { bytes: stored, lent, free_memory })?;
        }
        let mut parts = Vec::new();
        let mut between: Range<u64> = 0..0;
        for run in self.runs {
            between = between.end..run.position;
            parts.extend([stored.slice(between.clone()), Region::filled(run.byte, run.len)]);
        }
        parts.push(stored.slice(between.end..));
        Ok(Region::join(parts))
    }
}

/// Gives its share of the memory back when it is dropped.
struct BytesInMemory {
    bytes: Region<'static>,
    lent: u64,
    free_memory: Arc<Mutex<u64>>,
}

impl ReadAt for BytesInMemory {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        self.bytes.read_at(buffer, offset)
    }

    fn size(&self) -> io::Result<u64> {
        Ok(self.bytes.len())
    }
}

impl Drop for BytesInMemory {
    fn drop(&mut self) {
        *lock(&self.free_memory) += self.lent;
    }
}

#[test]
fn runs_take_no_memory_and_the_rest_is_given_back() {
    let store = DecodedStore::new(crate::limits::Limits::default().decoded(0));
    let content = [vec![0; 1 << 20], vec![0xff; 1 << 20], vec![1, 2, 3], vec![0; 1 << 20]].concat();
    let region = store.keep(&content[..]).unwrap();
    assert_eq!(region.to_vec().unwrap(), content);
    assert_eq!(*lock(&store.free_memory), MEMORY_LEN - CHUNK_LEN - 3);
    assert_eq!(region.cancellable(&Default::default()).slice(5..).fill_at(0), Some((0, 0xf_fffb)));
    drop(region);
    assert_eq!(*lock(&store.free_memory), MEMORY_LEN);
}
