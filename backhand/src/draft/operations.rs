//! The operations that need nothing from the host.

use std::path::Path;

use super::Editor;
use super::change::{Attributes, Change, ChangeKind};
use crate::error::{BackhandError, Result};
use crate::escape::escape;
use crate::model::{Device, NodeHeader, Xattr, name};
use crate::tree::{NodeId, NodeKind, TreeNode};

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

/// None of these follows a link in the last component of a path.
impl Editor<'_> {
    fn at<T>(
        &mut self,
        path: impl AsRef<Path>,
        change: impl FnOnce(&mut Self, &[u8]) -> Result<T>,
    ) -> Result<T> {
        change(self, name::bytes_of(path.as_ref())).map_err(|error| error.for_path(path))
    }

    /// Removes an entry and all that is below it.
    pub fn remove(&mut self, path: impl AsRef<Path>) -> Result<()> {
        self.at(path, |editor, path| {
            let (path, _) = editor.locate(path, false)?;
            let node = editor.writer.tree.remove(&path)?;
            editor.record_tree(ChangeKind::Removed, &path, node);
            Ok(())
        })
    }

    /// Moves an entry as [`std::fs::rename`] does on Unix, or into a `to` that ends in `/`.
    pub fn rename(&mut self, from: impl AsRef<Path>, to: impl AsRef<Path>) -> Result<()> {
        let (from, _) = self.at(from, |editor, from| editor.locate(from, false))?;
        self.at(to, |editor, to| {
            let own_name = name::components(&from).next_back().filter(|_| to.ends_with(b"/"));
            let to = editor.place(&[to, own_name.unwrap_or_default()].concat())?;
            let replaced = editor.writer.tree.find(&to, false);
            editor.writer.tree.rename(&from, &to)?;
            if from != to {
                replaced
                    .into_iter()
                    .for_each(|it| editor.record_tree(ChangeKind::Removed, &to, it));
                let detail = format!("from {}", escape(&from));
                editor.changes.push(Change::new(ChangeKind::Moved, &to, detail));
            }
            Ok(())
        })
    }

    /// Makes a directory of mode 755, and its missing parents. One that exists stays as it is.
    pub fn create_dir_all(&mut self, path: impl AsRef<Path>) -> Result<()> {
        self.at(path, |editor, path| match editor.writer.tree.find(path, true) {
            Ok(node) if editor.writer.tree[node].entries().is_some() => Ok(()),
            _ => {
                let path = editor.make_parents(path)?;
                editor.create(&path, 0o755, NodeKind::empty_dir())
            }
        })
    }

    /// Makes a symbolic link at `path` that points to `target`.
    pub fn symlink(&mut self, target: impl AsRef<Path>, path: impl AsRef<Path>) -> Result<()> {
        let target = name::bytes_of(target.as_ref());
        self.at(path, |editor, path| editor.create(path, 0o777, NodeKind::symlink(target)?))
    }

    /// Makes `path` another name of `existing`.
    pub fn hard_link(&mut self, existing: impl AsRef<Path>, path: impl AsRef<Path>) -> Result<()> {
        let (_, node) = self.at(existing, |editor, existing| editor.locate(existing, false))?;
        self.at(path, |editor, path| {
            let path = editor.place(path)?;
            editor.writer.tree.hard_link(node, &path)?;
            editor.record_tree(ChangeKind::Added, &path, node);
            Ok(())
        })
    }

    /// Makes a device, a named pipe or a socket.
    pub fn make_node(&mut self, path: impl AsRef<Path>, node: SpecialFile) -> Result<()> {
        let (mode, kind) = match node {
            SpecialFile::CharacterDevice(device) => (0o600, NodeKind::CharDevice(device)),
            SpecialFile::BlockDevice(device) => (0o600, NodeKind::BlockDevice(device)),
            SpecialFile::NamedPipe => (0o644, NodeKind::Fifo),
            SpecialFile::Socket => (0o644, NodeKind::Socket),
        };
        self.at(path, |editor, path| editor.create(path, mode, kind))
    }

    fn create(&mut self, path: &[u8], mode: u16, kind: NodeKind) -> Result<()> {
        let (path, header) = (self.place(path)?, self.new_header(mode));
        let node = self.writer.tree.insert(&path, TreeNode::new(header, kind))?;
        self.record_tree(ChangeKind::Added, &path, node);
        Ok(())
    }

    /// Lets `change` set the mode, owner or time of an entry.
    pub fn change_header(
        &mut self,
        path: impl AsRef<Path>,
        change: impl FnOnce(&mut NodeHeader),
    ) -> Result<()> {
        self.change_attributes(path, |_, attributes| {
            change(&mut attributes.header);
            Ok(())
        })
    }

    /// Adds or replaces an xattr.
    pub fn set_xattr(&mut self, path: impl AsRef<Path>, xattr: Xattr) -> Result<()> {
        self.change_attributes(path, |editor, attributes| {
            attributes.xattrs = editor.writer.tree.xattr_sets.with(attributes.xattrs, xattr)?;
            Ok(())
        })
    }

    /// Removes an xattr, which must be there.
    pub fn remove_xattr(&mut self, path: impl AsRef<Path>, name: impl AsRef<[u8]>) -> Result<()> {
        let name = name.as_ref();
        self.change_attributes(path, |editor, Attributes { xattrs, .. }| {
            let rest = editor.writer.tree.xattr_sets.filtered(*xattrs, |xattr| xattr.name != name);
            if std::mem::replace(xattrs, rest) == rest {
                let fault = format!("there is no xattr {}", name.escape_ascii());
                return Err(BackhandError::invalid(fault));
            }
            Ok(())
        })
    }

    fn change_attributes(
        &mut self,
        path: impl AsRef<Path>,
        change: impl FnOnce(&mut Self, &mut Attributes) -> Result<()>,
    ) -> Result<()> {
        self.at(path, |editor, path| {
            let (path, node) = editor.locate(path, false)?;
            let mut attributes = Attributes::of(&editor.writer.tree[node]);
            change(editor, &mut attributes)?;
            editor.set_attributes(node, &path, attributes);
            Ok(())
        })
    }

    pub(super) fn set_attributes(&mut self, node: NodeId, path: &[u8], new: Attributes) {
        let detail = Attributes::of(&self.writer.tree[node]).difference(new);
        new.apply(&mut self.writer.tree[node]);
        if !detail.is_empty() {
            self.record_inode(node, Change::new(ChangeKind::Changed, path, detail));
        }
    }

    /// Records a change that all names of `node` see.
    pub(super) fn record_inode(&mut self, node: NodeId, change: Change) {
        if self.writer.tree[node].entries().is_none() {
            // New content says more than a new mode.
            let known = self.changed_inodes.entry(node).or_insert_with(|| change.clone());
            if change.kind() == ChangeKind::Replaced {
                known.clone_from(&change);
            }
        }
        self.changes.push(change);
    }

    pub(super) fn record_tree(&mut self, kind: ChangeKind, path: &[u8], node: NodeId) {
        self.changes.push(Change::of_tree(kind, path, &self.writer.tree, node));
    }
}
