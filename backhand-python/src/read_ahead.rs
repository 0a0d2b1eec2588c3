//! Whole files, for a program that reads one after the other as a listing gave them.
//!
//! Most files are a block or less, so one call has nothing to share between threads. The files that
//! follow are decoded with it, but never more bytes of them than the program has just read in order.
//! No thread outlives the call, so a `fork` and the user's file object are safe.

use backhand::{Image, Metadata, Parallelism};

use crate::errors::Result;
use crate::stat::Stat;

/// Decoding this much is over before a Ctrl-C would be missed.
pub const LONGEST_RUN: u64 = 4 << 20;

#[derive(Default)]
pub struct ReadAhead {
    last_read: Option<Stat>,
    /// The bytes of the files that were read in order, up to the last.
    streak: u64,
    /// Files that follow each other in a listing, back to back.
    content: Vec<u8>,
    /// Where the file after the last one begins in `content`.
    next_start: usize,
}

impl ReadAhead {
    /// Whether the regular file `file` is decoded already. It must be called once for each read.
    pub fn turn_to(&mut self, file: &Stat) -> bool {
        let is_in_order = self.last_read.replace(file.clone()).is_some_and(|it| file.follows(&it));
        if !is_in_order {
            self.forget();
        }
        file.metadata().len() <= (self.content.len() - self.next_start) as u64
    }

    /// Decodes `file`, and as many after it as have been earned.
    pub fn decode(&mut self, image: &Image<'_>, file: &Stat) -> Result<()> {
        let own_len = file.metadata().len();
        let mut left = self.streak.min(LONGEST_RUN.saturating_sub(own_len));
        let fits = |it: &&Metadata| left.checked_sub(it.len()).map(|rest| left = rest).is_some();
        let run = [file.metadata()].into_iter().chain(file.files_after().take_while(fits));
        self.next_start = 0;
        let decoded = image.copier(Parallelism::default()).read_all(run, &mut self.content);
        decoded.inspect_err(|_| self.forget())
    }

    /// Hands the content of `file`, which is decoded, to `receiver`.
    pub fn take<T>(&mut self, file: &Stat, receiver: impl FnOnce(&[u8]) -> T) -> T {
        let len = file.metadata().len();
        let start = self.next_start;
        self.next_start += len as usize;
        self.streak += len;
        let received = receiver(&self.content[start..self.next_start]);
        if len > LONGEST_RUN {
            (self.content, self.next_start) = Default::default();
        }
        received
    }

    fn forget(&mut self) {
        self.streak = 0;
        self.next_start = self.content.len();
    }
}
