//! `mksquashfs` and `sqfstar`: one build, with two ways to spell its command line.

mod compressor;
pub mod flags;
mod options;
mod report;
mod reuse;
mod settings;
mod source;
mod target;

use std::ffi::OsString;
use std::process::ExitCode;
use std::sync::Arc;

use backhand::FilesystemWriter;
use backhand::compression::Compressor;

use crate::failure::{Failure, Result, Statuses, run_command};
use crate::flags::{Given, Table};
use crate::output_file;
use crate::terminal::output;
use crate::terminal::progress::{Progress, Style};
use flags::Id;
use options::{Options, Program};
use reuse::Reuse;
use target::Target;

/// The status when `-ignore-errors` has let something be lost.
const INCOMPLETE: u8 = 2;

pub fn run(args: Vec<OsString>) -> ExitCode {
    run_as(Program::Mksquashfs, &flags::MKSQUASHFS, args)
}

pub fn run_sqfstar(args: Vec<OsString>) -> ExitCode {
    run_as(Program::Sqfstar, &flags::SQFSTAR, args)
}

fn run_as(program: Program, table: &Table<Id>, args: Vec<OsString>) -> ExitCode {
    run_command(program.name(), Statuses::ONE, || match table.parse(args)? {
        Some(arguments) if !run_side_job(&arguments.options)? => {
            build(Options::new(program, arguments)?)
        }
        _ => Ok(ExitCode::SUCCESS),
    })
}

/// Carries out an option that builds nothing, and tells whether there was one.
fn run_side_job(options: &[Given<Id>]) -> Result<bool> {
    let is_side_job = |option: &&Given<Id>| {
        matches!(option.id, Id::HelpCompressor | Id::HelpSelected | Id::MemoryDefault | Id::Fix)
    };
    let Some(job) = options.iter().find(is_side_job) else { return Ok(false) };
    let chosen = options.iter().rfind(|option| option.id == Id::Compressor);
    match (job.id, chosen) {
        (Id::Fix, _) => backhand::build::fix_streamed(job.path())?,
        (Id::MemoryDefault, _) => output::print(format!("{}\n", settings::DEFAULT_MEMORY >> 20))?,
        (Id::HelpSelected, Some(chosen)) => output::print(chosen.parse(compressor::help)?)?,
        (Id::HelpSelected, None) => output::print(compressor::help(Compressor::Gzip.name())?)?,
        _ => output::print(job.parse(compressor::help)?)?,
    }
    Ok(true)
}

fn build(mut options: Options) -> Result<ExitCode> {
    // Mistakes in the options and in their files come out before the long work starts.
    let info_file = options.info_file.as_deref().map(output_file::open).transpose()?;
    let target = Target::open(&options)?;
    if let Some(destination) = &info_file {
        if !destination.is_stream() && destination.path() == options.destination {
            return Err(Failure::usage("-info-file names the image"));
        }
        output_file::spare_images(destination, &options.destination, &[b"directory ", b"file "])?;
    }
    let mut writer = settings::new_writer(&options, &target)?;
    options.read_lists()?;
    options.build.output_id = target.identity();
    let options = &options;
    let reuse = Reuse::offer(&mut writer, options)?;

    let built = writer.build(source::open(options)?, &options.build, |it| options.warn(it))?;
    if options.has(Id::Info) && info_file.is_none() {
        report::print_list(&writer, built.appended.as_deref())?;
    }

    let progress = Arc::new(Progress::new(progress_style(options)));
    if progress.is_shown() {
        let progress = Arc::clone(&progress);
        writer.on_progress(move |stats| {
            progress.update(stats.done_bytes >> 10, stats.total_bytes.div_ceil(1 << 10));
        });
    }
    let superblock = target.write(&mut writer, options)?;
    progress.finish();
    if let Some(destination) = info_file {
        report::write_list(&writer, built.appended.as_deref(), destination)?;
    }
    reuse.iter().for_each(|reuse| reuse.report(&writer));
    let losses = writer.losses();
    losses.iter().for_each(|loss| options.warn(loss));
    if let Some(limit) = writer.stats().exceeded_limit {
        options.warn(format_args!(
            "reading the image will need a higher {limit} limit than the default"
        ));
    }
    if !options.has(Id::Quiet) && !options.has(Id::Stream) {
        output::print_aside(report::summary(&writer, &superblock, reuse.is_some())?);
    }
    // Freeing a million entries one by one would only delay the exit.
    std::mem::forget::<FilesystemWriter<'_>>(writer);
    Ok(ExitCode::from(if losses.is_empty() && built.failed_commands == 0 { 0 } else { INCOMPLETE }))
}

fn progress_style(options: &Options) -> Style {
    if options.has(Id::Percentage) {
        Style::Percentage
    } else if options.has(Id::NoProgress) || options.has(Id::Info) && !options.has(Id::Progress) {
        Style::Hidden
    } else if options.has(Id::Quiet) && !options.has(Id::Progress) {
        Style::TerminalBar
    } else {
        Style::Bar
    }
}
