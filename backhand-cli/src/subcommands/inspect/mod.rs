//! The subcommands that ask questions. Status 0 is fine or equal, 1 a finding, 2 could not run.

mod json;
mod text;
mod verify;

use std::io::{self, ErrorKind};
use std::process::ExitCode;

use backhand::Parallelism;
use clap::{Args, Subcommand};

use crate::common::numbers::parse_in_range;
use crate::common::{Result, run_command};

const COULD_NOT_RUN: u8 = 2;

#[derive(Subcommand)]
pub enum Command {
    /// Decode every block, and check the structure and the firmware's checksums
    Verify(verify::Verify),
}

impl Command {
    pub fn run(self) -> ExitCode {
        let run = |name: &str, body: &dyn Fn(&str) -> Result<ExitCode>| {
            let program = format!("backhand {name}");
            run_command(&program, COULD_NOT_RUN, || body(&program))
        };
        match self {
            Self::Verify(it) => run("verify", &|_| it.run()),
        }
    }
}

#[derive(Args)]
struct Threads {
    /// Use this many threads [default: one for each processor]
    #[arg(long, value_name = "N", value_parser = |text: &str| parse_in_range(text, 1..=4096_usize))]
    threads: Option<usize>,
}

impl Threads {
    fn parallelism(&self) -> Parallelism {
        self.threads.map(Parallelism::threads).unwrap_or_default()
    }
}

/// The status of a report. A finding stands even if nobody read about it to the end.
fn conclude(printed: io::Result<()>, has_finding: bool) -> Result<ExitCode> {
    match printed {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(ExitCode::from(u8::from(has_finding))),
    }
}
