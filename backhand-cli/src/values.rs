//! Values that several commands take.

use backhand::Parallelism;
use backhand::text::{Time, parse_in_range};
use clap::Args;

/// Seconds since 1970 from any way of writing a [`Time`].
pub fn parse_time(text: &str) -> Result<u32, backhand::BackhandError> {
    text.parse::<Time>()?.resolve()
}

#[derive(Args)]
pub struct Threads {
    /// Use this many threads [default: one for each processor]
    #[arg(long, value_name = "N", value_parser = |text: &str| parse_in_range(text, 1..=4096_usize))]
    threads: Option<usize>,
}

impl Threads {
    pub fn parallelism(&self) -> Parallelism {
        self.threads.map(Parallelism::threads).unwrap_or_default()
    }
}
