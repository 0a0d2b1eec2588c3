//! The changes of an [`Editor`] that take archives.

use std::io::Read;

use super::Editor;
use crate::error::Result;
use crate::model::AsImagePath;
use crate::tar::import::ArchiveRole;

/// An archive is ustar, GNU or pax, plain or compressed with gzip, xz or zstd. It is read to its end at
/// once, and content is kept as for [`push_file`](crate::FilesystemWriter::push_file).
///
/// Owners come from the archive, by number. The editor's [time](Self::set_new_time),
/// [latest time](Self::set_latest_time) and [choice of xattrs](Self::set_host_xattrs) apply as to files
/// of the host. A directory that the archive needs but does not list keeps its attributes, or is made
/// as root's with mode 755. A hard link may name a file of the image. Equal content stays as stored.
impl Editor<'_> {
    /// Merges the members of a tar archive into the directory `path`, which is made if it is missing.
    ///
    /// An entry that exists gets the member's content, mode, owner and xattrs. It keeps its hard
    /// links, the xattrs that the member does not name, and its time if the content is the same. If
    /// `path` exists, the member `./` does not change it. Where the image has `lib -> usr/lib`, the
    /// members `lib/` and `lib/x` go through the link.
    ///
    /// ```
    /// use backhand::{Editor, Image, inspect::TarOptions};
    ///
    /// # let path = concat!(env!("CARGO_MANIFEST_DIR"), "/test-assets/firmware.bin");
    /// let mut archive = Vec::new();
    /// Image::open(path)?.write_tar(&mut archive, &TarOptions::new())?;
    /// let mut editor = Editor::empty();
    /// editor.put_tar(&archive[..], "/rescue")?;
    /// assert!(editor.writer().entry("/rescue/bin/busybox").is_ok());
    /// # Ok::<(), backhand::BackhandError>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the archive cannot be read, is damaged or cut short, or has a member that the image cannot
    /// hold; if a directory and a non-directory would replace each other; or if a member would leave
    /// `path` by `..` or through a link of the archive.
    pub fn put_tar(&mut self, mut archive: impl Read, path: impl AsImagePath) -> Result<()> {
        self.listed(|draft| {
            draft.take_archive(&mut archive, &path.image_path_bytes(), ArchiveRole::Files)
        })
    }

    /// Applies an OCI or Docker layer, whose members may come in any order.
    ///
    /// A member `.wh.NAME` removes what the image had as `NAME`, and `.wh..wh..opq` all that it had in
    /// that directory. Every other member replaces the entry of its name, whatever its type, but two
    /// directories are joined. Other hard links of a replaced file keep the old content.
    ///
    /// ```no_run
    /// let mut editor = backhand::Editor::empty();
    /// for layer in ["base.tar.gz", "application.tar.zst"] {
    ///     editor.put_layer(std::fs::File::open(layer)?)?;
    /// }
    /// editor.save("flat.sqfs")?;
    /// # Ok::<(), backhand::BackhandError>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the archive cannot be read, is damaged or cut short, has a member that the image cannot hold
    /// or a whiteout that names nothing, or is a whole container image as `docker save` writes it.
    pub fn put_layer(&mut self, mut archive: impl Read) -> Result<()> {
        self.listed(|draft| draft.take_archive(&mut archive, b"/", ArchiveRole::Layer))
    }
}
