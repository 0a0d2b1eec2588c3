//! The public builder that sets an extraction up and runs it.

use std::path::Path;

use super::chooser::EntryChooser;
use super::extraction::{ExtractSettings, Extraction};
use super::report::{Counts, ExtractReport, OnError, Problem};
use super::{schedule, survey};
use crate::error::Result;
use crate::image::{DirEntry, Image};
use crate::model::NodeHeader;
use crate::parallel::Parallelism;

/// What a thread may hold open at once, and what is left for the rest of the process.
const DESCRIPTORS_PER_THREAD: u64 = 4;
const SPARE_DESCRIPTORS: u64 = 24;

/// Unpacks an [`Image`] into a directory, in parallel.
///
/// It restores modes, times, xattrs, devices, hard links and holes, and owners when run as root.
/// Without the right owner, an entry loses its setuid and setgid bits. A file that cannot be
/// written whole is removed. Windows gets files, directories, hard links and times. Any other entry, and
/// a name that the host would misread, is [reported](crate::ProblemKind::NotSupported).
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
    chooser: EntryChooser<'a>,
    settings: ExtractSettings<'a>,
    on_survey: Option<Box<SurveyCallback<'a>>>,
}

type SurveyCallback<'a> = dyn FnMut(&Counts) + 'a;

impl<'a> Extractor<'a> {
    /// An extractor of everything in `image`, which replaces nothing and stops at damage.
    pub fn new(image: &Image<'a>) -> Self {
        Self {
            image: image.clone(),
            parallelism: Parallelism::default(),
            chooser: EntryChooser::default(),
            settings: ExtractSettings::default(),
            on_survey: None,
        }
    }

    /// Extracts only the entries for which `keep` is true. Leaving out a directory leaves out its
    /// content. It is asked in path order, about everything but the root.
    #[must_use]
    pub fn filter(mut self, keep: impl FnMut(&DirEntry) -> bool + 'a) -> Self {
        self.chooser.filter = Some(Box::new(keep));
        self
    }

    /// Gives each entry the mode, owner and time that `header` chooses instead of its own.
    pub(crate) fn headers(mut self, header: impl FnMut(&DirEntry) -> NodeHeader + 'a) -> Self {
        self.chooser.header = Some(Box::new(header));
        self
    }

    /// Gives each entry the name that `rename` chooses, if it chooses one.
    pub(crate) fn names(mut self, rename: impl FnMut(&DirEntry) -> Option<Box<[u8]>> + 'a) -> Self {
        self.chooser.rename = Some(Box::new(rename));
        self
    }

    /// Writes a copy for a hard link that fails. NTFS allows a file 1,024 names, and FAT only one.
    pub(crate) fn copy_where_linking_fails(mut self) -> Self {
        self.settings.copies_where_linking_fails = true;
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
        self.chooser.on_entry = Some(Box::new(callback));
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
    ///
    /// # Errors
    ///
    /// If the image passes a limit, is cancelled, or has damaged directories or inodes that the
    /// [`on_error`](Self::on_error) policy does not pass over.
    pub fn survey(&mut self) -> Result<Counts> {
        survey::run(&self.image, &mut self.chooser, self.settings.on_error, None)
    }

    /// Unpacks into `destination`, which takes the attributes of the image's root. Its parent must
    /// exist.
    ///
    /// # Errors
    ///
    /// If `destination` cannot be created, and at the first problem that the
    /// [`on_error`](Self::on_error) policy does not pass over. Finished entries then stay.
    pub fn extract(&mut self, destination: impl AsRef<Path>) -> Result<ExtractReport> {
        let descriptors = crate::host::process::max_open_files();
        let affordable = descriptors.unwrap_or(u64::MAX).saturating_sub(SPARE_DESCRIPTORS)
            / DESCRIPTORS_PER_THREAD;
        let threads =
            self.parallelism.thread_count().min(affordable.try_into().unwrap_or(usize::MAX));
        let _span = tracing::debug_span!("extract", threads).entered();
        // Tasks borrow the extraction, so it must outlive the pool. But it creates the destination,
        // which has to wait for the survey.
        let mut slot = None;
        self.parallelism.clone().at_most(threads).run(|pool| {
            let image = &self.image;
            let chooser = &mut self.chooser;
            let slot = &mut slot;
            if let Some(callback) = &mut self.on_survey {
                callback(&survey::run(image, chooser, self.settings.on_error, Some(pool))?);
            }
            let extraction =
                &*slot.insert(Extraction::new(image, &self.settings, destination.as_ref())?);
            schedule::run(extraction, pool, chooser).inspect_err(|_| extraction.stop())
        })?;
        Ok(slot.map(Extraction::into_report).unwrap_or_default())
    }
}

impl Image<'_> {
    /// Unpacks everything into `destination`; [`Extractor`] has the details and the options.
    ///
    /// # Errors
    ///
    /// At the first entry that is damaged, exists already or cannot be written.
    pub fn extract(&self, destination: impl AsRef<Path>) -> Result<ExtractReport> {
        Extractor::new(self).extract(destination)
    }
}
