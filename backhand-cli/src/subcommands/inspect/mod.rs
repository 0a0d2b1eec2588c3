//! The subcommands that ask questions. Status 0 is fine or equal, 1 a finding, 2 could not run.

mod colour;
mod diff;
mod diff_entries;
mod diff_layers;
mod diff_new;
mod du;
mod globs;
mod grep;
mod grep_output;
mod info;
mod json;
mod layers;
mod ls;
mod scan;
mod status;
mod text;
mod to_tar;
mod verify;

use std::process::ExitCode;

use clap::Subcommand;

use crate::failure::{Result, Statuses, run_command};

#[derive(Subcommand)]
pub enum Command {
    /// Show the container, dialect, settings, counts, sizes and room left
    Info(info::Info),
    /// Find every filesystem in a file
    Scan(scan::Scan),
    /// List entries with their xattrs and, on request, their SHA-256
    Ls(ls::Ls),
    /// Search the content of files, in any number of images
    Grep(grep::Grep),
    /// Decode every block, and check the structure and the firmware's checksums
    Verify(verify::Verify),
    /// Show what was added, removed and changed between an image and another, or a directory
    Diff(diff::Diff),
    /// Show what each directory or file costs in the image
    Du(du::Du),
    /// Convert an image to a pax archive
    ToTar(to_tar::ToTar),
}

impl Command {
    pub fn run(self) -> ExitCode {
        let run = |name: &str, body: &dyn Fn(&str) -> Result<ExitCode>| {
            let program = format!("backhand {name}");
            run_command(&program, Statuses::TWO, || body(&program))
        };
        match self {
            Self::Info(it) => run("info", &|program| it.run(program)),
            Self::Scan(it) => run("scan", &|program| it.run(program)),
            Self::Ls(it) => run("ls", &|program| it.run(program)),
            Self::Grep(it) => run("grep", &|program| it.run(program)),
            Self::Verify(it) => run("verify", &|_| it.run()),
            Self::Diff(it) => run("diff", &|program| it.run(program)),
            Self::Du(it) => run("du", &|program| it.run(program)),
            Self::ToTar(it) => run("to-tar", &|program| it.run(program)),
        }
    }
}
