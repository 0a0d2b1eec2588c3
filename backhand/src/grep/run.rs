//! The loop of a search: plan, search in parallel, report in order.

use std::cell::RefCell;
use std::sync::Mutex;
use std::sync::atomic::AtomicUsize;

use super::event::{GrepEvent, LongLines};
use super::file::{FileSearch, GrepCallback};
use super::job::JobBuffers;
use super::options::GrepOptions;
use super::pattern::LinePattern;
use super::piece::LineRules;
use super::plan::{BATCH_BYTES, GrepBatch, GrepPlanner, GrepStep};
use super::sharing::SharedBlocks;
use crate::error::Result;
use crate::image::Image;
use crate::parallel::InOrder;
use crate::sync::lock;

/// How much content may be under way at once, however many threads there are.
const MAX_BACKLOG_BYTES: usize = 8 << 20;

impl Image<'_> {
    /// Searches the regular files in the order of [`walk`](Self::walk), and calls `each` with what it
    /// finds. Every name of a hard link is reported, and no symbolic link is followed. The
    /// [module](crate::grep) has an example.
    ///
    /// # Errors
    ///
    /// If the image passes a [limit](crate::Limits) or changes, or `each` fails. Damage is an
    /// [event](GrepEvent::Unreadable) instead.
    pub fn grep(
        &self,
        pattern: &LinePattern,
        options: &GrepOptions,
        mut each: impl FnMut(GrepEvent<'_>) -> Result<()>,
    ) -> Result<()> {
        search(self, LineRules::new(pattern, options), options, &mut each)
    }
}

fn search(
    image: &Image<'_>,
    rules: LineRules<'_>,
    options: &GrepOptions,
    each: GrepCallback<'_>,
) -> Result<()> {
    let _span = tracing::debug_span!("grep").entered();
    let total_size = AtomicUsize::new(0);
    let shared = SharedBlocks::survey(image, options, &total_size);
    let mut planner = GrepPlanner::new(image, options, shared);
    let long_lines = LongLines { image, output: &RefCell::new(image.output_budget()) };
    let mut file = FileSearch::new(rules, &long_lines, each);

    let spare_buffers = &Mutex::new(Vec::<JobBuffers>::new());
    let most_batches = MAX_BACKLOG_BYTES / BATCH_BYTES.max(image.block_size() as usize);
    let threads = options.parallelism.thread_count().min(most_batches);
    options.parallelism.clone().at_most(threads).run(|pool| {
        let mut batches = InOrder::new(pool, most_batches.min(threads + 6));
        let mut files_begun = 0;
        while let Some(steps) = batches.take_after_refill(|| {
            Ok(planner.next_batch().map(|GrepBatch { jobs, steps, .. }| {
                move || {
                    let mut buffers = lock(spare_buffers).pop().unwrap_or_default();
                    jobs.into_iter().try_for_each(|job| job.run(image, rules, &mut buffers))?;
                    lock(spare_buffers).push(buffers);
                    Ok(steps)
                }
            }))
        })? {
            for step in steps {
                match step {
                    GrepStep::Begin(entry) => {
                        files_begun += 1;
                        file.begin(entry);
                    }
                    GrepStep::Content(stretch) => file.push(stretch)?,
                    GrepStep::End(failure) => file.end(failure)?,
                    GrepStep::Unreadable(error) => file.report_unreadable(error)?,
                }
            }
            if file.is_over() {
                planner.abandon(files_begun);
            }
        }
        Ok(())
    })
}
