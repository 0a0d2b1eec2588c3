//! Looking at the entries of a [`FilesystemWriter`], and changing their attributes.

use std::path::{Path, PathBuf};

use super::FilesystemWriter;
use crate::error::{BackhandError, Result};
use crate::model::name::{self, Namespace};
use crate::model::{Device, FileType, NodeHeader, Xattr};
use crate::tree::{NodeId, NodeKind, Tree};

/// An entry of a [`FilesystemWriter`].
#[derive(Clone, Copy)]
pub struct WriterEntry<'w> {
    tree: &'w Tree<'w>,
    id: NodeId,
}

impl<'w> WriterEntry<'w> {
    /// The type.
    pub fn file_type(&self) -> FileType {
        self.tree[self.id].kind.file_type()
    }

    /// Mode, owner and time.
    pub fn header(&self) -> NodeHeader {
        self.tree[self.id].header
    }

    /// The length of a regular file.
    pub fn file_len(&self) -> Option<u64> {
        self.tree[self.id].content().map(|content| content.size())
    }

    /// The target of a symbolic link.
    pub fn link_target(&self) -> Option<PathBuf> {
        self.tree.link_target(&self.id).map(|target| name::path_of(target).into_owned())
    }

    /// The number of a block or character device.
    pub fn device(&self) -> Option<Device> {
        match self.tree[self.id].kind {
            NodeKind::BlockDevice(device) | NodeKind::CharDevice(device) => Some(device),
            _ => None,
        }
    }

    /// The extended attributes.
    pub fn xattrs(&self) -> &'w [Xattr] {
        self.tree.xattr_sets.get(self.tree[self.id].xattrs)
    }

    /// A value that two entries of one writer share exactly when they are the same inode.
    pub fn id(&self) -> u64 {
        self.id.index() as u64
    }

    /// The names and entries of a directory, in order; nothing for any other type.
    pub fn children(&self) -> impl Iterator<Item = (&'w [u8], WriterEntry<'w>)> + use<'w> {
        let tree = self.tree;
        tree[self.id]
            .entries()
            .into_iter()
            .flatten()
            .map(move |(name, &id)| (&**name, Self { tree, id }))
    }
}

/// An entry whose attributes can be changed. Its hard links see each change.
pub struct WriterEntryMut<'w, 'a> {
    tree: &'w mut Tree<'a>,
    id: NodeId,
}

impl WriterEntryMut<'_, '_> {
    /// The entry as it is now.
    pub fn get(&self) -> WriterEntry<'_> {
        WriterEntry { tree: self.tree, id: self.id }
    }

    /// Mode, owner and time.
    pub fn header_mut(&mut self) -> &mut NodeHeader {
        &mut self.tree[self.id].header
    }

    /// Adds or replaces an xattr. Fails if it is not [storable](Xattr::is_storable).
    pub fn set_xattr(&mut self, xattr: Xattr) -> Result<()> {
        self.tree[self.id].xattrs = self.tree.xattr_sets.with(self.tree[self.id].xattrs, xattr)?;
        Ok(())
    }

    /// Removes the xattrs that `keep` does not accept.
    pub fn retain_xattrs(&mut self, keep: impl FnMut(&Xattr) -> bool) {
        self.tree[self.id].xattrs = self.tree.xattr_sets.filtered(self.tree[self.id].xattrs, keep);
    }

    /// New content of a higher priority is stored first. The default is 0.
    pub fn set_priority(&mut self, priority: i16) {
        self.tree[self.id].priority = priority;
    }
}

/// None of these follows a link in the last component of a path.
impl<'a> FilesystemWriter<'a> {
    /// The entry at `path`.
    pub fn entry(&self, path: impl AsRef<Path>) -> Result<WriterEntry<'_>> {
        let id = self.tree.find(name::bytes_of(path.as_ref()), false);
        Ok(WriterEntry { tree: &self.tree, id: id.map_err(|error| error.for_path(path))? })
    }

    /// The entry at `path`, for changing.
    pub fn entry_mut(&mut self, path: impl AsRef<Path>) -> Result<WriterEntryMut<'_, 'a>> {
        let id = self.entry(path)?.id;
        Ok(WriterEntryMut { tree: &mut self.tree, id })
    }

    /// Calls `visitor` with `path` and every name below it, in path order.
    pub fn visit(
        &self,
        path: impl AsRef<Path>,
        mut visitor: impl FnMut(&Path, WriterEntry<'_>),
    ) -> Result<()> {
        let mut walk = self.tree.walk(self.entry(&path)?.id, name::bytes_of(path.as_ref()));
        while let Some(id) = walk.next() {
            visitor(&name::path_of(walk.path()), WriterEntry { tree: &self.tree, id });
        }
        Ok(())
    }

    /// Calls `visitor` once with each inode at and below `path`, however many names it has.
    pub fn visit_mut(
        &mut self,
        path: impl AsRef<Path>,
        mut visitor: impl FnMut(WriterEntryMut<'_, 'a>) -> Result<()>,
    ) -> Result<()> {
        let mut ids: Vec<NodeId> = self.tree.walk(self.entry(path)?.id, b"").collect();
        ids.sort_unstable();
        ids.dedup();
        ids.into_iter().try_for_each(|id| {
            let outcome = visitor(WriterEntryMut { tree: &mut self.tree, id });
            outcome.map_err(|error| error.for_path(self.tree.path_of(id)))
        })
    }

    /// Sets the permission bits.
    pub fn set_mode(&mut self, path: impl AsRef<Path>, mode: u16) -> Result<()> {
        self.entry_mut(path).map(|mut entry| entry.header_mut().permissions = mode)
    }

    /// Sets owner and group.
    pub fn set_owner(&mut self, path: impl AsRef<Path>, uid: u32, gid: u32) -> Result<()> {
        let mut entry = self.entry_mut(path)?;
        let header = entry.header_mut();
        (header.uid, header.gid) = (uid, gid);
        Ok(())
    }

    /// Sets the modification time.
    pub fn set_mtime(&mut self, path: impl AsRef<Path>, mtime: u32) -> Result<()> {
        self.entry_mut(path).map(|mut entry| entry.header_mut().mtime = mtime)
    }

    /// Adds or replaces an xattr.
    pub fn set_xattr(
        &mut self,
        path: impl AsRef<Path>,
        name: impl AsRef<[u8]>,
        value: impl AsRef<[u8]>,
    ) -> Result<()> {
        let xattr = Xattr::new(name.as_ref(), value.as_ref());
        self.entry_mut(&path)?.set_xattr(xattr).map_err(|error| error.for_path(path))
    }

    /// Removes an xattr, which must be there.
    pub fn remove_xattr(&mut self, path: impl AsRef<Path>, name: impl AsRef<[u8]>) -> Result<()> {
        let (mut entry, name) = (self.entry_mut(&path)?, name.as_ref());
        if entry.get().xattrs().iter().all(|xattr| xattr.name != name) {
            let fault = format!("there is no xattr {}", name.escape_ascii());
            return Err(BackhandError::invalid(fault).for_path(path));
        }
        entry.retain_xattrs(|xattr| xattr.name != name);
        Ok(())
    }
}
