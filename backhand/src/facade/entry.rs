//! Looking at the entries of a [`FilesystemWriter`], and changing their attributes.

use std::path::{Path, PathBuf};

use super::FilesystemWriter;
use crate::error::Result;
use crate::model::name::{self, Namespace};
use crate::model::{AsImagePath, Device, FileType, ImagePath, NodeHeader, Xattr};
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
            .map(move |(name, id)| (name, Self { tree, id }))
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

    /// Adds or replaces an xattr.
    ///
    /// # Errors
    ///
    /// If it is not [storable](Xattr::is_storable).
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
    ///
    /// # Errors
    ///
    /// If there is no such entry.
    pub fn entry(&self, path: impl AsImagePath) -> Result<WriterEntry<'_>> {
        let id = self.draft.tree.find(&path.image_path_bytes(), false);
        Ok(WriterEntry {
            tree: &self.draft.tree,
            id: id.map_err(|error| error.for_entry(&path.image_path_bytes()))?,
        })
    }

    /// The entry at `path`, for changing.
    ///
    /// # Errors
    ///
    /// If there is no such entry.
    pub fn entry_mut(&mut self, path: impl AsImagePath) -> Result<WriterEntryMut<'_, 'a>> {
        let id = self.entry(path)?.id;
        Ok(WriterEntryMut { tree: &mut self.draft.tree, id })
    }

    /// Calls `visitor` with `path` and every name below it, in path order.
    ///
    /// # Errors
    ///
    /// If there is no such entry.
    pub fn visit(
        &self,
        path: impl AsImagePath,
        mut visitor: impl FnMut(&Path, WriterEntry<'_>),
    ) -> Result<()> {
        let mut walk = self.draft.tree.walk(
            self.entry(ImagePath::new(&path.image_path_bytes()))?.id,
            &path.image_path_bytes(),
        );
        while let Some(id) = walk.next() {
            visitor(&name::path_of(walk.path()), WriterEntry { tree: &self.draft.tree, id });
        }
        Ok(())
    }

    /// Calls `visitor` once with each inode at and below `path`, however many names it has.
    ///
    /// # Errors
    ///
    /// If there is no such entry, or `visitor` fails.
    pub fn visit_mut(
        &mut self,
        path: impl AsImagePath,
        mut visitor: impl FnMut(WriterEntryMut<'_, 'a>) -> Result<()>,
    ) -> Result<()> {
        let mut ids: Vec<NodeId> = self.draft.tree.walk(self.entry(path)?.id, b"").collect();
        ids.sort_unstable();
        ids.dedup();
        ids.into_iter().try_for_each(|id| {
            let outcome = visitor(WriterEntryMut { tree: &mut self.draft.tree, id });
            outcome.map_err(|error| error.for_path(self.draft.tree.path_of(id)))
        })
    }

    /// Sets the permission bits.
    ///
    /// # Errors
    ///
    /// If there is no such entry.
    pub fn set_mode(&mut self, path: impl AsImagePath, mode: u16) -> Result<()> {
        self.draft.change_header(&path.image_path_bytes(), |header| header.permissions = mode)
    }

    /// Sets owner and group.
    ///
    /// # Errors
    ///
    /// If there is no such entry.
    pub fn set_owner(&mut self, path: impl AsImagePath, uid: u32, gid: u32) -> Result<()> {
        self.draft.change_header(&path.image_path_bytes(), |header| {
            *header = NodeHeader { uid, gid, ..*header }
        })
    }

    /// Sets the modification time.
    ///
    /// # Errors
    ///
    /// If there is no such entry.
    pub fn set_mtime(&mut self, path: impl AsImagePath, mtime: u32) -> Result<()> {
        self.draft.change_header(&path.image_path_bytes(), |header| header.mtime = mtime)
    }

    /// Adds or replaces an xattr.
    ///
    /// # Errors
    ///
    /// If there is no such entry, or the xattr is not [storable](Xattr::is_storable).
    pub fn set_xattr(
        &mut self,
        path: impl AsImagePath,
        name: impl AsRef<[u8]>,
        value: impl AsRef<[u8]>,
    ) -> Result<()> {
        self.draft.set_xattr(&path.image_path_bytes(), Xattr::new(name.as_ref(), value.as_ref()))
    }

    /// Removes an xattr, which must be there.
    ///
    /// # Errors
    ///
    /// If there is no such entry or xattr.
    pub fn remove_xattr(&mut self, path: impl AsImagePath, name: impl AsRef<[u8]>) -> Result<()> {
        self.draft.remove_xattr(&path.image_path_bytes(), name.as_ref())
    }
}
