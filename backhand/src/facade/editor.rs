//! The [`Editor`]: its making, its defaults, its list of changes and saving.

use std::fmt;
use std::path::Path;

use super::FilesystemWriter;
use crate::compression::Compressor;
use crate::draft::{Draft, Saved};
use crate::error::Result;
use crate::image::Image;
use crate::tree::Change;

/// Builds or changes an image as `backhand edit` does, and writes it back into its firmware.
///
/// New entries get their attributes from defaults, and each change is [listed](Self::changes). The
/// settings of the image, such as its block size, are those of its [`writer_mut`](Self::writer_mut).
///
/// Paths count from the root of the image, and links on the way to one resolve inside it. No
/// operation reads the clock, or touches the time of a parent directory. One that fails may have
/// been done in part, but nothing reaches a file before the editor is saved.
///
/// ```
/// use backhand::{Editor, Image};
///
/// # let path = concat!(env!("CARGO_MANIFEST_DIR"), "/test-assets/firmware.bin");
/// # let scratch = tempfile::tempdir()?;
/// # let patched = scratch.path().join("patched.bin");
/// let mut editor = Editor::new(&Image::open(path)?)?;
/// editor.remove("/usr/sbin/dropbear")?;
/// editor.write_file("/etc/hostname", "gateway\n")?;
/// editor.change_header("/etc/passwd", |header| header.permissions = 0o444)?;
/// let saved = editor.save(&patched)?;
/// println!("{} changes, and room for {:?} more bytes", editor.changes().len(), saved.sizes.room);
/// assert!(!Image::open(&patched)?.exists("/usr/sbin/dropbear")?);
/// # Ok::<(), backhand::BackhandError>(())
/// ```
pub struct Editor<'a> {
    writer: FilesystemWriter<'a>,
}

impl<'a> Editor<'a> {
    /// Starts from all that `image` holds; see [`FilesystemWriter::from_image`].
    ///
    /// # Errors
    ///
    /// If its entries cannot be read, or pass its [limits](crate::Limits).
    pub fn new(image: &Image<'a>) -> Result<Self> {
        Ok(Self { writer: FilesystemWriter::from_image(image)? })
    }

    /// Starts a new image: an empty root, xz, blocks of 128 KiB and a creation time of 0.
    pub fn empty() -> Self {
        Self { writer: FilesystemWriter::default() }
    }

    /// Runs `change` on the draft, and lists what it does.
    pub(crate) fn listed<T>(&mut self, change: impl FnOnce(&mut Draft<'a>) -> T) -> T {
        let draft = &mut self.writer.draft;
        draft.tree.journal.is_on = true;
        let outcome = change(draft);
        draft.tree.journal.is_on = false;
        outcome
    }

    /// Writes the whole file that the image came from, with every layer brought up to date, or else
    /// a bare image. `path` gets it whole or not at all, and may be the file that is being edited.
    /// An edited image is padded in its own style, whatever the writer's padding is.
    /// [`Firmware`](crate::Firmware) has the options, and other outputs.
    ///
    /// # Errors
    ///
    /// As for [`Firmware::write_to_path`](crate::Firmware::write_to_path).
    pub fn save(&mut self, path: impl AsRef<Path>) -> Result<Saved> {
        self.writer.draft.save(path.as_ref())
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
        &self.writer.draft.tree.journal.changes
    }

    /// The other hard links of what was changed, which no operation named and which have changed all
    /// the same. Finding them takes a walk of the tree.
    pub fn changes_through_links(&self) -> Vec<Change> {
        self.writer.draft.tree.changes_through_links()
    }

    /// What could not be taken from the host or was passed over, as sentences for the user.
    pub fn warnings(&self) -> impl Iterator<Item = &str> {
        self.writer.draft.warnings.iter().map(String::as_str)
    }

    #[cfg(feature = "tools")]
    pub(crate) fn warn(&mut self, warning: String) {
        self.writer.draft.warnings.push(warning);
    }

    /// Sets the uid and gid of new entries; with `None`, files of the host keep theirs. The default
    /// is root.
    pub fn set_new_owner(&mut self, owner: Option<(u32, u32)>) {
        self.writer.draft.new_entries.owner = owner;
    }

    /// Sets the time of new entries and of changed content. By default a file of the host brings
    /// its own, and anything else gets [`new_time`](Self::new_time).
    pub fn set_new_time(&mut self, seconds: u32) {
        self.writer.draft.new_entries.time = Some(seconds);
    }

    /// Honours `SOURCE_DATE_EPOCH`: later times from the host are lowered to this one.
    pub fn set_latest_time(&mut self, seconds: u32) {
        self.writer.draft.new_entries.latest_time = Some(seconds);
    }

    /// Whether new entries bring their xattrs from the host, as they do by default. The host's
    /// SELinux label never comes along.
    pub fn set_host_xattrs(&mut self, take: bool) {
        self.writer.draft.new_entries.takes_host_xattrs = take;
    }

    /// The time of a new entry that has no file on the host: the one that was set, else the latest
    /// time, else the creation time of the image.
    pub fn new_time(&self) -> u32 {
        self.writer.draft.new_time()
    }

    /// Recompresses with the defaults of `compressor`, unless the image uses it already and keeps
    /// its dialect.
    ///
    /// # Errors
    ///
    /// None at present: a codec that is not compiled in is reported when writing.
    pub fn set_compressor(&mut self, compressor: Compressor) -> Result<()> {
        self.writer.draft.switch_compressor(compressor)
    }
}

impl fmt::Debug for Editor<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Editor").field("changes", &self.changes()).finish_non_exhaustive()
    }
}
