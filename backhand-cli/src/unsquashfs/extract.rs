//! Extraction, its progress and its summary.

use std::collections::BTreeMap;
use std::sync::{Mutex, OnceLock, PoisonError};

use backhand::select::PathSelection;
use backhand::text::escape;
use backhand::{Counts, Extractor, Image, OnError, Problem, ProblemKind};

use super::line::Lister;
use super::options::Options;
use super::problems::Problems;
use crate::failure::Result;
use crate::interrupt;
use crate::terminal::output;
use crate::terminal::progress::Progress;

pub fn run(
    image: &Image<'_>,
    options: &Options,
    selection: &PathSelection,
    problems: &mut Problems<'_>,
) -> Result<()> {
    let progress = Progress::new(options.progress);
    let total = OnceLock::new();
    let xattr_problems = Mutex::new(BTreeMap::<Vec<u8>, u64>::new());
    let is_first_of_its_xattr = |name: &Vec<u8>| {
        let mut counts = xattr_problems.lock().unwrap_or_else(PoisonError::into_inner);
        *counts.entry(name.clone()).and_modify(|repeats| *repeats += 1).or_default() == 0
    };
    let mut extractor = extractor(image, options, selection).on_problem(|problem: &Problem| {
        // A security label that cannot be set would otherwise fill the screen.
        if problem.xattr.as_ref().is_none_or(is_first_of_its_xattr) {
            let needs_root = problem.kind == ProblemKind::NeedsPrivileges;
            let hint = if needs_root { "; making a device needs root" } else { "" };
            problems.notice(format_args!("{}{hint}", problem.error));
        }
    });
    if !options.quiet || progress.is_shown() {
        extractor = extractor.on_survey(|planned| {
            total.get_or_init(|| work(planned));
            if !options.quiet {
                output::print_aside(heading(planned, options.parallelism.thread_count()));
            }
        });
    }
    if progress.is_shown() {
        extractor =
            extractor.on_progress(|done| progress.update(work(done), *total.get().unwrap_or(&0)));
    }
    if options.list_while_extracting {
        let mut lister = Lister::new(options);
        extractor = extractor.on_entry(move |entry| {
            output::print_aside(lister.line(entry.path_bytes(), entry.metadata()))
        });
    }
    let report = interrupt::deferred(|| extractor.extract(&options.destination))?;
    drop(extractor);
    progress.finish();

    let xattr_problems = xattr_problems.into_inner().unwrap_or_else(PoisonError::into_inner);
    for (name, repeats) in xattr_problems.iter().filter(|(_, repeats)| **repeats > 0) {
        problems.notice(format_args!("nor could {} be set on {repeats} more", escape(name)));
    }
    if !xattr_problems.is_empty() {
        problems.notice("-no-xattrs or -user-xattrs leaves out xattrs that cannot be set");
    }
    if report.problems.iter().any(|it| it.kind == ProblemKind::NotSupported) {
        problems.notice("'backhand unpack --portable' keeps what this filesystem cannot hold");
    }
    if !report.problems.is_empty() {
        problems.mark_incomplete();
    }
    problems.report_unmatched(selection);
    if !options.quiet {
        output::print_aside(summary(&report.created));
    }
    Ok(())
}

fn extractor<'a>(
    image: &Image<'a>,
    options: &'a Options,
    selection: &'a PathSelection,
) -> Extractor<'a> {
    let policy = match (options.strict_errors, options.ignore_errors) {
        (true, _) => OnError::Strict,
        (_, true) => OnError::Continue,
        _ => OnError::Stop,
    };
    let extractor = Extractor::new(image)
        .filter(|entry| selection.takes(entry))
        .xattrs(!options.xattrs.none)
        .xattr_filter(|name| options.xattrs.keeps(name))
        .overwrite(options.force)
        .on_error(policy)
        .parallelism(options.parallelism.clone());
    options.all_time.into_iter().fold(extractor, Extractor::mtime)
}

fn work(counts: &Counts) -> u64 {
    counts.entries().saturating_add(counts.blocks)
}

/// Installers read the totals from these lines, so they and the summary are as in squashfs-tools.
fn heading(planned: &Counts, threads: usize) -> String {
    let inodes = planned.entries() - planned.directories;
    let blocks = planned.blocks;
    let plural = if threads == 1 { "" } else { "s" };
    format!(
        "Parallel unsquashfs: Using {threads} processor{plural}\n\
         {inodes} inodes ({blocks} blocks) to write\n\n"
    )
}

fn summary(created: &Counts) -> String {
    let lines = [
        (created.files, "file", "files"),
        (created.directories, "directory", "directories"),
        (created.symlinks, "symlink", "symlinks"),
        (created.devices, "device", "devices"),
        (created.fifos, "fifo", "fifos"),
        (created.sockets, "socket", "sockets"),
        (created.hard_links, "hardlink", "hardlinks"),
    ]
    .map(|(count, one, many)| format!("created {count} {}\n", if count == 1 { one } else { many }));
    format!("\n{}", lines.concat())
}
