//! Adding, replacing, moving and removing the entries of a [`FilesystemWriter`].

use std::io::Read;
use std::path::Path;

use super::FilesystemWriter;
use crate::draft::FileContent;
use crate::error::Result;
use crate::model::{AsImagePath, NodeHeader};
use crate::tree::NodeKind;

/// Paths count from the root of the image, with or without a leading `/`, and links on the way to
/// one resolve inside the image. A new entry's parent must exist and its name must be free. No
/// change touches the time of a parent directory.
impl<'a> FilesystemWriter<'a> {
    fn push(&mut self, path: impl AsImagePath, header: NodeHeader, kind: NodeKind) -> Result<()> {
        self.draft.create(&path.image_path_bytes(), header, |_| Ok(kind))
    }

    /// Adds a file with all that `reader` has. It is read at once, and kept in memory or in a
    /// [temporary file](Self::set_spool_directory); long runs of zeros take no room.
    ///
    /// # Errors
    ///
    /// As for [`push_dir`](Self::push_dir), and if `reader` or the temporary file fails.
    pub fn push_file(
        &mut self,
        mut reader: impl Read,
        path: impl AsImagePath,
        header: NodeHeader,
    ) -> Result<()> {
        self.draft.create(&path.image_path_bytes(), header, |draft| {
            draft.tree.content_from(&mut reader).map(NodeKind::File)
        })
    }

    /// Adds a file whose content may be read or produced only when writing.
    ///
    /// # Errors
    ///
    /// As for [`push_dir`](Self::push_dir).
    pub fn push_content(
        &mut self,
        content: FileContent<'a>,
        path: impl AsImagePath,
        header: NodeHeader,
    ) -> Result<()> {
        self.draft.create(&path.image_path_bytes(), header, |draft| {
            draft.adopt(content).map(NodeKind::File)
        })
    }

    /// Adds a file of the host. It is read when writing, and must not change until then.
    ///
    /// # Errors
    ///
    /// As for [`push_dir`](Self::push_dir), and if `source` cannot be opened.
    pub fn push_file_from_path(
        &mut self,
        source: impl AsRef<Path>,
        path: impl AsImagePath,
        header: NodeHeader,
    ) -> Result<()> {
        self.draft.create(&path.image_path_bytes(), header, |draft| {
            draft.tree.content_at(source.as_ref()).map(NodeKind::File)
        })
    }

    /// Adds a symbolic link at `path` that points to `target`.
    ///
    /// # Errors
    ///
    /// As for [`push_dir`](Self::push_dir), and if `target` is empty, over 4,095 bytes or has a NUL.
    pub fn push_symlink(
        &mut self,
        target: impl AsImagePath,
        path: impl AsImagePath,
        header: NodeHeader,
    ) -> Result<()> {
        self.draft.create(&path.image_path_bytes(), header, |_| {
            NodeKind::symlink(&target.image_path_bytes())
        })
    }

    /// Adds an empty directory.
    ///
    /// # Errors
    ///
    /// If the parent is missing, or the name is taken or invalid.
    pub fn push_dir(&mut self, path: impl AsImagePath, header: NodeHeader) -> Result<()> {
        self.push(path, header, NodeKind::empty_dir())
    }

    /// Adds whichever directories of `path` are missing. Those that exist stay as they are.
    ///
    /// # Errors
    ///
    /// If something on the way is no directory, or a name is invalid.
    pub fn push_dir_all(&mut self, path: impl AsImagePath, header: NodeHeader) -> Result<()> {
        self.draft.create_dirs(&path.image_path_bytes(), header)
    }

    /// Adds a named pipe.
    ///
    /// # Errors
    ///
    /// As for [`push_dir`](Self::push_dir).
    pub fn push_fifo(&mut self, path: impl AsImagePath, header: NodeHeader) -> Result<()> {
        self.push(path, header, NodeKind::Fifo)
    }

    /// Adds a socket.
    ///
    /// # Errors
    ///
    /// As for [`push_dir`](Self::push_dir).
    pub fn push_socket(&mut self, path: impl AsImagePath, header: NodeHeader) -> Result<()> {
        self.push(path, header, NodeKind::Socket)
    }

    /// Adds a character device; [`Device`](crate::Device) makes the number.
    ///
    /// # Errors
    ///
    /// As for [`push_dir`](Self::push_dir).
    pub fn push_char_device(
        &mut self,
        device_number: u32,
        path: impl AsImagePath,
        header: NodeHeader,
    ) -> Result<()> {
        self.push(path, header, NodeKind::CharDevice(device_number.into()))
    }

    /// Adds a block device; [`Device`](crate::Device) makes the number.
    ///
    /// # Errors
    ///
    /// As for [`push_dir`](Self::push_dir).
    pub fn push_block_device(
        &mut self,
        device_number: u32,
        path: impl AsImagePath,
        header: NodeHeader,
    ) -> Result<()> {
        self.push(path, header, NodeKind::BlockDevice(device_number.into()))
    }

    /// Makes `path` another name of `existing`, which is not followed and is no directory.
    ///
    /// # Errors
    ///
    /// As for [`push_dir`](Self::push_dir), and if `existing` is missing or a directory.
    pub fn push_hard_link(
        &mut self,
        existing: impl AsImagePath,
        path: impl AsImagePath,
    ) -> Result<()> {
        self.draft.hard_link(&existing.image_path_bytes(), &path.image_path_bytes())
    }

    /// Gives the regular file that `path` leads to new content. It keeps its mode, owner, time and
    /// xattrs, and all its hard links see the change.
    ///
    /// # Errors
    ///
    /// If `path` leads to no regular file, or `reader` or the temporary file fails.
    pub fn replace_file(&mut self, path: impl AsImagePath, mut reader: impl Read) -> Result<()> {
        self.draft.set_content(&path.image_path_bytes(), |tree| tree.content_from(&mut reader))
    }

    /// The same as [`replace_file`](Self::replace_file), with a file of the host. Like every method
    /// that takes one, it has the `source` first.
    ///
    /// # Errors
    ///
    /// If `path` leads to no regular file, or `source` cannot be opened.
    pub fn replace_content_from(
        &mut self,
        source: impl AsRef<Path>,
        path: impl AsImagePath,
    ) -> Result<()> {
        self.draft.set_content(&path.image_path_bytes(), |tree| tree.content_at(source.as_ref()))
    }

    /// [`replace_content_from`](Self::replace_content_from), with the arguments the other way round.
    ///
    /// # Errors
    ///
    /// As for that method.
    #[deprecated(
        note = "its arguments are the reverse of `push_file_from_path`'s: use `replace_content_from(source, path)`"
    )]
    pub fn replace_file_from_path(
        &mut self,
        path: impl AsImagePath,
        source: impl AsRef<Path>,
    ) -> Result<()> {
        self.replace_content_from(source, path)
    }

    /// Removes an entry, and all that is below it. Other hard links to it remain.
    ///
    /// # Errors
    ///
    /// If there is no such entry, or it is the root.
    pub fn remove(&mut self, path: impl AsImagePath) -> Result<()> {
        self.draft.remove(&path.image_path_bytes())
    }

    /// Moves an entry as [`std::fs::rename`] does on Unix.
    ///
    /// # Errors
    ///
    /// If `from` or the parent of `to` is missing, what is at `to` cannot be replaced, or a directory
    /// would go into itself.
    pub fn rename(&mut self, from: impl AsImagePath, to: impl AsImagePath) -> Result<()> {
        self.draft.rename(&from.image_path_bytes(), &to.image_path_bytes())
    }
}
