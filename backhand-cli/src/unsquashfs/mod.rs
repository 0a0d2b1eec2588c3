//! The `unsquashfs` command.

mod cat;
mod extract;
mod line;
mod list;
mod options;
mod problems;
mod pseudo;
mod stat;
pub(crate) mod table;

use std::ffi::OsString;
use std::process::ExitCode;

pub use table::UNSQUASHFS as TABLE;

use crate::failure::Statuses;
use crate::failure::run_command;
use crate::flags::Table;
use crate::output_file;
use crate::terminal::output;
use backhand::select::PathSelection;
use options::{Job, Options, pattern_failure};
use problems::Problems;

pub fn run(args: Vec<OsString>) -> ExitCode {
    run_with(&TABLE, args, false)
}

pub(crate) fn run_with(table: &Table<table::Id>, args: Vec<OsString>, cat: bool) -> ExitCode {
    run_command(table.name, Statuses::ONE, || {
        let Some(arguments) = table.parse(args)? else { return Ok(ExitCode::SUCCESS) };
        let options = Options::new(arguments, cat)?;
        let pseudo_file = match &options.job {
            Job::Pseudo(path) => Some(output_file::open(path)?),
            _ => None,
        };
        let image = options.open.open(table.name, &options.image)?;
        let mut problems = Problems::new(table.name, &options);
        problems.report_cut(&image)?;
        let selection = || PathSelection::new(&image, &options.select).map_err(pattern_failure);
        match (&options.job, pseudo_file) {
            (_, Some(to)) => pseudo::run(&image, &options, &selection()?, &mut problems, to)?,
            (Job::Time, _) => output::print(format!("{}\n", image.superblock().mod_time))?,
            (Job::Stat, _) => output::print(stat::describe(&image, &options)?)?,
            (Job::Cat, _) => cat::run(&image, &options, &mut problems)?,
            (Job::List, _) => list::run(&image, &options, &selection()?, &mut problems)?,
            _ => extract::run(&image, &options, &selection()?, &mut problems)?,
        }
        Ok(problems.exit_code())
    })
}
