//! The inode table and the directory table, which refer to each other.

use super::directories::WrittenListing;
use super::inode_order::InodeOrder;
use super::metadata::MetadataTable;
use super::placements::Placements;
use super::plan::WritePlan;
use super::xattrs::XattrTable;
use crate::error::{BackhandError, Result};
use crate::format::InodeRecord;
use crate::format::directory::EntryRecord;
use crate::format::tables::put_integer;
use crate::model::Body;
use crate::parallel::Pool;
use crate::tree::{NodeId, NodeKind, Tree};

pub(super) struct InodeTables<'p, 't> {
    tree: &'t Tree<'t>,
    plan: &'t WritePlan,
    order: &'p InodeOrder,
    pub table: MetadataTable<'p, 't>,
    pub directories: MetadataTable<'p, 't>,
    pub xattrs: XattrTable,
    /// The place in the table of each inode, in the order of their numbers.
    pub places: Vec<u64>,
}

impl<'p, 't> InodeTables<'p, 't> {
    pub fn build(
        tree: &'t Tree<'t>,
        plan: &'t WritePlan,
        order: &'p InodeOrder,
        placed: &Placements,
        pool: &'p Pool<'t>,
    ) -> Result<Self> {
        let table = || MetadataTable::new(plan, plan.layout.compress_inodes, pool);
        let xattrs = XattrTable::default();
        let places = Vec::with_capacity(order.inode_count as usize);
        let mut it =
            Self { tree, plan, order, table: table(), directories: table(), xattrs, places };
        let at = |id| move |error: BackhandError| error.for_path(tree.path_of(id));
        for &id in &order.leaves {
            it.write_leaf(id, placed).map_err(at(id))?;
        }
        for round in &order.rounds {
            let listings = round.iter().map(|&(id, _)| it.write_listing(id).map_err(at(id)));
            let listings: Vec<WrittenListing> = listings.collect::<Result<_>>()?;
            for (&(id, parent), listing) in round.iter().zip(listings) {
                it.write_directory(id, parent, listing).map_err(at(id))?;
            }
        }
        Ok(it)
    }

    fn write_inode(&mut self, id: NodeId, body: Body) -> Result<()> {
        self.tree.cancellation.check()?;
        let node = &self.tree[id];
        let (uid_index, gid_index) = self.order.ids.indexes(node.header.uid, node.header.gid);
        let record = InodeRecord {
            permissions: node.header.permissions & 0o7777,
            mtime: Some(node.header.mtime),
            number: self.order.numbers[id.index()],
            links: self.order.links[id.index()],
            xattr_index: self
                .plan
                .layout
                .xattrs
                .then(|| self.xattrs.index_of(node.xattrs))
                .flatten(),
            extended: false,
            uid_index,
            gid_index,
            body,
        };
        self.places.push(self.table.len());
        self.plan.kind.dialect.write_inode(&mut self.table.pending, &record)?;
        self.table.submit_full_blocks()
    }

    fn write_leaf(&mut self, id: NodeId, placed: &Placements) -> Result<()> {
        let body = match &self.tree[id].kind {
            NodeKind::File(content) => return self.write_file(id, content.size(), placed),
            NodeKind::Symlink(target) => Body::Symlink(target.clone()),
            NodeKind::BlockDevice(device) => Body::BlockDevice(*device),
            NodeKind::CharDevice(device) => Body::CharDevice(*device),
            NodeKind::Fifo => Body::Fifo,
            NodeKind::Socket => Body::Socket,
            NodeKind::Dir(_) => return Err(BackhandError::NotAFile),
        };
        self.write_inode(id, body)
    }

    fn write_file(&mut self, id: NodeId, size: u64, placed: &Placements) -> Result<()> {
        let (file, words) = placed.body_of(id, size, self.plan.block_size);
        self.write_inode(id, Body::File(file))?;
        for word in words {
            put_integer(&mut self.table.pending, (*word).into(), 4, self.plan.kind.dialect.endian);
            self.table.submit_full_blocks()?;
        }
        Ok(())
    }

    fn write_listing(&mut self, id: NodeId) -> Result<WrittenListing> {
        let entries = self.tree[id].entries().into_iter().flatten().map(|(name, &child)| {
            let number = self.order.numbers[child.index()];
            let reference = self.table.reference(self.places[number as usize - 1])?;
            let file_type = self.tree[child].kind.file_type();
            Ok((&**name, EntryRecord { reference, number, file_type, name_len: name.len() }))
        });
        WrittenListing::write(&mut self.directories, &self.plan.kind.dialect, entries)
    }

    fn write_directory(
        &mut self,
        id: NodeId,
        parent: Option<NodeId>,
        listing: WrittenListing,
    ) -> Result<()> {
        // By convention the root's parent is one beyond the last inode.
        let parent = parent.map_or(self.order.inode_count + 1, |it| self.order.numbers[it.index()]);
        let (body, index) =
            listing.describe(&mut self.directories, &self.plan.kind.dialect, parent)?;
        self.write_inode(id, Body::Dir(body))?;
        self.table.pending.extend(index);
        Ok(())
    }
}
