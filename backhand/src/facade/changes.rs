//! Adding, replacing, moving and removing the entries of a [`FilesystemWriter`].

use std::io::Read;
use std::path::Path;

use super::FilesystemWriter;
use crate::error::{BackhandError, Result};
use crate::model::{NodeHeader, name};
use crate::tree::{Content, NodeKind, Tree, TreeNode};

/// Paths count from the root of the image, with or without a leading `/`, and links on the way to
/// one resolve inside the image. A new entry's parent must exist and its name must be free. No
/// change touches the time of a parent directory.
impl<'a> FilesystemWriter<'a> {
    /// Runs `change` on the tree, and makes its error name `path`.
    pub(crate) fn at_path<T>(
        &mut self,
        path: impl AsRef<Path>,
        change: impl FnOnce(&mut Tree<'a>, &[u8]) -> Result<T>,
    ) -> Result<T> {
        change(&mut self.tree, name::bytes_of(path.as_ref())).map_err(|error| error.for_path(path))
    }

    fn push(
        &mut self,
        path: impl AsRef<Path>,
        header: NodeHeader,
        kind: impl FnOnce(&mut Tree<'a>) -> Result<NodeKind>,
    ) -> Result<()> {
        self.at_path(path, |tree, path| {
            let node = TreeNode::new(header, kind(tree)?);
            tree.insert(path, node).map(drop)
        })
    }

    /// Adds a file with all that `reader` has. It is read at once, and kept in memory or in a
    /// [temporary file](Self::set_spool_directory); long runs of zeros take no room.
    pub fn push_file(
        &mut self,
        mut reader: impl Read,
        path: impl AsRef<Path>,
        header: NodeHeader,
    ) -> Result<()> {
        self.push(path, header, |tree| tree.spool.keep(&mut reader).map(NodeKind::File))
    }

    /// Adds a file of the host. It is read when writing, and must not change until then.
    pub fn push_file_from_path(
        &mut self,
        source: impl AsRef<Path>,
        path: impl AsRef<Path>,
        header: NodeHeader,
    ) -> Result<()> {
        self.push(path, header, |tree| tree.content_at(source.as_ref()).map(NodeKind::File))
    }

    /// Adds a symbolic link at `path` that points to `target`.
    pub fn push_symlink(
        &mut self,
        target: impl AsRef<Path>,
        path: impl AsRef<Path>,
        header: NodeHeader,
    ) -> Result<()> {
        self.push(path, header, |_| NodeKind::symlink(name::bytes_of(target.as_ref())))
    }

    /// Adds an empty directory.
    pub fn push_dir(&mut self, path: impl AsRef<Path>, header: NodeHeader) -> Result<()> {
        self.push(path, header, |_| Ok(NodeKind::empty_dir()))
    }

    /// Adds whichever directories of `path` are missing. Those that exist stay as they are.
    pub fn push_dir_all(&mut self, path: impl AsRef<Path>, header: NodeHeader) -> Result<()> {
        self.at_path(path, |tree, path| tree.make_dirs(path, header).map(drop))
    }

    /// Adds a named pipe.
    pub fn push_fifo(&mut self, path: impl AsRef<Path>, header: NodeHeader) -> Result<()> {
        self.push(path, header, |_| Ok(NodeKind::Fifo))
    }

    /// Adds a socket.
    pub fn push_socket(&mut self, path: impl AsRef<Path>, header: NodeHeader) -> Result<()> {
        self.push(path, header, |_| Ok(NodeKind::Socket))
    }

    /// Adds a character device; [`Device`](crate::Device) makes the number.
    pub fn push_char_device(
        &mut self,
        device_number: u32,
        path: impl AsRef<Path>,
        header: NodeHeader,
    ) -> Result<()> {
        self.push(path, header, |_| Ok(NodeKind::CharDevice(device_number.into())))
    }

    /// Adds a block device; [`Device`](crate::Device) makes the number.
    pub fn push_block_device(
        &mut self,
        device_number: u32,
        path: impl AsRef<Path>,
        header: NodeHeader,
    ) -> Result<()> {
        self.push(path, header, |_| Ok(NodeKind::BlockDevice(device_number.into())))
    }

    /// Makes `path` another name of `existing`, which is not followed and is no directory.
    pub fn push_hard_link(
        &mut self,
        existing: impl AsRef<Path>,
        path: impl AsRef<Path>,
    ) -> Result<()> {
        let node = self.at_path(existing, |tree, path| tree.find(path, false))?;
        self.at_path(path, |tree, path| tree.hard_link(node, path))
    }

    fn replace(
        &mut self,
        path: impl AsRef<Path>,
        content: impl FnOnce(&mut Tree<'a>) -> Result<Content>,
    ) -> Result<()> {
        self.at_path(path, |tree, path| {
            let node = tree.find(path, true)?;
            tree[node].content().ok_or(BackhandError::NotAFile)?;
            tree[node].kind = NodeKind::File(content(tree)?);
            Ok(())
        })
    }

    /// Gives the regular file that `path` leads to new content. It keeps its mode, owner, time and
    /// xattrs, and all its hard links see the change.
    pub fn replace_file(&mut self, path: impl AsRef<Path>, mut reader: impl Read) -> Result<()> {
        self.replace(path, |tree| tree.spool.keep(&mut reader))
    }

    /// The same as [`replace_file`](Self::replace_file), with a file of the host.
    pub fn replace_file_from_path(
        &mut self,
        path: impl AsRef<Path>,
        source: impl AsRef<Path>,
    ) -> Result<()> {
        self.replace(path, |tree| tree.content_at(source.as_ref()))
    }

    /// Removes an entry, and all that is below it. Other hard links to it remain.
    pub fn remove(&mut self, path: impl AsRef<Path>) -> Result<()> {
        self.at_path(path, |tree, path| tree.remove(path).map(drop))
    }

    /// Moves an entry as [`std::fs::rename`] does on Unix.
    pub fn rename(&mut self, from: impl AsRef<Path>, to: impl AsRef<Path>) -> Result<()> {
        self.at_path(to, |tree, to| tree.rename(name::bytes_of(from.as_ref()), to))
    }
}
