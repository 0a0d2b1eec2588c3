//! Inodes by their ids. An id is the reference that the format uses: the position of a metadata block
//! within the inode table, shifted left by 16, and the inode's offset within what that expands to.

use super::{Cursor, Image};
use crate::error::{BackhandError, Damage, Result};
use crate::model::{ABSENT, MetaPosition, Metadata, NodeHeader};

impl<'a> Image<'a> {
    /// The root directory.
    ///
    /// # Errors
    ///
    /// If its inode cannot be read.
    pub fn root(&self) -> Result<Metadata> {
        let root = self.inode(self.0.superblock.root_inode)?;
        if !root.is_dir() {
            return Err(BackhandError::damaged(Damage::Inode, "the root is not a directory"));
        }
        Ok(root)
    }

    /// The inode whose [`Metadata::id`] is `id`. With [`child`](Self::child), [`children`](Self::children)
    /// and [`read_at`](Self::read_at), it serves a filesystem without any path.
    ///
    /// ```
    /// # let path = concat!(env!("CARGO_MANIFEST_DIR"), "/test-assets/firmware.bin");
    /// let image = backhand::Image::open(path)?;
    /// let id = image.child(&image.root()?, b"etc")?.id();
    /// assert!(image.inode(id)?.is_dir());
    /// # Ok::<(), backhand::BackhandError>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the inode cannot be read. An id that this image did not give is mostly reported as damage.
    pub fn inode(&self, id: u64) -> Result<Metadata> {
        self.read_inode(&mut self.inode_cursor(), id)
    }

    /// Reads through `cursor`, which saves a look-up in the cache when inodes lie close together.
    ///
    /// This and its callers up to the walk are inlined: returning a `Metadata` through each of them would
    /// cost as much as parsing it.
    #[inline(always)]
    pub(crate) fn read_inode(&self, cursor: &mut Cursor<'a>, reference: u64) -> Result<Metadata> {
        let superblock = &self.0.superblock;
        let position = MetaPosition::of(superblock.inode_table, reference);
        if position.block >= superblock.dir_table {
            return Err(BackhandError::damaged(
                Damage::Inode,
                "an inode lies outside the inode table",
            ));
        }
        cursor.seek(position);
        let record = self.dialect().read_inode(cursor).map_err(|error| error.at(position.block))?;
        // An inode holds no uid or gid, only their indexes in the id table.
        let ids = self.ids()?;
        let (uid, gid) = ids.owner(record.uid_index, record.gid_index)?;
        // A file whose owner is unknown must not become setuid root.
        let permissions = record.permissions & if ids.are_lost { !0o6000 } else { !0 };
        let mtime = record.mtime.unwrap_or(superblock.mod_time);
        Ok(Metadata {
            reference,
            number: record.number,
            links: record.links,
            header: NodeHeader::new(permissions, uid, gid, mtime),
            // Writers from before xattrs left zero in this field, so Linux ignores it if there is no table.
            xattr_index: record.xattr_index.filter(|_| superblock.xattr_table != ABSENT),
            extended: record.extended,
            body: record.body,
            trailer: cursor.position(),
        })
    }

    /// A cursor for [`read_inode`](Self::read_inode).
    pub(crate) fn inode_cursor(&self) -> Cursor<'a> {
        self.cursor(MetaPosition::default(), "an inode")
    }
}
