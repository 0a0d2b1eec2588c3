//! The changes that an [`Editor`] makes.

use std::path::PathBuf;

use super::Editor;
use crate::draft::FileContent;
use crate::error::Result;
use crate::image::Image;
use crate::model::{AsImagePath, Device, NodeHeader, Xattr, name};
use crate::tree::NodeKind;

/// What [`Editor::make_node`] makes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SpecialFile {
    /// A character device, of mode 600.
    CharacterDevice(Device),
    /// A block device, of mode 600.
    BlockDevice(Device),
    /// A named pipe, of mode 644.
    NamedPipe,
    /// A socket, of mode 644.
    Socket,
}

/// None of these follows a link in the last component of a path. Those that make or move an entry
/// make its missing parents, of mode 755 and owned by root.
impl<'a> Editor<'a> {
    /// The absolute path that `path` leads to now, without links, `.` or `..`. This one follows all.
    ///
    /// # Errors
    ///
    /// If it leads nowhere.
    pub fn canonicalize(&self, path: impl AsImagePath) -> Result<PathBuf> {
        let path = &path.image_path_bytes();
        let (found, _) =
            self.writer().draft.tree.locate(path, true).map_err(|error| error.for_entry(path))?;
        Ok(name::path_of(&found).into_owned())
    }

    /// Makes a file of mode 644 and its missing parents, or gives a file new content. That keeps its
    /// mode, owner, xattrs and hard links. See [`FileContent`] for an example.
    ///
    /// # Errors
    ///
    /// If another type of entry is in the way, a symbolic link included, or a name is invalid.
    pub fn write_file(
        &mut self,
        path: impl AsImagePath,
        content: impl Into<FileContent<'a>>,
    ) -> Result<()> {
        self.listed(|draft| draft.write_file(&path.image_path_bytes(), content.into()))
    }

    /// Copies the entry `from` of another image to `to`, with all that is below it and with its
    /// attributes, xattrs and hard links. Directories merge, any other entry replaces the one of its
    /// name, and missing parents are made.
    ///
    /// Where the two images agree in block size, compressor and options, data blocks are copied as
    /// stored. Otherwise, and for LZMA and for the ends in fragment blocks, the content is encoded anew.
    ///
    /// ```
    /// use backhand::{Editor, Image};
    ///
    /// # let path = concat!(env!("CARGO_MANIFEST_DIR"), "/test-assets/firmware.bin");
    /// # let scratch = tempfile::tempdir()?;
    /// # let output = scratch.path().join("new.sqfs");
    /// let vendor = Image::open(path)?;
    /// let mut editor = Editor::empty();
    /// editor.copy_from(&vendor, "/bin/busybox", "/rescue/busybox")?;
    /// editor.save(&output)?;
    /// assert_eq!(Image::open(&output)?.read("/rescue/busybox")?, vendor.read("/bin/busybox")?);
    /// # Ok::<(), backhand::BackhandError>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If `from` cannot be read or passes the limits of its image, or `to` is a directory and it is not.
    pub fn copy_from(
        &mut self,
        image: &Image<'a>,
        from: impl AsImagePath,
        to: impl AsImagePath,
    ) -> Result<()> {
        self.listed(|draft| {
            draft.copy_from(image, &from.image_path_bytes(), &to.image_path_bytes())
        })
    }

    /// Removes an entry and all that is below it.
    ///
    /// # Errors
    ///
    /// If there is no such entry, or it is the root.
    pub fn remove(&mut self, path: impl AsImagePath) -> Result<()> {
        self.listed(|draft| draft.remove(&path.image_path_bytes()))
    }

    /// Moves an entry as [`std::fs::rename`] does on Unix, or into a `to` that ends in `/`.
    ///
    /// # Errors
    ///
    /// If `from` is missing, what is at `to` cannot be replaced, or a directory would go into itself.
    pub fn rename(&mut self, from: impl AsImagePath, to: impl AsImagePath) -> Result<()> {
        self.listed(|draft| draft.move_to(&from.image_path_bytes(), &to.image_path_bytes()))
    }

    /// Makes a directory of mode 755, and its missing parents. One that exists stays as it is.
    ///
    /// # Errors
    ///
    /// If something on the way is no directory, or a name is invalid.
    pub fn create_dir_all(&mut self, path: impl AsImagePath) -> Result<()> {
        self.listed(|draft| draft.ensure_dir(&path.image_path_bytes()))
    }

    /// Makes a symbolic link at `path` that points to `target`.
    ///
    /// # Errors
    ///
    /// If the name is taken or invalid, or Linux would reject the target.
    pub fn symlink(&mut self, target: impl AsImagePath, path: impl AsImagePath) -> Result<()> {
        let path = &path.image_path_bytes();
        let kind =
            NodeKind::symlink(&target.image_path_bytes()).map_err(|it| it.for_entry(path))?;
        self.listed(|draft| draft.create_with_parents(path, 0o777, kind))
    }

    /// Makes `path` another name of `existing`.
    ///
    /// # Errors
    ///
    /// If `existing` is missing or a directory, or the name is taken or invalid.
    pub fn hard_link(&mut self, existing: impl AsImagePath, path: impl AsImagePath) -> Result<()> {
        let path = &path.image_path_bytes();
        self.listed(|draft| {
            draft.with_parents(path, |draft| draft.hard_link(&existing.image_path_bytes(), path))
        })
    }

    /// Makes a device, a named pipe or a socket.
    ///
    /// # Errors
    ///
    /// If the name is taken or invalid.
    pub fn make_node(&mut self, path: impl AsImagePath, node: SpecialFile) -> Result<()> {
        let (mode, kind) = match node {
            SpecialFile::CharacterDevice(device) => (0o600, NodeKind::CharDevice(device)),
            SpecialFile::BlockDevice(device) => (0o600, NodeKind::BlockDevice(device)),
            SpecialFile::NamedPipe => (0o644, NodeKind::Fifo),
            SpecialFile::Socket => (0o644, NodeKind::Socket),
        };
        self.listed(|draft| draft.create_with_parents(&path.image_path_bytes(), mode, kind))
    }

    /// Lets `change` set the mode, owner or time of an entry.
    ///
    /// # Errors
    ///
    /// If there is no such entry.
    pub fn change_header(
        &mut self,
        path: impl AsImagePath,
        change: impl FnOnce(&mut NodeHeader),
    ) -> Result<()> {
        self.listed(|draft| draft.change_header(&path.image_path_bytes(), change))
    }

    /// Adds or replaces an xattr.
    ///
    /// # Errors
    ///
    /// If there is no such entry, or the xattr is not [storable](Xattr::is_storable).
    pub fn set_xattr(&mut self, path: impl AsImagePath, xattr: Xattr) -> Result<()> {
        self.listed(|draft| draft.set_xattr(&path.image_path_bytes(), xattr))
    }

    /// Removes an xattr.
    ///
    /// # Errors
    ///
    /// If there is no such entry or xattr.
    pub fn remove_xattr(&mut self, path: impl AsImagePath, name: impl AsRef<[u8]>) -> Result<()> {
        self.listed(|draft| draft.remove_xattr(&path.image_path_bytes(), name.as_ref()))
    }
}
