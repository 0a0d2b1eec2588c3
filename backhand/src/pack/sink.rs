//! The sink, with a count of what has been written.

use std::io::{self, BufWriter, Read, Write};

use crate::cancel::Cancellation;
use crate::error::Result;

pub(super) struct CountingSink<'s> {
    sink: BufWriter<&'s mut dyn Write>,
    position: u64,
    cancellation: Cancellation,
}

impl<'s> CountingSink<'s> {
    pub fn new(sink: &'s mut dyn Write, cancellation: Cancellation) -> Self {
        Self { sink: BufWriter::with_capacity(64 << 10, sink), position: 0, cancellation }
    }

    pub fn position(&self) -> u64 {
        self.position
    }

    /// Returns the position of `bytes`.
    pub fn write(&mut self, bytes: &[u8]) -> Result<u64> {
        self.cancellation.check()?;
        self.sink.write_all(bytes)?;
        self.position += bytes.len() as u64;
        Ok(self.position - bytes.len() as u64)
    }

    /// Pads with zeros to a multiple of `alignment`, and returns the whole length.
    pub fn finish(mut self, alignment: u64) -> Result<u64> {
        let len = self.position.next_multiple_of(alignment.max(1));
        io::copy(&mut io::repeat(0).take(len - self.position), &mut self.sink)?;
        self.sink.flush()?;
        Ok(len)
    }
}
