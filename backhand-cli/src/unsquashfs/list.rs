//! Listings: one thread walks, and a second formats and prints.

use std::io::{self, Write};
use std::sync::mpsc;

use backhand::select::PathSelection;
use backhand::{Image, Metadata};

use super::line::Lister;
use super::options::Options;
use super::problems::Problems;
use crate::failure::Result;
use crate::terminal::output;

/// The bytes of paths and link targets that fill a batch.
const BATCH_BYTES: usize = 32 << 10;
const PENDING_BATCHES: usize = 16;

/// The paths share a buffer, since freeing each on another thread would cost what that saves.
#[derive(Default)]
struct Batch {
    paths: Vec<u8>,
    /// Each with the end of its path.
    entries: Vec<(usize, Metadata)>,
}

pub fn run(
    image: &Image<'_>,
    options: &Options,
    selection: &PathSelection,
    problems: &mut Problems<'_>,
) -> Result<()> {
    std::thread::scope(|scope| {
        let (sender, receiver) = mpsc::sync_channel(PENDING_BATCHES);
        let print_all = move || receiver.into_iter().try_for_each(printer(options));
        let spawn = || std::thread::Builder::new().spawn_scoped(scope, print_all).ok();
        let Some(thread) = (options.parallelism.thread_count() > 1).then(spawn).flatten() else {
            return walk(image, selection, problems, printer(options));
        };
        // Sending fails only after the printing has, whose error comes first.
        let send = move |batch| sender.send(batch).map_err(|_| io::ErrorKind::BrokenPipe.into());
        let walked = walk(image, selection, problems, send);
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
        walked
    })?;
    problems.report_unmatched(selection);
    Ok(())
}

/// What comes before an error is listed too.
fn walk(
    image: &Image<'_>,
    selection: &PathSelection,
    problems: &mut Problems<'_>,
    mut deliver: impl FnMut(Batch) -> io::Result<()>,
) -> Result<()> {
    let mut batch = Batch::default();
    let mut target_bytes = 0;
    let walked = selection.walk(image).try_for_each(|entry| -> Result<()> {
        let entry = match entry {
            Ok(entry) => entry,
            Err(error) => return Ok(problems.damage(error)?),
        };
        batch.paths.extend_from_slice(entry.path_bytes());
        batch.entries.push((batch.paths.len(), entry.metadata().clone()));
        target_bytes += entry.metadata().link_target_bytes().map_or(0, <[u8]>::len);
        if batch.paths.len() + target_bytes >= BATCH_BYTES {
            target_bytes = 0;
            let paths = Vec::with_capacity(2 * BATCH_BYTES);
            let entries = Vec::with_capacity(batch.entries.capacity());
            deliver(std::mem::replace(&mut batch, Batch { paths, entries }))?;
        }
        Ok(())
    });
    let delivered = deliver(batch);
    walked?;
    Ok(delivered?)
}

fn printer(options: &Options) -> impl FnMut(Batch) -> io::Result<()> {
    let mut lister = Lister::new(options);
    let mut out = output::stdout();
    move |batch| {
        let mut start = 0;
        for (end, metadata) in &batch.entries {
            out.write_all(lister.line(&batch.paths[start..*end], metadata))?;
            start = *end;
        }
        out.flush()
    }
}
