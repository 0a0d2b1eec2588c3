//! What a comparison of two trees looks at, and what it adds to each difference.

use super::difference::Change;
use super::list::ListedEntry;
use crate::parallel::Parallelism;
#[cfg(feature = "tools")]
use crate::select::GlobScope;

/// How [`Image::diff`](crate::Image::diff) compares.
#[derive(Debug, Clone, Default)]
pub struct DiffOptions {
    ignore_times: bool,
    #[cfg(feature = "text-diff")]
    pub(super) text: bool,
    pub(super) sha256: bool,
    pub(super) renames: bool,
    #[cfg(feature = "tools")]
    pub(crate) scope: GlobScope,
    pub(crate) parallelism: Parallelism,
}

impl DiffOptions {
    /// Compares everything, on all processors.
    pub fn new() -> Self {
        Self::default()
    }

    /// Leaves modification times out of the comparison.
    #[must_use]
    pub fn ignore_times(self, ignore_times: bool) -> Self {
        Self { ignore_times, ..self }
    }

    /// Fills in [`Difference::patch`](super::Difference::patch) for each file of up to 4 MiB without a NUL byte. It needs the
    /// Cargo feature `text-diff`.
    ///
    /// ```
    /// use backhand::{Image, inspect::DiffOptions};
    ///
    /// # let asset = |name| format!("{}/test-assets/{name}", env!("CARGO_MANIFEST_DIR"));
    /// let old = Image::open(asset("xz.sqfs"))?;
    /// let new = Image::open(asset("firmware.bin"))?;
    /// let differences = old.diff(&new, &DiffOptions::new().text(true))?;
    /// let patch: Vec<u8> = differences.into_iter().filter_map(|it| it.patch).flatten().collect();
    /// assert!(String::from_utf8_lossy(&patch).contains("\n+router\n"));
    /// # Ok::<(), backhand::BackhandError>(())
    /// ```
    #[cfg(feature = "text-diff")]
    #[must_use]
    pub fn text(self, text: bool) -> Self {
        Self { text, ..self }
    }

    /// Fills in [`ListedEntry::sha256`] for each regular file on either side of a difference.
    #[must_use]
    pub fn sha256(self, sha256: bool) -> Self {
        Self { sha256, ..self }
    }

    /// Joins a removed and an added entry into one that is [renamed](super::DiffStatus::Renamed): files
    /// of equal content that are not empty, symlinks of one name and target, and a directory with all
    /// that is in it if at least half of those two sorts have moved along. All differences are then
    /// kept in memory before the first is handed out.
    ///
    /// ```
    /// use backhand::{Editor, Image, inspect::DiffOptions};
    ///
    /// # let path = concat!(env!("CARGO_MANIFEST_DIR"), "/test-assets/xz.sqfs");
    /// # let scratch = tempfile::tempdir()?;
    /// # let edited = scratch.path().join("edited.sqfs");
    /// let old = Image::open(path)?;
    /// let mut editor = Editor::new(&old)?;
    /// editor.rename("/etc/passwd", "/etc/users")?;
    /// editor.save(&edited)?;
    /// let differences = old.diff(&Image::open(&edited)?, &DiffOptions::new().renames(true))?;
    /// assert_eq!(differences[0].renamed_from(), Some(&b"/etc/passwd"[..]));
    /// # Ok::<(), backhand::BackhandError>(())
    /// ```
    #[must_use]
    pub fn renames(self, renames: bool) -> Self {
        Self { renames, ..self }
    }

    /// Compares only the paths within `scope`, and reads no other file. Hard links then count only
    /// among those paths. It needs the Cargo feature `tools`.
    #[cfg(feature = "tools")]
    #[must_use]
    pub fn scope(self, scope: GlobScope) -> Self {
        Self { scope, ..self }
    }

    /// Sets the threads that compare content.
    #[must_use]
    pub fn parallelism(self, parallelism: Parallelism) -> Self {
        Self { parallelism, ..self }
    }

    /// Every change but that of content.
    pub(super) fn changes(&self, old: &ListedEntry, new: &ListedEntry) -> Vec<Change> {
        let a = &old.entry.metadata;
        let b = &new.entry.metadata;
        let same_type = a.file_type() == b.file_type();
        let differs = [
            (Change::Type, !same_type),
            (Change::Target, same_type && a.link_target_bytes() != b.link_target_bytes()),
            (Change::Device, same_type && a.device() != b.device()),
            (Change::Mode, a.header.permissions != b.header.permissions),
            (Change::Owner, (a.header.uid, a.header.gid) != (b.header.uid, b.header.gid)),
            (Change::Time, !self.ignore_times && a.header.mtime != b.header.mtime),
            (Change::HardLink, old.hard_link_to != new.hard_link_to),
            (Change::Xattrs, old.xattrs != new.xattrs),
        ];
        differs.into_iter().filter_map(|(change, differs)| differs.then_some(change)).collect()
    }
}
