//! The inode table and the directory table, which refer to each other.

use super::census::Census;
use super::data::Placed;
use super::directories::Listing;
use super::metadata::MetadataTable;
use super::settings::Recipe;
use super::xattrs::XattrTable;
use crate::error::{BackhandError, Result};
use crate::format::InodeRecord;
use crate::format::directory::EntryRecord;
use crate::format::tables::put_integer;
use crate::model::Body;
use crate::parallel::Pool;
use crate::tree::{NodeId, NodeKind, Tree};

pub(super) struct Inodes<'p, 't> {
    tree: &'t Tree<'t>,
    recipe: &'t Recipe,
    census: &'p Census,
    pub table: MetadataTable<'p, 't>,
    pub directories: MetadataTable<'p, 't>,
    pub xattrs: XattrTable,
    /// The place in the table of each inode, in the order of their numbers.
    pub places: Vec<u64>,
}

impl<'p, 't> Inodes<'p, 't> {
    pub fn build(
        tree: &'t Tree<'t>,
        recipe: &'t Recipe,
        census: &'p Census,
        placed: &Placed,
        pool: &'p Pool<'t>,
    ) -> Result<Self> {
        let table = || MetadataTable::new(recipe, recipe.layout.compress_inodes, pool);
        let (xattrs, places) =
            (XattrTable::default(), Vec::with_capacity(census.inode_count as usize));
        let mut it =
            Self { tree, recipe, census, table: table(), directories: table(), xattrs, places };
        let at = |id| move |error: BackhandError| error.for_path(tree.path_of(id));
        for &id in &census.leaves {
            it.write_leaf(id, placed).map_err(at(id))?;
        }
        for round in &census.rounds {
            let listings = round.iter().map(|&(id, _)| it.write_listing(id).map_err(at(id)));
            let listings: Vec<Listing> = listings.collect::<Result<_>>()?;
            for (&(id, parent), listing) in round.iter().zip(listings) {
                it.write_directory(id, parent, listing).map_err(at(id))?;
            }
        }
        Ok(it)
    }

    fn write_inode(&mut self, id: NodeId, body: Body) -> Result<()> {
        self.tree.cancellation.check()?;
        let node = &self.tree[id];
        let (uid_index, gid_index) = self.census.ids.indexes(node.header.uid, node.header.gid);
        let record = InodeRecord {
            permissions: node.header.permissions & 0o7777,
            mtime: Some(node.header.mtime),
            number: self.census.numbers[id.index()],
            links: self.census.links[id.index()],
            xattr_index: self
                .recipe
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
        self.recipe.kind.dialect.write_inode(&mut self.table.pending, &record)?;
        self.table.submit_full_blocks()
    }

    fn write_leaf(&mut self, id: NodeId, placed: &Placed) -> Result<()> {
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

    fn write_file(&mut self, id: NodeId, size: u64, placed: &Placed) -> Result<()> {
        let (file, words) = placed.body_of(id, size, self.recipe.block_size);
        self.write_inode(id, Body::File(file))?;
        for word in words {
            put_integer(
                &mut self.table.pending,
                (*word).into(),
                4,
                self.recipe.kind.dialect.endian,
            );
            self.table.submit_full_blocks()?;
        }
        Ok(())
    }

    fn write_listing(&mut self, id: NodeId) -> Result<Listing> {
        let entries = self.tree[id].entries().into_iter().flatten().map(|(name, &child)| {
            let number = self.census.numbers[child.index()];
            let reference = self.table.reference(self.places[number as usize - 1])?;
            let file_type = self.tree[child].kind.file_type();
            Ok((&**name, EntryRecord { reference, number, file_type, name_len: name.len() }))
        });
        Listing::write(&mut self.directories, &self.recipe.kind.dialect, entries)
    }

    fn write_directory(
        &mut self,
        id: NodeId,
        parent: Option<NodeId>,
        listing: Listing,
    ) -> Result<()> {
        let parent =
            parent.map_or(self.census.inode_count + 1, |it| self.census.numbers[it.index()]);
        let (body, index) =
            listing.describe(&mut self.directories, &self.recipe.kind.dialect, parent)?;
        self.write_inode(id, Body::Dir(body))?;
        self.table.pending.extend(index);
        Ok(())
    }
}
