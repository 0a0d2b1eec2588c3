//! The commands that write an image from another: `add`, `replace`, `edit`, `unpack`, `pack` and `wrap`.

pub mod add;
mod command;
mod firmware;
mod job;
mod json_summary;
pub mod replace;
mod status;
mod steps;
mod summary;
mod unpack;
mod wrap;

use std::process::ExitCode;

use clap::Subcommand;

use crate::failure::Statuses;
use status::{run, run_or};

#[derive(Subcommand)]
pub enum Command {
    /// Apply any number of changes to an image or a firmware file
    Edit(command::Edit),
    Add(add::Add),
    Replace(replace::Replace),
    /// Turn an image into a directory that any user can edit and pack again
    Unpack(unpack::Unpack),
    /// Turn a directory made by unpack back into the whole file, with its changes
    Pack(unpack::Pack),
    /// Put a filesystem that another tool made into a firmware file
    Wrap(wrap::Wrap),
}

impl Command {
    pub fn run(self) -> ExitCode {
        match self {
            Self::Edit(it) => run("backhand edit", |program| it.run(program)),
            Self::Add(it) => run("backhand add", |program| it.run(program)),
            Self::Replace(it) => run("backhand replace", |program| it.run(program)),
            Self::Wrap(it) => run("backhand wrap", |program| it.run(program)),
            Self::Unpack(it) => run_or(Statuses::TWO, "backhand unpack", |program| it.run(program)),
            Self::Pack(it) => run_or(Statuses::TWO, "backhand pack", |program| it.run(program)),
        }
    }
}
