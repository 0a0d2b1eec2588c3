//! Editing an image as a list of operations, each of which says what it changed.

mod change;
#[cfg(unix)]
pub(crate) mod compare;
#[cfg(unix)]
mod host;
#[cfg(unix)]
pub(crate) mod merge;
mod operations;
mod output;
mod paths;

use std::collections::{HashMap, HashSet};
use std::fmt;

#[cfg(unix)]
pub(crate) use change::Attributes;
pub use change::{Change, ChangeKind};
pub use operations::SpecialFile;

use crate::compression::{Compressor, FilesystemCompressor};
use crate::error::Result;
use crate::escape::escape_path;
use crate::facade::FilesystemWriter;
use crate::image::Image;
use crate::model::{NodeHeader, name};
use crate::tree::NodeId;

/// Changes an image as `backhand edit` does: a [`FilesystemWriter`] that merges trees of the host,
/// has defaults for new entries, and keeps a list of what changed.
///
/// Paths count from the root of the image, and links on the way to one resolve inside it. No
/// operation reads the clock, or touches the time of a parent directory. One that fails may have
/// been done in part, but nothing reaches a file before the editor is written.
///
/// ```
/// use backhand::{Editor, Firmware, Image};
///
/// # let path = concat!(env!("CARGO_MANIFEST_DIR"), "/test-assets/firmware.bin");
/// # let scratch = tempfile::tempdir()?;
/// # let patched = scratch.path().join("patched.bin");
/// let image = Image::open(path)?;
/// let mut editor = Editor::new(&image)?;
/// editor.remove("/usr/sbin/dropbear")?;
/// editor.change_header("/etc/passwd", |header| header.permissions = 0o444)?;
/// let sizes = Firmware::new(&image)?.write_to_path(editor.writer_mut(), &patched)?;
/// println!("{} changes, and room for {:?} more bytes", editor.changes().len(), sizes.room);
/// assert!(!Image::open(&patched)?.exists("/usr/sbin/dropbear")?);
/// # Ok::<(), backhand::BackhandError>(())
/// ```
pub struct Editor<'a> {
    pub(crate) writer: FilesystemWriter<'a>,
    changes: Vec<Change>,
    /// The inodes that were changed in place, each with a change that says so.
    changed_inodes: HashMap<NodeId, Change>,
    warnings: Vec<String>,
    owner: Option<(u32, u32)>,
    time: Option<u32>,
    latest_time: Option<u32>,
    #[cfg_attr(not(unix), allow(dead_code, reason = "only Unix reads trees of the host"))]
    takes_xattrs: bool,
}

impl<'a> Editor<'a> {
    /// Starts from all that `image` holds; see [`FilesystemWriter::from_image`].
    pub fn new(image: &Image<'a>) -> Result<Self> {
        Ok(Self {
            writer: FilesystemWriter::from_image(image)?,
            changes: Vec::new(),
            changed_inodes: HashMap::new(),
            warnings: Vec::new(),
            owner: Some((0, 0)),
            time: None,
            latest_time: None,
            takes_xattrs: true,
        })
    }

    /// The entries as they are now.
    pub fn writer(&self) -> &FilesystemWriter<'a> {
        &self.writer
    }

    /// For settings and for writing. What is changed through it is not listed.
    pub fn writer_mut(&mut self) -> &mut FilesystemWriter<'a> {
        &mut self.writer
    }

    /// What the operations have changed so far, in order.
    pub fn changes(&self) -> &[Change] {
        &self.changes
    }

    /// The other hard links of what was changed, which no operation named and which have changed all
    /// the same. Finding them takes a walk of the tree.
    pub fn changes_through_links(&self) -> Vec<Change> {
        if self.changed_inodes.is_empty() {
            return Vec::new();
        }
        let listed: HashSet<_> = self.changes.iter().map(|it| (it.path(), it.kind())).collect();
        // The line that adds or moves a name covers it.
        let is_new = |kind| matches!(kind, ChangeKind::Added | ChangeKind::Moved);
        let mut found = Vec::new();
        let mut walk = self.writer.tree.walk(NodeId::ROOT, b"/");
        while let Some(node) = walk.next() {
            let Some(change) = self.changed_inodes.get(&node) else { continue };
            let path = name::path_of(walk.path());
            let mut kinds =
                ChangeKind::ALL.iter().filter(|kind| listed.contains(&(&*path, **kind)));
            if !kinds.any(|kind| is_new(*kind) || *kind == change.kind()) {
                let detail = format!("a hard link to {}", escape_path(change.path()));
                found.push(Change::new(change.kind(), walk.path(), detail));
            }
        }
        found
    }

    /// What could not be taken from the host, as sentences for the user.
    pub fn warnings(&self) -> impl Iterator<Item = &str> {
        self.warnings.iter().map(String::as_str)
    }

    /// Sets the uid and gid of new entries; with `None`, files of the host keep theirs. The default
    /// is root.
    pub fn set_new_owner(&mut self, owner: Option<(u32, u32)>) {
        self.owner = owner;
    }

    /// Sets the time of new entries and of changed content. By default a file of the host brings
    /// its own, and anything else gets [`new_time`](Self::new_time).
    pub fn set_new_time(&mut self, seconds: u32) {
        self.time = Some(seconds);
    }

    /// Honours `SOURCE_DATE_EPOCH`: later times from the host are lowered to this one.
    pub fn set_latest_time(&mut self, seconds: u32) {
        self.latest_time = Some(seconds);
    }

    /// Whether new entries bring their xattrs from the host, as they do by default. The host's
    /// SELinux label never comes along.
    pub fn set_host_xattrs(&mut self, take: bool) {
        self.takes_xattrs = take;
    }

    /// The time of a new entry that has no file on the host: the one that was set, else the latest
    /// time, else the creation time of the image.
    pub fn new_time(&self) -> u32 {
        self.time.or(self.latest_time).unwrap_or(self.writer.settings.time)
    }

    /// Recompresses with the defaults of `compressor`, unless the image uses it already and keeps
    /// its dialect.
    pub fn set_compressor(&mut self, compressor: Compressor) -> Result<()> {
        let settings = &mut self.writer.settings;
        let image = self.writer.tree.stored_image()?;
        let keeps_kind = settings.kind.as_ref().is_none_or(|kind| *kind == image.kind());
        let stays = keeps_kind && compressor == image.compressor();
        let options = FilesystemCompressor::new(compressor, None)?.options();
        settings.compression = (!stays).then_some(options);
        Ok(())
    }

    #[cfg(unix)]
    pub(crate) fn warn(&mut self, sentence: String) {
        self.warnings.push(sentence);
    }

    fn new_header(&self, mode: u16) -> NodeHeader {
        let (uid, gid) = self.owner.unwrap_or_default();
        NodeHeader::new(mode, uid, gid, self.new_time())
    }
}

impl fmt::Debug for Editor<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Editor").field("changes", &self.changes).finish_non_exhaustive()
    }
}
