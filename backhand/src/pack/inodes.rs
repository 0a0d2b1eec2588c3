//! The inode table and the directory table, which refer to each other.

use super::directories::WrittenListing;
use super::inode_order::{InodeOrder, OrderedDirectory};
use super::metadata::MetadataTable;
use super::placements::Placements;
use super::plan::WritePlan;
use super::sink::CountingSink;
use super::xattrs::XattrTable;
use crate::error::{BackhandError, Result};
use crate::format::InodeRecord;
use crate::format::directory::EntryRecord;
use crate::format::tables::put_integer;
use crate::model::Body;
use crate::parallel::Pool;
use crate::tree::{Content, NodeId, NodeKind, Tree};

pub(super) struct InodeTables<'p, 't> {
    tree: &'t Tree<'t>,
    plan: &'t WritePlan,
    order: &'p InodeOrder,
    pub table: MetadataTable<'p, 't>,
    pub directories: MetadataTable<'p, 't>,
    pub xattrs: XattrTable,
    /// The place in the table of each inode, in the order of their numbers.
    pub places: Places,
}

/// Ascending numbers in four bytes each.
#[derive(Default)]
pub(super) struct Places {
    low_halves: Vec<u32>,
    /// Each index at which the high half grows by one.
    carries: Vec<usize>,
}

impl Places {
    fn push(&mut self, place: u64) {
        self.carries.resize((place >> 32) as usize, self.low_halves.len());
        self.low_halves.push(place as u32);
    }

    /// The place of the inode of this number.
    pub fn of(&self, number: u32) -> u64 {
        let index = number as usize - 1;
        let high = self.carries.partition_point(|carry| *carry <= index);
        (high as u64) << 32 | u64::from(self.low_halves[index])
    }
}

#[test]
fn places_pass_four_gibibytes() {
    let all = [0, 5, u32::MAX.into(), 1 << 32, 3 << 32 | 7, 3 << 32 | 9];
    let mut places = Places::default();
    all.iter().for_each(|place| places.push(*place));
    assert_eq!([1, 2, 3, 4, 5, 6].map(|number| places.of(number)), all);
}

impl<'p, 't> InodeTables<'p, 't> {
    pub fn build(
        tree: &'t Tree<'t>,
        plan: &'t WritePlan,
        order: &'p InodeOrder,
        leaves: Vec<NodeId>,
        placed: &Placements,
        pool: &'p Pool<'t>,
        out: &mut CountingSink<'_>,
    ) -> Result<Self> {
        let table = || MetadataTable::new(plan, plan.layout.compress_inodes, pool);
        let xattrs = XattrTable::default();
        let low_halves = Vec::with_capacity(order.inode_count as usize);
        let places = Places { low_halves, carries: Vec::new() };
        let mut it =
            Self { tree, plan, order, table: table(), directories: table(), xattrs, places };
        let at = |id| move |error: BackhandError| error.for_path(tree.path_of(id));
        for batch in leaves.chunks(1024) {
            batch.iter().try_for_each(|&id| it.write_leaf(id, placed).map_err(at(id)))?;
            it.table.write_finished(out)?;
        }
        // The listings need the memory.
        drop(leaves);
        for round in &order.rounds {
            let listings = round.iter().map(|dir| it.write_listing(dir.id).map_err(at(dir.id)));
            let listings: Vec<WrittenListing> = listings.collect::<Result<_>>()?;
            for (directory, listing) in round.iter().zip(listings) {
                it.write_directory(directory, listing).map_err(at(directory.id))?;
            }
        }
        Ok(it)
    }

    fn write_inode(&mut self, id: NodeId, links: u32, body: Body) -> Result<()> {
        self.tree.cancellation.check()?;
        let node = &self.tree[id];
        let (uid_index, gid_index) = self.order.ids.indexes(node.header.uid, node.header.gid);
        let record = InodeRecord {
            permissions: node.header.permissions & 0o7777,
            mtime: Some(node.header.mtime),
            number: self.order.numbers[id.index()],
            links,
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
            NodeKind::File(content) => return self.write_file(id, content, placed),
            NodeKind::Symlink(target) => Body::Symlink(target[..].into()),
            NodeKind::BlockDevice(device) => Body::BlockDevice(*device),
            NodeKind::CharDevice(device) => Body::CharDevice(*device),
            NodeKind::Fifo => Body::Fifo,
            NodeKind::Socket => Body::Socket,
            NodeKind::Dir(_) => return Err(BackhandError::NotAFile),
        };
        self.write_inode(id, self.order.links(id), body)
    }

    fn write_file(&mut self, id: NodeId, content: &Content, placed: &Placements) -> Result<()> {
        let (file, words) = placed.body_of(id, content, self.plan.block_size);
        self.write_inode(id, self.order.links(id), Body::File(file))?;
        for word in words {
            put_integer(&mut self.table.pending, (*word).into(), 4, self.plan.kind.dialect.endian);
            self.table.submit_full_blocks()?;
        }
        Ok(())
    }

    fn write_listing(&mut self, id: NodeId) -> Result<WrittenListing> {
        let entries = self.tree[id].entries().into_iter().flatten().map(|(name, child)| {
            let number = self.order.numbers[child.index()];
            let reference = self.table.reference(self.places.of(number))?;
            let file_type = self.tree[child].kind.file_type();
            Ok((name, EntryRecord { reference, number, file_type, name_len: name.len() }))
        });
        WrittenListing::write(&mut self.directories, &self.plan.kind.dialect, entries)
    }

    fn write_directory(
        &mut self,
        &OrderedDirectory { id, parent, links }: &OrderedDirectory,
        listing: WrittenListing,
    ) -> Result<()> {
        // By convention the root's parent is one beyond the last inode.
        let parent = parent.map_or(self.order.inode_count + 1, |it| self.order.numbers[it.index()]);
        let (body, index) =
            listing.describe(&mut self.directories, &self.plan.kind.dialect, parent)?;
        self.write_inode(id, links, Body::Dir(body))?;
        self.table.pending.extend(index);
        Ok(())
    }
}
