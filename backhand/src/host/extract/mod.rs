//! From an image to a directory on the host.
//!
//! Everything is created through directory handles and exclusively, so no name in the image and no
//! link in the destination leads outside it.

mod attributes;
mod create;
mod directories;
mod job;
mod large_file;
mod report;
mod schedule;
mod survey;

use std::path::Path;

pub use report::{Counts, ExtractReport, OnError, Problem, ProblemKind};

use crate::error::Result;
use crate::image::{DirEntry, Image, Walk};
use crate::model::NodeHeader;
use crate::parallel::Parallelism;
use job::{Job, Settings};

/// What a thread may hold open at once, and what is left for the rest of the process.
const DESCRIPTORS_PER_THREAD: u64 = 4;
const SPARE_DESCRIPTORS: u64 = 24;

/// Unpacks an [`Image`] into a directory, in parallel.
///
/// It restores modes, times, xattrs, devices, hard links and holes, and owners when run as root.
/// Without the right owner, an entry loses its setuid and setgid bits. A file that cannot be
/// written whole is removed.
///
/// ```
/// # let path = concat!(env!("CARGO_MANIFEST_DIR"), "/test-assets/firmware.bin");
/// # let scratch = tempfile::tempdir()?;
/// # let destination = scratch.path().join("out");
/// let image = backhand::Image::open(path)?;
/// let report = backhand::Extractor::new(&image)
///     .filter(|entry| entry.path().starts_with("/etc"))
///     .extract(&destination)?;
/// assert!(report.problems.is_empty() && destination.join("etc/passwd").exists());
/// # Ok::<(), backhand::BackhandError>(())
/// ```
pub struct Extractor<'a> {
    image: Image<'a>,
    parallelism: Parallelism,
    selection: Selection<'a>,
    settings: Settings<'a>,
    on_survey: Option<Box<SurveyCallback<'a>>>,
}

type SurveyCallback<'a> = dyn FnMut(&Counts) + 'a;
type EntryCallback<'a, R> = Option<Box<dyn FnMut(&DirEntry) -> R + 'a>>;

/// The callbacks that run on the calling thread.
#[derive(Default)]
struct Selection<'a> {
    filter: EntryCallback<'a, bool>,
    on_entry: EntryCallback<'a, ()>,
    header: EntryCallback<'a, NodeHeader>,
}

impl Selection<'_> {
    /// The next entry to create.
    fn next(&mut self, walk: &mut Walk<'_>) -> Option<Result<DirEntry>> {
        let mut entry = self.next_kept(walk)?;
        if let (Ok(entry), Some(header)) = (&mut entry, &mut self.header) {
            entry.metadata.header = header(entry);
        }
        Some(entry)
    }

    fn next_kept(&mut self, walk: &mut Walk<'_>) -> Option<Result<DirEntry>> {
        loop {
            match (walk.next()?, &mut self.filter) {
                (Ok(entry), Some(keep)) => {
                    if entry.depth() == 0 || keep(&entry) {
                        return Some(Ok(entry));
                    }
                    walk.skip_children();
                }
                (other, _) => return Some(other),
            }
        }
    }
}

impl<'a> Extractor<'a> {
    /// An extractor of everything in `image`, which replaces nothing and stops at damage.
    pub fn new(image: &Image<'a>) -> Self {
        Self {
            image: image.clone(),
            parallelism: Parallelism::default(),
            selection: Selection::default(),
            settings: Settings::default(),
            on_survey: None,
        }
    }

    /// Extracts only the entries for which `keep` is true. Leaving out a directory leaves out its
    /// content. It is asked in path order, about everything but the root.
    #[must_use]
    pub fn filter(mut self, keep: impl FnMut(&DirEntry) -> bool + 'a) -> Self {
        self.selection.filter = Some(Box::new(keep));
        self
    }

    /// Gives each entry the mode, owner and time that `header` chooses instead of its own.
    pub(crate) fn headers(mut self, header: impl FnMut(&DirEntry) -> NodeHeader + 'a) -> Self {
        self.selection.header = Some(Box::new(header));
        self
    }

    /// Restores only the xattrs whose name `keep` accepts.
    #[must_use]
    pub fn xattr_filter(mut self, keep: impl Fn(&[u8]) -> bool + Send + Sync + 'a) -> Self {
        self.settings.xattr_filter = Some(Box::new(keep));
        self
    }

    /// Whether to read and restore xattrs at all. The default is true.
    #[must_use]
    pub fn xattrs(mut self, restore: bool) -> Self {
        self.settings.skip_xattrs = !restore;
        self
    }

    /// Whether to replace what is in the way, and merge into directories that exist. A link that is
    /// in the way is replaced, never followed. The destination itself may always exist.
    #[must_use]
    pub fn overwrite(mut self, overwrite: bool) -> Self {
        self.settings.overwrite = overwrite;
        self
    }

    /// Gives every entry this modification time instead of its own.
    #[must_use]
    pub fn mtime(mut self, mtime: u32) -> Self {
        self.settings.mtime = Some(mtime);
        self
    }

    /// Which problems end the extraction.
    #[must_use]
    pub fn on_error(mut self, policy: OnError) -> Self {
        self.settings.on_error = policy;
        self
    }

    /// How many threads to use. Fewer are used if descriptors are scarce.
    #[must_use]
    pub fn parallelism(mut self, parallelism: Parallelism) -> Self {
        self.parallelism = parallelism;
        self
    }

    /// Calls `callback` with each chosen entry, in path order, shortly before it is created.
    #[must_use]
    pub fn on_entry(mut self, callback: impl FnMut(&DirEntry) + 'a) -> Self {
        self.selection.on_entry = Some(Box::new(callback));
        self
    }

    /// Makes [`extract`](Self::extract) begin with a [`survey`](Self::survey), and calls `callback`
    /// with the result. That is quicker than two calls, since other threads already decode.
    #[must_use]
    pub fn on_survey(mut self, callback: impl FnMut(&Counts) + 'a) -> Self {
        self.on_survey = Some(Box::new(callback));
        self
    }

    /// Calls `callback` often, from any thread, with what has been done so far.
    /// [`survey`](Self::survey) gives the totals.
    #[must_use]
    pub fn on_progress(mut self, callback: impl Fn(&Counts) + Send + Sync + 'a) -> Self {
        self.settings.on_progress = Some(Box::new(callback));
        self
    }

    /// Calls `callback`, from any thread, with each problem as it enters the report.
    #[must_use]
    pub fn on_problem(mut self, callback: impl Fn(&Problem) + Send + Sync + 'a) -> Self {
        self.settings.on_problem = Some(Box::new(callback));
        self
    }

    /// Counts what [`extract`](Self::extract) would create, without touching the host. It
    /// decodes no content, so it is also the quick way to learn that the image passes a limit.
    pub fn survey(&mut self) -> Result<Counts> {
        survey::run(&self.image, &mut self.selection, self.settings.on_error, None)
    }

    /// Unpacks into `destination`, which takes the attributes of the image's root. Its parent must
    /// exist.
    pub fn extract(&mut self, destination: impl AsRef<Path>) -> Result<ExtractReport> {
        let descriptors = rustix::process::getrlimit(rustix::process::Resource::Nofile).current;
        let affordable = descriptors.unwrap_or(u64::MAX).saturating_sub(SPARE_DESCRIPTORS)
            / DESCRIPTORS_PER_THREAD;
        let threads =
            self.parallelism.thread_count().min(affordable.try_into().unwrap_or(usize::MAX));
        let mut slot = None;
        self.parallelism.clone().at_most(threads).run(|pool| {
            let (image, selection, slot) = (&self.image, &mut self.selection, &mut slot);
            if let Some(callback) = &mut self.on_survey {
                callback(&survey::run(image, selection, self.settings.on_error, Some(pool))?);
            }
            let job = &*slot.insert(Job::new(image, &self.settings, destination.as_ref())?);
            schedule::run(job, pool, selection).inspect_err(|_| job.stop())
        })?;
        Ok(slot.map(Job::into_report).unwrap_or_default())
    }
}

impl Image<'_> {
    /// Unpacks everything into `destination`; [`Extractor`] has the details and the options.
    pub fn extract(&self, destination: impl AsRef<Path>) -> Result<ExtractReport> {
        Extractor::new(self).extract(destination)
    }
}
