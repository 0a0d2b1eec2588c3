//! Keeping what compressed layers decode to, within one limit for a whole search.

use std::io::{Read, Write};
use std::sync::Mutex;

use crate::error::Result;
use crate::limits::Budget;
use crate::source::{Region, Scratch};
use crate::sync::lock;

const CHUNK_LEN: u64 = 128 << 10;

/// All layers of a file share one, so that nesting does not multiply what a file can cost.
#[derive(Debug)]
pub(super) struct DecodedStore {
    budget: Mutex<Budget>,
}

impl DecodedStore {
    pub fn new(budget: Budget) -> Self {
        Self { budget: Mutex::new(budget) }
    }

    /// Keeps all that `decoder` yields.
    pub fn keep(&self, mut decoder: impl Read) -> Result<Region<'static>> {
        let mut scratch = Scratch::new(None);
        let mut chunk = Vec::new();
        while decoder.by_ref().take(CHUNK_LEN).read_to_end(&mut chunk)? > 0 {
            lock(&self.budget).spend(chunk.len() as u64)?;
            scratch.write_all(&chunk)?;
            chunk.clear();
        }
        scratch.into_region()
    }
}
