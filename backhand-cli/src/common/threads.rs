//! The `--threads` option.

use backhand::Parallelism;
use clap::Args;

use super::numbers::parse_in_range;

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
